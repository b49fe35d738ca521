"""A file's documents: stored, cut into snippets, and linked to the entities that they name."""

from collections.abc import Collection, Mapping, Sequence

from pydantic import ValidationError

from loregraph.canon import documents
from loregraph.canon.document_text import split_into_snippets
from loregraph.canon.snippets import link, present
from loregraph.errors import Invalid
from loregraph.exchange.importing.cast import Cast
from loregraph.exchange.importing.hiding import hide_claims
from loregraph.exchange.importing.memory import Fields, Memory, changes, given, said, stable_id
from loregraph.exchange.importing.pruning import remove_documents
from loregraph.exchange.importing.report import Tally
from loregraph.exchange.rows import DocumentRow
from loregraph.ledger.change import Change
from loregraph.ledger.view import View
from loregraph.lore.document import (
    Chunking,
    DocumentDraft,
    DocumentPatch,
    DocumentRecord,
    Manuscript,
    Mention,
    Snippet,
)
from loregraph.lore.linking import Linker
from loregraph.store.terms import LG

_LABELS = {"mode": "STRICT", "kind": "NOTES"}
_DEFAULTS: Fields = dict.fromkeys(["author", "in_world_date", "provenance", "position"])


def identify_documents(
    view: View, rows: Sequence[DocumentRow], memories: Mapping[str, Memory]
) -> dict[str, DocumentRow]:
    """The rows by their documents' ids. A row of this world's own export keeps its document."""
    exported = view.get(DocumentRecord, [row.document_id for row in rows if row.document_id])
    by_id = {}
    for row in rows:
        own = exported.get(row.document_id or "")
        id = own.id if own else stable_id("document", row.file, row.key)
        by_id[id] = row
        memories[row.file].present.add(id)
        if row.aside_of is not None:
            memories[row.file].present.add(stable_id("document", row.file, row.aside_of))
    return by_id


class DocumentImport:
    def __init__(
        self,
        change: Change,
        cast: Cast,
        memories: Mapping[str, Memory],
        tally: Tally,
    ) -> None:
        self._change = change
        self._cast = cast
        self._memories = memories
        self._tally = tally

    def take(self, rows: Mapping[str, DocumentRow]) -> None:
        change = self._change
        stored = change.get(DocumentRecord, rows)
        written: list[tuple[DocumentRow, list[Snippet]]] = []
        for done, (id, row) in enumerate(rows.items()):
            change.report("Reading documents", done, len(rows))
            try:
                written.append((row, self._store(id, row, stored.get(id))))
            except (Invalid, ValidationError) as error:
                self._tally.skip(row, error)
        for row, snippets in written:
            if row.aside_of is not None and snippets:
                self._set_aside(row, stable_id("document", row.file, row.aside_of), snippets, rows)
        self._link(written)

    def _set_aside(
        self, aside: DocumentRow, id: str, snippets: list[Snippet], present: Collection[str]
    ) -> None:
        """Text that has moved to a secret document must not live on in the public one."""
        change, memory = self._change, self._memories[aside.file]
        if id in change.created or id not in memory.documents:
            return
        document = change.get(DocumentRecord, [id]).get(id)
        if document and not document.gone:
            hide_claims(change, id, snippets, id not in present, self._tally)
            if id not in present:
                remove_documents(change, memory, [document])
                self._tally.counts["documents_updated"] += 1

    def _store(self, id: str, row: DocumentRow, old: DocumentRecord | None) -> list[Snippet]:
        """Create or revise a document, and return its snippets if its text is new."""
        change, memory = self._change, self._memories[row.file]
        fields = given(title=row.title, text=row.text, mode=row.mode, kind=row.kind)
        fields |= given(author=row.author, in_world_date=row.in_world_date, secret=row.secret)
        fields |= given(provenance=dict(row.provenance) or None, position=row.position)
        snippets, count = [], "unchanged"
        if old is None:
            document = documents.create(change, DocumentDraft(**(_LABELS | fields)), id)
            snippets, count = (
                split_into_snippets(change, document, row.text, Chunking()),
                "documents_created",
            )
        elif changed := changes(memory.documents.get(id, {}), fields, _DEFAULTS):
            patch = DocumentPatch(**changed)
            if old.gone and id not in memory.pruned:
                raise Invalid("Its document was deleted, and stays so.")
            document = documents.revise(change, self._revived(old), patch)
            if old.gone:
                split_into_snippets(change, document, row.text, Chunking())
            snippets = present(change, document) if "text" in changed else []
            if document is not old:
                count = "documents_created" if old.gone else "documents_updated"
        self._tally.counts[count] += 1
        memory.documents[id] = said(fields)
        return snippets

    def _revived(self, document: DocumentRecord) -> DocumentRecord:
        if not document.gone:
            return document
        for manuscript in self._change.get(Manuscript, [document.manuscript_id]).values():
            self._change.put(manuscript.but(deleted=False))
        return self._change.put(document.but(deleted=False))

    def _link(self, written: list[tuple[DocumentRow, list[Snippet]]]) -> None:
        change, cast = self._change, self._cast
        fresh = {snippet.id: snippet for _, snippets in written for snippet in snippets}
        stored = [snippet.id for snippet in change.base.every(Snippet)] if cast.created else []
        now = change.get(Snippet, (id for id in stored if id not in fresh)).values()
        earlier = [snippet for snippet in now if not snippet.retired and not snippet.gone]
        if not fresh and not earlier:
            return
        change.report("Linking names", 0, len(fresh) + len(earlier))
        linker = Linker(
            (entity.id, name, name == entity.canonical_name)
            for entity in cast.entities.values()
            for name in entity.names
        )
        link(change, linker.only(cast.created), earlier)
        link(change, linker, list(fresh.values()))
        mentions = change.referring(Mention, LG.snippet, fresh)
        mentioned = {(mention.snippet_id, mention.entity_id) for mention in mentions}
        for row, snippets in written:
            for snippet in snippets:
                for id in self._meant(row, snippet):
                    if (snippet.id, id) not in mentioned:
                        name = cast.entities[id].canonical_name
                        change.create(
                            Mention, snippet_id=snippet.id, entity_id=id, mention_text=name
                        )

    def _meant(self, row: DocumentRow, snippet: Snippet) -> list[str]:
        """A note is about its entity, and its author's links tell namesakes apart."""
        refs = [row.note_of, *(ref for ref in row.links if ref.name in snippet.text)]
        ids = (self._cast.known(row.file, ref) for ref in refs if ref)
        return list(dict.fromkeys(filter(None, ids)))
