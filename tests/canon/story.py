"""An author who does things at random."""

from random import Random
from typing import get_args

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
    WorldPatch,
)
from loregraph.lore.conflict import Resolution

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
