"""Keeping conflicts true: opening them, judging them again, and admitting what they held back."""

from collections.abc import Iterable, Sequence

from loregraph.canon import choices
from loregraph.errors import Invalid
from loregraph.ledger.change import Change
from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import ConflictRecord, Contradiction, Gap, Violation
from loregraph.rules import gate
from loregraph.rules.judge import judge
from loregraph.store.terms import LG


def live_conflicts(view: View, claim_ids: Iterable[str]) -> list[ConflictRecord]:
    return [c for c in view.referring(ConflictRecord, LG.involves, claim_ids) if c.live]


def open_conflicts(change: Change, violations: Sequence[Violation | Gap]) -> list[ConflictRecord]:
    """Open a conflict for each violation that has none. A gap has no claims, so it gets none."""
    opened = []
    for violation in violations:
        if isinstance(violation, Violation) and not _has_conflict(change, violation):
            fields = violation.model_dump(exclude={"remedy"})
            opened.append(change.create(ConflictRecord, **fields))
    return opened


def _has_conflict(view: View, violation: Violation) -> bool:
    """Another newcomer's conflict counts only in canon: a staged claim must have its own."""
    for conflict in live_conflicts(view, [violation.claim_id]):
        newcomers = view.get(ClaimRecord, {conflict.claim_id, violation.claim_id}).values()
        in_canon = all(claim.state == "active" for claim in newcomers)
        if conflict.covers(violation) and (in_canon or conflict.claim_id == violation.claim_id):
            return True
    return False


def settle(change: Change) -> None:
    """Judge again every conflict that a change bears on, until nothing more follows from it."""
    suspects = {claim.id for claim in gate.reinterpreted(change)}
    if change.rulebook is not change.base.rulebook:
        suspects |= {c.claim_id for c in change.every(ConflictRecord) if c.live}
    seen: dict[str, ClaimRecord] = {}
    while True:
        changed = [
            claim for claim in change.written(ClaimRecord) if seen.get(claim.id) is not claim
        ]
        seen |= {claim.id: claim for claim in changed}
        # A claim that this change creates can only be in a conflict that it opens too.
        known = changed if change.written(ConflictRecord) else change.before(changed).values()
        suspects |= {claim.id for claim in known}
        newcomers = {conflict.claim_id for conflict in live_conflicts(change, suspects)}
        newcomers |= {claim.id for claim in changed if claim.state == "staged"}
        if not newcomers:
            return
        for claim in sorted(change.get(ClaimRecord, newcomers).values(), key=lambda c: c.sequence):
            _judge_again(change, claim.id)
        suspects = set()


def _judge_again(change: Change, claim_id: str) -> None:
    closed = [c for c in conflicts_of(change, claim_id) if not _keep_if_standing(change, c)]
    for conflict in closed:
        change.put(conflict.undecided("obsolete"))
    if change.get(ClaimRecord, [claim_id])[claim_id].state != "staged":
        uncover(change, closed)
        return
    try:
        advance(change, claim_id)
    except (Contradiction, Invalid):
        # The claims have changed under choices that were waiting: the author must choose anew.
        for conflict in conflicts_of(change, claim_id):
            if conflict.pending:
                change.put(conflict.undecided("open"))
        advance(change, claim_id)


def _keep_if_standing(change: Change, conflict: ConflictRecord) -> bool:
    if conflict.detected_by == "manual":
        return not any(claim.gone for claim in change.get(ClaimRecord, conflict.claim_ids).values())
    violation = gate.standing(change, conflict, if_admitted=conflict.claim_id)
    if violation and violation.contradiction_reason != conflict.contradiction_reason:
        change.put(conflict.but(contradiction_reason=violation.contradiction_reason))
    return violation is not None


def uncover(change: Change, closed: Sequence[ConflictRecord]) -> None:
    """Open the conflicts that closed ones stood for: a second loop, or a smaller excess."""
    if ids := {id for conflict in closed for id in conflict.claim_ids}:
        claims = change.get(ClaimRecord, ids).values()
        verdict = judge(change, claims, excused=lambda violation: gate.waived(change, violation))
        open_conflicts(change, verdict.violations)


def advance(change: Change, claim_id: str) -> None:
    """Carry out the choices that wait on a claim, unless it is staged and has conflicts open.

    Either way they are tried, and it raises if they would not work. A staged claim that clashes
    with a rival it has not yet met gets a conflict for that, and waits on.
    """
    conflicts = conflicts_of(change, claim_id)
    staged = change.one(ClaimRecord, claim_id).state == "staged"
    undecided = [c for c in conflicts if not c.pending] if staged else []
    trial = change.branch()
    decided = choices.carry_out(trial, [c for c in conflicts if c.pending])
    if staged:
        trial.put(trial.one(ClaimRecord, claim_id).but(state="active"))

    def awaited(violation: Violation) -> bool:
        # One loop at a time: mending it often mends the rest.
        return any(c.covers(violation) or c.rule == violation.rule == "cycle" for c in undecided)

    for conflict in decided:
        if not conflict.waives and (violation := gate.standing(trial, conflict)):
            raise Contradiction([violation], "this resolution leaves the contradiction standing. ")
    admitting = [claim_id] if staged else []
    rivals = gate.introduced(trial, admitting=admitting, excused=awaited).violations
    if caused := [v for v in rivals if not gate.standing(change, v, if_admitted=claim_id)]:
        raise Contradiction(caused, "this resolution would break another rule. ")
    if rivals or undecided:
        open_conflicts(change, [_with_newcomer(rival, claim_id) for rival in rivals])
        return
    for conflict in decided:
        trial.put(conflict.but(affected_ids=tuple(trial.records)))
    change.keep(trial)


def _with_newcomer(violation: Violation, claim_id: str) -> Violation:
    """The claim that waits is the newcomer, even where a rival was written after it."""
    ids = (*violation.conflicting_claim_ids, violation.claim_id)
    others = tuple(id for id in ids if id != claim_id)
    return violation.but(claim_id=claim_id, conflicting_claim_ids=others)


def conflicts_of(view: View, claim_id: str) -> list[ConflictRecord]:
    """The live conflicts in which this claim is the newcomer."""
    return [c for c in live_conflicts(view, [claim_id]) if c.claim_id == claim_id]
