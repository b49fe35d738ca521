"""Gives each request an id, an answer whatever happens, a line in the log and a count."""

import asyncio
import logging
import os
import re
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from loregraph_api.http.errors import problem
from loregraph_api.operation.logs import request_id
from loregraph_api.operation.metrics import Metrics
from loregraph_api.operation.templates import Templates

_HEADER = b"x-request-id"
_SANE_ID = re.compile(rb"[\w.:-]{1,64}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
_STOPPED = (
    "The server was stopped before this request ended. A write is stored whole or not at all: "
    "when the server is back, see which, or send it again."
)
_log = logging.getLogger("loregraph.requests")


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics, templates: Templates) -> None:
        self._app = app
        self._metrics = metrics
        self._templates = templates

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began, id, status = perf_counter(), _id_of(scope), 0
        # Never reset: each request is a task, and the server logs a fault after this returns.
        request_id.set(id)
        scope.setdefault("state", {})

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (_HEADER, id.encode())]
            await send(message)

        self._metrics.in_hand += 1
        try:
            await self._app(scope, receive, send_with_id)
        except BaseException as error:
            if not status:
                await _last_word(error, id)(scope, receive, send_with_id)
            raise
        finally:
            self._metrics.in_hand -= 1
            self._record(scope, status, perf_counter() - began)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        method = scope["method"] if scope["method"] in _METHODS else "OTHER"
        route = self._templates.of(scope)
        self._metrics.observe(method, route, status, seconds)
        # A route that stages several claims, or refuses one, says so in the request's state.
        self._metrics.refused += scope["state"].get("refused", 0)
        self._metrics.staged += scope["state"].get("staged", status == 202)
        level = logging.ERROR if status == 500 else logging.INFO
        if _log.isEnabledFor(level):
            ms = round(seconds * 1000, 2)
            fields = {"method": method, "route": route, "status": status, "ms": ms}
            _log.log(level, "request", extra={"fields": fields})


def _id_of(scope: Scope) -> str:
    for name, value in scope["headers"]:
        if name == _HEADER and _SANE_ID.fullmatch(value):
            return str(value.decode())
    return os.urandom(8).hex()


def _last_word(error: BaseException, id: str) -> ASGIApp:
    if isinstance(error, asyncio.CancelledError):
        response = problem(503, _STOPPED)
    else:
        remedy = f"Please report it, with the server's log lines for the request {id}."
        response = problem(500, f"loregraph met a fault of its own. {remedy}")
    # The server drops a connection on which an exception was raised.
    response.headers["Connection"] = "close"
    return response
