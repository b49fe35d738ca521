"""The author's lists, as they stand for someone who has read only so far."""

from functools import partial

from loregraph.canon.claim_filter import ClaimFilter
from loregraph.errors import Invalid
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import Claim, ClaimRecord
from loregraph.lore.document import Document, DocumentRecord, Manuscript, reading_order
from loregraph.lore.entity import Entity
from loregraph.lore.model import Page
from loregraph.retrieval.visibility import Reader


class SoFar:
    def __init__(self, ledger: Ledger, reader: Reader) -> None:
        self._ledger, self._reader = ledger, reader

    def entities(
        self, query: str = "", *, type: str | None = None, skip: int = 0, limit: int = 100
    ) -> Page[Entity]:
        reader = self._reader
        ids = reader.entities_named(query, type)
        stored = self._ledger.get(Entity, ids[skip : skip + limit])
        return Page([reader.as_seen(stored[id]) for id in ids[skip : skip + limit]], len(ids))

    def claims(self, wanted: ClaimFilter, *, skip: int = 0, limit: int = 100) -> Page[Claim]:
        if wanted.as_of or wanted.state == "deleted":
            raise Invalid("up_to reads the world as it is now. Leave out as_of and state=deleted.")
        ledger, reader = self._ledger, self._reader
        # One that a later chapter corrects is still active here, so any state may be wanted.
        any_date = partial(wanted.but(at=None).mask, rulebook=ledger.rulebook)
        stored = ledger.page(ClaimRecord, any_date, 0, 2**31)
        seen = {claim.id: claim for claim in stored} | dict(reader.altered_claims())
        claims = [c for c in seen.values() if wanted.admits(c, ledger.rulebook)]
        claims = sorted((c for c in claims if not reader.hides(c)), key=lambda c: c.sequence)
        shown = [
            Claim(**{name: getattr(card, name) for name in Claim.model_fields})
            for card in reader.claims(claim.id for claim in claims[skip : skip + limit])
        ]
        return Page(shown, len(claims))

    def documents(self, *, skip: int = 0, limit: int = 100) -> Page[Document]:
        read = self._ledger.get(DocumentRecord, self._reader.ids(DocumentRecord))
        records = sorted(read.values(), key=reading_order)[skip : skip + limit]
        texts = self._ledger.get(Manuscript, [record.manuscript_id for record in records])
        documents = [Document(**vars(r), text=texts[r.manuscript_id].text) for r in records]
        return Page(documents, len(read))
