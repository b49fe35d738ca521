"""The server's log: JSON lines on stderr, with no lore and no tokens.

An exception's words, and another library's, can quote their input. So the log tells where they
came from, and not what they said.
"""

import asyncio
import json
import logging
import os
import threading
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_OURS = ("loregraph", "loregraph_api")
_QUOTED = (*_OURS, "uvicorn")
_MOST_UNWRITTEN = 10_000
_MOST_FRAMES = 30
_MOST_CAUSES = 5
_log = logging.getLogger(__name__)


@contextmanager
def logging_to_stderr(level: str | None) -> Iterator[None]:
    """With no level, a terminal gets only warnings, and anything else every request."""
    level = level or ("warning" if os.isatty(2) else "info")
    handler, root, excepthook = _Stderr(), logging.getLogger(), threading.excepthook
    handler.setLevel(level.upper())
    handler.setFormatter(_JsonLines())
    # A request that a stop cuts short has its own line, and is no fault.
    handler.addFilter(lambda record: not isinstance(_error(record), asyncio.CancelledError))
    root.addHandler(handler)
    for name in _OURS:
        logging.getLogger(name).setLevel(level.upper())
    logging.captureWarnings(True)
    threading.excepthook = lambda end: _log.error("A thread failed", exc_info=end.exc_value)
    try:
        yield
    finally:
        threading.excepthook = excepthook
        logging.captureWarnings(False)
        for name in _OURS:
            logging.getLogger(name).setLevel(logging.NOTSET)
        root.removeHandler(handler)
        handler.close()


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
        }
        if id := request_id.get():
            line["request_id"] = id
        line |= getattr(record, "fields", {})
        if error := _error(record):
            line["exceptions"] = list(_chain(error))
        return json.dumps(line)


def _error(record: logging.LogRecord) -> BaseException | None:
    return record.exc_info[1] if record.exc_info else None


def _message(record: logging.LogRecord) -> str:
    if record.name.partition(".")[0] not in _QUOTED:
        return f"A library wrote a message at {_place(record.pathname, record.lineno)}"
    if not record.args or not isinstance(record.args, tuple):
        return str(record.msg).strip()
    return str(record.msg) % tuple(
        _kind(value) if isinstance(value, BaseException) else value for value in record.args
    )


def _chain(error: BaseException | None) -> Iterator[dict[str, Any]]:
    for _ in range(_MOST_CAUSES):
        if error is None:
            return
        frames = list(traceback.walk_tb(error.__traceback__))[-_MOST_FRAMES:]
        stack = [f"{_place(at.f_code.co_filename, n)} {at.f_code.co_name}" for at, n in frames]
        yield {"type": _kind(error), "stack": stack}
        if isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        else:
            error = error.__cause__ or error.__context__


def _kind(error: BaseException) -> str:
    name = type(error).__qualname__
    if isinstance(error, OSError) and isinstance(error.errno, int):
        return f"{name} ({os.strerror(error.errno)})"
    return name


def _place(file: str, line: int) -> str:
    return f"{'/'.join(PurePath(file).parts[-3:])}:{line}"


class _Stderr(logging.Handler):
    """Writes from a thread, so that a pipe which nobody reads loses lines but stalls no request."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[str] = deque(maxlen=_MOST_UNWRITTEN)
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._keep_writing, name="log", daemon=True)
        self._writer.start()

    def emit(self, record: logging.LogRecord) -> None:
        # Not `handleError`, which prints the record's arguments.
        with suppress(TypeError, ValueError):
            self._lines.append(self.format(record) + "\n")

    def close(self) -> None:
        self._closing.set()
        self._writer.join(timeout=1)
        super().close()

    def _keep_writing(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(0.1)
            data = "".join([self._lines.popleft() for _ in range(len(self._lines))]).encode()
            # Not `sys.stderr`, whose lock a blocked thread would still hold at exit.
            with suppress(OSError):
                while data:
                    data = data[os.write(2, data) :]
