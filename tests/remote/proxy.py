"""A loopback proxy in front of a test's own engine, which counts requests and makes them fail."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl

import httpx


class Proxy:
    """Each request goes to `fault`, which returns (status, headers, body), or None to hang up."""

    def __init__(self, engine):
        self.requests = []
        self.fault = forward
        self._engine = engine
        self._client = httpx.Client(trust_env=False, verify=False, timeout=120)
        self._connections = []
        self._port = 0
        self.start()
        url = f"http://127.0.0.1:{self._port}"
        self.settings = {"store": f"{url}/query", "store_update": f"{url}/update"}

    def start(self):
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                proxy._connections.append(self.connection)
                ((kind, text),) = parse_qsl(
                    self.rfile.read(int(self.headers["Content-Length"])).decode()
                )
                request = SimpleNamespace(kind=kind, text=text, headers=self.headers)
                request.send = lambda: proxy.send(request.kind, request.text)
                proxy.requests.append(request)
                reply = proxy.fault(request)
                if reply is None:
                    self.close_connection = True
                    return
                status, headers, body = reply
                with suppress(OSError):
                    self.send_response(status)
                    for name, value in (headers | {"Content-Length": len(body)}).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), Handler)
        self._port = self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()
        for connection in self._connections:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def send(self, kind, text):
        url = self._engine.get(f"store_{kind}", self._engine["store"])
        accept = {"Accept": "application/sparql-results+json"}
        reply = self._client.post(url, data={kind: text}, headers=accept)
        headers = {name: value for name, value in reply.headers.items() if name.startswith("x-")}
        return reply.status_code, headers, reply.content

    def on_write(self, fault, skip=0):
        """Apply a fault once, to the next request that is part of a write, after `skip` of them."""
        waiting = [forward] * skip + [fault]

        def choose(request):
            writing = request.kind == "update" and request.text.startswith(("CLEAR", "DEFINE"))
            return waiting.pop(0)(request) if writing and waiting else request.send()

        self.fault = choose


def forward(request):
    return request.send()


def drop_before(request):
    return None


def drop_after(request):
    request.send()
