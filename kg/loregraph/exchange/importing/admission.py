"""Many claims through the gate, at the price of one audit."""

from collections.abc import Sequence

from loregraph.canon.staging import open_conflicts
from loregraph.canon.writing import admit_each
from loregraph.ledger.change import Change
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Violation
from loregraph.rules import gate


def admit_all(
    change: Change, claims: Sequence[ClaimRecord], reread: Sequence[ClaimRecord]
) -> list[Violation]:
    """Admit or stage each claim as if they came in this order, and return their warnings.

    The same audit gates the rest of the change: a new type or name, and the claims that a
    new calendar or ontology has `reread`.
    """
    waiting = {claim.id: change.put(claim) for claim in claims}
    verdict = gate.introduced(change, also=reread, admitting=waiting.keys())
    warnings = [warning for warning in verdict.warnings if waiting.keys() & warning.claim_ids]
    held: set[str] = set()
    while True:
        suspects = {id for v in verdict.violations for id in v.claim_ids if id in waiting}
        for id in suspects:
            change.put(waiting[id].but(state="staged"))
        held |= suspects
        # The gate names one loop for each claim, and there may be others behind it.
        if not suspects or all(v.rule != "cycle" for v in verdict.violations):
            break
        verdict = gate.introduced(change, also=reread, admitting=waiting.keys())
    open_conflicts(
        change, [v for v in verdict.violations if waiting.keys().isdisjoint(v.claim_ids)]
    )
    in_order = [claim for claim in waiting.values() if claim.id in held]
    for done, _ in enumerate(admit_each(change, in_order, "stage")):
        change.report("Staging conflicts", done, len(held))
    return warnings
