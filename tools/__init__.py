"""The executor's tools, one file each. The MCP server offers the same registry."""
