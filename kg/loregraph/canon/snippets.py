"""Snippets: cutting a text into them, following its edits, and the entities that they mention.

After an edit, claims and mentions move to the snippet that now holds their passage. A claim whose
sentence was cut or changed gets a conflict.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence

from loregraph.canon.actions import action_of, name_of
from loregraph.canon.names import linker_for
from loregraph.canon.presenting import flagged, live_conflicts, open_conflicts_of
from loregraph.canon.writing import writing
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View, missing
from loregraph.lore import prose
from loregraph.lore.action import Action
from loregraph.lore.claim import MENTIONED, READ_IN, ClaimRecord
from loregraph.lore.conflict import SOURCE_CHANGED, ConflictRecord
from loregraph.lore.document import (
    Chunking,
    DocumentRecord,
    Manuscript,
    Mention,
    MentionDraft,
    Snippet,
    SnippetCard,
    SnippetDetail,
)
from loregraph.lore.entity import Entity
from loregraph.lore.linking import Linker
from loregraph.lore.model import Page
from loregraph.lore.prose import SnippetTracker
from loregraph.lore.sentences import sentence
from loregraph.store.terms import LG, PROV

_LONGEST_QUOTED = 300
LIKELY = 0.7
"""The confidence from which a name in a text is taken as a mention."""


def split_into_snippets(
    change: Change, document: DocumentRecord, text: str, chunking: Chunking
) -> list[Snippet]:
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
    for start, end in prose.split(text, *sizes):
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
            _move_references(change, snippet, succession)
    return snippets


def _move_references(change: Change, old: Snippet, succession: SnippetTracker) -> None:
    """Move an old snippet's claims and mentions to the new ones. Keep it only as evidence."""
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


class SourceCheck:
    """Finds claims whose source sentences an edit cuts or changes.

    Create it before the edit, with each document's new text, and call `flag` after.
    """

    def __init__(self, change: Change, texts: Mapping[str, str]) -> None:
        self._change, self._texts = change, texts
        self._documents = {
            id: d for id, d in change.get(DocumentRecord, texts).items() if not d.gone
        }
        old = change.get(Manuscript, [d.manuscript_id for d in self._documents.values()]).values()
        self._before = {m.document_id: m.text for m in old if m.text != texts[m.document_id]}
        snippets = {s.id: s for s in change.referring(Snippet, LG.document, self._before)}
        self._drawn = [
            (claim, snippets[claim.snippet_id or ""])
            for claim in change.referring(ClaimRecord, PROV.wasDerivedFrom, snippets)
            if claim.state in ("active", "staged") and claim.predicate != MENTIONED
        ]

    def flag(self) -> list[tuple[str, str]]:
        """Open a conflict for each such claim. Returns each one's document's title, and why."""
        if not self._drawn:
            return []
        change, flagged = self._change, []
        now = _words(" ".join(self._texts.values()))
        before = {id: _words(text) for id, text in self._before.items()}
        entities = change.entities_in(claim for claim, _ in self._drawn)
        waiting = live_conflicts(change, [claim.id for claim, _ in self._drawn])
        open = {each.claim_id: each for each in waiting if each.rule == SOURCE_CHANGED}
        for claim, snippet in self._drawn:
            said = _sentences_of(claim, snippet, entities)
            if any(_words(each) in now for each in said):
                if claim.id in open:
                    change.put(open[claim.id].undecided("obsolete"))
            elif claim.id not in open and any(
                _words(s) in before[snippet.document_id] for s in said
            ):
                if change.get(ClaimRecord, [claim.id])[claim.id].gone:
                    continue
                title = self._documents[snippet.document_id].title
                reason = (
                    f"“{sentence(claim, entities, change.rulebook.ontology)}” was drawn from a "
                    f"sentence of “{title}” that has been cut or changed: "
                    f"“{' '.join(said[0].split())[:_LONGEST_QUOTED]}”"
                )
                change.create(
                    ConflictRecord,
                    rule=SOURCE_CHANGED,
                    detected_by="manual",
                    claim_id=claim.id,
                    contradiction_reason=reason,
                )
                flagged.append((title, reason))
        return flagged


def _sentences_of(
    claim: ClaimRecord, snippet: Snippet, entities: Mapping[str, Entity]
) -> list[str]:
    """A claim's source: the quote in its notes, or the sentences that best match its names."""
    if claim.notes and claim.notes.startswith(READ_IN):
        return [claim.notes.removeprefix(READ_IN)]
    parts = [{w for n in entities[id].names for w in _words(n).split()} for id in claim.entity_ids]
    parts += [set(_words(claim.object_text or claim.predicate).split())]
    sentences = [snippet.text[start:end] for start, end in prose.sentences(snippet.text)]
    named = [sum(not part.isdisjoint(_words(s).split()) for part in parts) for s in sentences]
    return [s for s, count in zip(sentences, named, strict=True) if count == max(named) > 0]


def _words(text: str) -> str:
    """New punctuation, or a new line break, changes no sentence."""
    words = re.findall(r"[^\W_]+", text.casefold())
    return f" {' '.join(words)} "


class Snippets:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def get(self, id: str) -> SnippetDetail:
        snippet = self._ledger.one(Snippet, id)
        return SnippetDetail(
            **vars(cards(self._ledger, [snippet])[0]),
            **snippet.model_dump(include={"id", "created_at", "updated_at", "retired"}),
            mentions=self._ledger.referring(Mention, LG.snippet, [snippet.id]),
        )

    def of_document(
        self, document_id: str, *, skip: int = 0, limit: int = 100
    ) -> Page[SnippetCard]:
        """A document's present snippets, in reading order."""
        snippets = present(self._ledger, self._ledger.one(DocumentRecord, document_id))
        return Page(cards(self._ledger, snippets[skip : skip + limit]), len(snippets))

    def mentions(self, id: str, *, skip: int = 0, limit: int = 100) -> Page[Mention]:
        ledger = self._ledger
        return Page.of(
            ledger.referring(Mention, LG.snippet, [ledger.one(Snippet, id).id]), skip, limit
        )

    def add_mention(self, id: str, draft: MentionDraft) -> Mention:
        with writing(self._ledger) as change:
            snippet, entity = change.one(Snippet, id), change.entity(draft.entity_id)
            fields = vars(draft.but(entity_id=entity.id))
            return change.create(Mention, **fields, snippet_id=snippet.id)

    def delete_mention(self, id: str, mention_id: str, *, dry_run: bool = False) -> Action:
        with writing(self._ledger, dry_run) as change:
            snippet, mention = change.one(Snippet, id), change.one(Mention, mention_id)
            if mention.snippet_id != snippet.id:
                raise missing(Mention, mention_id)
            change.describe("delete_mention", f"Deleted {name_of(change, mention)}")
            change.put(mention.but(deleted=True))
        return action_of(change)

    def auto_link(
        self, id: str, *, confidence_threshold: float = LIKELY, overwrite: bool = False
    ) -> list[Mention]:
        """Find the entities that a snippet names, and return all its mentions."""
        with writing(self._ledger) as change:
            snippet = change.one(Snippet, id)
            if overwrite:
                document = name_of(change, change.one(DocumentRecord, snippet.document_id))
                change.describe("relink", f"Linked a passage of {document} afresh")
                for mention in change.referring(Mention, LG.snippet, [snippet.id]):
                    change.put(mention.but(deleted=True))
            link(change, linker_for(self._ledger), [snippet], confidence_threshold)
            return change.referring(Mention, LG.snippet, [snippet.id])


def present(view: View, document: DocumentRecord) -> list[Snippet]:
    snippets = view.referring(Snippet, LG.document, [document.id])
    return sorted((s for s in snippets if not s.retired), key=lambda s: s.start_char)


def link(
    change: Change, linker: Linker, snippets: Sequence[Snippet], threshold: float = LIKELY
) -> None:
    """Give each snippet one mention of each entity that it names and does not yet mention."""
    known = change.referring(Mention, LG.snippet, [snippet.id for snippet in snippets])
    linked = {(mention.snippet_id, mention.entity_id) for mention in known}
    for snippet in snippets:
        for found in sorted(linker.find(snippet.text), key=lambda found: -found.confidence):
            for entity_id in found.entity_ids:
                if found.confidence >= threshold and (snippet.id, entity_id) not in linked:
                    linked.add((snippet.id, entity_id))
                    change.create(
                        Mention,
                        snippet_id=snippet.id,
                        entity_id=entity_id,
                        mention_text=" ".join(snippet.text[found.start : found.end].split())[:1000],
                        confidence=found.confidence,
                    )


def cards(view: View, snippets: Sequence[Snippet]) -> list[SnippetCard]:
    documents = view.get(DocumentRecord, {snippet.document_id for snippet in snippets})
    disputed = _disputed(view, [snippet.id for snippet in snippets])
    return [SnippetCard.of(s, documents[s.document_id], s.id in disputed) for s in snippets]


def _disputed(view: View, snippet_ids: Iterable[str]) -> set[str | None]:
    claims = view.referring(ClaimRecord, PROV.wasDerivedFrom, snippet_ids)
    in_conflict = flagged(open_conflicts_of(view, [claim.id for claim in claims]))
    return {claim.snippet_id for claim in claims if claim.id in in_conflict}
