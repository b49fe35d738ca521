"""Cutting a document into snippets, so that claims and mentions follow their passages."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence

from loregraph.ledger.change import Change
from loregraph.lore import passages
from loregraph.lore.claim import MENTIONED, ClaimRecord
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.document import Chunking, DocumentRecord, Mention, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.passages import SnippetTracker
from loregraph.store.terms import LG, PROV


def index(change: Change, document: DocumentRecord, text: str, chunking: Chunking) -> list[Snippet]:
    """Give a document the snippets of this text. A passage that is unchanged keeps its id."""
    if document.chunking != chunking:
        change.put(document.but(chunking=chunking))
    spare: defaultdict[str, deque[Snippet]] = defaultdict(deque)
    if document.chunking:
        old = change.referring(Snippet, LG.document, [document.id])
        for snippet in sorted(old, key=lambda snippet: (snippet.retired, snippet.start_char)):
            spare[snippet.text].append(snippet)
    sizes = chunking.chunk_size_min, chunking.chunk_size_max, chunking.overlap_percentage
    snippets = []
    for start, end in passages.split(text, *sizes):
        place = {"start_char": start, "end_char": end, "retired": False}
        if same := spare.get(text[start:end]):
            snippet = same.popleft()
            if snippet != snippet.but(**place):
                snippet = change.put(snippet.but(**place))
        else:
            snippet = change.create(Snippet, document_id=document.id, text=text[start:end], **place)
        snippets.append(snippet)
    if left := [snippet for same in spare.values() for snippet in same]:
        succession = SnippetTracker(left, snippets)
        for snippet in left:
            _hand_over(change, snippet, succession)
    return snippets


def _hand_over(change: Change, old: Snippet, succession: SnippetTracker) -> None:
    """Move what hangs on an old snippet to the new ones, and keep it only as evidence."""
    claims = change.referring(ClaimRecord, PROV.wasDerivedFrom, [old.id])
    echoed = list(change.get(ClaimRecord, old.echoes).values())
    entities = change.entities_in(claims + echoed)
    needed = bool(change.referring(ConflictRecord, LG.evidence, [old.id]))
    for claim in claims:
        if claim.predicate == MENTIONED:
            heir = succession.naming(old, _parts(claim, entities)[0] if claim.entity_ids else ())
        else:
            heir = succession.heir(old, _parts(claim, entities))
        if heir:
            change.put(claim.but(snippet_id=heir.id))
        needed = needed or not heir
    for claim in change.get(ClaimRecord, [claim.id for claim in claims + echoed]).values():
        like = [] if claim.predicate == MENTIONED else succession.like(old, _parts(claim, entities))
        for snippet in change.get(
            Snippet, {s.id for s in like} - {claim.snippet_id or ""}
        ).values():
            if claim.id not in snippet.echoes:
                change.put(snippet.but(echoes=(*snippet.echoes, claim.id)))
    for mention in change.referring(Mention, LG.snippet, [old.id]):
        heir = succession.naming(old, [mention.mention_text])
        taken = change.referring(Mention, LG.snippet, [heir.id]) if heir else []
        if heir and all(other.entity_id != mention.entity_id for other in taken):
            change.put(mention.but(snippet_id=heir.id))
        elif not needed:
            change.put(mention.but(deleted=True))
    if not (needed and old.retired):
        change.put(old.but(retired=True, deleted=not needed))


def _parts(claim: ClaimRecord, entities: Mapping[str, Entity]) -> list[Sequence[str]]:
    """The words by which a text could name the claim's subject, and its object."""
    parts: list[Sequence[str]] = [entities[id].names for id in claim.entity_ids]
    return [*parts, [claim.object_text]] if claim.object_text else parts
