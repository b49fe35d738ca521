"""A made-up world on a server, and the requests that fill it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlencode

from benchmarks import lore
from benchmarks.harness import Client, Server, Timing

CLAIMS_PER_FILE, SNIPPETS_PER_FILE = 100_000, 1000


class Realm:
    def __init__(self, client: Client, name: str, claims: int) -> None:
        self.client = client
        self.claims = claims
        self.people = claims // lore.CLAIMS_EACH
        worlds = {world["name"]: world for world in client.send("GET", "/worlds")}
        world = worlds.get(name) or client.send("POST", "/worlds", {"name": name})
        self.id = world["id"]
        self.path = f"/worlds/{self.id}"

    def get(self, path: str, **query: Any) -> Any:
        return self.client.send("GET", f"{self.path}{path}?{urlencode(query)}")

    def post(self, path: str, body: Any = None, expect: int | None = None) -> Any:
        return self.client.send("POST", self.path + path, body, expect)

    def put(self, path: str, body: Any) -> Any:
        return self.client.send("PUT", self.path + path, body)

    def entity(self, name: str, type: str = "Character") -> str:
        id: str = self.post("/entities", {"type": type, "canonical_name": name})["id"]
        return id

    def person(self, number: int) -> str:
        """The id of one of the imported people."""
        found = self.post("/entities/search?" + urlencode({"query": lore.person(number)[1]}))
        id: str = found["results"][0]["id"]
        return id

    def import_claims(self) -> Timing:
        """The time for each claim."""
        seconds, before = 0.0, self.client.health()
        for first in range(0, self.claims, CLAIMS_PER_FILE):
            count = min(CLAIMS_PER_FILE, self.claims - first)
            table = lore.table(first // lore.CLAIMS_EACH, count)
            report = self.post(f"/import?filename=dynasties-{first}.csv", table)
            seconds += self.client.elapsed
            assert report["claims_admitted"] == count, report
        return Timing(seconds / self.claims, before)

    def import_tales(self) -> None:
        """A snippet for every ten claims, up to 10,000. One in a thousand is mythic."""
        count = min(self.claims // 10, 10_000)
        mythic = max(1, count // 1000)
        self.post("/import?filename=myths.md&mode=MYTHIC", lore.tales(0, mythic, self.people))
        for first in range(mythic, count, SNIPPETS_PER_FILE):
            tales = lore.tales(first, min(SNIPPETS_PER_FILE, count - first), self.people)
            self.post(f"/import?filename=annals-{first}.md&mode=STRICT", tales)


@contextmanager
def peak_memory(server: Server) -> Iterator[list[float]]:
    """The server's resident megabytes, sampled while the block runs."""
    samples, done = [server.megabytes], threading.Event()

    def sample() -> None:
        while not done.wait(0.2):
            samples.append(server.megabytes)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()
