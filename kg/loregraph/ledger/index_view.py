"""A world read from its index, which gives a record ten times faster than the store."""

from collections.abc import Collection, Iterable, Mapping, Set
from contextlib import AbstractContextManager

import numpy as np

from loregraph.ledger.index import Index, Overlay, about_key
from loregraph.ledger.view import Having, Link, View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.model import R, Record
from loregraph.store.terms import Term


class IndexView(View):
    """For one read: it remembers the records that it has given. A write must read the store."""

    def __init__(self, base: View) -> None:
        self._base, self.info, self.rulebook = base, base.info, base.rulebook
        self._read: dict[str, Record | None] = {}

    def get(self, kind: type[R], ids: Iterable[str]) -> dict[str, R]:
        ids, read = list(ids), self._read
        if unread := list({id for id in ids if id not in read}):
            with self.index() as index:
                read.update(zip(unread, index.records(index.rows(unread)), strict=True))
            if absent := [id for id in unread if read[id] is None]:
                read.update(self._base.get(Record, absent))
        return {id: record for id in ids if isinstance(record := read[id], kind)}

    def linking(
        self, subjects: Mapping[str, Set[str]], objects: Mapping[str, Set[str]]
    ) -> list[ClaimRecord]:
        found = []
        with self.index() as index:
            for role, wanted in (("subject", subjects), ("object", objects)):
                if ids := {id for each in wanted.values() for id in each}:
                    rows = index.with_key(*(about_key("Claim", id) for id in ids))
                    entities, predicates = ({*index.rows(each).tolist()} for each in (ids, wanted))
                    claims = rows.tolist(), index[role][rows].tolist(), index["type"][rows].tolist()
                    found += [
                        row
                        for row, entity, predicate in zip(*claims, strict=True)
                        if entity in entities and predicate in predicates
                    ]
            records = index.records(np.array(sorted(set(found)), np.intp))
        return [record for record in records if isinstance(record, ClaimRecord)]

    def gather(self, having: Having, ids: Collection[str] = ()) -> list[Record]:
        return self._base.gather(having, ids)

    def count(self, predicate: Term, objects: Set[Term], most: int) -> int:
        return self._base.count(predicate, objects, most)

    def links_from(
        self, predicate: str, starts: Collection[str], goal: str | None = None
    ) -> set[Link]:
        return self._base.links_from(predicate, starts, goal)

    def index(self) -> AbstractContextManager[Index]:
        return self._base.index()

    def overlay(self, index: Index, view: View, records: Collection[Record]) -> Overlay:
        return self._base.overlay(index, view, records)

    def report(self, stage: str, done: int, total: int) -> None:
        self._base.report(stage, done, total)
