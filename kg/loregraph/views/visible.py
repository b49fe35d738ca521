"""Lists and articles as one reader sees them: a player, a character, or someone part-way through.

The index only proposes ids. What is shown, counted and matched is what the `Reader` allows.
"""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from loregraph.canon.claim_filter import ClaimFilter
from loregraph.canon.documents import with_text
from loregraph.errors import Invalid
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import missing
from loregraph.lore.claim import MENTIONED, Claim, ClaimRecord
from loregraph.lore.document import Document, DocumentRecord, reading_order
from loregraph.lore.entity import Entity
from loregraph.lore.model import Page
from loregraph.lore.statements import bound
from loregraph.retrieval.cards import ClaimCard, EntityCard
from loregraph.retrieval.visibility import Reader
from loregraph.views.articles import a_to_z, types_among
from loregraph.views.citations import ages

_AT_ONCE = 200


class LinkedClaim(NamedTuple):
    claim: ClaimCard
    subject: EntityCard | None
    object: EntityCard | None
    age: str | None

    @property
    def middle(self) -> str:
        """The sentence, less the names of its subject and its object."""
        subject, object = (e.canonical_name if e else "" for e in (self.subject, self.object))
        return self.claim.text.removeprefix(subject).removesuffix(object)


class VisibleLore:
    def __init__(self, ledger: Ledger, reader: Reader) -> None:
        self._ledger, self._reader = ledger, reader

    def types(self) -> list[tuple[str, int]]:
        with self._reader.index() as index:
            return types_among(index, self._reader.visibility.mask(index))

    def index(self, query: str | None, type: str | None, skip: int, limit: int) -> Page[EntityCard]:
        """The entities from A to Z, or those with some text in a name."""
        reader = self._reader
        if query:
            ids = Page.of(reader.entities_named(query, type), skip, limit)
        else:
            with reader.index() as index:
                ids = a_to_z(
                    index, reader.visibility.mask(index) & index.having(type=type), skip, limit
                )
        return Page(reader.entities(ids), ids.total)

    def entity(self, id: str) -> EntityCard:
        """A merged duplicate is not followed: that two were one may be a twist of the plot."""
        for card in self._reader.entities([id.lower()]):
            return card
        raise missing(Entity, id)

    def claims(
        self, entity_id: str, role: Literal["subject", "object"], skip: int, limit: int
    ) -> Page[LinkedClaim]:
        """The total counts at most one past this page, so that a long article is not read whole."""
        read = list(islice(self._claims(entity_id, role), skip + limit + 1))
        cards = read[skip : skip + limit]
        ids = {id for c in cards for id in (c.subject_entity_id, c.object_entity_id) if id}
        entities = {card.entity_id: card for card in self._reader.entities(ids)}
        records = self._reader.records(card.id for card in cards).values()
        aged = ages(self._ledger, self._reader.taken_as_true, records)
        linked = [
            LinkedClaim(
                c,
                entities.get(c.subject_entity_id or ""),
                entities.get(c.object_entity_id or ""),
                aged.get(c.id),
            )
            for c in cards
        ]
        return Page(linked, len(read))

    def _claims(self, entity_id: str, role: str) -> Iterator[ClaimCard]:
        # Of any state: a claim that a secret has set aside is still in force for this reader.
        with self._ledger.index() as index:
            theirs = index.living("Claim") & index.having(**{role: entity_id})
            ids = index.ids(
                index.oldest_first(np.flatnonzero(theirs & ~index.having(type=MENTIONED)))
            )
        for start in range(0, len(ids), _AT_ONCE):
            yield from filter(self._has_begun, self._reader.claims(ids[start : start + _AT_ONCE]))

    def _has_begun(self, card: ClaimCard) -> bool:
        """Read at no one date, an article tells the story up to its present, and no further."""
        rulebook = self._ledger.rulebook
        now = bound(self._ledger.info.now, rulebook)
        if self._reader.day is not None or now is None:
            return True
        is_event = rulebook.ontology.predicate(card.predicate).takes == "date"
        date = rulebook.date(card.object_text) if is_event else None
        starts = (bound(card.valid_from, rulebook), date.first if date else None)
        return all(day is None or day <= now for day in starts)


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
        return Page(with_text(self._ledger, records), len(read))
