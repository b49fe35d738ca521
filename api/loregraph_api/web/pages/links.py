"""Linking the values that were typed as text to the entries that they name."""

from fastapi import Response

from loregraph.canon.links import LinkRequest
from loregraph_api.web.context import WorldPage, page_router
from loregraph_api.web.forms import Flash
from loregraph_api.web.words import plain

router = page_router()

_LIMIT = 20


@router.get("/links")
def unlinked(ctx: WorldPage) -> Response:
    world, id = ctx.world, ctx.request.query_params.get("entity")
    entity = world.entities.get(id) if id else None
    values = world.links.page(entity_id=id, skip=ctx.skip(), limit=_LIMIT)
    lives = ctx.lifetimes(each for value in values for each in value.entities)
    return ctx.show("links.html", entity=entity, values=values, lives=lives, limit=_LIMIT)


@router.post("/links")
def link(ctx: WorldPage) -> Response:
    with ctx.attempt():
        links, claim_id = ctx.world.links, ctx.typed("claim")
        about = ctx.request.query_params.get("entity")
        wanted = LinkRequest(
            entity_id=ctx.typed("to") or about, claim_ids=(claim_id,) if claim_id else None
        )
        preview = links.link(wanted, on_conflict="stage", dry_run=True)
        if preview.action and (preview.conflicts_opened or preview.linked > 1):
            clashes = preview.conflicts_opened > 0
            question = "Linking shows a contradiction. Link anyway?" if clashes else "Link these?"
            button = "Link, and send the conflicts to the inbox" if clashes else "Link them"
            if page := ctx.confirm(question, list(map(plain, preview.action.changes)), button):
                return page
        done = links.link(wanted, on_conflict="stage" if preview.conflicts_opened else "reject")
        text = f"{done.action.text}." if done.action else "Nothing was linked."
        details = ["The inbox has what now clashes."] if done.conflicts_opened else []
        path = f"/entities/{ctx.world.entities.get(about).id}" if about else "/links"
        return ctx.done(path, Flash(text, details, undo=ctx.undo()))
    return unlinked(ctx)
