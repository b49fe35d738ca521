import json
import socket

import psutil
import pytest
from pyoxigraph import RdfFormat, Store

from loregraph.store.sandbox import QueryLimits, Sandbox

HERE, ELSEWHERE = "urn:uuid:here", "urn:uuid:elsewhere"
LORE = f"""
@prefix lore: <https://w3id.org/loregraph/lore#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
<{HERE}> {{
    <urn:uuid:aldren> rdfs:label "King Aldren" ; lore:has_parent <urn:uuid:maelis> .
    <urn:uuid:maelis> rdfs:label "Maëlis 湖" ; lore:in_service "the Secret Service" .
}}
<{ELSEWHERE}> {{ <urn:uuid:aldren> rdfs:label "hidden" ; lore:has_parent <urn:uuid:hidden> . }}
<urn:uuid:aldren> rdfs:label "hidden" .
"""


class Bench:
    """A real store with two worlds, and a sandbox on it."""

    graph = HERE

    def __init__(self, folder, **limits):
        folder.mkdir()
        self.store = Store(folder / "store")
        self.store.load(LORE, RdfFormat.TRIG)
        self.scratch = folder / "scratch"
        self.version = 0
        self.checkpoints_taken = 0
        self.sandbox = Sandbox(
            self.scratch, self.checkpoint, lambda: self.version, QueryLimits(**limits)
        )

    def checkpoint(self, path):
        self.checkpoints_taken += 1
        self.store.backup(path)

    def write(self, triples):
        self.store.update(f"INSERT DATA {{ GRAPH <{HERE}> {{ {triples} }} }}")
        self.version += 1

    def run(self, query, *accept):
        accept = accept or ["application/sparql-results+json", "application/n-triples"]
        return self.sandbox.run(query, [HERE], [HERE], accept)

    def values(self, query):
        rows = json.loads(self.run(query).body)["results"]["bindings"]
        return sorted(term["value"] for row in rows for term in row.values())

    def workers(self):
        alive = [p for p in psutil.Process().children() if p.status() != psutil.STATUS_ZOMBIE]
        return [process for process in alive if process.cwd() == str(self.scratch)]


@pytest.fixture
def new_bench(tmp_path):
    benches = []

    def make(**limits):
        benches.append(Bench(tmp_path / str(len(benches)), **limits))
        return benches[-1]

    yield make
    for bench in benches:
        bench.sandbox.close()


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    """Shared by a module's tests, which must not write to it."""
    bench = Bench(tmp_path_factory.mktemp("sandbox") / "bench")
    yield bench
    bench.sandbox.close()


@pytest.fixture
def listener():
    """The URL of a loopback port. The test fails if anything connected to it."""
    with socket.create_server(("127.0.0.1", 0)) as port:
        yield f"http://127.0.0.1:{port.getsockname()[1]}/"
        port.setblocking(False)
        with pytest.raises(BlockingIOError):
            port.accept()
