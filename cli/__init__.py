"""The command line, the terminal UI, the web app and the MCP server: thin front ends on `Project`."""
