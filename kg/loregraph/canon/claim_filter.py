"""Which claims a list holds: in the index for the present, and one by one for past revisions."""

from loregraph.ledger.index import Index, Mask
from loregraph.lore.claim import ClaimRecord, PredicateName, State, Truth
from loregraph.lore.dates import DAWN, DOOM
from loregraph.lore.model import Id, Instant, Value, When
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import bound, date_of


class ClaimFilter(Value):
    entity_id: Id | None = None
    """The subject."""
    object_entity_id: Id | None = None
    snippet_id: Id | None = None
    predicate: PredicateName | None = None
    truth_status: Truth | None = None
    state: State = "active"
    at: When | None = None
    """A story date: leave out what does not hold then, and events that have not yet happened."""
    as_of: Instant | None = None
    """A moment of our time: read what had been recorded by then."""

    def mask(self, index: Index, rulebook: Rulebook) -> Mask:
        mask = index.having(
            state=self.state,
            subject=self.entity_id,
            object=self.object_entity_id,
            source=self.snippet_id,
            type=self.predicate and rulebook.ontology.predicate(self.predicate).name,
            truth=self.truth_status,
        )
        if self.at:
            day = rulebook.day(self.at, "at")
            mask &= (index["start"] <= day) & (day < index["end"])
        return mask

    def admits(self, claim: ClaimRecord, rulebook: Rulebook) -> bool:
        named = rulebook.ontology.predicate
        return (
            self.state == claim.state
            and self.entity_id in (None, claim.subject_entity_id)
            and self.object_entity_id in (None, claim.object_entity_id)
            and self.snippet_id in (None, claim.snippet_id)
            and self.truth_status in (None, claim.truth_status)
            and (not self.predicate or named(self.predicate) == named(claim.predicate))
            and (not self.at or rulebook.day(self.at, "at") in readable_days(claim, rulebook))
        )


def readable_days(claim: ClaimRecord, rulebook: Rulebook) -> range:
    """The values of `at` for which a claim is read. A bound that is no date hides nothing."""
    date = date_of(claim, rulebook.ontology.predicate(claim.predicate), rulebook)
    start, end = bound(claim.valid_from, rulebook), bound(claim.valid_until, rulebook)
    first = max(DAWN if start is None else start, date.first if date else DAWN)
    return range(first, DOOM if end is None else end)
