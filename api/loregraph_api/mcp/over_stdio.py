"""MCP on stdio. An assistant keeps it running for hours, so each call finds the worlds afresh,
and lets go of the data folder before it answers."""

from dataclasses import replace

from anyio import CapacityLimiter
from mcp.server.stdio import stdio_server

from loregraph_api.client.target import Target
from loregraph_api.mcp.access import Access
from loregraph_api.mcp.server import create_server

# A command waits until Ctrl-C. A tool gives up, or its write could land long afterwards.
_SECONDS_TO_WAIT = 15


async def serve(target: Target, access: Access) -> None:
    connect = replace(target, patience=_SECONDS_TO_WAIT, tell=None).connect
    # One call at a time, since a folder can be open only once.
    server = create_server(connect, access, CapacityLimiter(1))
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())
