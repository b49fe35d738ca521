"""What reading costs: lists, retrieval, prompts, SPARQL and the audit."""

import random
import time
from typing import Any, get_args
from urllib.parse import quote

from benchmarks import lore
from benchmarks.harness import Timing
from benchmarks.realm import Realm
from benchmarks.writes import Measures, claim
from loregraph.lore.policy import BuiltInPolicy


def firsts(realm: Realm, when: str) -> Measures:
    """The first request of each kind."""

    def once(body: Any) -> Timing:
        return realm.client.time(lambda _: realm.post("/retrieve", body), 1, 0)

    question = f"Who guarded the gate of {lore.town(0)[1]}?"
    yield f"first list {when}", realm.client.time(lambda _: realm.get("/claims"), 1, 0)
    yield f"first retrieval {when}", once({"query": question})
    character = {"query": question, "as_entity_id": realm.person(0)}
    yield f"first retrieval as a character {when}", once(character)


def lists(realm: Realm) -> Measures:
    rng, client = random.Random(0), realm.client

    def page(_: int) -> None:
        assert len(realm.get("/claims", skip=rng.randrange(realm.claims - 100))) == 100

    yield "page of 100 claims, anywhere", client.time(page)
    yield "last page", client.time(lambda _: realm.get("/claims", skip=realm.claims - 100), 30)


def retrievals(realm: Realm, label: str = "retrieval") -> Measures:
    rng, client = random.Random(0), realm.client
    speaker = realm.person(lore.DYNASTY - 1)

    def ask(route: str = "/retrieve", **fields: Any) -> None:
        found = realm.post(route, {"query": lore.question(rng, realm.people), **fields})
        assert found.get("prompt") or found["total_results"] or found["claims"] or fields

    def after_a_write(turn: int) -> None:
        realm.post("/claims", claim(speaker, "guarded", f"the {label} gate {turn}"))
        ask()

    yield label, client.time(lambda _: ask())
    by_policy = [client.time(lambda _, p=p: ask(policy=p), 40) for p in get_args(BuiltInPolicy)]  # type: ignore[misc]
    yield f"{label}, slowest policy", max(by_policy, key=lambda timing: timing.trips)
    yield f"{label}, one snippet in 1,000", by_policy[get_args(BuiltInPolicy).index("MYTHIC_ONLY")]
    yield f"{label}, as a player", client.time(lambda _: ask(audience="player"), 40)
    yield f"{label}, as a character", client.time(lambda _: ask(as_entity_id=speaker), 40)
    yield f"{label}, after a write", client.time(after_a_write, 40)
    yield label.replace("retrieval", "context"), client.time(lambda _: ask("/context"), 40)


def cousins(realm: Realm) -> Measures:
    rng = random.Random(0)
    houses = [rng.randrange(realm.people // lore.DYNASTY) for _ in range(20)]
    people = [realm.person((house + 1) * lore.DYNASTY - rng.randint(1, 10)) for house in houses]

    def ask(turn: int) -> None:
        assert realm.get(f"/entities/{people[turn % 20]}/derived", predicate="cousin_of")

    yield "one person's cousins", realm.client.time(ask)


def await_embeddings(realm: Realm) -> None:
    deadline = time.monotonic() + 3600
    while time.monotonic() < deadline:
        debug = realm.post("/retrieve", {"query": "gate"})["debug"]
        if debug["ranking"] == "hybrid" and not debug["embeddings_pending"]:
            return
        time.sleep(2)
    raise RuntimeError(f"The embeddings did not arrive: {debug}")


def sparql(realm: Realm) -> Measures:
    heir = realm.person(lore.DYNASTY - 1)
    query = f"SELECT ?name {{ <urn:uuid:{heir}> lore:has_parent+ ?a . ?a rdfs:label ?name }}"

    def ancestors(_: int) -> None:
        assert realm.client.send("GET", f"{realm.path}/sparql?query={quote(query)}")["results"][
            "bindings"
        ]

    def after_a_write(turn: int) -> None:
        realm.post("/claims", claim(heir, "mapped", f"the coast {turn}"))
        ancestors(turn)

    yield "SPARQL for ancestors", realm.client.time(ancestors, 50)
    yield "SPARQL, after a write", realm.client.time(after_a_write, 10, 1)


def audit(realm: Realm) -> Timing:
    """The time for each claim."""
    health = realm.client.health()
    assert realm.post("/audit")["conforms"]
    return Timing(realm.client.elapsed / realm.claims, health)


def pages(realm: Realm) -> Measures:
    """Every kind of page, for an ordinary entity and for the hub."""
    hub = realm.post("/entities/search?query=Hub")["results"][0]["id"]
    claim_id = realm.get("/claims", limit=1)[0]["id"]
    paths = [
        "",
        "?type=Character&skip=50",
        "?q=bar",
        "names?q=bar",
        "timeline",
        "timeline?skip=100",
    ]
    paths += ["conflicts", "documents", "claims/new", f"claims/{claim_id}", "rules", "settings"]
    paths += ["calendar", "files", "sparql", "check", "ask?q=Who+guarded+the+gate"]
    for entity in (realm.person(lore.DYNASTY // 2), hub):
        tabs = ["", "/graph", "/timeline", "/history", "/beliefs"]
        paths += [f"entities/{entity}{tab}" for tab in tabs]

    def visit(path: str) -> Timing:
        url = f"/ui/worlds/{realm.id}/{path}"
        return realm.client.time(lambda _: realm.client.send("GET", url), 9, 1)

    timings = {path: visit(path) for path in paths}
    slowest = max(timings, key=lambda path: timings[path].trips)
    print(f"  The slowest page is {slowest}")
    yield "slowest web page", timings[slowest]
