"""The guard that every request passes before it is routed."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from loregraph.ledger.signature import signed
from loregraph.retrieval.confinement import Confinement, confined
from loregraph_api.access import signing_in
from loregraph_api.access.callers import Caller
from loregraph_api.access.door import Door, TurnedAway
from loregraph_api.access.needs import NEEDS, Need

_NOBODY = Caller("player", world_id="none")


class Endpoint(NamedTuple):
    method: str
    path: str
    pattern: re.Pattern[str]


def endpoints(app: FastAPI) -> Iterator[Endpoint]:
    """Every route, in the order in which they are tried. HEAD counts as GET."""
    for route in iter_route_contexts(app.routes):
        methods = {"GET" if method == "HEAD" else method for method in route.methods or ["ANY"]}
        for method in sorted(methods):
            yield Endpoint(method, route.path or "", route.path_regex)


class Guard:
    """ASGI middleware. It gives a request's state `caller`, `role` and the pages' `audience`."""

    def __init__(self, app: ASGIApp, routed: FastAPI, door: Door) -> None:
        self._app, self._routed, self._door = app, routed, door

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            await self._serve(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await self._app(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            caller = self._admit(scope)
        except TurnedAway as refusal:
            await _answer(Request(scope), refusal)(scope, receive, send)
            return
        bounds = Confinement(caller.world_id, caller.role == "player", caller.character_id)
        with signed(caller.signature), confined(bounds):
            await self._app(scope, receive, send)

    def _admit(self, scope: Scope) -> Caller:
        try:
            caller = self._door.identify(scope, dict(scope["headers"]))
        except TurnedAway as refusal:
            if refusal.status == 403 or self._need(scope) is not Need.NOTHING:
                raise
            caller = _NOBODY
        audience = "player" if caller.role == "player" else None
        scope.setdefault("state", {}).update(caller=caller, role=caller.role, audience=audience)
        need = None if caller.unlimited else self._need(scope)
        if need and not need.is_met_by(caller):
            raise TurnedAway(403, need.shortfall("This", caller))
        return caller

    def _need(self, scope: Scope) -> Need | None:
        """None if no route will take the request."""
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        asked = "GET" if scope["method"] == "HEAD" else scope["method"]
        for method, template, pattern in self._endpoints:
            if method in (asked, "ANY") and pattern.match(path):
                return NEEDS.get((method, template), Need.WRITE_ALL)
        return None

    @cached_property
    def _endpoints(self) -> list[Endpoint]:
        return list(endpoints(self._routed))


def _answer(request: Request, refusal: TurnedAway) -> Response:
    if "text/html" in request.headers.get("accept", "") and "authorization" not in request.headers:
        return signing_in.turned_away(request, refusal)
    challenge = {"WWW-Authenticate": 'Bearer realm="loregraph"'} if refusal.status == 401 else None
    return JSONResponse({"detail": str(refusal)}, refusal.status, challenge)
