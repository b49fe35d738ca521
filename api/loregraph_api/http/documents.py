"""Documents, their snippets, and the mentions in those."""

from fastapi import Response
from fastapi.responses import JSONResponse

from loregraph import Chunking, Document, DocumentDraft, DocumentPatch, MentionDraft, World
from loregraph.canon.snippets import LIKELY
from loregraph.lore.action import Action
from loregraph.lore.document import Indexed, Mention, Mode, SnippetCard, SnippetDetail
from loregraph.lore.model import Found, Prose, Share, Value
from loregraph_api.http.wiring import (
    Deletion,
    DryRun,
    IfMatch,
    Limit,
    OpenWorld,
    Paged,
    RetryKey,
    Skip,
    UpTo,
    Warnings,
    WorldSoFar,
    deletion,
    listed,
    so_far,
    tagged,
    world_router,
)

router = world_router("Documents", "/documents")
snippets_router = world_router("Snippets", "/snippets/{snippet_id}")


class DocumentSearch(Value):
    query: Prose | None = None
    mode: Mode | None = None
    kind: Prose | None = None
    limit: Limit = 10
    offset: Skip = 0


class WrittenDocument(Document):
    warnings: Warnings


def _written(world: World, document: Document, response: Response) -> WrittenDocument:
    warnings = world.retrieval.name_warnings(document)
    return tagged(WrittenDocument(**vars(document), warnings=warnings), response)


@router.post("", status_code=201)
def create_document(
    world: OpenWorld, draft: DocumentDraft, response: Response, key: RetryKey = None
) -> WrittenDocument:
    """Store a document. Index it to make it searchable."""
    return _written(world, world.documents.add(draft, idempotency_key=key), response)


@router.get("")
def list_documents(
    world: WorldSoFar, response: Response, skip: Skip = 0, limit: Limit = 100, up_to: UpTo = None
) -> list[Document]:
    """Those with a position in reading order, and then the others, oldest first."""
    if up_to:
        return listed(so_far(world, up_to).documents(skip=skip, limit=limit), response)
    return listed(world.documents.page(skip=skip, limit=limit), response)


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
def get_document(world: OpenWorld, document_id: str, response: Response) -> Document:
    return tagged(world.documents.get(document_id), response)


@router.patch("/{document_id}")
def update_document(
    world: OpenWorld,
    document_id: str,
    patch: DocumentPatch,
    response: Response,
    if_match: IfMatch = None,
) -> WrittenDocument:
    """Change a document. If it was indexed, its snippets and their claims follow the text."""
    return _written(world, world.documents.update(document_id, patch, if_match=if_match), response)


@router.delete("/{document_id}")
def delete_document(
    world: OpenWorld,
    document_id: str,
    response: Response,
    dry_run: DryRun = False,
    if_match: IfMatch = None,
) -> Deletion:
    """Delete a document. The claims drawn from it stay."""
    action = world.documents.delete(document_id, dry_run=dry_run, if_match=if_match)
    return deletion("Document", action, response)


@router.post("/{document_id}/restore")
def restore_document(world: OpenWorld, document_id: str, response: Response) -> WrittenDocument:
    """Undo a document's deletion. Its snippets come back, and its claims' links to them."""
    return _written(world, world.documents.restore(document_id), response)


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


class AutoLink(Value):
    confidence_threshold: Share = LIKELY
    overwrite: bool = False
    """Remove the snippet's mentions first, those made by hand too."""


@snippets_router.get("")
def get_snippet(world: OpenWorld, snippet_id: str) -> SnippetDetail:
    return world.snippets.get(snippet_id)


@snippets_router.post("/mentions", status_code=201)
def create_mention(world: OpenWorld, snippet_id: str, draft: MentionDraft) -> Mention:
    return world.snippets.add_mention(snippet_id, draft)


@snippets_router.get("/mentions")
def list_mentions(
    world: OpenWorld, snippet_id: str, paging: Paged, response: Response
) -> list[Mention]:
    return listed(world.snippets.mentions(snippet_id, **paging.window), response)


@snippets_router.delete(
    "/mentions/{mention_id}",
    status_code=204,
    responses={200: {"model": Action, "description": "A dry run: nothing was stored."}},
)
def delete_mention(
    world: OpenWorld, snippet_id: str, mention_id: str, dry_run: DryRun = False
) -> Response:
    action = world.snippets.delete_mention(snippet_id, mention_id, dry_run=dry_run)
    if dry_run:
        return JSONResponse(action.model_dump(mode="json"))
    return Response(status_code=204, headers={"X-Action-ID": action.id})


@snippets_router.post("/auto-link")
def auto_link(world: OpenWorld, snippet_id: str, options: AutoLink | None = None) -> list[Mention]:
    """Find the entities that a snippet names, and return all its mentions."""
    return world.snippets.auto_link(snippet_id, **(options or AutoLink()).model_dump())
