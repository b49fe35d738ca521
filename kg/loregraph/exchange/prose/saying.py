"""What some words say, before canon is consulted."""

from dataclasses import dataclass
from typing import Literal

from loregraph.lore.analysis import Stance
from loregraph.lore.claim import ClaimDraft
from loregraph.lore.entity import Entity
from loregraph.lore.ontology import Names, Ontology, Predicate
from loregraph.lore.prose import Span
from loregraph.lore.rulebook import Rulebook

Tense = Literal["present", "past", "earlier", "always"]
""""Is", "was", "had been" and "never". Words with no verb, as in "his ally Mira", are past."""


@dataclass(frozen=True)
class Saying:
    words: Span
    sentence: Span
    claim: ClaimDraft
    """`CANON_FALSE` if the words are negated. Its bounds are the dates that they give."""
    tense: Tense
    hearsay: bool

    @property
    def denies(self) -> bool:
        return self.claim.truth_status == "CANON_FALSE"

    @property
    def stance(self) -> Stance:
        if self.hearsay:
            return "hearsay"
        return "denied" if self.denies else "asserted"

    def is_bygone(self, ontology: Ontology) -> bool:
        """Whether it says only that a state which some event ends, such as life, once held."""
        name = ontology.predicate(self.claim.predicate).name
        undated = self.tense == "past" and not (self.claim.valid_from or self.claim.valid_until)
        return undated and name in passing_states(ontology)


def passing_states(ontology: Ontology) -> Names:
    return frozenset(name for event in ontology.predicates.values() for name in event.ends)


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
