"""A world as it can be read: as stored, or as it would be after a change."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from contextlib import AbstractContextManager

import numpy as np

from loregraph.errors import NotFound
from loregraph.ledger.encoding import KIND_NAMES
from loregraph.ledger.index import Index, Mask, Overlay
from loregraph.lore.claim import ClaimDraft, ClaimRecord
from loregraph.lore.entity import Entity
from loregraph.lore.model import Page, R, Record
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import Statement, bound, statements
from loregraph.lore.world import WorldInfo
from loregraph.store.terms import LG, RDF, Term, thing

Having = Mapping[Term, Set[Term]]
"""For each of some properties, the values sought."""
Link = tuple[str, str]
"""The ids of a true statement's subject and object."""


class View(ABC):
    info: WorldInfo
    rulebook: Rulebook

    @abstractmethod
    def get(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        """Those of the records that exist or once did."""

    @abstractmethod
    def gather(self, having: Having, ids: Collection[str] = ()) -> list[Record]:
        """The living records of any kind with one of these values or ids.

        It takes one request to a remote store. Without the writer lock, it can miss a record that
        is being changed.
        """

    @abstractmethod
    def count(self, predicate: Term, objects: Set[Term], most: int) -> int:
        """At least how many living records have one of these values. It may stop at `most`."""

    @abstractmethod
    def links_from(
        self, predicate: str, starts: Collection[str], goal: str | None = None
    ) -> set[Link]:
        """At least every link that is met by following a predicate from these entities.

        If nothing at all leads to the `goal`, the walk may be spared, and no link given.
        """

    @abstractmethod
    def linking(
        self, subjects: Mapping[str, Set[str]], objects: Mapping[str, Set[str]]
    ) -> list[ClaimRecord]:
        """At least the living claims, of any state or truth, with these entities in them.

        Each mapping gives, for a predicate's name, the entities that are wanted in that role.
        """

    @abstractmethod
    def index(self) -> AbstractContextManager[Index]:
        """The index, with every write so far in it. No other thread uses it meanwhile."""

    @abstractmethod
    def overlay(self, index: Index, view: "View", records: Collection[Record]) -> Overlay:
        """An index with some records laid over it. The `view` is one that has them."""

    @abstractmethod
    def report(self, stage: str, done: int, total: int) -> None:
        """Say how far a long piece of work has come."""

    def find(self, kind: type[R], predicate: Term, objects: Iterable[Term]) -> list[R]:
        """The living records that have one of these values for a property, oldest first."""
        return oldest_first(kind, self.gather({predicate: set(objects)}))

    def page(self, kind: type[R], where: Callable[[Index], Mask], skip: int, limit: int) -> Page[R]:
        """Part of the list of the records in a mask, oldest first. Any page costs the same."""
        with self.index() as index:
            rows = np.flatnonzero(where(index))
            some = index.oldest_first(rows, skip, limit)
            records = [record for record in index.records(some) if isinstance(record, kind)]
            ids = index.ids(some) if len(records) < len(some) else []
        return Page(self.in_order(kind, ids) if ids else records, len(rows))

    def in_order(self, kind: type[R], ids: list[str]) -> list[R]:
        """Those of the records that exist or once did, in the order of their ids."""
        records = self.get(kind, ids)
        return [records[id] for id in ids if id in records]

    @property
    def now(self) -> str | None:
        """The story's present, unless a new calendar has left it unreadable."""
        return None if bound(self.info.now, self.rulebook) is None else self.info.now

    def statements(self, claim: ClaimRecord) -> list[Statement]:
        return statements(claim, self.rulebook)

    def one(self, kind: type[R], id: str) -> R:
        """The living record with this id."""
        record = self.get(kind, [id.lower()]).get(id.lower())
        if record is None or record.gone:
            raise missing(kind, id)
        return record

    def every(self, kind: type[R]) -> list[R]:
        return self.find(kind, RDF.type, [LG[KIND_NAMES[kind]]])

    def referring(self, kind: type[R], predicate: Term, ids: Iterable[str]) -> list[R]:
        """The living records that point at any of these by a property."""
        return self.find(kind, predicate, map(thing, ids))

    def entity(self, id: str) -> Entity:
        """The entity with this id, or the one that it was merged into."""
        entity = self.get(Entity, [id.lower()]).get(id.lower())
        while entity and entity.merged_into:
            entity = self.get(Entity, [entity.merged_into]).get(entity.merged_into)
        if entity is None or entity.gone:
            raise missing(Entity, id)
        return entity

    def entities_in(self, claims: Iterable[ClaimDraft]) -> dict[str, Entity]:
        """The subjects and objects of some claims, deleted or not."""
        return self.get(Entity, {id for claim in claims for id in claim.entity_ids})


def oldest_first(kind: type[R], records: Iterable[Record]) -> list[R]:
    return sorted((r for r in records if isinstance(r, kind)), key=lambda r: r.sequence)


def missing(kind: type[R], id: str) -> NotFound:
    name = KIND_NAMES[kind].lower()
    return NotFound(
        f"{name.capitalize()} not found: this world has no {name} with the id {id[:40]!r}. "
        "Check the id and the world."
    )
