"""Many clients at once, reading and writing."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks import lore
from benchmarks.harness import Client
from benchmarks.realm import Realm
from benchmarks.writes import claim


class Throng(NamedTuple):
    per_second: float
    errors: int


def crowd(realm: Realm, clients: int, seconds: float) -> Throng:
    """Of each ten requests, two are writes, one is refused, three list and four retrieve."""
    people = [realm.person(number) for number in range(0, realm.people, realm.people // 50)]
    deadline = time.monotonic() + seconds

    def work(number: int) -> tuple[int, int]:
        client, rng, done, errors = Client(realm.client.url), random.Random(number), 0, 0
        while time.monotonic() < deadline:
            who, kind, done = rng.choice(people), rng.randrange(10), done + 1
            try:
                if kind < 2:
                    deed = claim(who, "guarded", f"gate {rng.randrange(10**6)}")
                    client.send("POST", f"{realm.path}/claims", deed, expect=201)
                elif kind < 3:
                    client.send("POST", f"{realm.path}/claims", claim(who, "is_alive"), expect=409)
                elif kind < 6:
                    client.send(
                        "GET", f"{realm.path}/claims?limit=20&skip={rng.randrange(realm.claims)}"
                    )
                else:
                    question = {"query": lore.question(rng, realm.people)}
                    client.send("POST", f"{realm.path}/retrieve", question)
            except (RuntimeError, OSError):
                errors += 1
        return done, errors

    start = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        tallies = list(pool.map(work, range(clients)))
    elapsed = time.monotonic() - start
    return Throng(sum(done for done, _ in tallies) / elapsed, sum(errors for _, errors in tallies))
