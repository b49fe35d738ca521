"""Values written as text that are the name of an entity, and the loops that they may hide.

Such a loop is a warning, as it is not certain: a father known only as “Bor” may be the man after
whom Bor was named. Once the text is linked to the entity, the gate judges it like any other claim.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cache

from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Violation
from loregraph.lore.entity import Entity
from loregraph.lore.model import MAX_NAME
from loregraph.lore.names import text_key
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import ANY, TEXT, Key, date_of, object_text_of
from loregraph.rules.judge import judge
from loregraph.store.terms import LG, literal

_REMEDY = "If the name means that entity, link it. If it means a namesake, add them and link that."


def entities_named(view: View, claims: Iterable[ClaimRecord]) -> dict[str, list[Entity]]:
    """By claim, the entities that its text could mean: not its subject, nor an excluded type."""
    ontology = view.rulebook.ontology
    texts = [(claim, text) for claim in claims if (text := _name_in(claim, view.rulebook))]
    if not texts:
        return {}
    bearers = defaultdict(list)
    for entity in view.find(Entity, LG.nameKey, {literal(text) for _, text in texts}):
        for name in set(map(text_key, entity.names)):
            bearers[name].append(entity)

    def fits(entity: Entity, claim: ClaimRecord) -> bool:
        lineage = ontology.classes_of(entity.type)
        readings = view.rulebook.readings(claim.predicate, true=True)
        needed = {name for p, flipped in readings for name in (p.domain if flipped else p.range)}
        return entity.id != claim.subject_entity_id and not any(
            lineage & ontology.excluded_by(name) for name in needed
        )

    named = {c.id: [e for e in bearers[text] if fits(e, c)] for c, text in texts}
    return {id: entities for id, entities in named.items() if entities}


def linked(claim: ClaimRecord, entity: Entity) -> ClaimRecord:
    return claim.but(object_entity_id=entity.id, object_text=None)


def loops_in_canon(view: View, canon: Collection[ClaimRecord]) -> list[Violation]:
    """A warning for each loop that linking would close among these claims."""
    supposed = supposed_links(view, canon)
    if not supposed:
        return []
    among = [supposed.get(claim.id, claim) for claim in _links(view, canon)]
    return _warnings(judge(view, supposed.values(), among=among).violations, supposed)


def loops_through(view: View, claim: ClaimRecord) -> list[Violation]:
    """Such warnings for a new claim, where the text is its object or names its subject."""
    if not _can_loop(claim.predicate, view.rulebook):
        return []
    links = [s for s in view.statements(claim) if s.holds and s.predicate.acyclic]
    keys = [
        Key(ANY, s.predicate.name, TEXT + text_key(name))
        for s in links
        if s.predicate.sought_by_object
        for name in view.entity(s.subject).names
    ]
    leading = view.find(ClaimRecord, LG.ruleKey, [literal(key.digest) for key in keys])
    supposed = supposed_links(view, [*(c for c in leading if c.id != claim.id), claim])
    if not supposed:
        return []
    found = judge(view, ({claim.id: claim} | supposed).values()).violations
    return _warnings((v for v in found if claim.id in v.claim_ids), supposed)


def supposed_links(view: View, claims: Collection[ClaimRecord]) -> dict[str, ClaimRecord]:
    """The claims that could loop and whose text can mean only one entity, as if linked to it."""
    named = entities_named(view, _links(view, claims))
    return {c.id: linked(c, named[c.id][0]) for c in claims if len(named.get(c.id, ())) == 1}


def _warnings(violations: Iterable[Violation], supposed: Collection[str]) -> list[Violation]:
    lead = "If a name that is only text means the entity of that name, then "
    return [
        v.but(
            rule="unlinked_loop", contradiction_reason=lead + v.contradiction_reason, remedy=_REMEDY
        )
        for v in violations
        if v.rule == "cycle" and not v.claim_ids.isdisjoint(supposed)
    ]


def _links(view: View, claims: Iterable[ClaimRecord]) -> list[ClaimRecord]:
    can_loop = cache(lambda predicate: _can_loop(predicate, view.rulebook))
    return [claim for claim in claims if can_loop(claim.predicate)]


def _can_loop(predicate: str, rulebook: Rulebook) -> bool:
    readings = rulebook.readings(predicate, true=True)
    return any(p.acyclic or p.asymmetric for p, _ in readings)


def _name_in(claim: ClaimRecord, rulebook: Rulebook) -> str | None:
    predicate = rulebook.ontology.predicate(claim.predicate)
    text = object_text_of(claim, predicate)
    if not text or len(text) > MAX_NAME or predicate.takes == "text":
        return None
    return None if date_of(claim, predicate, rulebook) else text_key(text)
