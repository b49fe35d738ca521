"""Whatever an author does, in whatever order, the ledger stays true to itself.

Each seed is one run of random steps. Set LOREGRAPH_TEST_SEEDS to try more of them.
"""

import os
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from typing import get_args

import pytest

from canon.author import triples
from canon.story import Story
from loregraph import (
    ClaimFilter,
    ConflictFilter,
    LoreError,
)
from loregraph.ledger.encoding import project
from loregraph.lore.claim import ClaimRecord, State
from loregraph.lore.conflict import Status
from loregraph.store.terms import PREFIXES, THING

SEEDS = int(os.environ.get("LOREGRAPH_TEST_SEEDS", "5"))
STEPS = 60

FILTERS = [
    *(ClaimFilter(state=state) for state in get_args(State)),
    ClaimFilter(at="1010"),
    ClaimFilter(at="1020", state="deleted"),
    ClaimFilter(predicate="Works At", truth_status="CANON_TRUE"),
]


def every_claim(world, as_of=None):
    pages = [ClaimFilter(state=state, as_of=as_of) for state in get_args(State)]
    return {claim.id: claim for page in pages for claim in world.claims.page(page, limit=1000)}


def check_conflicts(story, claims):
    world = story.world
    listed = {
        s: world.conflicts.page(ConflictFilter(status=s), limit=1000) for s in get_args(Status)
    }
    assert all(c.status == status for status, page in listed.items() for c in page)
    still_open = listed["open"].items
    for violation in world.audit().violations:
        assert story.accepted_conflicts, violation
        assert any(conflict.covers(violation) for conflict in still_open), violation
    staged = {id for id, claim in claims.items() if claim.state == "staged"}
    assert staged <= {conflict.claim_id for conflict in still_open}
    flagged = {id for id, claim in claims.items() if claim.reintroduced_claim}
    assert flagged == {id for conflict in still_open for id in conflict.claim_ids}
    assert not any(claims[id].gone for id in flagged)
    by_rule = [conflict for conflict in still_open if conflict.detected_by == "shacl"]
    assert max(Counter((c.rule, c.claim_ids) for c in by_rule).values(), default=1) == 1
    for conflict in by_rule:
        assert claims[conflict.claim_id].state in ("active", "staged")
        assert all(claims[id].state == "active" for id in conflict.conflicting_claim_ids)
    assert {c.claim_id for c in listed["resolved"] if c.pending} <= staged


def check_triples(story, stored, records):
    """The RDF in the store is what the claims would give if it were derived afresh."""

    def bare(term):
        return term[1:-1] if term[0] == "<" else term.split('"')[1]

    rulebook, (world_graph, history_graph) = story.world._ledger.rulebook, stored
    projections = {record.id: project(record, rulebook) for record in records}
    plain = {tuple(map(bare, t)) for projection in projections.values() for t in projection.plain}
    assert plain == {
        t for t in world_graph if t[1].startswith((PREFIXES["lore"], PREFIXES["ever"]))
    }
    keyed = {PREFIXES["lg"] + name for name in ("ruleKey", "fromDay", "firstDay", "state")}
    for graph, gone in ((world_graph, False), (history_graph, True)):
        own = {
            tuple(map(bare, t)) for r in records if r.gone == gone for t in projections[r.id].own
        }
        found = {t for t in graph if t[1] in keyed and t[0].startswith(THING)}
        assert found == {t for t in own if t[1] in keyed}


def check_lists(story, records):
    """A list that is kept and mended by SPARQL equals a fresh one made in Python."""
    living = [entity.id for entity in story.world.entities.page()][:1]
    by_entity = [ClaimFilter(**{n: id}) for id in living for n in ("entity_id", "object_entity_id")]
    rulebook = story.world._ledger.rulebook
    for wanted in FILTERS + by_entity:
        page = story.world.claims.page(wanted, limit=1000)
        fresh = [record.id for record in records if wanted.admits(record, rulebook)]
        assert ([claim.id for claim in page], page.total) == (fresh, len(fresh)), wanted


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, SEEDS))]
)
@pytest.mark.long
def test_the_ledger_stays_true_to_itself(library, world, seed):
    story, past = Story(library, world, seed), []
    stored = triples(library, world.id)
    for _ in range(STEPS):
        step, refused = story.step(), True
        with suppress(LoreError):
            step()
            refused = False
        print(step.__name__, "refused" if refused else "")
        before, stored = stored, triples(library, world.id)
        if refused:
            assert stored == before
        elif stored != before:
            found = world._ledger.get(ClaimRecord, story.claim_ids)
            records, claims = [found[id] for id in story.claim_ids], every_claim(world)
            check_conflicts(story, claims)
            check_triples(story, stored, records)
            check_lists(story, records)
            past.append((datetime.now(UTC), claims))
    assert len(past) > 3
    for moment, claims in past:
        assert every_claim(world, moment) == claims
