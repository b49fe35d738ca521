"""An open conflict in one sentence."""

from collections.abc import Sequence

from loregraph.lore.claim import ClaimDraft
from loregraph.lore.model import short_id
from loregraph.lore.sentences import qualifiers, with_asides
from loregraph.retrieval.cards import Caveat, ClaimCard

_LONGEST = 300


def caveat(conflict_id: str, sides: Sequence[ClaimCard]) -> Caveat:
    """It is made from cards alone, so it tells a reader nothing that the cards do not."""
    told = " but ".join(filter(None, [" and ".join(map(_side, sides[:-1])), _side(sides[-1])]))
    lead = "The records conflict" if len(sides) > 1 else "A record is in doubt"
    return Caveat(
        conflict_id=conflict_id, marker=conflict_marker(conflict_id), text=f"{lead}: {told}."
    )


def conflict_marker(conflict_id: str) -> str:
    return f"[conflict:{short_id(conflict_id)}]"


def _side(card: ClaimCard) -> str:
    circumstances = ClaimDraft.model_construct(
        predicate=card.predicate,
        truth_status=card.truth_status or "CANON_TRUE",
        valid_from=card.valid_from,
        valid_until=card.valid_until,
        context=card.context,
    )
    source = f"according to {card.attribution}" if card.attribution else "no source given"
    asides = [_inert(aside) for aside in (*qualifiers(circumstances), source)]
    return with_asides(f"“{_inert(card.text)}”", asides)


def _inert(text: str) -> str:
    """Lore on one short line, where it can forge no marker and close no quotation."""
    line = " ".join(text.split()).translate(str.maketrans("[]“”", "()‘’"))
    return line if len(line) <= _LONGEST else f"{line[: _LONGEST - 1]}…"
