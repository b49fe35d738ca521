"""A world's snippets, and the entities that they mention."""

from collections.abc import Iterable, Sequence

from loregraph.canon.actions import action_of, name_of
from loregraph.canon.names import linker_for
from loregraph.canon.presenting import flagged, open_conflicts_of
from loregraph.canon.writing import writing
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View, missing
from loregraph.lore.action import Action
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.document import (
    DocumentRecord,
    Mention,
    MentionDraft,
    Snippet,
    SnippetCard,
    SnippetDetail,
)
from loregraph.lore.linking import Linker
from loregraph.lore.model import Page
from loregraph.store.terms import LG, PROV

LIKELY = 0.7
"""The confidence from which a name in a text is taken as a mention."""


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
