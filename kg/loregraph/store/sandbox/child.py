"""The program that a worker process runs.

It is run by its path and imports nothing of loregraph, so that it starts in milliseconds.
A request is a line of JSON. A reply is a line, `<status> <length>`, and that many bytes.
"""

import faulthandler
import io
import json
import os
import sys
import threading
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any
from xml.parsers import expat

from pyoxigraph import NamedNode, QueryResultsFormat, QueryTriples, RdfFormat, Store, serialize

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

Reply = tuple[str, bytes]


class Overflow(Exception):
    """The result has passed its limit."""


class CappedBuffer(io.BytesIO):
    def __init__(self, capacity: int) -> None:
        super().__init__()
        self._capacity = capacity

    def write(self, data: "ReadableBuffer") -> int:
        written = super().write(data)
        if self.tell() > self._capacity:
            raise Overflow
        return written


class RequestHandler:
    """One method for each kind of request."""

    def __init__(self, prefixes: dict[str, str]) -> None:
        self._prefixes = prefixes
        self._store = Store()

    def open(self, path: str | None) -> Reply:
        """Let go of the last checkpoint, and read the one at `path`, if any."""
        self._store = Store()
        if path:
            self._store = Store.read_only(path)
        return "opened", str(os.getpid()).encode()

    def parse(self, query: str) -> Reply:
        # Oxigraph has no call that only parses; on an empty store there is nothing to read.
        Store().query(query, prefixes=self._prefixes)
        return "parsed", b""

    def run(
        self,
        query: str,
        default_graphs: list[str],
        named_graphs: list[str],
        table_type: str | None,
        graph_type: str | None,
        capacity: int,
    ) -> Reply:
        result = self._store.query(
            query,
            prefixes=self._prefixes,
            default_graph=[NamedNode(graph) for graph in default_graphs],
            named_graphs=[NamedNode(graph) for graph in named_graphs],
        )
        form = "graph" if isinstance(result, QueryTriples) else "table"
        media_type = graph_type if form == "graph" else table_type
        if media_type is None:
            return "unacceptable", form.encode()

        output = CappedBuffer(capacity)
        if isinstance(result, QueryTriples):
            prefixes = self._prefixes if media_type == "text/turtle" else None
            serialize(result, output, RdfFormat.from_media_type(media_type), prefixes=prefixes)
        else:
            result.serialize(output, QueryResultsFormat.from_media_type(media_type))
        body = output.getvalue()
        if media_type.endswith("xml"):
            # Oxigraph writes control characters and predicates that no XML parser will read.
            expat.ParserCreate(namespace_separator=" ").Parse(body, True)
        return form, body


def reply_to(reader: RequestHandler, request: dict[str, Any]) -> Reply:
    try:
        reply: Reply = getattr(reader, request["action"])(**request["arguments"])
    except SyntaxError as error:
        return "syntax", str(error.msg).encode()
    except Overflow:
        return "overflow", b""
    except expat.ExpatError:
        return "not_xml", b""
    except (RuntimeError, ValueError) as error:
        return "failed", str(error).encode()
    except OSError as error:
        return "unreadable", str(error).encode()
    return reply


def listen(requests: SimpleQueue[bytes]) -> None:
    """Pass requests on. The pipe closes when the parent dies, and then so does this process."""
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)


def main() -> None:
    reader = RequestHandler(json.loads(sys.argv[1]))
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=listen, args=(requests,), daemon=True).start()
    while True:
        request = json.loads(requests.get())
        # The parser holds the GIL, which stops `listen`. This timer needs no GIL, so an orphan
        # that is stuck there still ends.
        faulthandler.dump_traceback_later(request["seconds"] + 2, exit=True)
        status, body = reply_to(reader, request)
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.buffer.write(f"{status} {len(body)}\n".encode())
        sys.stdout.buffer.write(body)
        sys.stdout.buffer.flush()
        del body


if __name__ == "__main__":
    try:
        main()
    finally:
        # An orderly exit would wait for the thread that is reading stdin.
        os._exit(1)
