"""Documents."""

from fastapi import APIRouter, Response

from loregraph import Chunking, Document, DocumentDraft, DocumentPatch
from loregraph.lore.document import Indexed, Mode, SnippetCard
from loregraph.lore.model import Found, Prose, Value
from loregraph_api.http.wiring import Limit, Message, OpenWorld, Paged, Skip, listed

router = APIRouter(prefix="/documents", tags=["Documents"])


class DocumentSearch(Value):
    query: Prose | None = None
    mode: Mode | None = None
    kind: Prose | None = None
    limit: Limit = 10
    offset: Skip = 0


@router.post("", status_code=201)
def create_document(world: OpenWorld, draft: DocumentDraft) -> Document:
    """Store a document. Index it to make it searchable."""
    return world.documents.add(draft)


@router.get("")
def list_documents(world: OpenWorld, paging: Paged, response: Response) -> list[Document]:
    return listed(world.documents.page(**paging.window), response)


@router.post("/search")
def search_documents(
    world: OpenWorld,
    search: DocumentSearch | None = None,
    query: str = "",
    mode: Mode | None = None,
    kind: str | None = None,
    limit: Limit = 10,
    offset: Skip = 0,
) -> Found[Document]:
    """Find documents by part of their title, author or text. The body wins over the URL."""
    in_url = DocumentSearch(query=query, mode=mode, kind=kind, limit=limit, offset=offset)
    given = search.model_dump(exclude_unset=True, exclude_none=True) if search else {}
    return world.documents.search(**(in_url.model_dump() | given))


@router.get("/{document_id}")
def get_document(world: OpenWorld, document_id: str) -> Document:
    return world.documents.get(document_id)


@router.patch("/{document_id}")
def update_document(world: OpenWorld, document_id: str, patch: DocumentPatch) -> Document:
    """Change a document. If it was indexed, its snippets and their claims follow the text."""
    return world.documents.update(document_id, patch)


@router.delete("/{document_id}")
def delete_document(world: OpenWorld, document_id: str) -> Message:
    """Delete a document. The claims drawn from it stay."""
    world.documents.delete(document_id)
    return Message(message="Document deleted")


@router.post("/{document_id}/index")
def index_document(world: OpenWorld, document_id: str, chunking: Chunking | None = None) -> Indexed:
    """Cut a document into searchable snippets. Unchanged passages keep their ids."""
    return world.documents.index(document_id, chunking)


@router.get("/{document_id}/snippets")
def list_snippets(
    world: OpenWorld, document_id: str, paging: Paged, response: Response
) -> list[SnippetCard]:
    """A document's snippets, in reading order."""
    return listed(world.snippets.of_document(document_id, **paging.window), response)
