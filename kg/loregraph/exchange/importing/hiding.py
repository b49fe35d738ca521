"""What must become secret with the part of a file that has just become so.

A first import makes these things secret as it creates them. A later one finds them public.
"""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from loregraph.exchange.importing.cast import Cast
from loregraph.exchange.importing.memory import Memory
from loregraph.exchange.importing.pruning import named_by_other_files
from loregraph.exchange.importing.report import Tally
from loregraph.exchange.rows import EntityRow
from loregraph.ledger.change import Change
from loregraph.lore.claim import MENTIONED, ClaimRecord
from loregraph.lore.document import DocumentRecord, Snippet
from loregraph.lore.passages import SnippetTracker
from loregraph.lore.sentences import sentence
from loregraph.store.terms import LG, PROV, RDF

_Secretable = TypeVar("_Secretable", ClaimRecord, DocumentRecord)


def hide_entities(
    change: Change,
    cast: Cast,
    memories: Mapping[str, Memory],
    described: Sequence[EntityRow],
    tally: Tally,
) -> None:
    """Hide each entity that a file made, if all that named it in public has turned secret."""
    claims = _turned_secret(change, change.written(ClaimRecord))
    titles = {d.title for d in _turned_secret(change, change.written(DocumentRecord))}
    if not claims and not titles:
        return
    suspects = {id for claim in claims for id in claim.entity_ids}
    suspects |= {id for id, entity in cast.entities.items() if entity.canonical_name in titles}
    suspects -= {cast.known(row.file, row.ref) for row in described}
    for memory in memories.values():
        ids = suspects & memory.made & cast.entities.keys()
        if not (ids := {id for id in ids if not cast.entities[id].secret}):
            continue
        ids -= named_by_other_files(change, memory)
        for role in (RDF.subject, RDF.object, PROV.wasAttributedTo):
            for claim in change.referring(ClaimRecord, role, ids):
                if not claim.secret and claim.predicate != MENTIONED:
                    ids -= {*claim.entity_ids, claim.claimed_by_entity_id}
        for id in sorted(ids, key=lambda id: cast.entities[id].sequence):
            cast.revise(id, secret=True)
            name = cast.entities[id].canonical_name
            tally.warn(None, f"{name} is now secret, since only secrets name it.")


def hide_claims(
    change: Change, document_id: str, aside: Sequence[Snippet], whole: bool, tally: Tally
) -> None:
    """Hide the claims that were drawn from text which has moved to a document's secret part.

    With `whole`, all its text has.
    """
    old = change.base.referring(Snippet, LG.document, [document_id])
    claims = change.referring(ClaimRecord, PROV.wasDerivedFrom, [snippet.id for snippet in old])
    if not (claims := [claim for claim in claims if not claim.secret]):
        return
    passages, entities = change.get(Snippet, [s.id for s in old]), change.entities_in(claims)
    succession = SnippetTracker(old, aside)
    for claim in claims:
        passage = passages[claim.snippet_id or ""]
        parts = [entities[id].names for id in claim.entity_ids] + [(claim.object_text or "",)]
        if whole or (passage.retired and succession.like(passage, parts)):
            change.put(claim.but(secret=True))
            text = sentence(claim, entities, change.rulebook.ontology)
            tally.warn(claim.source, f"“{text}” is now secret, as the text that it came from is.")


def _turned_secret(change: Change, written: Sequence[_Secretable]) -> list[_Secretable]:
    before = change.before(record for record in written if record.secret)
    return [record for record in written if record.id in before and not before[record.id].secret]
