"""Which claims a list holds: as SPARQL for the present, and in Python for past revisions."""

from loregraph.lore.claim import ClaimRecord, PredicateName, State, Truth
from loregraph.lore.dates import DAWN, DOOM
from loregraph.lore.model import Id, Instant, Value, When
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import bound, date_of
from loregraph.store.terms import LG, LORE, PROV, RDF, literal, thing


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

    def pattern(self, rulebook: Rulebook) -> str:
        """A pattern on `?r`, with the most selective triple first."""
        predicate = self.predicate and rulebook.ontology.predicate(self.predicate).name
        wanted = {
            PROV.wasDerivedFrom: self.snippet_id and thing(self.snippet_id),
            RDF.subject: self.entity_id and thing(self.entity_id),
            RDF.object: self.object_entity_id and thing(self.object_entity_id),
            RDF.predicate: predicate and LORE[predicate],
            LG.state: self.state != "active" and LG[self.state],
            LG.truth: self.truth_status and LG[self.truth_status],
        }
        parts = [f"?r {name} {value} ." for name, value in wanted.items() if value]
        if self.state == "active":
            parts.append("?r lg:state lg:active .")
        if self.at:
            day = literal(rulebook.day(self.at, "at"))
            parts += [
                f"FILTER NOT EXISTS {{ ?r lg:fromDay ?start FILTER (?start > {day}) }}",
                f"FILTER NOT EXISTS {{ ?r lg:untilDay ?end FILTER (?end <= {day}) }}",
                f"FILTER NOT EXISTS {{ ?r lg:firstDay ?first FILTER (?first > {day}) }}",
            ]
        return " ".join(parts)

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
