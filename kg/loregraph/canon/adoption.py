"""Putting an ontology in force within a change."""

from typing import NamedTuple

from loregraph.canon.rereading import misfits, reread
from loregraph.errors import Invalid, Refused
from loregraph.ledger.change import Change
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Contradiction
from loregraph.lore.world import ONTOLOGY_ID, OntologyRecord
from loregraph.rules import owl
from loregraph.rules.own.plan import plan_of
from loregraph.rules.own.upload import check_terms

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
    if change.rulebook.shapes:
        try:
            check_terms(plan_of(change.rulebook.shapes).graph, loaded.ontology)
        except Invalid as error:
            raise Refused(
                f"This would switch off one of the world's own shapes. {error} "
                "Remove that shape first, and send it again afterwards."
            ) from None
    suspects = reread(change, loaded.ontology) if changes else []
    if changes or not owl.says_the_same(record.turtle, loaded):
        change.put(record.but(turtle=loaded.turtle))
    return Adoption(suspects, changes, list(loaded.not_enforced))
