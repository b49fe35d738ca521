"""An answer's statements against canon, and how much of that its sender is told."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loregraph.generation.briefing import Briefing
from loregraph.lore.analysis import AnswerFinding, Remark
from loregraph.lore.claim import Claim

_MYTHS = ("CANON_FALSE", "IN_WORLD_TRUE")


class Noted(NamedTuple):
    finding: AnswerFinding
    withheld: bool = False
    """Whether it is for the author alone."""


def untruths(remarks: Sequence[Remark], briefing: Briefing) -> Iterator[Noted]:
    """A reader who cannot tell truth from myth learns of none; others, of those they can see."""
    reader = briefing.reader
    ids = {claim.id for remark in remarks for claim in (*remark.repeats, *remark.contradicts)}
    seen = {card.id: card for card in reader.claims(ids)} if ids else {}
    retrieved = {card.id for card in briefing.found.claims}
    for remark in remarks:
        known = [claim for claim in remark.repeats if claim.id in seen]
        is_asserted = remark.stance == "asserted"
        # To give a side of an open conflict is a matter for its caveat.
        is_contested = any(seen[claim.id].reintroduced_claim for claim in known)
        is_in_character = reader.character_id and known and is_asserted
        if remark.stance == "hearsay" or is_contested or is_in_character:
            continue
        found = list(_contradictions(remark))
        if is_asserted and not any(claim.truth_status == "CANON_TRUE" for claim in known):
            myths = [claim for claim in remark.repeats if _is_myth(claim, retrieved)]
            # To state a myth also contradicts the record that it is one. That is one fault.
            found = [f for f in found if not {myth.id for myth in myths} >= set(f.claim_ids)]
            found += [_myth_as_fact(remark, myth) for myth in myths]
        for finding in found:
            yield Noted(finding, reader.truth_blind or not seen.keys() >= set(finding.claim_ids))


def _contradictions(remark: Remark) -> Iterator[AnswerFinding]:
    # A violation's own reason names source files, which only the author may see.
    texts = {claim.id: f"“{claim.text}”" for claim in remark.contradicts}
    for violation in remark.violations:
        if ids := violation.conflicting_claim_ids:
            yield AnswerFinding(
                kind="contradicts_canon",
                message=f"The answer cannot stand beside what canon holds of "
                f"{' and '.join(texts[id] for id in ids)} (rule {violation.rule}).",
                quote=remark.sentence,
                claim_ids=ids,
            )


def _is_myth(claim: Claim, retrieved: set[str]) -> bool:
    """One that is false only at some time, or in some context, counts if it was in the prompt."""
    is_bounded = claim.valid_from or claim.valid_until or claim.context
    applies = claim.id in retrieved or not is_bounded
    return applies and claim.state == "active" and claim.truth_status in _MYTHS


def _myth_as_fact(remark: Remark, myth: Claim) -> AnswerFinding:
    return AnswerFinding(
        kind="myth_as_fact",
        message=f"The answer states “{myth.text}” as fact, and it is untrue. Say who believes it.",
        quote=remark.sentence,
        claim_ids=(myth.id,),
    )
