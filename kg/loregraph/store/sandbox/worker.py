"""Running one query in a worker process, within limits of time, memory and size."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import IO, NamedTuple, cast

import psutil

from loregraph.errors import BadQuery, Invalid, LoreError, Unavailable
from loregraph.store.sandbox.syntax import explain, spread, without_service
from loregraph.store.terms import PREFIXES

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class QueryLimits:
    """Limits for each query, and how many `workers` may run one at a time."""

    seconds: float = 10
    memory_mb: int = 1024
    result_mb: float = 64
    query_characters: int = 200_000
    workers: int = 2

    def __post_init__(self) -> None:
        for field in fields(self):
            if not getattr(self, field.name) > 0:
                raise Invalid(f"The query limit {field.name} must be a number above zero.")


# Each media type that a client may ask for, with the format it means. Best first.
TABLE_TYPES = {
    "application/sparql-results+json": "application/sparql-results+json",
    "application/sparql-results+xml": "application/sparql-results+xml",
    "text/csv": "text/csv",
    "text/tab-separated-values": "text/tab-separated-values",
    "application/json": "application/sparql-results+json",
    "application/xml": "application/sparql-results+xml",
}
GRAPH_TYPES = {
    "text/turtle": "text/turtle",
    "application/n-triples": "application/n-triples",
    "application/rdf+xml": "application/rdf+xml",
    "application/ld+json": "application/ld+json",
    "application/json": "application/ld+json",
    "application/xml": "application/rdf+xml",
}


@dataclass(frozen=True)
class SerialisedResult:
    """A whole result, serialised in UTF-8."""

    media_type: str
    body: bytes


class NotAcceptable(BadQuery):
    """The result cannot be given in any format that was asked for."""


# The worker process, as its parent sees it

_PROGRAM = Path(__file__).with_name("child.py")
_SECONDS_TO_OPEN = 60
# A cross product takes about 10 MB in this time.
_SECONDS_BETWEEN_LOOKS = 0.01
_NARROW_IT = "Put the most selective pattern first, and check that the patterns share variables."


class Reply(NamedTuple):
    status: str
    body: bytes


class Worker:
    """Used by one thread at a time; only `kill` may come from another."""

    def __init__(self, folder: Path, limits: QueryLimits) -> None:
        # -P keeps the program's folder off the import path, and `cwd` keeps the user's off it even
        # with PYTHONPATH=. set. A session of its own spares the worker the terminal's Ctrl-C.
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(_PROGRAM), json.dumps(PREFIXES)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            start_new_session=True,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        self._limits = limits
        self._watched: psutil.Process | None = None
        self._killed_for: LoreError | None = None
        self.checkpoint: Path | None = None

    @property
    def reusable(self) -> bool:
        """Freed memory is seldom given back, and one query's must not count against the next."""
        alive = self._killed_for is None and self._process.poll() is None
        return alive and self._megabytes() < self._limits.memory_mb / 2

    def open(self, checkpoint: Path | None) -> None:
        """Read this checkpoint from now on, or none. The time it takes is not the query's."""
        if checkpoint == self.checkpoint:
            return
        deadline = time.monotonic() + _SECONDS_TO_OPEN
        try:
            reply = self.ask("open", deadline, path=checkpoint and str(checkpoint))
        except BadQuery:
            reply = Reply("ended", b"its process ended")
        if reply.status != "opened":
            problem = Unavailable(
                f"A query worker could not open the store: {reply.body.decode()}. "
                "Check that the machine has free memory and disk space, then try again."
            )
            self.kill(problem)
            raise problem
        # The worker names its own process: a virtual environment's python may be only a launcher.
        with suppress(psutil.NoSuchProcess):
            self._watched = psutil.Process(int(reply.body))
        self.checkpoint = checkpoint

    def ask(self, action: str, deadline: float, **arguments: object) -> Reply:
        """Call a method of `child.RequestHandler`. A partial reply is an error."""
        seconds = max(deadline - time.monotonic(), 0)
        request = json.dumps({"action": action, "arguments": arguments, "seconds": seconds})
        done = threading.Event()
        watch = threading.Thread(target=self._watch, args=(deadline, done), daemon=True)
        watch.start()
        reply = None
        try:
            reply = self._exchange(request)
        finally:
            done.set()
            watch.join()
            if reply is None:
                # Also on Ctrl-C: the reply still to come must not be taken for the next query's.
                self.kill(self._crash())
        if reply is None:
            raise self._killed_for or self._crash()
        return reply

    def kill(self, reason: LoreError) -> None:
        """End the process. A query that it is running fails with the first reason given."""
        self._killed_for = self._killed_for or reason
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._replies.close()
        with suppress(OSError):
            self._requests.close()

    def _exchange(self, request: str) -> Reply | None:
        try:
            self._requests.write(request.encode() + b"\n")
            self._requests.flush()
        except OSError:
            return None
        head = self._replies.readline()
        if not head.endswith(b"\n"):
            return None
        status, length = head.decode().split()
        body = self._replies.read(int(length))
        return Reply(status, body) if len(body) == int(length) else None

    def _watch(self, deadline: float, done: threading.Event) -> None:
        # Resident memory is watched because a limit on address space counts RocksDB's unused
        # reservations, and only Linux enforces one.
        limits = self._limits
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            if time.monotonic() > deadline:
                cause = f"The query ran past the time limit of {limits.seconds:g} s."
            elif self._megabytes() > limits.memory_mb:
                cause = f"The query needed more than the memory limit of {limits.memory_mb} MB."
            else:
                continue
            self.kill(BadQuery(f"{cause} {_NARROW_IT}"))
            return

    def _megabytes(self) -> float:
        try:
            return self._watched.memory_info().rss / MEGABYTE if self._watched else 0
        except psutil.NoSuchProcess:
            return 0

    @staticmethod
    def _crash() -> BadQuery:
        return BadQuery(
            "The query crashed the SPARQL engine, most likely by passing its limit on nesting. "
            "Use fewer nested brackets, and VALUES in place of a long chain of UNION or ||."
        )


# One query, from the check for SERVICE to the result


def evaluate(
    worker: Worker,
    query: str,
    default_graphs: Sequence[str],
    named_graphs: Sequence[str],
    accept: Sequence[str],
    limits: QueryLimits,
) -> SerialisedResult:
    deadline = time.monotonic() + limits.seconds
    query = query.removeprefix("\ufeff")
    safe = without_service(query)

    def syntax_error_in(text: str) -> str | None:
        reply = worker.ask("parse", deadline, query=text)
        return reply.body.decode() if reply.status == "syntax" else None

    if safe != query and (error := syntax_error_in(safe)):
        raise _explain(query, safe, error, syntax_error_in)

    table_type = next((wanted for wanted in accept if wanted in TABLE_TYPES), "")
    graph_type = next((wanted for wanted in accept if wanted in GRAPH_TYPES), "")
    reply = worker.ask(
        "run",
        deadline,
        query=query,
        default_graphs=list(default_graphs),
        named_graphs=list(named_graphs),
        table_type=TABLE_TYPES.get(table_type),
        graph_type=GRAPH_TYPES.get(graph_type),
        capacity=round(limits.result_mb * MEGABYTE),
    )
    match reply.status:
        case "table":
            return SerialisedResult(table_type, reply.body)
        case "graph":
            return SerialisedResult(graph_type, reply.body)
        case "syntax":
            raise _explain(query, safe, reply.body.decode(), syntax_error_in)
    raise _failure(reply, limits)


def _explain(
    query: str, safe: str, error: str, syntax_error_in: Callable[[str], str | None]
) -> BadQuery:
    # Only the safe copy is parsed again, since to parse a query is to start it.
    return BadQuery(explain(query, error, syntax_error_in(spread(safe))))


def _failure(reply: Reply, limits: QueryLimits) -> LoreError:
    detail = reply.body.decode()
    match reply.status:
        case "overflow":
            return BadQuery(
                f"The result is larger than the limit of {limits.result_mb:g} MB. "
                "Select less, or fetch it in pages with LIMIT and OFFSET."
            )
        case "unacceptable":
            offered = ", ".join(GRAPH_TYPES if detail == "graph" else TABLE_TYPES)
            return NotAcceptable(
                f"This query's result is a {detail}, which none of the accepted media types "
                f"can hold. Accept one of: {offered}."
            )
        case "not_xml":
            return NotAcceptable(
                "The result holds a character or a predicate that XML cannot express. "
                "Ask for it as JSON or Turtle."
            )
        case "unreadable":
            return Unavailable(f"The store could not be read: {detail}. Check the disk.")
    return BadQuery(f"The query cannot be run: {detail}. Rewrite it in standard SPARQL 1.1.")
