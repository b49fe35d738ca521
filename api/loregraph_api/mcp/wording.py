"""Lore as lines for a model. What an author wrote is quoted, so it cannot pass for structure."""

from collections.abc import Iterable, Sequence
from typing import Any

from loregraph.generation.quoting import quoted
from loregraph.retrieval.cards import Correction, conflict_marker
from loregraph.retrieval.corrections import corrected_text

Json = dict[str, Any]

LONGEST_RESULT = 20_000
SENTENCE = 400
PARAGRAPH = 1500

_CUT = "\n(The rest is cut for length. Ask for less.)"
_STANDINGS = {
    "CANON_TRUE": "canon",
    "CANON_FALSE": "false",
    "IN_WORLD_TRUE": "myth, believed but untrue",
    "DISPUTED": "disputed",
    "UNKNOWN": "unverified",
}


def bounded(text: str) -> str:
    """Cut from the end, so that no claim outlives its caveat, and between lines if it can be."""
    if len(text) <= LONGEST_RESULT:
        return text
    kept = text[: LONGEST_RESULT - len(_CUT)]
    end = kept.rfind("\n", -2 * PARAGRAPH)
    return (kept[:end] if end > 0 else kept) + _CUT


def section(heading: str, lines: Sequence[str], total: int = 0) -> list[str]:
    """A list under its heading, or nothing. `total` is how many there are, shown or not."""
    if not lines:
        return []
    share = f" ({len(lines)} of {total:,})" if total > len(lines) else ""
    return [f"{heading}{share}:", *(f"- {line}" for line in lines)]


def caveats(found: Iterable[Json]) -> list[str]:
    return caveat_section([f"{quoted(c['text'], PARAGRAPH)} {c['marker']}" for c in found])


def caveat_section(lines: Sequence[str], total: int = 0) -> list[str]:
    return section("Caveats, where you must give both sides and pick neither", lines, total)


def conflict_line(conflict: Json) -> str:
    reason = quoted(conflict["contradiction_reason"], PARAGRAPH)
    return f"{reason} {conflict_marker(conflict['id'])}"


def claim_line(claim: Json) -> str:
    """For a claim or its card. A field that is withheld from the reader leaves no trace."""
    state = claim.get("state", "active")
    standing = _STANDINGS.get(claim.get("truth_status", ""))
    marks = [
        standing if state == "active" else f"{state}, not canon",
        "contested" if claim["reintroduced_claim"] else None,
        "secret" if claim.get("secret") else None,
    ]
    asides = {
        "from": claim["valid_from"],
        "until": claim["valid_until"],
        "in the context": claim["context"],
        "source": claim.get("attribution") or (claim["source"] or {}).get("label"),
    }
    return _line(marks, quoted(claim["text"], SENTENCE), asides)


def entity_line(entity: Json, name: str | None = None) -> str:
    marks = [
        "fictional even in this world" if entity.get("is_fiction") else None,
        "secret" if entity.get("secret") else None,
    ]
    asides = {
        "type": entity["type"],
        "also called": "; ".join(entity.get("aliases") or ()),
        "key": entity.get("key"),
    }
    line = _line(marks, quoted(name or entity["canonical_name"], PARAGRAPH), asides)
    return f"{line}: {prose(entity, 'summary')}" if entity.get("summary") else line


def passage_line(passage: Json) -> str:
    marks = [
        "a tale, not fact" if passage.get("document_mode") == "MYTHIC" else None,
        "contested" if passage["reintroduced_claim"] else None,
    ]
    asides = {"by": passage["document_author"], "dated": passage["in_world_date"]}
    source = _line(marks, f"from {quoted(passage['document_title'])}", asides)
    return f"{source}: {prose(passage, 'snippet_text')}"


def prose(card: Json, field: str, longest: int = PARAGRAPH) -> str:
    """A text of a card, with its corrections in place of what canon no longer says."""
    corrections = [Correction(**each) for each in card.get("corrections", ())]
    return quoted(corrected_text(card[field], corrections), longest)


def _line(marks: Iterable[str | None], body: str, asides: dict[str, str | None]) -> str:
    lead = "; ".join(mark for mark in marks if mark)
    given = ", ".join(f"{word} {quoted(text)}" for word, text in asides.items() if text)
    return (f"{lead}: " if lead else "") + body + (f" ({given})" if given else "")
