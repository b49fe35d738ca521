"""The interfaces to the loregraph library: HTTP, the command line, web pages and MCP."""
