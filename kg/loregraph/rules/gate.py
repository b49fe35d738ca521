"""The gate: finds the violations that a write introduces, and ignores those already there."""

from collections.abc import Collection, Hashable
from functools import cache

from loregraph.ledger.change import Change
from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Clash, ConflictRecord, Violation
from loregraph.lore.entity import Entity
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import Statement, span_of
from loregraph.rules import kinship, unlinked
from loregraph.rules.judge import Excuse, Judgement, judge
from loregraph.store.terms import LG, RDF


def check(view: View, claim: ClaimRecord, on_admission: bool = True) -> Judgement:
    """What would be wrong if this claim, new or revised, were put into the view."""
    admitting = [claim.id] if on_admission else []
    verdict = judge(view, [claim], admitting=admitting, excused=waived(view), known=_Before(view))
    if not verdict.violations:
        verdict.warnings += unlinked.loops_through(view, claim)
        verdict.warnings += kinship.denied_by_a_gendered_word(view, claim)
    return verdict


def introduced(
    change: Change,
    *,
    also: Collection[ClaimRecord] = (),
    admitting: Collection[str] = (),
    excused: Excuse = lambda violation: False,
) -> Judgement:
    """What is wrong after a change and was not before, among the claims it bears on and `also`."""
    claims = {c.id: c for c in (*also, *change.written(ClaimRecord), *reinterpreted(change))}
    is_waived = waived(change)
    return judge(
        change,
        claims.values(),
        fresh=change.created,
        admitting=admitting,
        excused=lambda violation: excused(violation) or is_waived(violation),
        known=_Before(change.base, change),
    )


class _Before:
    """The violations that existed before a write."""

    def __init__(self, view: View, change: Change | None = None) -> None:
        self._view = view
        self._change = change

    def has(self, violation: Violation) -> bool:
        is_new = self._change and not self._change.created.isdisjoint(violation.claim_ids)
        return not is_new and standing(self._view, violation) is not None

    def cohorts(self, statements: Collection[Statement]) -> dict[Statement, Hashable]:
        """Statements that were active together before, and have not widened, clash as they did."""
        rulebook, claims = self._view.rulebook, [s.claim for s in statements]
        if self._change:
            before = self._change.before(claims)
        else:
            before = self._view.get(ClaimRecord, [claim.id for claim in claims])
        return {
            s: (
                rulebook.ontology.predicate(old.predicate).name,
                s.holds,
                s.value[0],
                frozenset(old.entity_ids).difference(s.claim.entity_ids),  # what a merge replaced
            )
            for s in statements
            if (old := before.get(s.claim.id))
            and old.state == "active"
            and _is_within(s.claim, old, rulebook)
        }


def _is_within(new: ClaimRecord, old: ClaimRecord, rulebook: Rulebook) -> bool:
    """Whether a claim's dates and context lie within those of its earlier revision."""
    span, was = span_of(new, rulebook), span_of(old, rulebook)
    return (
        (new.truth_status, new.object_text) == (old.truth_status, old.object_text)
        and old.context in (None, new.context)
        and span is not None
        and was is not None
        and was.start <= span.start
        and span.end <= was.end
    )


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


def waived(view: View) -> Excuse:
    """A test of whether the author has made an exception for a violation."""

    @cache
    def exceptions(claim_id: str) -> list[ConflictRecord]:
        if isinstance(view, Change) and claim_id in view.created and claim_id not in view.records:
            return []
        return [c for c in view.referring(ConflictRecord, LG.involves, [claim_id]) if c.waives]

    return lambda violation: any(c.covers(violation) for c in exceptions(violation.claim_id))
