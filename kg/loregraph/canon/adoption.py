"""Putting an ontology, or an earlier set of rules, in force within a change."""

from typing import NamedTuple

from loregraph.canon.founding import rulebook_of
from loregraph.canon.rereading import misfits, reread, reread_dates, reread_shaped, switch_rules
from loregraph.errors import Invalid, Refused
from loregraph.ledger.change import Change
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Contradiction
from loregraph.lore.ontology import Ontology
from loregraph.lore.world import ONTOLOGY_ID, OntologyRecord
from loregraph.rules import owl
from loregraph.rules.custom_shapes.loading import check_terms, plan_of

LEAD = "existing claims break these rules. "


class Adoption(NamedTuple):
    suspects: list[ClaimRecord]
    """The claims to gate: `guard(change, on_conflict, lead, also=adoption.suspects)`."""
    changes: list[str]
    not_enforced: list[str]


def adopt_ontology(change: Change, data: bytes) -> Adoption:
    """Put an ontology file in force within a change, which the caller then gates."""
    old = change.rulebook
    adoption = adopt(change, owl.load(data))
    if unfit := misfits(change, adoption.suspects, old):
        raise Contradiction(unfit, LEAD)
    return adoption


def adopt(change: Change, loaded: owl.Loaded) -> Adoption:
    record = change.one(OntologyRecord, ONTOLOGY_ID)
    changes = owl.differences(change.rulebook.ontology, loaded.ontology)
    _check_shapes(change.rulebook.shapes, loaded.ontology)
    suspects = reread(change, loaded.ontology) if changes else []
    if changes or not owl.says_the_same(record.turtle, loaded):
        change.put(record.but(turtle=loaded.turtle))
    return Adoption(suspects, changes, list(loaded.not_enforced))


def readopt(change: Change) -> list[ClaimRecord]:
    """Put in force the rules that a change's records now state. Returns the claims to gate."""
    old, new = change.rulebook, rulebook_of(change)
    suspects = []
    if (new.ontology, new.shapes) != (old.ontology, old.shapes):
        _check_shapes(new.shapes, new.ontology)
    if new.ontology != old.ontology:
        suspects = reread(change, new.ontology)
        if unfit := misfits(change, suspects, old):
            raise Contradiction(unfit, LEAD)
    if new.calendar != old.calendar:
        reread_dates(change, new.calendar)
    if new.shapes != old.shapes:
        reread_shaped(change, new.shapes)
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
