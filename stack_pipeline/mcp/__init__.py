"""The MCP server, through which an assistant reads the archive."""
