"""Choosing whose eyes to read the world with."""

from fastapi import Response
from fastapi.responses import RedirectResponse

from loregraph import Invalid
from loregraph_api.web import names
from loregraph_api.web.context import WorldPage, WorldPageForAnyReader, page_router
from loregraph_api.web.viewpoints import Viewpoint, read_as, viewpoint_of

router = page_router()


@router.get("/see-as")
def see_as(ctx: WorldPageForAnyReader) -> Response:
    """`entry` or `q` is the article or the question to go on to."""
    filled = {"who": "player"}
    with ctx.attempt():
        if who := ctx.typed("who"):
            return RedirectResponse(_onward(ctx, _chosen(ctx, who)), 303)
        if present := viewpoint_of(ctx):
            who = present.parameters.get("audience", "character")
            filled = {"who": who, "character": present.typed_name}
    return ctx.show("see_as.html", filled)


def _chosen(ctx: WorldPage, who: str) -> Viewpoint:
    if who in ("player", "public"):
        return read_as(ctx, who, None)
    if who == "author":
        if not ctx.typed("up_to"):
            raise Invalid("Choose the chapter that the reader has reached.")
        return read_as(ctx, who, None)
    if character_id := names.require(ctx.world, ctx.typed("character")):
        return read_as(ctx, "author", character_id)
    raise Invalid("Name the character whose view you want.")


def _onward(ctx: WorldPage, viewpoint: Viewpoint) -> str:
    if entry := ctx.typed("entry"):
        return viewpoint.link(f"/entities/{ctx.world.entities.get(entry).id}")
    query = ctx.typed("q")
    return viewpoint.link("/ask" if query else "/", q=query)
