"""Claims with all that they refer to and their subject's age, fetched for many at once."""

import re
from collections.abc import Collection, Sequence
from math import floor
from typing import NamedTuple

from loregraph.canon.calendars import UnreadableDate, unread_dates
from loregraph.canon.presenting import open_conflicts_of
from loregraph.ledger.index_view import IndexView
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.dates import DAWN, DOOM, StoryDate
from loregraph.lore.document import DocumentRecord, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.ontology import Predicate
from loregraph.lore.prose import sentences
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.sentences import circumstances, sentence
from loregraph.lore.statements import date_of
from loregraph.retrieval.secrets import Secrecy, explain
from loregraph.rules.derivation import Sees, canon


class ClaimInFull(NamedTuple):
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


def cite(ledger: Ledger, claims: Collection[ClaimRecord]) -> dict[str, ClaimInFull]:
    secrecy, unread = explain(ledger, (claim.id for claim in claims)), unread_dates(ledger, claims)
    view = IndexView(ledger)
    ontology, aged = view.rulebook.ontology, ages(view, canon, claims)
    named = {id for c in claims for id in (*c.entity_ids, c.claimed_by_entity_id) if id}
    entities = view.get(Entity, named)
    snippets = view.get(Snippet, {claim.snippet_id for claim in claims if claim.snippet_id})
    documents = view.get(DocumentRecord, {snippet.document_id for snippet in snippets.values()})
    conflicts = open_conflicts_of(view, [claim.id for claim in claims])
    conflict_ids = {id: c.id for c in reversed(conflicts) for id in c.claim_ids}
    return {
        claim.id: ClaimInFull(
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


def ages(view: View, sees: Sees, claims: Collection[ClaimRecord]) -> dict[str, str]:
    """For each claim with a date, or a start, whose subject's birth is known: "aged 31 or 32"."""
    rulebook, births = view.rulebook, view.rulebook.ontology.births
    dated = {
        claim.id: (claim.subject_entity_id, date)
        for claim in claims
        if claim.subject_entity_id and not rulebook.ontology.predicate(claim.predicate).starts_life
        if (date := _date(claim, rulebook) or _closed(rulebook.date(claim.valid_from)))
    }
    subjects = {subject for subject, _ in dated.values()}
    born: dict[str | None, list[StoryDate]] = {}
    for birth in sees(view.linking(dict.fromkeys(births, subjects), {}) if subjects else []):
        if not birth.context and (date := _date(birth, rulebook)):
            born.setdefault(birth.subject_entity_id, []).append(date)
    found = {}
    for id, (subject, date) in dated.items():
        dates = born.get(subject, ())
        # Several births that agree narrow each other. Those that differ give no age.
        if dates and (first := max(d.first for d in dates)) <= (last := min(d.last for d in dates)):
            in_years = rulebook.calendar.in_years
            least = floor(in_years(date.first) - in_years(last))
            most = floor(in_years(date.last) - in_years(first))
            if most >= 0 and least + most >= -1:
                found[id] = f"aged {_in_words(max(least, 0), most)}"
    return found


def _date(claim: ClaimRecord, rulebook: Rulebook) -> StoryDate | None:
    return _closed(date_of(claim, rulebook.ontology.predicate(claim.predicate), rulebook))


def _closed(date: StoryDate | None) -> StoryDate | None:
    return date if date and date.first != DAWN and date.last != DOOM else None


def _in_words(least: int, most: int) -> str:
    if most - least > 1:
        return f"about {(least + most + 1) // 2:,}"
    return f"{most:,}" if least == most else f"{least:,} or {most:,}"
