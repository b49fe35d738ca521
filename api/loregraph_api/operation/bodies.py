"""The one reader of request bodies. It stops at the limit, whether a length is declared or not.

FastAPI's `max_body_size` refuses in plain text, names no limit, and cannot see what is held in all.
"""

import asyncio
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Request
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from loregraph import LoreError, TooLarge, Unavailable
from loregraph_api.http.errors import problem, refusal
from loregraph_api.operation import limits
from loregraph_api.operation.nesting import check_json
from loregraph_api.operation.paths import world_and_rest


async def _raw_body(request: Request) -> bytes:
    return await request.body()


RawBody = Annotated[bytes, Depends(_raw_body)]
"""The body of a route that is named in `limits.FILE_BYTES`."""


def _is_held(scope: Scope) -> bool:
    # A backup is as large as the library, so its route streams it to disk.
    return scope["method"] not in ("GET", "HEAD") and world_and_rest(scope) != ("", "/restore")


class BoundedBodies:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._bodies: set[_Body] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not _is_held(scope):
            return await self._app(scope, receive, send)
        body = _Body(scope, receive, self._bodies)
        self._bodies.add(body)
        try:
            answer = await self._answer_to(body)
            await answer(scope, body.receive, send)
        finally:
            self._bodies.remove(body)

    async def _answer_to(self, body: "_Body") -> ASGIApp:
        try:
            await body.read()
        except LoreError as error:
            return refusal(error)
        except (TimeoutError, ClientDisconnect):
            return problem(408, "The body stopped arriving before its end. Send it again.")
        return self._app


class _Body:
    def __init__(self, scope: Scope, receive: Receive, in_hand: set["_Body"]) -> None:
        self._headers = Headers(scope=scope)
        self._content_type = self._headers.get("content-type", "").lower()
        route = world_and_rest(scope)[1]
        # The pages take files to import in a form.
        in_form = route.startswith("/ui/worlds/") and self._content_type.startswith("multipart/")
        self._file_limit = limits.FILE_BYTES.get("import" if in_form else route)
        self._receive = receive
        self._in_hand = in_hand
        self._unread: list[Message] = []
        self.size = 0

    async def read(self) -> None:
        declared = self._headers.get("content-length", "")
        if declared.isdecimal():
            self._reserve(int(declared))
        chunks, received, more = [], 0, True
        while more:
            async with asyncio.timeout(limits.SILENT_SECONDS):
                message = await self._receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            chunks.append(message.get("body", b""))
            received += len(chunks[-1])
            if received > self.size:
                self._reserve(received)
            more = message.get("more_body", False)
        whole = b"".join(chunks)
        del chunks
        if "json" in self._content_type and not self._file_limit:
            if self.size > limits.SMALL_BYTES:
                await to_thread.run_sync(check_json, whole)
            else:
                check_json(whole)
        self._unread.append({"type": "http.request", "body": whole})

    async def receive(self) -> Message:
        return self._unread.pop() if self._unread else await self._receive()

    def _reserve(self, size: int) -> None:
        """A declared length is reserved at once, so no latecomer can crowd an upload out."""
        most = self._file_limit or limits.JSON_BYTES
        if size > most:
            limit = limits.in_words(most)
            raise TooLarge(f"The body is past this route's limit of {limit}. Send less at a time.")
        if size > limits.SMALL_BYTES:
            others = sum(body.size for body in self._in_hand if body is not self)
            if others + size > limits.HELD_BYTES:
                raise Unavailable(
                    "The server is busy with other large uploads (the limit is "
                    f"{limits.in_words(limits.HELD_BYTES)} in all). Try again when they end."
                )
        self.size = size
