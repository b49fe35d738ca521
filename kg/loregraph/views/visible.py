"""The index and the articles as a player, a narrator or a character sees them.

The index only proposes ids. What is shown, counted and matched is what the `Reader` allows.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import missing
from loregraph.lore.claim import MENTIONED
from loregraph.lore.entity import Entity
from loregraph.lore.model import Page
from loregraph.lore.statements import bound
from loregraph.retrieval.cards import ClaimCard, EntityCard
from loregraph.retrieval.visibility import Reader
from loregraph.views.ages import ages
from loregraph.views.entity_list import a_to_z, types_among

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
