"""Some records, with all the others that their cards need."""

from collections.abc import Collection, Iterable

from loregraph.ledger.kinds import decode
from loregraph.ledger.ledger import Ledger
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.model import R, Record
from loregraph.retrieval.asking import ask


class Dossier:
    """It takes one query, and another if there are conflicts, for their other sides."""

    def __init__(self, ledger: Ledger, ids: Collection[str]) -> None:
        self._ledger = ledger
        self.records: dict[str, Record] = {}
        self._fetch(ids)
        found = [r for r in self.records.values() if isinstance(r, ConflictRecord)]
        self.conflicts = sorted((c for c in found if c.status == "open"), key=lambda c: c.sequence)
        self._fetch({id for conflict in self.conflicts for id in conflict.claim_ids} - set(ids))

    def of(self, kind: type[R], ids: Iterable[str | None]) -> list[R]:
        return [r for id in ids if isinstance(r := self.records.get(id or ""), kind)]

    def _fetch(self, ids: Collection[str]) -> None:
        records = [decode(text) for (text,) in ask(self._ledger, "dossier", ids) if text]
        self.records = {record.id: record for record in records} | self.records
