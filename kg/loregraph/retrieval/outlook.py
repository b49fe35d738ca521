"""What one character believes on one day, as their differences from common knowledge."""

from collections.abc import Collection, Iterator

from loregraph.ledger.ledger import Ledger
from loregraph.lore.belief import Belief
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.dates import DAWN, DOOM
from loregraph.lore.statements import bound
from loregraph.retrieval.gists import Gist, Gists
from loregraph.retrieval.search import Roll
from loregraph.retrieval.secrets import Secrets
from loregraph.rules.judge import judge


class Outlook:
    """`id in outlook` says whether they believe a claim, know of an entity or may see a snippet."""

    def __init__(
        self,
        ledger: Ledger,
        gists: Gists,
        secrets: Secrets,
        common: Roll,
        character: str,
        day: int | None,
    ) -> None:
        self._gists, self._secrets, self._day = gists, secrets, day
        self.common, self.character = common, character
        self.holders = {character}
        """The character and their factions."""
        self._watched: set[str] = set()
        own = self._recorded(character)
        self.recorded = {id for id, believes in own.items() if believes}
        self.inherited: dict[str, str] = {}
        """For each claim that they have from a faction, that faction."""
        doubted = self._inherit(set(own))
        self.lived = {id for id in gists.naming[character] if self._is_lived(id) and id not in own}
        """The truths about themselves."""
        doubted |= self._contradicted(ledger)
        believed = self.recorded | self.lived | (self.inherited.keys() - doubted)
        self._settle(believed, (doubted | own.keys()) - believed)

    def __contains__(self, id: str) -> bool:
        return id not in self.without and (id in self.also or id in self.common)

    def depends_on(self, ids: Collection[str], gists: Collection[Gist]) -> bool:
        """Whether a change to these claims, snippets or holders' beliefs could change it."""
        return (
            not self._watched.isdisjoint(ids)
            or not self.holders.isdisjoint(ids)
            or any(map(self._is_touched_by, gists))
        )

    def _is_touched_by(self, gist: Gist) -> bool:
        return (
            self.character in gist.true_of
            or gist.snippet_id in self._watched
            or (gist.membership is not None and gist.membership[0] in self.holders)
            or (gist.widespread and not self._watched.isdisjoint(gist.entity_ids))
        )

    def _recorded(self, holder: str) -> dict[str, bool]:
        """Whether they believe each claim, by the latest that they have learned of it."""
        beliefs = self._gists.beliefs[holder].values()
        self._watched.update(belief.claim_id for belief in beliefs)
        return {
            belief.claim_id: belief.believes
            for belief in sorted(beliefs, key=lambda b: (self._learned(b), b.sequence))
            if (self._day is None or self._learned(belief) <= self._day)
            and (gist := self._gists.claims.get(belief.claim_id))
            and gist.has_begun(self._day)
        }

    def _learned(self, belief: Belief) -> int:
        """A date that the calendar can no longer read must not give a secret away early."""
        day = bound(belief.learned_at, self._gists.rulebook) if belief.learned_at else DAWN
        return DOOM if day is None else day

    def _inherit(self, decided: set[str]) -> set[str]:
        """Take up the factions' beliefs, the nearest first. Returns what they disbelieve."""
        doubted: set[str] = set()
        level = [self.character]
        while level := sorted({f for id in level for f in self._factions(id)} - self.holders):
            self.holders.update(level)
            stances = [(faction, self._recorded(faction)) for faction in level]
            denied = {id for _, held in stances for id in held if not held[id]} - decided
            doubted |= denied
            decided |= denied
            for faction, held in stances:
                self.inherited |= dict.fromkeys(held.keys() - decided, faction)
                decided.update(held)
        return doubted

    def _factions(self, member: str) -> Iterator[str]:
        for id in self._gists.naming[member]:
            gist = self._gists.claims[id]
            if gist.membership and gist.membership[0] == member and gist.holds(self._day):
                yield gist.membership[1]

    def _is_lived(self, id: str) -> bool:
        gist = self._gists.claims[id]
        is_theirs = self.character in gist.true_of and gist.has_begun(self._day)
        return is_theirs and id not in self._secrets.hidden

    def _contradicted(self, ledger: Ledger) -> set[str]:
        """The common and inherited claims that could not be true if their own beliefs were."""
        claims, naming = self._gists.claims, self._gists.naming
        own = {id for id in self.recorded if claims[id].holds(self._day)}
        entities = {entity for id in own for entity in claims[id].entity_ids}
        self._watched |= entities
        nearby = {id for entity in entities for id in naming[entity]} - self.recorded
        others = {
            id
            for id in nearby
            if (id in self.common or id in self.inherited) and claims[id].holds(self._day)
        }
        if not others:
            return set()
        supposed = [
            claim.but(truth_status="CANON_TRUE", state="active")
            for claim in ledger.get(ClaimRecord, own | others).values()
        ]
        verdict = judge(ledger, [claim for claim in supposed if claim.id in own], among=supposed)
        return {id for v in verdict.violations if v.claim_ids & own for id in v.claim_ids} - own

    def _settle(self, believed: set[str], doubted: set[str]) -> None:
        """From the claims, work out the entities and the snippets."""
        gists = self._gists
        self.also = frozenset(believed).union(
            [self.character], *(gists.claims[id].entity_ids for id in believed)
        )
        self.without = frozenset(doubted)
        shaken = {entity for id in doubted for entity in gists.claims[id].entity_ids} - self.also
        self.without |= {id for id in shaken if not any(c in self for c in gists.naming[id])}
        snippets = {s for id in believed | doubted if (s := gists.claims[id].snippet_id)}
        shown = set(filter(self._may_read, snippets))
        self.also |= shown
        self.without |= snippets - shown
        self._watched |= shaken | snippets

    def _may_read(self, snippet: str) -> bool:
        if not all(id in self for id in self._gists.drawn[snippet]):
            return False
        # Having been told all that a passage claims, they may see it though its document is secret.
        secrets = self._secrets.reasons(snippet) - self._secrets.documents
        return all(id in self for id in secrets)
