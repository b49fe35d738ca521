"""The SPARQL 1.1 Protocol for one world: queries, and the service description."""

import codecs
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import parse_qs

from anyio import to_thread
from fastapi import HTTPException, Request, Response

from loregraph.errors import BadQuery
from loregraph.sparql import MEDIA_TYPES, READ_ONLY, NotAcceptable, SerialisedResult, Sparql
from loregraph_api.http.negotiation import acceptable
from loregraph_api.http.wiring import OpenWorld, world_router
from loregraph_api.operation.limits import RawBody

router = world_router("SPARQL")

Parameters = dict[str, list[str]]

_FORM = "application/x-www-form-urlencoded"
_QUERY = "application/sparql-query"
_UPDATE = "application/sparql-update"
_HOW_TO_SEND = f"Send the query as the field query of a form ({_FORM}), or as a body of {_QUERY}."

# The protocol's parameters come from the URL or a form, and are strict UTF-8, so the routes read
# them themselves and tell OpenAPI about them here.
_TEXT = {"type": "string", "examples": ["SELECT ?name { ?who a lg:Entity ; rdfs:label ?name }"]}
_GRAPHS = {
    "type": "array",
    "items": {"type": "string"},
    "description": "This world's graph is `urn:uuid:<world_id>`. Any other is empty.",
}
_DATASET = {"default-graph-uri": _GRAPHS, "named-graph-uri": _GRAPHS}
_FIELDS = {"query": _TEXT, **_DATASET}
_BODY = {
    "required": True,
    "content": {
        _QUERY: {"schema": _TEXT},
        _FORM: {"schema": {"type": "object", "required": ["query"], "properties": _FIELDS}},
    },
}
_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The whole result.", "content": {each: {} for each in MEDIA_TYPES}},
    400: {"description": "A syntax error, an update, SERVICE, or a query that costs too much."},
    406: {"description": "No accepted media type can hold this result."},
    413: {"description": "The query is too long."},
    503: {"description": "Every query worker is busy."},
}


def _in_url(fields: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]


@router.get(
    "/sparql",
    response_class=Response,
    responses=_RESPONSES,
    openapi_extra={"parameters": _in_url(_FIELDS)},
)
async def query_by_get(world: OpenWorld, request: Request) -> Response:
    """Run a read-only query on this world. With no query, describe the endpoint.

    `Accept` chooses the format: by default JSON for SELECT and ASK, and Turtle for graphs.
    The prefixes `lg:`, `lore:`, `ever:`, `rdf:`, `rdfs:`, `owl:`, `xsd:`, `skos:`, `prov:` and
    `dcterms:` need no PREFIX line.
    """
    parameters = _parameters(request.scope["query_string"])
    if "query" in parameters or "update" in parameters:
        return await _respond(request, _asking(world.sparql, parameters))
    endpoint = str(request.url.replace(query=""))
    return await _respond(request, partial(world.sparql.description, endpoint))


@router.post(
    "/sparql",
    response_class=Response,
    responses={**_RESPONSES, 415: {"description": "The body is neither a query nor a form."}},
    openapi_extra={"parameters": _in_url(_DATASET), "requestBody": _BODY},
)
async def query_by_post(world: OpenWorld, request: Request, body: RawBody) -> Response:
    """Run a read-only query on this world, sent as the body or in a form."""
    in_url = request.scope["query_string"]
    content_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if content_type == _FORM or not body:
        parameters = _parameters(in_url + b"&" + body)
    elif content_type == _QUERY:
        parameters = _parameters(in_url)
        parameters.setdefault("query", []).append(query_text(body))
    elif content_type == _UPDATE:
        raise BadQuery(READ_ONLY)
    else:
        raise HTTPException(415, f"The body's Content-Type is not a query's. {_HOW_TO_SEND}")
    return await _respond(request, _asking(world.sparql, parameters))


def _asking(sparql: Sparql, parameters: Parameters) -> Callable[[list[str]], SerialisedResult]:
    if "update" in parameters:
        raise BadQuery(READ_ONLY)
    queries = parameters.get("query", [])
    if len(queries) != 1:
        raise BadQuery(f"The request holds {len(queries)} queries, not one. {_HOW_TO_SEND}")
    return partial(
        sparql.answer,
        queries[0],
        default_graphs=parameters.get("default-graph-uri", []),
        named_graphs=parameters.get("named-graph-uri", []),
    )


async def _respond(request: Request, ask: Callable[[list[str]], SerialisedResult]) -> Response:
    accept = acceptable(",".join(request.headers.getlist("accept")), MEDIA_TYPES)
    try:
        answer = await to_thread.run_sync(ask, accept)
    except NotAcceptable as error:
        raise HTTPException(406, str(error)) from error
    headers = {"Vary": "Accept", "X-Content-Type-Options": "nosniff"}
    return Response(answer.body, media_type=answer.media_type, headers=headers)


def _parameters(encoded: bytes) -> Parameters:
    try:
        return parse_qs(encoded.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError as error:
        raise BadQuery("A parameter is not UTF-8. Encode it as UTF-8, then escape it.") from error


def query_text(body: bytes) -> str:
    # Windows tools save a query file as UTF-16, and curl sends it as it is.
    wide = body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return body.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise BadQuery(
            f"The query is not UTF-8 at byte {error.start}. Save it as UTF-8."
        ) from error
