"""One job's browser, served to an MCP client."""
