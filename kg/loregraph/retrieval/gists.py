"""As much of each claim and belief as it takes to work out who knows what."""

from collections import defaultdict
from typing import NamedTuple

from loregraph.canon.claim_filter import readable_days
from loregraph.lore.belief import Belief
from loregraph.lore.claim import MENTIONED, ClaimRecord
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import statements

MEMBERSHIP = "member_of"


class Gist(NamedTuple):
    entity_ids: tuple[str, ...]
    snippet_id: str | None
    days: range
    widespread: bool
    """Common knowledge, unless it is secret."""
    true_of: tuple[str, ...]
    """The entities that it is a truth about: its subject, and its object if it has an inverse."""
    membership: tuple[str, str] | None
    """The member and the faction, if it is a true claim of that."""

    def has_begun(self, day: int | None) -> bool:
        return day is None or self.days.start <= day

    def holds(self, day: int | None) -> bool:
        return day is None or day in self.days


class Gists:
    def __init__(self, rulebook: Rulebook, threshold: float) -> None:
        self.rulebook = rulebook
        self.threshold = threshold
        self.claims: dict[str, Gist] = {}
        self.widespread: set[str] = set()
        self.naming: defaultdict[str, set[str]] = defaultdict(set)
        """For each entity, the claims that have it as subject or object."""
        self.drawn: defaultdict[str, set[str]] = defaultdict(set)
        """For each snippet, its claims."""
        self.beliefs: defaultdict[str, dict[str, Belief]] = defaultdict(dict)
        """For each character or faction, what is recorded for them."""

    def put_claim(self, claim: ClaimRecord) -> list[Gist]:
        """Returns the gist that it had and the one that it has, of those that exist."""
        old, new = self.claims.pop(claim.id, None), self._gist(claim)
        if old:
            for ids in self._lists(old):
                ids.discard(claim.id)
        if new:
            self.claims[claim.id] = new
            for ids in self._lists(new):
                ids.add(claim.id)
        return [gist for gist in (old, new) if gist]

    def _lists(self, gist: Gist) -> list[set[str]]:
        lists = [self.naming[id] for id in gist.entity_ids]
        if gist.snippet_id:
            lists.append(self.drawn[gist.snippet_id])
        return [*lists, self.widespread] if gist.widespread else lists

    def _gist(self, claim: ClaimRecord) -> Gist | None:
        predicate = self.rulebook.ontology.predicate
        if claim.gone or predicate(claim.predicate).name == MENTIONED:
            return None
        truths = [s for s in statements(claim, self.rulebook) if s.holds]
        member_of = predicate(MEMBERSHIP).name
        joined = (
            (s.subject, s.object_id)
            for s in truths
            if s.predicate.name == member_of and s.object_id
        )
        held = claim.truth_status == "IN_WORLD_TRUE" or claim.belief_prevalence >= self.threshold
        return Gist(
            entity_ids=tuple(claim.entity_ids),
            snippet_id=claim.snippet_id,
            days=readable_days(claim, self.rulebook),
            widespread=held and claim.state in ("active", "staged"),
            true_of=tuple({s.subject for s in truths}),
            membership=next(joined, None),
        )
