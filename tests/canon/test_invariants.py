"""Whatever an author does, in whatever order, the ledger stays true to itself.

Each seed is one run of random steps. Set LOREGRAPH_TEST_SEEDS to try more of them.
"""

import os
from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime
from random import Random
from typing import get_args

import pytest

from canon.author import triples
from loregraph import (
    Calendar,
    Choice,
    ClaimDraft,
    ClaimFilter,
    ClaimPatch,
    ConflictDraft,
    ConflictFilter,
    EntityDraft,
    EntityPatch,
    LoreError,
    WorldPatch,
)
from loregraph.ledger.projection import project
from loregraph.lore.claim import ClaimRecord, State
from loregraph.lore.conflict import Resolution, Status
from loregraph.store.terms import PREFIXES, THING

SEEDS = int(os.environ.get("LOREGRAPH_TEST_SEEDS", "5"))
STEPS = 60

NAMES = ["Ada", "Bran", "Cora", "Dell"]
YEARS = ["1000", "1010", "1020", "1030"]
TEXT_OBJECTS = {
    "works_at": ["the mill", "the forge", "Ada"],
    "has_trait": ["dependent", "independent"],
    "born_in": YEARS,
    "died_in": [*YEARS, "the Long Night"],
    "is_alive": [None],
    "is_dead": [None],
}
RELATIONS = [
    "has_father",
    "parent_of",
    "located_in",
    "married_to",
    "ally_of",
    "enemy_of",
    "works_at",
]
TRUTHS = ["CANON_TRUE"] * 8 + ["CANON_FALSE", "CANON_FALSE", "IN_WORLD_TRUE", "DISPUTED"]
CALENDARS = [
    Calendar(),
    Calendar(months=[{"name": "Thaw", "days": 90}]),
    Calendar(moments=[{"name": "the Long Night", "date": "1005"}]),
]
FILTERS = [
    *(ClaimFilter(state=state) for state in get_args(State)),
    ClaimFilter(at="1010"),
    ClaimFilter(at="1020", state="deleted"),
    ClaimFilter(predicate="Works At", truth_status="CANON_TRUE"),
]


class Story:
    """Random steps on a few entities and predicates, so that clashes are common."""

    def __init__(self, library, world, seed):
        self.library, self.world, self.random = library, world, Random(seed)
        self.pick = self.random.choice
        self.predicates = self.random.sample([*TEXT_OBJECTS, *RELATIONS], 4)
        self.entity_ids, self.claim_ids = [], []
        self.accepted_conflicts = False
        for _ in range(3):
            self.add_entity()

    def step(self):
        weights = {
            self.write: 30,
            self.resolve: 22,
            self.edit: 10,
            self.reopen: 9,
            self.delete: 4,
            self.restore: 4,
            self.link: 2,
            self.add_entity: 2,
            self.merge: 2,
            self.change_entity: 3,
            self.delete_entity: 1,
            self.restore_entity: 3,
            self.change_rules: 2,
        }
        if not self.claim_ids:
            return self.write
        return self.random.choices(list(weights), list(weights.values()))[0]

    def sometimes(self, chance, **options):
        return {n: self.pick(o) for n, o in options.items() if self.random.random() < chance}

    def on_conflict(self):
        return self.pick(["stage", "stage", "stage", "reject"])

    def on_conflict_in_canon(self):
        choice = self.pick(["stage", "reject"])
        self.accepted_conflicts |= choice == "stage"
        return choice

    def conflict(self, status):
        return self.pick(self.world.conflicts.page(ConflictFilter(status=status)).items or [None])

    def draft(self):
        predicate = self.pick(self.predicates)
        if predicate in RELATIONS and (predicate not in TEXT_OBJECTS or self.pick([True, False])):
            value = {"object_entity_id": self.pick(self.entity_ids)}
        else:
            value = {"object_text": self.pick(TEXT_OBJECTS[predicate])}
        return ClaimDraft(
            subject_entity_id=self.pick(self.entity_ids),
            predicate=predicate,
            truth_status=self.pick(TRUTHS),
            **value,
            **self.sometimes(
                0.12, valid_from=YEARS, valid_until=YEARS, context=["dream", "waking"]
            ),
        )

    def write(self):
        drafts = [self.draft() for _ in range(self.pick([1, 1, 3]))]
        written = self.world.claims.add_all(drafts, on_conflict=self.on_conflict())
        self.claim_ids += [claim.id for claim in written]

    def edit(self):
        bounds, contexts = [*YEARS, None, None], ["dream", "waking", None]
        fields = self.sometimes(
            0.35, truth_status=TRUTHS, valid_from=bounds, valid_until=bounds, context=contexts
        )
        patch = ClaimPatch(**fields)
        self.world.claims.update(self.pick(self.claim_ids), patch, on_conflict=self.on_conflict())

    def delete(self):
        self.world.claims.delete(self.pick(self.claim_ids))

    def restore(self):
        if deleted := self.world.claims.page(ClaimFilter(state="deleted")).items:
            self.world.claims.restore(self.pick(deleted).id, on_conflict=self.on_conflict())

    def link(self):
        one, other = self.pick(self.claim_ids), self.pick(self.claim_ids)
        self.world.conflicts.add(ConflictDraft(claim_id=one, conflicting_claim_id=other))

    def resolve(self):
        if conflict := self.conflict("open"):
            choice = Choice(
                resolution=self.pick(get_args(Resolution)),
                resolution_note="So it is told.",
                existing_claim_id=self.pick(conflict.conflicting_claim_ids or [None]),
                existing_context="dream",
                new_context="waking",
                **self.sometimes(0.8, at=YEARS),
            )
            self.world.conflicts.resolve(conflict.id, choice)

    def reopen(self):
        if conflict := self.conflict("resolved"):
            self.world.conflicts.reopen(conflict.id)

    def add_entity(self):
        draft = EntityDraft(type="Character", canonical_name=self.pick(NAMES))
        self.entity_ids.append(self.world.entities.add(draft).id)

    def merge(self):
        self.world.entities.merge(*self.random.sample(self.entity_ids, 2))

    def change_entity(self):
        fields = self.sometimes(0.6, type=["Character", "Place"], canonical_name=NAMES)
        id, on_conflict = self.pick(self.entity_ids), self.on_conflict_in_canon()
        self.world.entities.update(id, EntityPatch(**fields), on_conflict=on_conflict)

    def delete_entity(self):
        self.world.entities.delete(self.pick(self.entity_ids))

    def restore_entity(self):
        living = {entity.id for entity in self.world.entities.page()}
        self.world.entities.restore(
            self.pick([e for e in self.entity_ids if e not in living] or [""])
        )

    def change_rules(self):
        on_conflict = self.on_conflict_in_canon()
        if self.pick([True, False]):
            self.world.set_calendar(self.pick(CALENDARS), on_conflict=on_conflict)
        else:
            patch = WorldPatch(disabled_rules=self.pick([(), (), ("single_value", "cycle")]))
            self.library.update_world(self.world.id, patch, on_conflict=on_conflict)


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


@pytest.mark.parametrize("seed", range(SEEDS))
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
