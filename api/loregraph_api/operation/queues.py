"""Requests that may have to wait: for a world's writer lock, a SPARQL worker or a language model.

Each brings a thread of its own, so however many wait, reads still find the whole pool free.
"""

from collections import Counter
from typing import NamedTuple

from anyio import to_thread
from starlette.types import ASGIApp, Receive, Scope, Send

from loregraph import Unavailable
from loregraph_api.http.errors import refusal
from loregraph_api.operation import limits
from loregraph_api.operation.paths import world_and_rest

_ALWAYS_ANSWERED = {"/health", "/metrics"}
_READS_BY_POST = {"retrieve", "context", "entities/search", "documents/search", "/mcp"}
_CHECKS = {"check", "verify", "answer"}


class _Queue(NamedTuple):
    holds: str
    world: str = ""


def _queue_for(method: str, world: str, route: str) -> _Queue | None:
    if route == "sparql":
        return _Queue("SPARQL queries")
    if route in _CHECKS:
        return _Queue("checks and answers for this world", world.casefold())
    # An export takes the writer lock, to show one state of the world.
    if route == "export" or (method not in ("GET", "HEAD") and route not in _READS_BY_POST):
        return _Queue("writes to this world", world.casefold())
    return None


class BoundedQueues:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._in_hand = 0
        self._lengths: Counter[_Queue] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in _ALWAYS_ANSWERED:
            return await self._app(scope, receive, send)
        queue = _queue_for(scope["method"], *world_and_rest(scope))
        if self._in_hand >= limits.REQUESTS_IN_HAND:
            return await _busy(self._in_hand, "requests")(scope, receive, send)
        if queue and self._lengths[queue] >= limits.QUEUE_LENGTH:
            return await _busy(self._lengths[queue], queue.holds)(scope, receive, send)
        self._count(queue, +1)
        try:
            await self._app(scope, receive, send)
        finally:
            self._count(queue, -1)

    def _count(self, queue: _Queue | None, step: int) -> None:
        self._in_hand += step
        if queue:
            to_thread.current_default_thread_limiter().total_tokens += step
            self._lengths[queue] += step
            if not self._lengths[queue]:
                del self._lengths[queue]


def _busy(count: int, what: str) -> ASGIApp:
    cause = f"The server already has {count:,} {what} in hand, which is its limit."
    return refusal(Unavailable(f"{cause} Nothing was done. Try again shortly."))
