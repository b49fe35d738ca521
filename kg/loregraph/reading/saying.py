"""What some words say, and the stored claims that already say the same."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal
from urllib.parse import unquote

from loregraph.canon.snippets import LIKELY
from loregraph.ledger.ledger import Ledger
from loregraph.lore.analysis import Stance
from loregraph.lore.claim import ClaimDraft, ClaimRecord
from loregraph.lore.entity import Entity
from loregraph.lore.linking import Link, Linker
from loregraph.lore.names import text_key
from loregraph.lore.ontology import Ontology, Predicate
from loregraph.lore.prose import Span
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import HOLDS, date_of, object_text_of
from loregraph.store.terms import PREFIXES, id_of, thing

Tense = Literal["present", "past", "earlier", "always"]
""""Is", "was", "had been" and "never". Words with no verb, as in "his ally Mira", are past."""
Slot = tuple[str, str]
"""A subject's id and a predicate's name."""


@dataclass(frozen=True)
class Saying:
    words: Span
    sentence: Span
    claim: ClaimDraft
    """`CANON_FALSE` if the words are negated. Its bounds are the dates that they give."""
    tense: Tense
    hearsay: bool
    confidence: float = 1.0

    @property
    def denies(self) -> bool:
        return self.claim.truth_status == "CANON_FALSE"

    @property
    def stance(self) -> Stance:
        if self.hearsay:
            return "hearsay"
        return "denied" if self.denies else "asserted"

    def may_have_ended(self, ontology: Ontology) -> bool:
        """Whether it puts in the past, with no end, a state that some event ends: "was alive"."""
        ended = any(self.claim.predicate in event.ends for event in ontology.predicates.values())
        return ended and self.tense in ("past", "earlier") and not self.claim.valid_until


def names_in(linker: Linker, text: str) -> list[Link]:
    """A name that several bear counts, for a type may tell them apart. A common word does not."""
    return [
        link
        for link in linker.find(text)
        if link.confidence >= LIKELY or not text[link.start : link.end].islower()
    ]


def suits(entity: Entity, predicate: Predicate, rulebook: Rulebook, as_object: bool) -> bool:
    """Whether an entity's type lets it play a part. If not, the words are a figure of speech."""
    ontology = rulebook.ontology
    needed = {
        kind
        for reading, flipped in rulebook.readings(predicate.name, true=True)
        for name in (reading.range if as_object != flipped else reading.domain)
        for kind in ontology.lineage(name)
    }
    actual = ontology.lineage(ontology.class_name(entity.type))
    return all(
        actual.isdisjoint(ontology.classes[n].disjoint_with) for n in needed & {*ontology.classes}
    )


def filled_slots(ledger: Ledger, subject_ids: Iterable[str]) -> dict[Slot, list[str]]:
    """The ids of the claims about some entities."""
    rows = ledger.select_among(
        f"""SELECT ?r ?s ?p {{ VALUES ?s {{ $among }}
            GRAPH {ledger.graphs.world} {{ ?r rdf:subject ?s ; rdf:predicate ?p }} }}""",
        map(thing, subject_ids),
    )
    slots: dict[Slot, list[str]] = {}
    for claim, subject, predicate in rows:
        name = unquote(predicate.removeprefix(PREFIXES["lore"]))
        slots.setdefault((id_of(subject), name), []).append(id_of(claim))
    return slots


class Repeats:
    """Rule keys would miss disputed and unassessed claims, so these are found by their slots."""

    def __init__(self, ledger: Ledger, claims: Collection[ClaimDraft]) -> None:
        self._rulebook = ledger.rulebook
        self._related: dict[str, list[tuple[str, bool]]] = {}
        slots = {slot for claim in claims for slot in self._slots(claim)}
        filled = filled_slots(ledger, {subject for subject, _ in slots})
        stored = ledger.get(ClaimRecord, [id for slot in slots for id in filled.get(slot, ())])
        self._stored: defaultdict[Slot, list[ClaimRecord]] = defaultdict(list)
        for record in stored.values():
            if record.state in ("active", "staged") and record.subject_entity_id:
                self._stored[record.subject_entity_id, self._predicate(record).name].append(record)
        self._entities = ledger.entities_in([*claims, *stored.values()])

    def of(self, claim: ClaimDraft) -> list[ClaimRecord]:
        candidates = [record for slot in set(self._slots(claim)) for record in self._stored[slot]]
        same = [record for record in candidates if self._agree(claim, record)]
        return sorted(same, key=lambda record: record.sequence)

    def _predicate(self, claim: ClaimDraft) -> Predicate:
        return self._rulebook.ontology.predicate(claim.predicate)

    def _slots(self, claim: ClaimDraft) -> Iterator[Slot]:
        name, readings = self._predicate(claim).name, self._rulebook.readings
        if name not in self._related:
            self._related[name] = [(r.predicate.name, r.flipped) for r in readings(name, True)] + [
                (other, reading.flipped)
                for other in self._rulebook.ontology.predicates
                for reading in readings(other, True)
                if reading.predicate.name == name
            ]
        for other, flipped in self._related[name]:
            if subject := claim.object_entity_id if flipped else claim.subject_entity_id:
                yield subject, other

    def _agree(self, claim: ClaimDraft, record: ClaimRecord) -> bool:
        true = HOLDS.get(record.truth_status, True)
        dates = [date_of(c, self._predicate(c), self._rulebook) for c in (claim, record)]
        if dates[0] and dates[1]:
            if self._predicate(claim) != self._predicate(record):
                return False
            # That he did not die in March 1032 says nothing of the year.
            within = dates[0].first <= dates[1].last and dates[1].first <= dates[0].last
            return dates[0] == dates[1] or (true and within and not dates[0].vague)
        return self._implies(claim, True, record) or self._implies(record, true, claim)

    def _implies(self, claim: ClaimDraft, true: bool, other: ClaimDraft) -> bool:
        for predicate, flipped in self._rulebook.readings(claim.predicate, true):
            if predicate != self._predicate(other):
                continue
            if flipped and claim.entity_ids[::-1] == other.entity_ids and claim.object_entity_id:
                return True
            same_subject = claim.subject_entity_id == other.subject_entity_id
            if not flipped and same_subject and self._same_object(claim, other):
                return True
        return False

    def _same_object(self, claim: ClaimDraft, other: ClaimDraft) -> bool:
        if claim.object_entity_id and other.object_entity_id:
            return claim.object_entity_id == other.object_entity_id
        return not self._names(claim).isdisjoint(self._names(other))

    def _names(self, claim: ClaimDraft) -> set[str]:
        if claim.object_entity_id:
            return set(map(text_key, self._entities[claim.object_entity_id].names))
        return {text_key(object_text_of(claim, self._predicate(claim)) or "")}
