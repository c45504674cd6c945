"""The MCP server: the executor's tools, for an outside assistant."""
