"""Some records, with all the others that their cards need."""

from collections.abc import Collection, Iterable

from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.document import Snippet
from loregraph.lore.model import R, Record
from loregraph.retrieval.minds import Minds


class Dossier:
    """It takes one query, and another for the snippets that its claims were drawn from."""

    def __init__(self, ledger: Ledger, minds: Minds, ids: Collection[str]) -> None:
        self.records: dict[str, Record] = {}
        self.conflicts = minds.register.conflicts(ids)
        wanted = {*ids, *(id for conflict in self.conflicts for id in conflict.claim_ids)}
        while wanted:
            found: dict[str, Record] = {}
            found |= minds.names.entities(wanted)
            found |= minds.register.documents(wanted)
            found |= ledger.get(Record, wanted - found.keys())
            self.records |= found
            wanted = {id for r in found.values() for id in _needs(r) if id} - self.records.keys()

    def of(self, kind: type[R], ids: Iterable[str | None]) -> list[R]:
        return [r for id in ids if isinstance(r := self.records.get(id or ""), kind)]


def _needs(record: Record) -> list[str | None]:
    if isinstance(record, ClaimRecord):
        return [*record.entity_ids, record.claimed_by_entity_id, record.snippet_id]
    return [record.document_id] if isinstance(record, Snippet) else []
