"""Calling the HTTP API, wherever it runs. The command line and MCP both go through it."""
