"""Claims in words."""

from collections.abc import Mapping

from loregraph.lore.claim import ClaimDraft
from loregraph.lore.entity import Entity
from loregraph.lore.ontology import Ontology
from loregraph.lore.statements import object_text_of

_STANDING = {
    "CANON_FALSE": "false",
    "IN_WORLD_TRUE": "believed but false",
    "DISPUTED": "disputed",
    "UNKNOWN": "not assessed",
}


def sentence(claim: ClaimDraft, entities: Mapping[str, Entity], ontology: Ontology) -> str:
    """What a claim says: "King Aldren died in Year 1032". It tells nothing of its truth."""
    predicate = ontology.predicate(claim.predicate)
    subject = entities[claim.subject_entity_id].canonical_name if claim.subject_entity_id else ""
    if claim.object_entity_id:
        value = entities[claim.object_entity_id].canonical_name
    else:
        value = (object_text_of(claim, predicate) or "").strip()
    verb = predicate.reads or predicate.label or predicate.name.replace("_", " ")
    joint = "" if verb.startswith(("'", "’")) else " "
    return f"{subject}{joint}{verb} {value}".strip()


def circumstances(claim: ClaimDraft) -> str:
    """When and where a claim holds: "from 1020 until 1032, in the context dream"."""
    start = f"from {claim.valid_from}" if claim.valid_from else ""
    end = f"until {claim.valid_until}" if claim.valid_until else ""
    context = f"in the context {claim.context}" if claim.context else ""
    return ", ".join(filter(None, [f"{start} {end}".strip(), context]))


def qualifiers(claim: ClaimDraft) -> list[str]:
    """What the author must know beside the sentence: its truth, unless true, and its dates."""
    return list(filter(None, [_STANDING.get(claim.truth_status), circumstances(claim)]))


def with_asides(text: str, asides: list[str]) -> str:
    return f"{text} ({'; '.join(asides)})" if asides else text
