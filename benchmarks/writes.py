"""What a write costs: admitted, refused, staged, resolved, and under changed rules."""

import random
from collections.abc import Iterator
from typing import Any

from benchmarks import lore
from benchmarks.harness import Timing
from benchmarks.realm import Realm

Measures = Iterator[tuple[str, Timing]]

SHAPES = b"""
@prefix lore: <https://w3id.org/loregraph/lore#> .
@prefix sh: <http://www.w3.org/ns/shacl#> .
<urn:example:Age> a sh:NodeShape ; sh:targetClass lore:Character ; sh:property
    [ sh:path lore:age ; sh:minInclusive 0 ; sh:maxInclusive 900 ; sh:maxCount 1 ] .
"""


def claim(subject: str, predicate: str, text: str | None = None, **more: Any) -> dict[str, Any]:
    return {"subject_entity_id": subject, "predicate": predicate, "object_text": text, **more}


class Biographies:
    """New people, written claim by claim, in the same mix of predicates as the imported ones."""

    def __init__(self, realm: Realm) -> None:
        self._realm = realm
        rng = random.Random(0)
        # Of the last generation, so that each has the longest line of ancestors.
        houses = [rng.randrange(realm.people // lore.DYNASTY) for _ in range(10)]
        self._couples = [
            [realm.person((house + 1) * lore.DYNASTY - n) for n in (1, 2, 3)] for house in houses
        ]
        self._town = realm.entity("Newtown", "Settlement")
        self._house = realm.entity("House Newcomer", "Faction")

    def next(self, number: int) -> list[dict[str, Any]]:
        me = self._realm.entity(f"Newcomer {lore.name(number)}")
        father, mother, spouse = self._couples[number % len(self._couples)]
        return [
            claim(me, "born_in", "3 March 1250"),
            claim(me, "died_in", "1310"),
            claim(me, "birthplace", object_entity_id=self._town),
            claim(me, "has_father", object_entity_id=father),
            claim(me, "has_mother", object_entity_id=mother),
            claim(me, "married_to", object_entity_id=spouse, valid_from="1262"),
            claim(me, "member_of", object_entity_id=self._house),
            claim(me, "has_trait", "brave"),
            claim(me, "has_title", "Reeve"),
            claim(me, "guarded", "the new gate"),
        ]

    def time(self, people: int = 40) -> Timing:
        waiting: list[dict[str, Any]] = []

        def write(turn: int) -> None:
            waiting.extend([] if waiting else self.next(turn))
            self._realm.post("/claims", waiting.pop(0), expect=201)

        return self._realm.client.time(write, people * lore.CLAIMS_EACH, lore.CLAIMS_EACH)


def writes(realm: Realm) -> Measures:
    time, biographies = realm.client.time, Biographies(realm)
    yield "write", biographies.time()

    def up_to(last: int, turn: int) -> None:
        for each in biographies.next(turn)[: last + 1]:
            realm.post("/claims", each, expect=201)

    yield "write that runs one shape", time(lambda turn: up_to(1, turn), 50)
    yield "write of a parent, which runs two", time(lambda turn: up_to(3, turn), 50)
    dead = realm.person(0)
    yield "refusal", time(lambda _: realm.post("/claims", claim(dead, "is_alive"), expect=409))
    yield from _on_a_hub(realm)
    yield from _conflicts(realm)
    yield from _changed_rules(realm)


def _on_a_hub(realm: Realm) -> Measures:
    """An entity that has a tenth as many claims as the world had, up to 10,000."""
    kinds = ["has_title", "has_trait", "owns", "guarded", "ally_of"]
    rows = [
        f"Hub,Character,{kinds[n % 5]},{lore.name(n)} thing"
        for n in range(min(realm.claims // 10, 10_000))
    ]
    header = "subject,subject_type,predicate,object\nHub,Character,born_in,1000\n"
    realm.post("/import?filename=hub.csv", (header + "\n".join(rows)).encode())
    hub = realm.post("/entities/search?query=Hub")["results"][0]["id"]

    def write(turn: int) -> None:
        realm.post("/claims", claim(hub, kinds[turn % 5], f"novelty {turn}"), expect=201)

    yield "write on a hub", realm.client.time(write, 200)


def _conflicts(realm: Realm) -> Measures:
    conflicts = []

    def stage(turn: int) -> None:
        who = realm.entity(f"Changeling {lore.name(turn)}")
        realm.post("/claims", claim(who, "has_trait", "dependent"))
        rival = claim(who, "has_trait", "independent")
        staged = realm.post("/claims?on_conflict=stage", rival, expect=202)
        conflicts.append(staged["conflicts_detected"]["conflicts"][0]["id"])

    def resolve(turn: int) -> None:
        realm.post(f"/conflicts/{conflicts[turn]}/resolve", {"resolution": "growth", "at": "1020"})

    yield "staging", realm.client.time(stage, 70)
    yield "resolving", realm.client.time(resolve, 50)


def _changed_rules(realm: Realm) -> Measures:
    people = [realm.entity(f"Subject {lore.name(number)}") for number in range(210)]
    realm.post(
        "/claims/batch", {"claims": [claim(who, "eye_colour", "grey") for who in people[:200]]}
    )

    def toggle(turn: int) -> None:
        realm.put("/predicates/eye_colour", {"single_valued": turn % 2 == 0})

    def age(who: str) -> None:
        realm.post("/claims", claim(who, "age", "42"), expect=201)

    yield "rule change on 200 claims", realm.client.time(toggle, 10, 2)
    yield "write with no shape of its own", realm.client.time(lambda turn: age(people[turn]))
    realm.put("/shapes", SHAPES)
    yield "write with a shape of its own", realm.client.time(lambda turn: age(people[105 + turn]))
    realm.put("/shapes", b"")
