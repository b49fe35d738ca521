"""The gate: a write is held to account for the violations that it introduces, and no others."""

from collections.abc import Collection

from loregraph.ledger.change import Change
from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Audit, Clash, ConflictRecord, Violation
from loregraph.lore.entity import Entity
from loregraph.rules.judge import Excuse, Verdict, judge
from loregraph.rules.own.verdicts import own_gaps
from loregraph.store.terms import LG, RDF


def check(view: View, claim: ClaimRecord, on_admission: bool = True) -> Verdict:
    """What would be wrong if this claim, new or revised, were put into the view."""

    def excused(violation: Violation) -> bool:
        is_new = not view.get(ClaimRecord, [claim.id])
        return not is_new and (waived(view, violation) or bool(standing(view, violation)))

    return judge(view, [claim], admitting=[claim.id] if on_admission else [], excused=excused)


def introduced(
    change: Change,
    *,
    also: Collection[ClaimRecord] = (),
    admitting: Collection[str] = (),
    excused: Excuse = lambda violation: False,
) -> Verdict:
    """What is wrong after a change and was not before, among the claims it bears on and `also`."""
    claims = {c.id: c for c in (*also, *change.written(ClaimRecord), *reinterpreted(change))}
    return judge(
        change,
        claims.values(),
        fresh=change.created,
        admitting=admitting,
        excused=lambda v: excused(v) or waived(change, v) or bool(standing(change.base, v)),
    )


def audit(view: View) -> Audit:
    """Every violation in canon that the author has not made an exception for."""
    view.report("Reading claims", 0, 0)
    claims = view.find(ClaimRecord, LG.state, [LG.active])
    verdict = judge(view, claims, among=claims, excused=lambda violation: waived(view, violation))
    gaps = list(own_gaps(view, claims)) if view.rulebook.shapes else []
    violations = [*verdict.violations, *(gap for gap, is_warning in gaps if not is_warning)]
    warnings = [*verdict.warnings, *(gap for gap, is_warning in gaps if is_warning)]
    return Audit(conforms=not violations, violations=violations, warnings=warnings)


def reinterpreted(change: Change) -> list[ClaimRecord]:
    """The claims that mean something else because an entity's type or names have changed."""
    retyped, renamed = set(), set()
    for old in change.before(change.written(Entity)).values():
        new = change.get(Entity, [old.id])[old.id]
        if change.rulebook.ontology.class_name(new.type) != (
            change.base.rulebook.ontology.class_name(old.type)
        ):
            retyped.add(old.id)
        if new.names != old.names:
            renamed.add(old.id)
    if not retyped and not renamed:
        return []
    as_subject = change.referring(ClaimRecord, RDF.subject, retyped)
    return as_subject + change.referring(ClaimRecord, RDF.object, retyped | renamed)


def standing(view: View, clash: Clash, if_admitted: str | None = None) -> Violation | None:
    """The violation that exactly these claims make in the view, if they do."""
    claims = view.get(ClaimRecord, clash.claim_ids)
    if if_admitted in claims and claims[if_admitted].state == "staged":
        claims[if_admitted] = claims[if_admitted].but(state="active")
    if len(claims) < len(clash.claim_ids) or any(c.state != "active" for c in claims.values()):
        return None
    newcomer = claims[clash.claim_id]
    verdict = judge(view, [newcomer], among=claims.values(), admitting=[newcomer.id])
    return next((v for v in verdict.violations if v.covers(clash) and clash.covers(v)), None)


def waived(view: View, clash: Clash) -> bool:
    conflicts = view.referring(ConflictRecord, LG.involves, [clash.claim_id])
    return any(conflict.waives and conflict.covers(clash) for conflict in conflicts)
