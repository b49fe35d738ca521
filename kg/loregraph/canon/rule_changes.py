"""Changing a world's rules: its ontology, calendar, custom shapes and disabled rules.

A record's RDF depends on the rules, so each `apply_` function marks the records that the new
rules read differently. The caller then gates the change and reports `consequences_of` it.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple, TypeVar

from loregraph.canon import checks
from loregraph.canon.history import with_deleted
from loregraph.canon.presenting import conflicts_as_read
from loregraph.canon.usage import types_in
from loregraph.errors import Invalid, Refused
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View
from loregraph.lore.belief import Belief
from loregraph.lore.calendar import Calendar
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import MOST_LISTED, ConflictRecord, Contradiction, Violation
from loregraph.lore.entity import Entity
from loregraph.lore.model import short_id
from loregraph.lore.ontology import Ontology
from loregraph.lore.predicate import AdmittedClaim, Consequences
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.sentences import qualifiers, sentence, with_asides
from loregraph.lore.statements import date_of
from loregraph.lore.world import (
    CALENDAR_ID,
    ONTOLOGY_ID,
    SHAPES_ID,
    CalendarRecord,
    OntologyRecord,
    ShapesRecord,
)
from loregraph.rules import owl
from loregraph.rules.custom_shapes import ANY_PREDICATE, check_terms, plan_of, with_shapes
from loregraph.rules.owl import read_ontology
from loregraph.rules.owl.changes import ChangeImpact
from loregraph.store.terms import LG, LORE, RDF

RULES_BROKEN = "existing claims break these rules. "

MISFITS = ("timeless", "yes_or_no")
"""The rules that `misfits` reports."""

T = TypeVar("T")


class Adoption(NamedTuple):
    suspects: list[ClaimRecord]
    """The claims to gate: `guard(change, on_conflict, lead, also=adoption.suspects)`."""
    changes: list[str]
    not_enforced: list[str]


def adopt_ontology(change: Change, data: bytes) -> Adoption:
    """Adopt an ontology file within a change, which the caller then gates."""
    old = change.rulebook
    adoption = adopt(change, owl.load(data))
    if unfit := misfits(change, adoption.suspects, old):
        raise Contradiction(unfit, RULES_BROKEN)
    return adoption


def adopt(change: Change, loaded: owl.Loaded) -> Adoption:
    record = change.one(OntologyRecord, ONTOLOGY_ID)
    changes = owl.differences(change.rulebook.ontology, loaded.ontology)
    _check_shapes(change.rulebook.shapes, loaded.ontology)
    suspects = apply_ontology(change, loaded.ontology) if changes else []
    if changes or not owl.says_the_same(record.turtle, loaded):
        change.put(record.but(turtle=loaded.turtle))
    return Adoption(suspects, changes, list(loaded.not_enforced))


def adopt_stored_rules(change: Change) -> list[ClaimRecord]:
    """Adopt the rules that a change's records now state. Returns the claims to gate."""
    old, new = change.rulebook, rulebook_of(change)
    suspects = []
    if (new.ontology, new.shapes) != (old.ontology, old.shapes):
        _check_shapes(new.shapes, new.ontology)
    if new.ontology != old.ontology:
        suspects = apply_ontology(change, new.ontology)
        if unfit := misfits(change, suspects, old):
            raise Contradiction(unfit, RULES_BROKEN)
    if new.calendar != old.calendar:
        apply_calendar(change, new.calendar)
    if new.shapes != old.shapes:
        apply_shapes(change, new.shapes)
    return switch_rules(change, new.disabled_rules) or suspects


def _check_shapes(shapes: str, ontology: Ontology) -> None:
    try:
        if shapes:
            check_terms(plan_of(shapes).graph, ontology)
    except Invalid as error:
        raise Refused(
            f"This would switch off one of the world's own shapes. {error} "
            "Remove that shape first, and send it again afterwards."
        ) from None


def rulebook_of(view: View) -> Rulebook:
    """The rules that a world's records state."""
    rulebook = Rulebook(
        read_ontology(view.one(OntologyRecord, ONTOLOGY_ID).turtle),
        view.one(CalendarRecord, CALENDAR_ID).calendar,
        frozenset(view.info.disabled_rules),
    )
    shapes = view.get(ShapesRecord, [SHAPES_ID]).get(SHAPES_ID)
    return with_shapes(rulebook, shapes.turtle) if shapes else rulebook


def apply_ontology(change: Change, ontology: Ontology) -> list[ClaimRecord]:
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


def apply_calendar(change: Change, calendar: Calendar) -> list[ClaimRecord]:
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


def apply_shapes(change: Change, turtle: str) -> None:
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
    """The claims that are invalid by themselves under the new rules, so cannot be staged."""
    found = [
        (claim, *trouble)
        for claim in claims
        if claim.state in ("active", "staged")
        for trouble in set(_misfit_reasons(claim, view.rulebook)) - set(_misfit_reasons(claim, old))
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


def _misfit_reasons(claim: ClaimRecord, rulebook: Rulebook) -> Iterator[tuple[str, str, str]]:
    """The rule, reason and remedy for each way in which a claim does not fit its predicate."""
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


def consequences_of(change: Change, dry_run: bool) -> Consequences:
    conflicts = change.written(ConflictRecord)
    opened = [conflict for conflict in conflicts if conflict.id in change.created]
    return Consequences(
        conflicts=conflicts_as_read(change, listed(opened, dry_run)),
        conflict_count=len(opened),
        conflicts_closed=sum(not conflict.live for conflict in conflicts),
        admitted=_admitted(change),
        action=change.action,
    )


def _admitted(change: Change) -> list[AdmittedClaim]:
    active = [claim for claim in change.written(ClaimRecord) if claim.state == "active"]
    before = change.before(active)
    admitted = [c for c in active if c.id in before and before[c.id].state == "staged"]
    entities = change.entities_in(admitted)
    return [
        AdmittedClaim(claim_id=claim.id, text=sentence(claim, entities, change.rulebook.ontology))
        for claim in sorted(admitted, key=lambda claim: claim.sequence)
    ]


def listed(found: list[T], dry_run: bool) -> list[T]:
    """Everything for a real write, and only the first few for a dry run."""
    return found[:MOST_LISTED] if dry_run else found


def named(label: str, things: Sequence[str], most: int, total: int | None = None) -> list[str]:
    """A line of history for each of the first things, and one that counts the rest."""
    lines = [f"{label}: {thing}" for thing in things[:most]]
    rest = (len(things) if total is None else total) - len(lines)
    return [*lines, f"{label}: {rest:,} more"] if rest else lines
