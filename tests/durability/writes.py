"""Each kind of write: how to make one over HTTP, and how to see whether it is there."""

from collections.abc import Callable
from typing import NamedTuple

from loregraph import ClaimFilter, ConflictFilter


class Write(NamedTuple):
    make: Callable
    """Takes a client, a world's path, and a word of the write's own."""
    is_there: Callable
    """Takes the world and that word. It fails if the write is half there."""


def send(client, path, method="POST", **request):
    return client.request(method, path, **request).raise_for_status().json()


def claims_of(world, word, state="active"):
    return world.claims.page(ClaimFilter(predicate=word, state=state), limit=1000).items


def all_or_none(count):
    def is_there(world, word):
        found = len(claims_of(world, word))
        assert found in (0, count)
        return found == count

    return is_there


def person(client, path, name):
    return send(client, f"{path}/entities", json={"type": "Character", "canonical_name": name})[
        "id"
    ]


def single(client, path, word):
    send(client, f"{path}/claims", json={"predicate": word, "object_text": word})


def batch(client, path, word):
    claims = [{"predicate": word, "object_text": f"{word} {n}"} for n in range(10)]
    send(client, f"{path}/claims/batch", json={"claims": claims})


def importing(rows):
    def make(client, path, word):
        lines = ["subject,predicate,object", *(f"{word} {n},{word},{n}" for n in range(rows))]
        send(client, f"{path}/import?filename={word}.csv", content="\n".join(lines))

    def is_there(world, word):
        there = all_or_none(rows)(world, word)
        assert world.entities.search(f"{word} ").total == rows * there
        return there

    return Write(make, is_there)


def resolve(client, path, word):
    born = {"subject_entity_id": person(client, path, word), "predicate": "birthplace"}
    send(client, f"{path}/claims", json=born | {"object_text": "Ravenmoor"})
    staged = send(client, f"{path}/claims?on_conflict=stage", json=born | {"object_text": word})
    (conflict,) = staged["conflicts_detected"]["conflicts"]
    send(client, f"{path}/conflicts/{conflict['id']}/resolve", json={"resolution": "correction"})


def is_resolved(world, word):
    seen = []
    for entity in world.entities.search(word).results:
        for state in ("active", "staged", "superseded"):
            claims = world.claims.page(ClaimFilter(entity_id=entity.id, state=state))
            seen += [f"{claim.object_text} {state}" for claim in claims]
        for status in ("open", "resolved"):
            seen += [status] * len(
                world.conflicts.page(ConflictFilter(entity_id=entity.id, status=status))
            )
    done = [f"{word} active", "Ravenmoor superseded", "resolved"]
    assert seen in ([], ["Ravenmoor active"], ["Ravenmoor active", f"{word} staged", "open"], done)
    return seen == done


def make_symmetric(client, path, word):
    hub, *others = (person(client, path, f"{word} {n}") for n in range(4))
    claims = [{"subject_entity_id": hub, "predicate": word, "object_entity_id": o} for o in others]
    send(client, f"{path}/claims/batch", json={"claims": claims})
    send(client, f"{path}/predicates/{word}", "PUT", json={"symmetric": True})


def is_symmetric(world, word):
    return all_or_none(3)(world, word) and world.ontology.predicate(word).symmetric


WRITES = {
    "single": Write(single, all_or_none(1)),
    "batch": Write(batch, all_or_none(10)),
    "import": importing(10),
    "large import": importing(100),
    "resolution": Write(resolve, is_resolved),
    "ontology": Write(make_symmetric, is_symmetric),
}
