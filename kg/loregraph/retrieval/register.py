"""The few records that cards need again and again: documents, and open conflicts."""

from collections import defaultdict
from collections.abc import Iterable

from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.document import DocumentRecord
from loregraph.lore.model import Record
from loregraph.retrieval.following import Follower, Revised
from loregraph.store.terms import LG


class Register(Follower):
    def documents(self, ids: Iterable[str]) -> dict[str, DocumentRecord]:
        with self._lock:
            self.catch_up()
            return {id: self._documents[id] for id in ids if id in self._documents}

    def conflicts(self, ids: Iterable[str]) -> list[ConflictRecord]:
        """The open conflicts with these ids, or of these claims, or of these snippets' claims."""
        with self._lock:
            self.catch_up()
            found = {conflict for id in ids for conflict in self._touching.get(id, ())}
            return sorted((self._conflicts[id] for id in found), key=lambda c: c.sequence)

    def _load(self, clock: int) -> None:
        self._documents: dict[str, DocumentRecord] = {}
        self._conflicts: dict[str, ConflictRecord] = {}
        self._touched: dict[str, set[str]] = {}
        self._touching: defaultdict[str, set[str]] = defaultdict(set)
        conflicts = self._ledger.find(ConflictRecord, LG.conflictStatus, [LG.open])
        self._take([*self._ledger.every(DocumentRecord), *conflicts])

    def _mend(self, news: list[Revised], clock: int) -> None:
        self._take([new for _, new in news])

    def _take(self, records: list[Record]) -> None:
        self._documents |= {r.id: r for r in records if isinstance(r, DocumentRecord)}
        written = {r.id: r for r in records if isinstance(r, ClaimRecord)}
        # A side that is rewritten may have moved to another snippet.
        conflicts = {c: self._conflicts[c] for id in written for c in self._touching.get(id, ())}
        conflicts |= {r.id: r for r in records if isinstance(r, ConflictRecord)}
        sides = {id for c in conflicts.values() if c.status == "open" for id in c.claim_ids}
        claims = self._ledger.get(ClaimRecord, sides - written.keys()) | written
        for id, conflict in conflicts.items():
            self._conflicts.pop(id, None)
            for other in self._touched.pop(id, ()):
                self._touching[other].discard(id)
            if conflict.status == "open":
                snippets = filter(None, (claims[side].snippet_id for side in conflict.claim_ids))
                self._conflicts[id] = conflict
                self._touched[id] = {id, *conflict.claim_ids, *snippets}
                for other in self._touched[id]:
                    self._touching[other].add(id)
