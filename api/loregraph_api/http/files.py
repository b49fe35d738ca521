"""Imports and exports."""

from typing import Annotated
from urllib.parse import quote

from fastapi import Query, Request, Response

from loregraph.exchange.exporting import ExportOptions
from loregraph.exchange.exporting.bible import WORD
from loregraph.exchange.importing.report import ImportOptions, ImportReport
from loregraph_api.http.wiring import OpenWorld, WorldForAnyReader, world_router
from loregraph_api.operation.limits import RawBody

router = world_router("Files")

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_EXPORTS: dict[str, object] = {
    "application/trig": {},
    "application/n-quads": {},
    "text/turtle": {},
    "application/ld+json": {},
    "application/rdf+xml": {},
    "text/csv": {},
    "text/markdown": {},
    WORD: {},
    "application/json": {},
}


class ImportQuery(ImportOptions):
    filename: str = ""
    """Tells the format, and is the name by which a later import knows the file again."""


@router.post("/import", openapi_extra={"requestBody": {"required": True, "content": _FILE}})
def import_file(
    world: OpenWorld, data: RawBody, request: Request, query: Annotated[ImportQuery, Query()]
) -> ImportReport:
    """Import the file that is the request's body, staging what contradicts canon."""
    report = world.files.import_file(data, query.filename, query)
    request.state.staged = 0 if query.dry_run else report.claims_staged
    return report


@router.get("/export", response_class=Response, responses={200: {"content": _EXPORTS}})
def export(world: WorldForAnyReader, options: Annotated[ExportOptions, Query()]) -> Response:
    """The world as a file: whole, or as an audience or a character may see it."""
    file = world.files.export(options)
    disposition = f"attachment; filename*=UTF-8''{quote(file.filename)}"
    return Response(file.data, 200, {"Content-Disposition": disposition}, file.media_type)
