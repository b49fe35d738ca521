"""A change in the making: records laid over a view, to be stored together or not at all."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, NamedTuple

from loregraph.ledger.encoding import Projection, project
from loregraph.ledger.index import Index, Overlay
from loregraph.ledger.view import Having, Link, View, oldest_first
from loregraph.lore.action import SIGNATURE, Action
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.entity import Entity
from loregraph.lore.model import EPOCH, R, Record, new_id
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import Statement
from loregraph.lore.world import WorldInfo
from loregraph.store.terms import RDF, Term, thing

_ByValue = defaultdict[Term, list[str]]


class WriteTime:
    """The record time of one write, who makes it, and the sequence numbers of what it creates."""

    def __init__(self, microseconds: int) -> None:
        self.time = EPOCH + timedelta(microseconds=microseconds)
        self.last_sequence = microseconds
        self.written_by = SIGNATURE.get()


class Description(NamedTuple):
    kind: str
    text: str
    details: tuple[str, ...]
    undoes: str | None


class Change(View):
    def __init__(self, base: View, moment: WriteTime) -> None:
        self.base = base
        self.moment = moment
        self.info = base.info
        self.rulebook = base.rulebook
        self.records: dict[str, Record] = {}
        self.created: set[str] = set()
        """The ids of the records that did not exist before it."""
        self.description: Description | None = None
        self.action: Action | None = None
        """What a change that describes itself does, once it is finished."""
        self._read: dict[str, Record] = {}
        self._forget_derived()

    def _forget_derived(self) -> None:
        self._projections: dict[str, Projection] = {}
        self._overlay: Overlay | None = None
        # Both are built on first use, and may list what is no longer so: readers check.
        self._indexes: dict[Term, _ByValue] = {}
        self._unindexed: list[Record] = []
        self._links: dict[str, tuple[defaultdict[str, set[str]], set[str]]] = {}

    # Writing

    def mint(self, kind: type[R], id: str | None = None, /, **fields: Any) -> R:
        """Make a record, still to be put. An id that is given must be new to the world."""
        self.moment.last_sequence += 1
        record = kind(
            id=id or new_id(),
            world_id=self.info.id,
            created_at=self.moment.time,
            updated_at=self.moment.time,
            sequence=self.moment.last_sequence,
            written_by=self.moment.written_by,
            **fields,
        )
        self.created.add(record.id)
        return record

    def create(self, kind: type[R], id: str | None = None, /, **fields: Any) -> R:
        return self.put(self.mint(kind, id, **fields))

    def put(self, record: R) -> R:
        """Make this the record's next revision."""
        if record.updated_at != self.moment.time:
            record = record.but(updated_at=self.moment.time, written_by=self.moment.written_by)
        self.touch(record)
        return record

    def touch(self, record: Record) -> None:
        """Have a record's RDF and keys derived afresh, with no new revision."""
        self.records[record.id] = record
        self._projections.pop(record.id, None)
        self._overlay = None
        if isinstance(record, WorldInfo):
            self.info = record
        if self._indexes:
            self._unindexed.append(record)
        if self._links:
            self._note_links([record], self._links.keys())

    def describe(
        self, kind: str, text: str, details: Iterable[str] = (), undoes: str | None = None
    ) -> None:
        """Make this change an action: one that history lists, and that can be undone."""
        self.description = Description(kind, text, tuple(details), undoes)

    def adopt(self, rulebook: Rulebook) -> None:
        """Change the rules. The caller touches each record that they read differently."""
        self.rulebook = rulebook
        self._forget_derived()

    def branch(self) -> "Change":
        """A trial on top of this change, which is dropped unless it is kept."""
        return Change(self, self.moment)

    def keep(self, branch: "Change") -> None:
        if branch.rulebook is not self.rulebook:
            self.adopt(branch.rulebook)
        self.created |= branch.created
        for record in branch.records.values():
            self.touch(record)
        self._projections.update(branch._projections)

    # What has changed

    def written(self, kind: type[R]) -> list[R]:
        return [record for record in self.records.values() if isinstance(record, kind)]

    def before(self, records: Iterable[R]) -> dict[str, R]:
        """These records as they were under this change, for those that existed."""
        old = [record for record in records if record.id not in self.created]
        if not old:
            return {}
        stored = self._from_base(Record, [record.id for record in old])
        return {r.id: was for r in old if isinstance(was := stored.get(r.id), type(r))}

    def entities_read(self) -> dict[str, Entity]:
        """Those that it has read from the view beneath, as they are there."""
        return {id: record for id, record in self._read.items() if isinstance(record, Entity)}

    def projection(self, id: str) -> Projection:
        if id not in self._projections:
            self._projections[id] = project(self.records[id], self.rulebook)
        return self._projections[id]

    # Reading

    def statements(self, claim: ClaimRecord) -> list[Statement]:
        if self.records.get(claim.id) is claim:
            return self.projection(claim.id).statements
        return super().statements(claim)

    def get(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        ids = list(ids)
        found = self._from_base(kind, [id for id in ids if id not in self.records])
        return found | {id: r for id in ids if isinstance(r := self.records.get(id), kind)}

    def gather(self, having: Having, ids: Collection[str] = ()) -> list[Record]:
        unread = [id for id in ids if id not in self.records and id not in self._read]
        stored = self.base.gather(having, unread)
        self._read.update((record.id, record) for record in stored)
        found = {record.id: record for record in stored if record.id not in self.records}
        found |= {id: record for id, record in self.get(Record, ids).items() if not record.gone}
        return list((found | self._own(having)).values())

    def count(self, predicate: Term, objects: Set[Term], most: int) -> int:
        return self.base.count(predicate, objects, most) + len(self._own({predicate: objects}))

    def linking(
        self, subjects: Mapping[str, Set[str]], objects: Mapping[str, Set[str]]
    ) -> list[ClaimRecord]:
        stored = [c for c in self.base.linking(subjects, objects) if c.id not in self.records]
        having = {
            role: {thing(id) for ids in wanted.values() for id in ids}
            for role, wanted in ((RDF.subject, subjects), (RDF.object, objects))
        }
        return stored + oldest_first(ClaimRecord, self._own(having).values())

    def _own(self, having: Having) -> dict[str, Record]:
        """Those of this change's records that have one of these values."""
        found: dict[str, Record] = {}
        for predicate, wanted in having.items():
            if not wanted:
                continue
            index = self._by_value(predicate)
            for value in [value for value in wanted if value in index]:
                # Dropping what is no longer so keeps many look-ups from checking it again.
                index[value] = [
                    id
                    for id in dict.fromkeys(index[value])
                    if value in self._values(self.records[id], predicate)
                ]
                found.update((id, self.records[id]) for id in index[value])
        return found

    def links_from(
        self, predicate: str, starts: Collection[str], goal: str | None = None
    ) -> set[Link]:
        onward, targets = self._own_links(predicate)
        goal = None if goal in targets else goal
        links: set[Link] = set()
        reached, unasked, unwalked = set(starts), set(starts), list(starts)
        while unwalked:
            while unwalked:
                node = unwalked.pop()
                links.update((node, target) for target in onward.get(node, ()))
                fresh = onward.get(node, set()) - reached
                reached |= fresh
                unasked |= fresh
                unwalked += fresh
            stored = self.base.links_from(predicate, unasked, goal) if unasked else set()
            links |= stored
            unasked, unwalked = set(), list({target for _, target in stored} - reached)
            reached.update(unwalked)
        return links

    @contextmanager
    def index(self) -> Iterator[Index]:
        with self.base.index() as index:
            if self.records and not (self._overlay and self._overlay.follow(index)):
                # What was read from the base may have changed since.
                self._read = {}
                self._overlay = self.base.overlay(index, self, self.records.values())
            yield self._overlay or index

    def overlay(self, index: Index, view: View, records: Collection[Record]) -> Overlay:
        return self.base.overlay(index, view, records)

    def report(self, stage: str, done: int, total: int) -> None:
        self.base.report(stage, done, total)

    def _from_base(self, kind: type[R], ids: list[str]) -> dict[str, R]:
        if unread := [id for id in ids if id not in self._read and id not in self.created]:
            self._read.update(self.base.get(Record, unread))
        return {id: record for id in ids if isinstance(record := self._read.get(id), kind)}

    def _values(self, record: Record, predicate: Term) -> list[Term]:
        own = () if record.gone else self.projection(record.id).own
        return [o for _, p, o in own if p == predicate]

    def _by_value(self, predicate: Term) -> _ByValue:
        """The ids of this change's records, by their values for a property."""
        self._enter(self._unindexed, self._indexes)
        self._unindexed = []
        if predicate not in self._indexes:
            self._indexes[predicate] = defaultdict(list)
            self._enter(self.records.values(), {predicate: self._indexes[predicate]})
        return self._indexes[predicate]

    def _enter(self, records: Iterable[Record], indexes: dict[Term, _ByValue]) -> None:
        for record in records:
            for _, predicate, value in self.projection(record.id).own:
                if predicate in indexes:
                    indexes[predicate][value].append(record.id)

    def _own_links(self, predicate: str) -> tuple[defaultdict[str, set[str]], set[str]]:
        if predicate not in self._links:
            self._links[predicate] = (defaultdict(set), set())
            self._note_links(self.records.values(), {predicate})
        return self._links[predicate]

    def _note_links(self, records: Iterable[Record], predicates: Collection[str]) -> None:
        for record in records:
            if isinstance(record, ClaimRecord) and record.object_entity_id:
                for s in self.statements(record):
                    if s.holds and s.object_id and s.predicate.name in predicates:
                        onward, targets = self._links[s.predicate.name]
                        onward[s.subject].add(s.object_id)
                        targets.add(s.object_id)
