"""A world's documents."""

from collections.abc import Sequence

from loregraph.canon.indexing import index
from loregraph.canon.writing import writing
from loregraph.errors import Invalid
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.document import (
    Chunking,
    Document,
    DocumentDraft,
    DocumentPatch,
    DocumentRecord,
    Indexed,
    Manuscript,
    Mention,
    Mode,
    Snippet,
)
from loregraph.lore.model import Found, Page
from loregraph.store.terms import LG, PROV, literal, thing


class Documents:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def add(self, draft: DocumentDraft) -> Document:
        """Store a document. It is searchable once it has been indexed."""
        with writing(self._ledger) as change:
            return _with_text(change, [create(change, draft)])[0]

    def get(self, id: str) -> Document:
        return _with_text(self._ledger, [self._ledger.one(DocumentRecord, id)])[0]

    def page(self, *, skip: int = 0, limit: int = 100) -> Page[Document]:
        page = self._ledger.page(DocumentRecord, "?r a lg:Document .", skip, limit)
        return Page(_with_text(self._ledger, page.items), page.total)

    def search(
        self,
        query: str = "",
        *,
        mode: Mode | None = None,
        kind: str | None = None,
        offset: int = 0,
        limit: int = 10,
    ) -> Found[Document]:
        """Documents with this text, in any letter case, in their title, author or text."""
        pattern = "?r a lg:Document ."
        if mode:
            pattern += f" ?r lg:mode {LG[mode]} ."
        if kind:
            pattern += f" ?r lg:kind ?kind . FILTER (LCASE(?kind) = LCASE({literal(kind)}))"
        if query.strip():
            pattern += f""" FILTER EXISTS {{ ?r dcterms:title|dcterms:creator|lg:text ?text
                FILTER CONTAINS(LCASE(?text), LCASE({literal(query.strip())})) }}"""
        page = self._ledger.page(DocumentRecord, pattern, offset, limit)
        return Found(total=page.total, results=_with_text(self._ledger, page.items))

    def update(self, id: str, patch: DocumentPatch) -> Document:
        """Change a document. If it was indexed, its snippets follow its new text."""
        with writing(self._ledger) as change:
            document = revise(change, change.one(DocumentRecord, id), patch)
            return _with_text(change, [document])[0]

    def index(self, id: str, chunking: Chunking | None = None) -> Indexed:
        """Cut a document into snippets, by default as it was cut last time."""
        with writing(self._ledger) as change:
            document = change.one(DocumentRecord, id)
            text = change.one(Manuscript, document.manuscript_id).text
            snippets = index(change, document, text, chunking or document.chunking or Chunking())
        ids = [snippet.id for snippet in snippets]
        return Indexed(document_id=document.id, snippets_created=len(ids), snippet_ids=ids)

    def delete(self, id: str) -> None:
        """Delete a document and its snippets. Their claims stay, and stay secret if it was."""
        with writing(self._ledger) as change:
            remove(self._ledger, change, change.one(DocumentRecord, id))


def create(change: Change, draft: DocumentDraft, id: str | None = None) -> DocumentRecord:
    _check_text(draft.text)
    heading = {name: value for name, value in draft if name != "text"}
    document = change.create(DocumentRecord, id, **heading)
    change.create(Manuscript, document.manuscript_id, document_id=document.id, text=draft.text)
    return document


def revise(change: Change, old: DocumentRecord, patch: DocumentPatch) -> DocumentRecord:
    document = patch.applied_to(old)
    manuscript = change.one(Manuscript, document.manuscript_id)
    if patch.text is not None and patch.text != manuscript.text:
        _check_text(patch.text)
        change.put(manuscript.but(text=patch.text))
        if document.chunking:
            index(change, document, patch.text, document.chunking)
    elif document == old:
        return old
    return change.put(document)


def remove(ledger: Ledger, change: Change, document: DocumentRecord) -> None:
    snippets = change.referring(Snippet, LG.document, [document.id])
    ids = [snippet.id for snippet in snippets]
    manuscript = change.one(Manuscript, document.manuscript_id)
    for record in (document, manuscript, *snippets, *change.referring(Mention, LG.snippet, ids)):
        change.put(record.but(deleted=True))
    # Deleted claims too, or restoring one would bring it back without its secrecy.
    deleted = ledger.find(ClaimRecord, PROV.wasDerivedFrom, map(thing, ids), deleted=True)
    for claim in (*change.referring(ClaimRecord, PROV.wasDerivedFrom, ids), *deleted):
        change.put(claim.but(snippet_id=None, secret=claim.secret or document.secret))


def _check_text(text: str) -> None:
    if text.isspace():
        raise Invalid("The document's text is blank. Give it some text.")


def _with_text(view: View, records: Sequence[DocumentRecord]) -> list[Document]:
    manuscripts = view.get(Manuscript, [record.manuscript_id for record in records])
    return [Document(**vars(r), text=manuscripts[r.manuscript_id].text) for r in records]
