"""Who knows what."""

from loregraph.canon.claim_filter import readable_days
from loregraph.canon.presenting import claims_as_read
from loregraph.canon.writing import writing
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import missing, oldest_first
from loregraph.lore.belief import Belief, BeliefDraft, Knowledge, KnownClaim, KnownThrough
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.entity import Entity
from loregraph.lore.model import Page
from loregraph.retrieval.minds import Minds
from loregraph.retrieval.outlook import Outlook
from loregraph.store.terms import thing

_LISTS = {
    "CANON_TRUE": "known_truths",
    "IN_WORLD_TRUE": "believed_myths",
    "CANON_FALSE": "false_beliefs",
    "DISPUTED": "unverified",
    "UNKNOWN": "unverified",
}


class Beliefs:
    def __init__(self, ledger: Ledger, minds: Minds) -> None:
        self._ledger = ledger
        self._minds = minds

    def add(self, entity_id: str, draft: BeliefDraft) -> Belief:
        """Record that a character or a faction believes a claim, or does not.

        Of several records for one claim, the one most lately learned holds.
        """
        with writing(self._ledger) as change:
            entity = change.entity(entity_id)
            change.one(ClaimRecord, draft.claim_id)
            if draft.learned_at:
                change.rulebook.day(draft.learned_at, "learned_at")
            return change.create(Belief, **vars(draft), entity_id=entity.id)

    def page(self, entity_id: str, *, skip: int = 0, limit: int = 100) -> Page[Belief]:
        """What is recorded for them, without what they inherit."""
        pattern = f"?r lg:believer {thing(self._ledger.entity(entity_id).id)} ."
        return self._ledger.page(Belief, pattern, skip, limit)

    def delete(self, entity_id: str, belief_id: str) -> None:
        with writing(self._ledger) as change:
            entity, belief = change.entity(entity_id), change.one(Belief, belief_id)
            if belief.entity_id != entity.id:
                raise missing(Belief, belief_id)
            change.put(belief.but(deleted=True))

    def knowledge(self, entity_id: str, *, at: str | None = None) -> Knowledge:
        """All that they believe at a story date: by default, the world's `now`."""
        ledger, at = self._ledger, at or self._ledger.now
        day = ledger.rulebook.day(at, "at") if at else None
        outlook = self._minds.outlook(ledger.entity(entity_id).id, day)
        ids = {*outlook.common, *outlook.also} - outlook.without
        records = [
            claim
            for claim in oldest_first(ClaimRecord, ledger.get(ClaimRecord, ids).values())
            if not claim.gone and (day is None or day in readable_days(claim, ledger.rulebook))
        ]
        factions = ledger.get(Entity, outlook.holders)
        lists: dict[str, list[KnownClaim]] = {name: [] for name in Knowledge.model_fields}
        for claim in claims_as_read(ledger, records):
            through = _known_through(claim.id, outlook, factions)
            lists[_list_for(claim)].append(KnownClaim(**vars(claim), known_through=through))
        return Knowledge(**lists)


def _list_for(claim: ClaimRecord) -> str:
    if claim.truth_status == "CANON_TRUE" and claim.state != "active":
        return "unverified" if claim.state == "staged" else "false_beliefs"
    return _LISTS[claim.truth_status]


def _known_through(id: str, outlook: Outlook, factions: dict[str, Entity]) -> KnownThrough:
    if id in outlook.recorded:
        return KnownThrough(kind="recorded")
    if id in outlook.lived:
        return KnownThrough(kind="self")
    if faction := factions.get(outlook.inherited.get(id, "")):
        name = faction.canonical_name
        return KnownThrough(kind="faction", faction_id=faction.id, faction_name=name)
    return KnownThrough(kind="common_knowledge")
