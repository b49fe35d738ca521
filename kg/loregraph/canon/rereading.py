"""Putting new rules in force: deriving afresh the records that they read differently."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

from loregraph.canon import checks
from loregraph.canon.history import with_deleted
from loregraph.canon.usage import types_in
from loregraph.errors import Invalid
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View
from loregraph.lore.belief import Belief
from loregraph.lore.calendar import Calendar
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Violation
from loregraph.lore.entity import Entity
from loregraph.lore.model import short_id
from loregraph.lore.ontology import Ontology
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.sentences import qualifiers, sentence, with_asides
from loregraph.lore.statements import date_of
from loregraph.rules.custom_shapes.loading import ANY_PREDICATE, with_shapes
from loregraph.rules.owl.changes import ChangeImpact
from loregraph.store.terms import LG, LORE, RDF

MISFITS = ("timeless", "yes_or_no")
"""The rules that `misfits` reports."""


def reread(change: Change, ontology: Ontology) -> list[ClaimRecord]:
    """Adopt an ontology. Returns the living claims that it reads or judges differently."""
    old, new = change.rulebook, replace(change.rulebook, ontology=ontology)
    types: set[str] = set()
    if ontology.classes != old.ontology.classes:
        ledger = _ledger_under(change)
        types = {name for graph in ledger.graphs for name in types_in(ledger, graph)}
    reach = ChangeImpact(old, new, types)
    change.report("Reading claims", 0, 0)
    claims = with_deleted(change, ClaimRecord, RDF.predicate, [LORE[p] for p in reach.predicates])
    entities = with_deleted(change, Entity, RDF.type, [LORE[name] for name in reach.types])

    change.adopt(new)
    for entity in entities:
        if ontology.class_name(entity.type) != old.ontology.class_name(entity.type):
            change.touch(entity)
    rereads, rejudges = cache(reach.rereads), cache(reach.rejudges)
    for claim in claims:
        if rereads(claim.predicate):
            change.touch(claim)
    return [c for c in claims if not c.gone and (rereads(c.predicate) or rejudges(c.predicate))]


def reread_dates(change: Change, calendar: Calendar) -> list[ClaimRecord]:
    """Adopt a calendar. Returns every living claim."""
    old, new = change.rulebook, replace(change.rulebook, calendar=calendar)
    claims = with_deleted(change, ClaimRecord, RDF.type, [LG.Claim])
    beliefs = with_deleted(change, Belief, RDF.type, [LG.Belief])
    change.adopt(new)
    for record in (change.info, *beliefs):
        change.touch(record)
    for claim in claims:
        predicate = new.ontology.predicate(claim.predicate)
        if date_of(claim, predicate, old) != date_of(claim, predicate, new) or any(
            old.date(text) != new.date(text) for text in (claim.valid_from, claim.valid_until)
        ):
            change.touch(claim)
    return [claim for claim in claims if not claim.gone]


def reread_shaped(change: Change, turtle: str) -> None:
    """Adopt a world's own shapes."""
    old, new = change.rulebook, with_shapes(change.rulebook, turtle)
    shaped = old.shaped | new.shaped
    if ANY_PREDICATE in shaped:
        claims = change.find(ClaimRecord, LG.state, [LG.active])
    else:
        written = shaped | {
            name
            for name in old.ontology.predicates
            if any(reading.predicate.name in shaped for reading in old.readings(name, true=True))
        }
        claims = change.find(ClaimRecord, RDF.predicate, [LORE[name] for name in written])
    change.adopt(new)
    for claim in claims:
        change.touch(claim)


def switch_rules(change: Change, disabled: frozenset[str]) -> list[ClaimRecord]:
    """Disable exactly these rules. Returns the claims to gate: all, if a rule comes back on."""
    was = change.rulebook.disabled_rules
    if disabled != was:
        change.adopt(replace(change.rulebook, disabled_rules=disabled))
    return change.every(ClaimRecord) if was - disabled else []


def misfits(view: View, claims: Collection[ClaimRecord], old: Rulebook) -> list[Violation]:
    """The claims that can no longer be written at all. No conflict can stand for one."""
    found = [
        (claim, *trouble)
        for claim in claims
        if claim.state in ("active", "staged")
        for trouble in set(_troubles(claim, view.rulebook)) - set(_troubles(claim, old))
    ]
    entities = view.entities_in(claim for claim, *_ in found)
    return [
        Violation(
            rule=rule,
            contradiction_reason=(
                f"{with_asides(sentence(claim, entities, old.ontology), qualifiers(claim))} "
                f"(claim {short_id(claim.id)}) {reason}."
            ),
            claim_id=claim.id,
            remedy=remedy,
        )
        for claim, rule, reason, remedy in found
    ]


def _troubles(claim: ClaimRecord, rulebook: Rulebook) -> Iterator[tuple[str, str, str]]:
    """The rule, the reason and the remedy, for each way in which a claim misfits its predicate."""
    if (claim.valid_from or claim.valid_until) and rulebook.is_timeless(claim.predicate):
        yield (
            "timeless",
            f"has dates, but “{claim.predicate}” would be timeless",
            "Clear its valid_from and valid_until first, or delete it.",
        )
    try:
        checks.check_yes_or_no(claim, rulebook)
    except Invalid:
        yield (
            "yes_or_no",
            f"would be read as a yes, since “{claim.predicate}” would take no object",
            "First replace it with a CANON_FALSE claim that has no object.",
        )


def _ledger_under(view: View) -> Ledger:
    while isinstance(view, Change):
        view = view.base
    assert isinstance(view, Ledger)
    return view
