"""What has left a file since it was last imported: reported, or deleted on request."""

from loregraph.canon import documents
from loregraph.exchange.importing.cast import Cast
from loregraph.exchange.importing.memory import Memory
from loregraph.exchange.importing.report import Tally
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.lore.belief import Belief
from loregraph.lore.claim import ClaimRecord, Source
from loregraph.lore.document import DocumentRecord, Mention
from loregraph.lore.imported import ImportedFile
from loregraph.lore.sentences import sentence
from loregraph.store.terms import LG, PROV, RDF

_LEFT = "has left the file, and is still in the world. Import with prune to delete it."


def report_departed(change: Change, memory: Memory, tally: Tally) -> None:
    claims = _departed_claims(change, memory)
    entities = change.entities_in(claims)
    for claim in claims:
        text = sentence(claim, entities, change.rulebook.ontology)
        tally.warn(claim.source, f"“{text}” {_LEFT}", "left_the_file")
    for document in _departed_documents(change, memory):
        where = Source(file=memory.name[:1000] or None)
        tally.warn(where, f"The document “{document.title}” {_LEFT}", "left_the_file")


def prune(ledger: Ledger, change: Change, memory: Memory, tally: Tally) -> None:
    for claim in _departed_claims(change, memory):
        change.put(claim.but(state="deleted"))
        if claim.secret and not memory.claims[claim.id].get("secret"):
            reason = "You had marked this row's claim secret. Mark any that replaces it, too."
            tally.warn(claim.source, reason)
        del memory.claims[claim.id]
        memory.pruned.add(claim.id)
        tally.counts["pruned"] += 1
    for document in _departed_documents(change, memory):
        documents.remove(ledger, change, document)
        del memory.documents[document.id]
        memory.pruned.add(document.id)
        tally.counts["pruned"] += 1


def prune_entities(change: Change, cast: Cast, memory: Memory, tally: Tally) -> None:
    """Delete the entities that the file made and no longer names, unless anything else does."""
    ids = (memory.made & cast.entities.keys()) - cast.named
    if not ids:
        return
    for role in (RDF.subject, RDF.object, PROV.wasAttributedTo):
        for claim in change.referring(ClaimRecord, role, ids):
            ids -= {*claim.entity_ids, claim.claimed_by_entity_id}
    ids -= {belief.entity_id for belief in change.referring(Belief, LG.believer, ids)}
    for other in change.base.every(ImportedFile):
        if other.name != memory.name:
            ids -= set(other.cast.values())
    for mention in change.referring(Mention, LG.entity, ids):
        change.put(mention.but(deleted=True))
    for id in ids:
        cast.forget(id)
        memory.entities.pop(id, None)
    memory.made -= ids
    memory.cast = {spelling: id for spelling, id in memory.cast.items() if id not in ids}
    tally.counts["pruned"] += len(ids)


def _departed_claims(change: Change, memory: Memory) -> list[ClaimRecord]:
    claims = change.get(ClaimRecord, memory.claims.keys() - memory.present).values()
    standing = (claim for claim in claims if claim.state in ("active", "staged"))
    return sorted(standing, key=lambda claim: claim.sequence)


def _departed_documents(change: Change, memory: Memory) -> list[DocumentRecord]:
    found = change.get(DocumentRecord, memory.documents.keys() - memory.present).values()
    return sorted((d for d in found if not d.gone), key=lambda document: document.sequence)
