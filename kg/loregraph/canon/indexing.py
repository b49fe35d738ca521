"""Cutting a document into snippets, so that claims and mentions follow their passages."""

from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence

from loregraph.ledger.change import Change
from loregraph.lore import passages
from loregraph.lore.claim import MENTIONED, ClaimRecord
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.document import Chunking, DocumentRecord, Mention, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.linking import fold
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
        holders = defaultdict(list)
        for snippet in snippets:
            for sentence in _sentences(snippet):
                holders[sentence].append(snippet)
        for snippet in left:
            _hand_over(change, snippet, holders)
    return snippets


def _sentences(snippet: Snippet) -> list[str]:
    return [fold(snippet.text[start:end]) for start, end in passages.sentences(snippet.text)]


def _hand_over(change: Change, old: Snippet, holders: dict[str, list[Snippet]]) -> None:
    """Move what hangs on an old snippet to the new ones, and keep it only as evidence."""
    sentences = _sentences(old)
    claims = change.referring(ClaimRecord, PROV.wasDerivedFrom, [old.id])
    entities = change.entities_in(claims)
    needed = bool(change.referring(ConflictRecord, LG.evidence, [old.id]))
    for claim in claims:
        evidence = _evidence(claim, entities, sentences)
        if claim.predicate == MENTIONED:
            evidence = [sentence for sentence in evidence if sentence in holders]
        if heir := _heir(evidence, holders):
            change.put(claim.but(snippet_id=heir.id))
        else:
            needed = True
    for mention in change.referring(Mention, LG.snippet, [old.id]):
        surviving = [s for s in _naming(sentences, [mention.mention_text]) if s in holders]
        heir = _heir(surviving, holders)
        taken = change.referring(Mention, LG.snippet, [heir.id]) if heir else []
        if heir and all(other.entity_id != mention.entity_id for other in taken):
            change.put(mention.but(snippet_id=heir.id))
        elif not needed:
            change.put(mention.but(deleted=True))
    if not (needed and old.retired):
        change.put(old.but(retired=True, deleted=not needed))


def _evidence(
    claim: ClaimRecord, entities: Mapping[str, Entity], sentences: Sequence[str]
) -> list[str]:
    """The sentences that a claim may rest on: those that name the most of its parts."""
    parts = [entities[id].names for id in claim.entity_ids]
    if claim.object_text and claim.predicate != MENTIONED:
        parts.append((claim.object_text,))
    named = Counter(sentence for names in parts for sentence in set(_naming(sentences, names)))
    most = max(named.values(), default=0)
    return [sentence for sentence in sentences if named[sentence] == most]


def _naming(sentences: Sequence[str], words: Sequence[str]) -> list[str]:
    folded = [fold(word) for word in words if word.strip()]
    return [sentence for sentence in sentences if any(word in sentence for word in folded)]


def _heir(evidence: Sequence[str], holders: dict[str, list[Snippet]]) -> Snippet | None:
    """The new snippet with most of the evidence, if all of it is still in the document."""
    if not evidence or any(sentence not in holders for sentence in evidence):
        return None
    candidates = [snippet for sentence in evidence for snippet in holders[sentence]]
    held = Counter(snippet.id for snippet in candidates)
    return max(candidates, key=lambda snippet: held[snippet.id])
