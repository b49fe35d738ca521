"""Calling the HTTP application with no socket."""

import asyncio
import threading
from functools import cache
from pathlib import Path

import httpx

from loregraph import Library
from loregraph_api.access.callers import SECRET
from loregraph_api.client.api import call_app
from loregraph_api.http.app import create_app


class InProcess(httpx.BaseTransport):
    """Holds a data folder open, or with none a temporary one, until it is closed."""

    def __init__(self, folder: Path | None) -> None:
        self._library = Library(folder)
        self._app = httpx.ASGITransport(create_app(self._library))

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        request.headers.setdefault("Authorization", f"Bearer {SECRET}")
        return asyncio.run_coroutine_threadsafe(call_app(self._app, request), _loop()).result()

    def close(self) -> None:
        self._library.close()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    # A daemon, and so are its workers: Ctrl-C does not have to wait for a long request.
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
