"""What a passage or a description says and canon no longer does."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View, oldest_first
from loregraph.lore import prose
from loregraph.lore.claim import ClaimRecord, State
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.document import Snippet
from loregraph.lore.names import text_key
from loregraph.lore.sentences import circumstances, sentence, with_asides
from loregraph.lore.statements import statements
from loregraph.retrieval.cards import ClaimCard, Correction, EntityCard, PassageCard
from loregraph.retrieval.evidence import (
    ClaimWords,
    Evidence,
    claim_words,
    lines_in,
    one_line,
    sentences_in,
)
from loregraph.retrieval.versions import is_of_another_context
from loregraph.store.terms import DCTERMS, LG, literal

_UNTRUE = ("CANON_FALSE", "IN_WORLD_TRUE")
_SET_ASIDE = ("superseded", "rejected")
_CORRECTS = "corrects:"
Card = TypeVar("Card", PassageCard, EntityCard)
_Suspect = tuple[ClaimRecord, ClaimWords]


def description_label(name: str) -> str:
    """The source label of a claim that is extracted from an entity's own texts."""
    return f"The description of {name}"[:1000]


def corrected_text(text: str, corrections: Sequence[Correction]) -> str:
    """A text less its withdrawn sentences. A note stands ahead of what it is about, so that to
    cut the text short never parts them."""
    if not corrections:
        return text
    parts, place = [_note(c) for c in corrections if not c.located], 0
    for start, end in prose.sentences(text):
        if bearing := [c for c in corrections if one_line(text[start:end]) in c.sentences]:
            parts += [text[place:start], *(_note(c) for c in bearing if c.located)]
            place = end if any(c.kind == "withdrawn" for c in bearing) else start
    return "".join([*parts, text[place:]]).strip()


def _note(correction: Correction) -> str:
    if correction.kind == "false":
        return f"(False in what follows: {correction.claim}.) "
    if correction.replacement:
        instead = "" if correction.located else f"; not so: {correction.claim}"
        return f"(Corrected since: {correction.replacement}{instead}.) "
    return "…" if correction.located else f"(Withdrawn, and not so: {correction.claim}.) "


class _CardReader(Protocol):
    """What is needed here of `visibility.Reader`, which puts corrections on its cards."""

    is_author: bool
    truth_blind: bool
    character_id: str | None
    context: str | None

    def doubted(self) -> Collection[str]: ...

    def as_seen(self, record: ClaimRecord) -> ClaimRecord: ...

    def names_a_secret(self, text: str) -> bool: ...

    def has_yet_to_read(self, id: str) -> bool: ...

    def claims(self, ids: Iterable[str]) -> list[ClaimCard]: ...


# The forms of a claim


class Succession(NamedTuple):
    """Says that no text may state a claim as true: it is withdrawn or untrue."""

    successor: str | None
    """The claim that took its place."""


def successions(ledger: Ledger, claims: list[ClaimRecord]) -> dict[str, Succession]:
    """For the index: those of these claims that are corrected, replaced, rejected or untrue."""
    unlinked = [claim for claim in claims if claim.gone and not claim.replaced_by]
    inferred, last_living = _replacements(ledger, unlinked), _last_living(ledger, unlinked)
    found = {}
    for claim in claims:
        state = last_living.get(claim.id, claim.state)
        successor = claim.replaced_by or inferred.get(claim.id)
        successor = claim.superseded_by if state == "superseded" else successor
        if successor or state in _SET_ASIDE or (claim.truth_status in _UNTRUE and not claim.gone):
            found[claim.id] = Succession(successor)
    return found


def correction_keys(claim: ClaimRecord, snippet: Snippet | None) -> dict[str, int]:
    """Such a claim is found by its entities, its document and the names of its source."""
    keys = [*claim.entity_ids, *_labels(claim), *([snippet.document_id] if snippet else [])]
    return {_CORRECTS + key: 0 for key in keys}


def successors(view: View, id: str) -> list[str]:
    """The claim that took this one's place, then the one that took its, and so on."""
    with view.index() as index:
        rows, row = [], index.row(id)
        while (row := index["successor"][row]) and row not in rows:
            rows.append(row)
        return index.ids(np.array(rows, np.intp)) if rows else []


def _predecessors(view: View, ids: Collection[str]) -> list[str]:
    with view.index() as index:
        return index.ids(np.flatnonzero(index.having(successor=ids)))


def forms(view: View, id: str) -> set[str]:
    """A claim, with all that it took the place of and all that took its place."""
    earlier = found = {id, *successors(view, id)}
    while earlier := set(_predecessors(view, earlier)) - found:
        found |= earlier
    return found


def held_form(view: View, id: str, context: str | None = None) -> str:
    """The claim that someone holds who was told this one.

    No correction tells them a secret in place of what was public, or crosses into a context that
    they are not read in.
    """
    later = successors(view, id)
    for held, successor in pairwise(view.in_order(ClaimRecord, [id, *later]) if later else ()):
        tells_a_secret = _is_hidden(view, successor) and not _is_hidden(view, held)
        if tells_a_secret or is_of_another_context(successor, context):
            break
        id = successor.id
    return id


def _is_hidden(view: View, claim: ClaimRecord) -> bool:
    """From the public. A replaced claim is out of the world, and so is judged by its parts."""
    with view.index() as index:
        rows = [index.row(claim.id)]
        if claim.gone:
            rows += map(index.row, [*claim.entity_ids, claim.claimed_by_entity_id])
            rows.append(index["source"][index.row(claim.snippet_id)])
        return claim.secret or bool(index["hidden"][rows].any())


# Corrections on cards


class Corrections:
    """For one reader. The `view` is of the stored records, and remembers those that it reads."""

    def __init__(self, view: View, reader: _CardReader) -> None:
        self._view, self._reader = view, reader

    def of_passages(self, cards: Sequence[PassageCard]) -> list[PassageCard]:
        doubted = self._doubted() if cards else []
        sources = self._view.get(Snippet, {claim.snippet_id or "" for claim, _ in doubted})
        documents = {card.document_id: card for card in cards}
        filed = self._filed({id: [id, text_key(c.document_title)] for id, c in documents.items()})
        # A tale is marked as one, so its myths need no mark of their own.
        suspects = {
            id: self._suspects(filed[id], myths=card.document_mode != "MYTHIC")
            for id, card in documents.items()
        }

        def corrected(card: PassageCard) -> PassageCard:
            text = _Text(card.snippet_text, card.document_title, self._source_of)
            overlapping = [
                (claim, words)
                for claim, words in doubted
                if sources[claim.snippet_id or ""].document_id == card.document_id
                if (evidence := text.evidence(claim, words)) and evidence.sure
            ]
            return self._with_corrections(card, text, suspects[card.document_id] + overlapping)

        return list(map(corrected, cards))

    def of_entities(self, cards: Sequence[EntityCard]) -> list[EntityCard]:
        labels = {
            card.entity_id: {
                text_key(description_label(name))
                for name in (card.canonical_name, *(card.aliases or ()))
            }
            for card in cards
            if card.summary or card.description
        }
        filed = self._filed({id: [id, *names] for id, names in labels.items()})

        def corrected(card: EntityCard) -> EntityCard:
            whole = "\n\n".join(filter(None, [card.summary, card.description]))
            own = labels[card.entity_id]
            text = _Text(whole, card.canonical_name, lambda c: whole if own & _labels(c) else "")
            return self._with_corrections(card, text, self._suspects(filed[card.entity_id], True))

        return [corrected(card) if card.entity_id in labels else card for card in cards]

    def _filed(self, keys: Mapping[str, list[str]]) -> dict[str, list[ClaimRecord]]:
        """For each list of `correction_keys`, the claims that have one."""
        with self._view.index() as index:
            rows = {name: index.with_key(*(_CORRECTS + k for k in keys[name])) for name in keys}
            ids = {
                name: index.ids(index.oldest_first(np.unique(found))) if len(found) else []
                for name, found in rows.items()
            }
        return {name: self._view.in_order(ClaimRecord, ids[name]) for name in keys}

    def _suspects(self, claims: list[ClaimRecord], myths: bool) -> list[_Suspect]:
        """Those of these claims that no text may state to this reader as true."""
        myths = myths and not self._reader.truth_blind
        seen = map(self._reader.as_seen, claims)
        return self._with_words(
            [c for c in seen if _is_withdrawn(c) or (myths and c.truth_status in _UNTRUE)]
        )

    def _doubted(self) -> list[_Suspect]:
        """What a character disbelieves is withdrawn for them. Its own passage is not shown to them,
        but one that overlaps it may be."""
        reader = self._reader
        doubted = self._view.get(ClaimRecord, reader.doubted()).values()
        claims = [
            claim.but(state="rejected")
            for claim in oldest_first(ClaimRecord, map(reader.as_seen, doubted))
            if claim.snippet_id and not (_is_withdrawn(claim) or reader.has_yet_to_read(claim.id))
        ]
        return self._with_words(claims)

    def _with_words(self, claims: list[ClaimRecord]) -> list[_Suspect]:
        entities, rulebook = self._view.entities_in(claims), self._view.rulebook
        return [(claim, claim_words(claim, entities, rulebook)) for claim in claims]

    def _with_corrections(self, card: Card, text: "_Text", suspects: list[_Suspect]) -> Card:
        found = (self._correction(claim, words, text) for claim, words in suspects)
        corrections = tuple(dict.fromkeys(filter(None, found)))
        return card.but(corrections=corrections) if corrections else card

    def _correction(
        self, claim: ClaimRecord, words: ClaimWords, text: "_Text"
    ) -> Correction | None:
        if not (evidence := text.evidence(claim, words)):
            return None
        if not evidence.sure and self._inherited_its_source(claim):
            return None
        if self._is_kept_from(claim) or self._is_still_held(claim):
            return None
        if replacement := self._replacement(claim):
            [(_, new_words)] = self._with_words([replacement])
            evidence = text.less_what_is_right(evidence, words, new_words)
        if not evidence:
            return None
        return Correction(
            kind="withdrawn" if _is_withdrawn(claim) else "false",
            claim=self._sentence(claim),
            replacement=_statement(self._reader.claims([replacement.id])) if replacement else None,
            sentences=tuple(
                s.text for s in sentences_in(text.text) if s.text in evidence.sentences
            ),
            located=evidence.sure,
        )

    def _inherited_its_source(self, claim: ClaimRecord) -> bool:
        """An edit keeps a claim's passage, which still says only the earlier value."""
        earlier = self._view.get(ClaimRecord, _predecessors(self._view, [claim.id])).values()
        return claim.snippet_id is not None and claim.snippet_id in {c.snippet_id for c in earlier}

    def _is_still_held(self, claim: ClaimRecord) -> bool:
        """Whether another claim says the same, as after a correction that was itself corrected."""
        supposed = claim.but(truth_status="CANON_TRUE", state="active")
        facts = [statement.fact for statement in statements(supposed, self._view.rulebook)[:1]]
        if self._reader.truth_blind:
            facts += [fact._replace(holds=False) for fact in facts]
        twins = self._view.find(ClaimRecord, LG.ruleKey, [literal(f.digest) for f in facts])
        contexts = (None, claim.context)
        return bool(
            twins and self._reader.claims(twin.id for twin in twins if twin.context in contexts)
        )

    def _replacement(self, claim: ClaimRecord) -> ClaimRecord | None:
        later = successors(self._view, claim.id) if _is_withdrawn(claim) else []
        for form in map(self._reader.as_seen, self._view.in_order(ClaimRecord, later)):
            if self._is_kept_from(form):
                break
            if not _is_withdrawn(form):
                return form
        return None

    def _is_kept_from(self, claim: ClaimRecord) -> bool:
        if is_of_another_context(claim, self._reader.context) or self._reader.has_yet_to_read(
            claim.id
        ):
            return True
        if self._reader.is_author:
            return self._reader.names_a_secret(self._sentence(claim))
        # With a secret in its place, a deleted claim is no more than deleted.
        successor = next(
            iter(self._view.in_order(ClaimRecord, successors(self._view, claim.id))), None
        )
        if claim.gone and not claim.replaced_by and successor and _is_hidden(self._view, successor):
            return True
        return _is_hidden(self._view, claim) or self._reader.names_a_secret(self._sentence(claim))

    def _sentence(self, claim: ClaimRecord) -> str:
        entities = self._view.entities_in([claim])
        text = sentence(claim, entities, self._view.rulebook.ontology)
        return with_asides(text, [when] if (when := circumstances(claim)) else [])

    def _source_of(self, claim: ClaimRecord) -> str:
        return self._view.in_order(Snippet, [claim.snippet_id])[0].text if claim.snippet_id else ""


@dataclass
class _Text:
    text: str
    title: str
    source_of: Callable[[ClaimRecord], str]
    """The text that a claim was drawn from, if it is known."""

    @cached_property
    def _terms(self) -> frozenset[str]:
        return frozenset().union(*(sentence.terms for sentence in sentences_in(self.text)))

    def evidence(self, claim: ClaimRecord, words: ClaimWords) -> Evidence | None:
        """Passages overlap, and are cut anew, so a claim's sentences are sought in each of them."""
        source, here = self.source_of(claim), lines_in(self.text)
        overlaps = not here.isdisjoint(lines_in(source))
        if not overlaps and not any(value <= self._terms for value in words.values):
            return None
        on_topic = words.is_about(self.title)
        plain = words.said_in(self.text, on_topic)
        drawn = words.evidence_in(source)
        # A passage can begin or end in the middle of a sentence.
        parts = {
            line.text
            for line in sentences_in(self.text)
            if any(value <= line.terms for value in words.values)
            if any(line.text in whole for whole in drawn.sentences)
        }
        if overlaps or parts:
            found = plain | parts | (drawn.sentences & here)
            return Evidence(found, drawn.sure) if found or not drawn.sure else None
        if not plain and on_topic:
            return Evidence(near, False) if (near := words.suggested_in(self.text)) else None
        return Evidence(plain, True) if plain else None

    def less_what_is_right(
        self, evidence: Evidence, old: ClaimWords, new: ClaimWords
    ) -> Evidence | None:
        """A claim is also edited to agree with its source, or to say the same more exactly."""
        right = new.said_in(self.text, on_topic=True)
        if evidence.sure and not old.has_value_within(new):
            return evidence
        wrong = evidence.sentences - right
        if right and not (wrong and evidence.sure):
            return None
        return evidence


def _is_withdrawn(claim: ClaimRecord) -> bool:
    return claim.gone or claim.state in _SET_ASIDE


def _labels(claim: ClaimRecord) -> set[str]:
    """The titles that its source could have. A vault's note is called after its file."""
    if not claim.source:
        return set()
    names = [claim.source.label, PurePosixPath(claim.source.file or "").stem]
    return {text_key(name) for name in names if name}


def _replacements(ledger: Ledger, deleted: list[ClaimRecord]) -> dict[str, str]:
    """Where no link is stored, as after an import that prunes: one write deleted a claim, and made
    just one with the same subject and predicate."""
    moments = {literal(claim.updated_at) for claim in deleted}
    predicate = ledger.rulebook.ontology.predicate
    made, went = defaultdict(list), defaultdict(list)
    for gone in (False, True) if moments else ():
        for new in ledger.find(ClaimRecord, DCTERMS.created, moments, deleted=gone):
            made[new.created_at, new.subject_entity_id, predicate(new.predicate).name].append(
                new.id
            )
    for old in deleted:
        went[old.updated_at, old.subject_entity_id, predicate(old.predicate).name].append(old.id)
    return {ids[0]: made[key][0] for key, ids in went.items() if len(ids) == len(made[key]) == 1}


def _last_living(ledger: Ledger, deleted: list[ClaimRecord]) -> dict[str, State]:
    """The last states of those that were in conflict. A loser stays wrong once it is deleted."""
    ids = {claim.id for claim in deleted}
    conflicts = ledger.referring(ConflictRecord, LG.involves, ids) if ids else []
    sides = ids.intersection(id for conflict in conflicts for id in conflict.claim_ids)
    histories = ledger.revisions(ClaimRecord, sides).items()
    return {id: claim.state for id, claims in histories for claim in claims if not claim.gone}


def _statement(cards: list[ClaimCard]) -> str | None:
    """A replacement that needs a mark or a caveat of its own is left to its own line."""
    for card in cards:
        if card.truth_status in (None, "CANON_TRUE") and not card.reintroduced_claim:
            when = circumstances(card)
            return with_asides(card.text, [when] if when else [])
    return None
