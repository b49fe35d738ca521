"""Imports and exports."""

from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from loregraph import TooLarge
from loregraph.exchange.exporting import ExportOptions
from loregraph.exchange.importing import ImportOptions, ImportReport
from loregraph.exchange.readers import MAX_BYTES
from loregraph_api.http.wiring import OpenWorld

router = APIRouter(tags=["Files"])

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class ImportQuery(ImportOptions):
    filename: str = ""
    """Tells the format, and is the name by which a later import knows the file again."""


@router.post("/import", openapi_extra={"requestBody": {"required": True, "content": _FILE}})
async def import_file(
    world: OpenWorld, request: Request, query: Annotated[ImportQuery, Query()]
) -> ImportReport:
    """Import the file that is the request's body, staging what contradicts canon."""
    data = await _body(request)
    return await run_in_threadpool(world.files.import_file, data, query.filename, query)


@router.get("/export", response_class=Response, responses={200: {"content": _FILE}})
def export(world: OpenWorld, options: Annotated[ExportOptions, Query()]) -> Response:
    """The world as a file: whole, or as an audience or a character may see it."""
    file = world.files.export(options)
    disposition = f"attachment; filename*=UTF-8''{quote(file.filename)}"
    return Response(file.data, 200, {"Content-Disposition": disposition}, file.media_type)


async def _body(request: Request) -> bytes:
    too_large = TooLarge("The file is larger than 200 MB. Import it in smaller parts.")
    if int(request.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BYTES:
            raise too_large
    return bytes(body)
