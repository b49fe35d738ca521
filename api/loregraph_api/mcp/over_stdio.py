"""MCP on stdio. An assistant keeps it running for hours, so each call finds the worlds afresh,
and lets go of the data folder before it answers."""

import time
from contextlib import suppress

import httpx
from anyio import CapacityLimiter
from mcp.server.stdio import stdio_server

from loregraph.store.embedded import FolderInUse
from loregraph_api.cli.announcement import server_of
from loregraph_api.cli.connection import Target
from loregraph_api.cli.in_process import InProcess
from loregraph_api.cli.outcome import Failure
from loregraph_api.mcp.access import Access
from loregraph_api.mcp.server import create_server

SECONDS_TO_WAIT = 15


async def serve(target: Target, access: Access) -> None:
    connect = ImpatientTarget(target.data, target.url, target.token).connect
    # One call at a time, since a folder can be open only once.
    server = create_server(connect, access, CapacityLimiter(1))
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


class ImpatientTarget(Target):
    """A command waits until Ctrl-C. A tool gives up, or its write could land long afterwards."""

    def _through_folder(self) -> httpx.Client:
        deadline = time.monotonic() + SECONDS_TO_WAIT
        while self.data and not server_of(self.data):
            with suppress(FolderInUse):
                return httpx.Client(base_url="http://127.0.0.1", transport=InProcess(self.data))
            if time.monotonic() > deadline:
                raise Failure("Another program is using the data folder. Try again later.")
            time.sleep(0.1)
        return super()._through_folder()
