"""Undoing a deletion: of a claim, or of an entity with all that went with it."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import pairwise

from loregraph.canon.checks import check_revival
from loregraph.canon.writing import admit
from loregraph.errors import Refused
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord, OnConflict
from loregraph.lore.conflict import Violation
from loregraph.lore.document import DocumentRecord, Mention, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.model import new_id
from loregraph.store.terms import LG, RDF, thing


def restore(
    change: Change, revisions: Sequence[ClaimRecord], on_conflict: OnConflict
) -> list[Violation]:
    """Put a deleted claim back in the state that it had, less what has since been deleted."""
    claim = revisions[-1]
    for entity in change.entities_in([claim]).values():
        if entity.gone:
            raise Refused(
                f"This claim is about {entity.canonical_name}, which has been deleted. "
                f"Restore that entity ({entity.id}) first."
            )
    last_living, _ = _deletion(revisions)
    claim = claim.but(state=last_living.state)
    check_revival(claim, change.rulebook)
    claim = _with_evidence(change, claim)
    if (id := claim.claimed_by_entity_id) and (speaker := change.get(Entity, [id])[id]).gone:
        claim = claim.but(claimed_by_entity_id=None, secret=claim.secret or speaker.secret)
    return admit(change, claim, on_conflict, on_admission=False)


def restore_entity(ledger: Ledger, change: Change, deleted: Entity) -> Entity:
    """Bring back an entity with its mentions and claims. A claim that now clashes is staged."""
    entity = change.put(deleted.but(deleted=False, version_id=new_id()))
    node = thing(entity.id)
    for mention in ledger.find(Mention, LG.entity, [node], deleted=True):
        snippet = change.get(Snippet, [mention.snippet_id])[mention.snippet_id]
        if mention.updated_at == deleted.updated_at and not snippet.gone:
            change.put(mention.but(deleted=False))
    ids = {
        claim.id
        for role in (RDF.subject, RDF.object)
        for claim in ledger.find(ClaimRecord, role, [node], deleted=True)
        if not any(other.gone for other in change.entities_in([claim]).values())
    }
    histories = sorted(ledger.revisions(ClaimRecord, ids).values(), key=lambda h: h[0].sequence)
    named = {id for history in histories for claim in history for id in claim.entity_ids}
    deletions = {
        version.updated_at
        for versions in ledger.revisions(Entity, named).values()
        for version in versions
        if version.gone
    }
    for history in histories:
        # It may have gone with its other entity, and have had to wait for this one.
        if _deletion(history)[1] in deletions:
            # One that no longer fits the ontology stays deleted, and does not hold up the rest.
            with suppress(Refused):
                restore(change, history, "stage")
    return entity


def _deletion(revisions: Sequence[ClaimRecord]) -> tuple[ClaimRecord, datetime]:
    """A deleted claim as it last stood, and the moment of its deletion."""
    steps = [(before, after.updated_at) for before, after in pairwise(revisions) if not before.gone]
    return steps[-1]


def _with_evidence(change: Change, claim: ClaimRecord) -> ClaimRecord:
    """A snippet that was dropped while its claim was deleted comes back, out of search."""
    if not claim.snippet_id:
        return claim
    snippet = change.get(Snippet, [claim.snippet_id])[claim.snippet_id]
    document = change.get(DocumentRecord, [snippet.document_id])[snippet.document_id]
    if document.gone:
        return claim.but(snippet_id=None, secret=claim.secret or document.secret)
    if snippet.gone:
        change.put(snippet.but(deleted=False, retired=True))
    return claim
