"""Claims with everything that they point at, fetched for many at once."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from loregraph.canon.calendars import UnreadableDate, unread_dates
from loregraph.canon.presenting import open_conflicts_of
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.document import DocumentRecord, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.ontology import Predicate
from loregraph.lore.prose import sentences
from loregraph.lore.sentences import circumstances, sentence
from loregraph.retrieval.secrets import Secrecy, explain
from loregraph.rules.derivation import canon
from loregraph.views.ages import ages


class CitedClaim(NamedTuple):
    claim: ClaimRecord
    text: str
    circumstances: str
    predicate: Predicate
    subject: Entity | None
    object: Entity | None
    speaker: Entity | None
    snippet: Snippet | None
    document: DocumentRecord | None
    conflict_id: str | None
    """The oldest open conflict that it is in."""
    secrecy: Secrecy | None
    """How narrators and players see it, unless that is just as the author does."""
    unread_dates: Sequence[UnreadableDate]
    age: str | None
    """Its subject's at the time."""

    @property
    def is_hidden_by_another(self) -> bool:
        """Whether it is hidden from the public, though it is not itself marked secret."""
        return bool(self.secrecy and self.secrecy.hidden and not self.claim.secret)

    @property
    def middle(self) -> str:
        """The sentence, less the names of its subject and its object."""
        subject, object = (e.canonical_name if e else "" for e in (self.subject, self.object))
        return self.text.removeprefix(subject).removesuffix(object)

    @property
    def evidence(self) -> str:
        """The sentence of its passage that shares the most words with it."""
        text, words = self.snippet.text if self.snippet else "", _words(self.text)
        said = [text[start:end] for start, end in sentences(text)]
        return max(said, key=lambda each: sum(map(len, words & _words(each))), default="")


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def cite(ledger: Ledger, claims: Collection[ClaimRecord]) -> dict[str, CitedClaim]:
    secrecy, unread = explain(ledger, (claim.id for claim in claims)), unread_dates(ledger, claims)
    ontology, aged = ledger.rulebook.ontology, ages(ledger, canon, claims)
    named = {id for c in claims for id in (*c.entity_ids, c.claimed_by_entity_id) if id}
    entities = ledger.get(Entity, named)
    snippets = ledger.get(Snippet, {claim.snippet_id for claim in claims if claim.snippet_id})
    documents = ledger.get(DocumentRecord, {snippet.document_id for snippet in snippets.values()})
    conflicts = open_conflicts_of(ledger, [claim.id for claim in claims])
    conflict_ids = {id: c.id for c in reversed(conflicts) for id in c.claim_ids}
    return {
        claim.id: CitedClaim(
            claim=claim,
            text=sentence(claim, entities, ontology),
            circumstances=circumstances(claim),
            predicate=ontology.predicate(claim.predicate),
            subject=entities.get(claim.subject_entity_id or ""),
            object=entities.get(claim.object_entity_id or ""),
            speaker=entities.get(claim.claimed_by_entity_id or ""),
            snippet=(snippet := snippets.get(claim.snippet_id or "")),
            document=documents[snippet.document_id] if snippet else None,
            conflict_id=conflict_ids.get(claim.id),
            secrecy=secrecy.get(claim.id),
            unread_dates=unread.get(claim.id, ()),
            age=aged.get(claim.id),
        )
        for claim in claims
    }
