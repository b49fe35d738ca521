"""A world's own shapes."""

from fastapi import Response

from loregraph.canon.custom_shapes import ShapesChange
from loregraph_api.http.wiring import DryRun, IfMatch, OpenWorld, Staging, set_etag, world_router
from loregraph_api.operation.limits import RawBody

router = world_router("Ontology", "/shapes")

_TURTLE = {"text/turtle": {"schema": {"type": "string"}}}


@router.get("", response_class=Response, responses={200: {"content": _TURTLE}})
def get_shapes(world: OpenWorld) -> Response:
    """The world's own SHACL shapes, as Turtle."""
    etag = world.shapes.etag
    response = Response(world.shapes.get(), media_type="text/turtle")
    set_etag(response, etag)
    return response


@router.put("", openapi_extra={"requestBody": {"content": _TURTLE}})
def put_shapes(
    world: OpenWorld,
    data: RawBody,
    response: Response,
    on_conflict: Staging = "reject",
    dry_run: DryRun = False,
    if_match: IfMatch = None,
) -> ShapesChange:
    """Replace the world's own shapes with some SHACL Core. An empty body removes them."""
    change = world.shapes.replace(data, on_conflict=on_conflict, dry_run=dry_run, if_match=if_match)
    if not dry_run:
        set_etag(response, change.etag)
    return change
