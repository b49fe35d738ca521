"""MCP over HTTP. There are no sessions, so each request has the rights of its own caller."""

from collections.abc import Sequence
from contextlib import nullcontext

import httpx
from anyio import CapacityLimiter, from_thread
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from loregraph_api.client.api import Api
from loregraph_api.mcp.access import Access
from loregraph_api.mcp.server import create_server

_LOCAL_PAGES = ("http://127.0.0.1:*", "http://localhost:*", "http://[::1]:*")
# These describe the MCP message. Any other header may say who sent it, and is passed on.
_ABOUT_THE_MESSAGE = (b"content-", b"accept", b"transfer-encoding", b"mcp-")
_CALLS_AT_ONCE = 8


class OverHttp:
    def __init__(self, origins: Sequence[str], allow_resolve: bool) -> None:
        self._allow_resolve = allow_resolve
        # Threads of their own: a tool waits on a route, which needs one of the shared threads.
        self._threads = CapacityLimiter(_CALLS_AT_ONCE)
        self._security = TransportSecuritySettings(
            validate_host=False,
            validate_origin="*" not in origins,
            allowed_origins=[*_LOCAL_PAGES, *origins],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        access = Access.of(scope["state"]["role"], self._allow_resolve)
        with _client_as_caller(scope) as http:
            server = create_server(lambda: nullcontext(Api(http)), access, self._threads)
            sessions = StreamableHTTPSessionManager(
                server, json_response=True, stateless=True, security_settings=self._security
            )
            async with sessions.run():
                await sessions.handle_request(scope, receive, send)


def _client_as_caller(scope: Scope) -> httpx.Client:
    """For a worker thread. It enters the app from outside, with the caller's address and token."""
    app = httpx.ASGITransport(scope["app"], client=scope.get("client") or ("", 0))
    return httpx.Client(
        base_url=f"{scope['scheme']}://loregraph",
        headers=[pair for pair in scope["headers"] if not pair[0].startswith(_ABOUT_THE_MESSAGE)],
        transport=_FromThread(app),
    )


class _FromThread(httpx.BaseTransport):
    def __init__(self, app: httpx.ASGITransport) -> None:
        self._app = app

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return from_thread.run(self._answer, request)

    async def _answer(self, request: httpx.Request) -> httpx.Response:
        response = await self._app.handle_async_request(request)
        body = b"".join([part async for part in response.aiter_raw()])
        return httpx.Response(response.status_code, headers=response.headers, content=body)
