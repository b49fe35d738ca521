import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Endpoint(ThreadingHTTPServer):
    """A chat endpoint on loopback that replies as it is told, and keeps what it was sent."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.says("Yes.")

    def says(self, content, finish_reason="stop"):
        choice = {"message": {"role": "assistant", "content": content}}
        self.sends(200, {"choices": [choice | {"finish_reason": finish_reason}]})

    def sends(self, status, body, *, pause=0, missing=0):
        """`pause` is the seconds before each byte; `missing` bytes are promised and never sent."""
        self.status, self.pause, self.missing = status, pause, missing
        self.body = body if isinstance(body, bytes) else json.dumps(body).encode()

    def handle_error(self, request, client_address):
        """A client that has given up is no fault of the endpoint's."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        endpoint = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        endpoint.requests.append({"path": self.path, "headers": self.headers, "body": body})
        reply, pause = endpoint.body, endpoint.pause
        self.send_response(endpoint.status)
        self.send_header("Content-Length", str(len(reply) + endpoint.missing))
        self.end_headers()
        for piece in [bytes([byte]) for byte in reply] if pause else [reply]:
            time.sleep(pause)
            self.wfile.write(piece)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=[0.01], daemon=True).start()
        yield endpoint
        endpoint.shutdown()


class Author:
    """Fills a world through HTTP, with names in place of ids."""

    def __init__(self, api):
        self.api = api
        self.ids = {}

    def post(self, path, **body):
        response = self.api.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def entity(self, name, **fields):
        if name not in self.ids:
            fields = {"type": "Thing", "canonical_name": name} | fields
            self.ids[name] = self.post("/entities", **fields)["id"]
        return self.ids[name]

    def claim(self, subject, predicate, value=None, **fields):
        """The value is an entity if one has that name. A contradiction is staged."""
        fields |= {"subject_entity_id": self.entity(subject), "predicate": predicate}
        if value in self.ids:
            fields["object_entity_id"] = self.ids[value]
        elif value:
            fields["object_text"] = value
        return self.post("/claims?on_conflict=stage", **fields)

    def document(self, title, text, **fields):
        """Returns the id of its first snippet."""
        fields = {"mode": "STRICT", "kind": "CHRONICLE", "title": title, "text": text} | fields
        id = self.post("/documents", **fields)["id"]
        return self.post(f"/documents/{id}/index")["snippet_ids"][0]

    def believes(self, name, claim):
        self.post(f"/entities/{self.entity(name)}/beliefs", claim_id=claim["id"])

    def context(self, query, **fields):
        return self.post("/context", query=query, **fields)

    def verify(self, query, answer, **fields):
        return self.post("/verify", query=query, answer=answer, **fields)

    def kinds(self, query, answer, **fields):
        return [finding["kind"] for finding in self.verify(query, answer, **fields)["findings"]]

    def mismatches(self):
        return self.api.get("/mismatches").json()


@pytest.fixture
def author(api):
    return Author(api)


@pytest.fixture
def alice(author):
    """Alice works at Amazon, and that she works at Microsoft is staged. Gives the conflict."""
    author.claim("Alice", "works_at", "Amazon", source={"label": "Payroll"})
    staged = author.claim("Alice", "works_at", "Microsoft", source={"label": "A postcard"})
    [conflict] = staged["conflicts_detected"]["conflicts"]
    return conflict | {"marker": f"[conflict:{conflict['id'][:8]}]"}
