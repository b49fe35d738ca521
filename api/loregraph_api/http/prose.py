"""Extraction from prose, and checking it against canon."""

from typing import Annotated, Any, Self

from fastapi import Request, Response
from pydantic import ConfigDict, Field, model_validator

from loregraph.lore.analysis import (
    Analysis,
    AnalysisPatch,
    ChapterText,
    Checked,
    Dismissal,
    DismissalDraft,
    ExtractionStrategy,
    Strategy,
)
from loregraph.lore.claim import Truth, WrittenClaim
from loregraph.lore.model import Value, When
from loregraph.lore.proposal import Ids
from loregraph_api.access.permissions import Permission, require
from loregraph_api.http.wiring import IfMatch, OpenWorld, tagged, world_router

router = world_router("Prose")


class Reading(Value):
    strategy: Strategy = "pattern"


class Extraction(Value):
    model_config = ConfigDict(json_schema_extra={"examples": [{"strategy": "pattern"}]})

    strategy: ExtractionStrategy | None = None
    """By default `mention_based`, but `pattern` for an entity."""
    truth_status: Truth = "UNKNOWN"
    """For what the text says outright. A claim that then contradicts canon is staged."""


class Draft(Reading):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": "King Aldren is alive.", "at": "1040"}]}
    )

    text: str | None = None
    chapters: Annotated[list[ChapterText], Field(max_length=10_000)] | None = None
    """In place of `text`: a book or a series, in order."""
    document_ids: Ids | None = None
    """In place of `text`: stored documents, in order."""
    at: When | None = None
    """The story date of the scenes. With none, the present tense means the world's `now`."""

    @model_validator(mode="after")
    def _has_one_text(self) -> Self:
        if [self.text, self.chapters, self.document_ids].count(None) != 2:
            raise ValueError("give text, or chapters, or document_ids: just one of them")
        return self


@router.post("/check")
def check(world: OpenWorld, request: Request, draft: Draft) -> Checked:
    """Find where a text contradicts canon or itself. Nothing is stored."""
    if draft.strategy == "llm":
        require(request, Permission.WRITE, "Using the server's language model")
    if draft.chapters is not None:
        return world.prose.check_chapters(draft.chapters, draft.at, draft.strategy)
    if draft.document_ids is not None:
        return world.prose.check_documents(draft.document_ids, draft.at, draft.strategy)
    return world.prose.check(draft.text or "", draft.at, draft.strategy)


@router.post("/doubts/dismiss")
def dismiss_doubt(world: OpenWorld, draft: DismissalDraft) -> Dismissal:
    """Stop raising a doubt, for as long as its sentence is unchanged."""
    return world.prose.dismiss(draft)


@router.post("/snippets/{snippet_id}/extract")
def extract_snippet(
    world: OpenWorld, snippet_id: str, options: Extraction | None = None
) -> list[WrittenClaim]:
    """Store a snippet's claims. Running it again returns the same ones."""
    return world.prose.extract_snippet(snippet_id, **_given(options))


@router.post("/documents/{document_id}/extract")
def extract_document(
    world: OpenWorld, document_id: str, options: Extraction | None = None
) -> list[WrittenClaim]:
    """Store a document's claims. It is indexed first if it has not been."""
    return world.prose.extract_document(document_id, **_given(options))


@router.post("/entities/{entity_id}/extract")
def extract_entity(
    world: OpenWorld, entity_id: str, options: Extraction | None = None
) -> list[WrittenClaim]:
    """Store the claims of an entity's summary and description."""
    return world.prose.extract_entity(entity_id, **_given(options))


@router.post("/snippets/{snippet_id}/analysis")
def analyze_snippet(
    world: OpenWorld, snippet_id: str, response: Response, options: Reading | None = None
) -> Analysis:
    """Read a snippet against canon, and keep the result in place of the last."""
    return tagged(world.prose.analyze(snippet_id, **_given(options)), response)


@router.get("/snippets/{snippet_id}/analysis")
def get_analysis(world: OpenWorld, snippet_id: str, response: Response) -> Analysis:
    return tagged(world.prose.analysis(snippet_id), response)


@router.put("/snippets/{snippet_id}/analysis")
def set_analysis(
    world: OpenWorld,
    snippet_id: str,
    patch: AnalysisPatch,
    response: Response,
    if_match: IfMatch = None,
) -> Analysis:
    """Set the fields that are given, by hand."""
    return tagged(world.prose.set_analysis(snippet_id, patch, if_match=if_match), response)


def _given(options: Value | None) -> dict[str, Any]:
    return options.model_dump(exclude_none=True) if options else {}
