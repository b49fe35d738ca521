"""The Model Context Protocol: tools for assistants, on stdio and at `/mcp`.

The tools speak the HTTP API, so a route's permissions apply to them. The SDK is slow to
import, so this module leaves it until the first request.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from anyio import to_thread
from starlette.types import ASGIApp, Receive, Scope, Send


@dataclass
class McpEndpoint:
    """The ASGI application behind `/mcp`."""

    origins: Sequence[str]
    allow_resolve: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = await to_thread.run_sync(lambda: self._app)
        await app(scope, receive, send)

    @cached_property
    def _app(self) -> ASGIApp:
        from loregraph_api.mcp.server import OverHttp

        return OverHttp(self.origins, self.allow_resolve)
