"""Asking the world a question, and choosing whose view the answer and the articles show."""

from fastapi import Response
from fastapi.responses import RedirectResponse

from loregraph import Invalid
from loregraph.generation.requests import ContextRequest
from loregraph_api.web import names
from loregraph_api.web.context import WorldPage, WorldPageForAnyReader, page_router
from loregraph_api.web.viewpoints import Viewpoint, read_as, viewpoint_of

router = page_router()


@router.get("/ask")
def ask(ctx: WorldPageForAnyReader) -> Response:
    """It shows only what retrieval returns, so it is as safe for an audience as retrieval is."""
    found = context = viewpoint = None
    with ctx.attempt():
        viewpoint = viewpoint_of(ctx)
        if query := ctx.typed("q"):
            asked = {"query": query, "policy": ctx.typed("policy") or "HYBRID"}
            whose = viewpoint.parameters if viewpoint else {"at": ctx.typed("at")}
            request = ContextRequest.model_validate(asked | whose | _fixed_audience(ctx))
            found = ctx.world.retrieval.retrieve(request)
            context = ctx.world.prompts.context(request)
    filled = {"character": viewpoint.typed_name} if viewpoint else {}
    claims = found.claims if found and not viewpoint else []
    secrecy = ctx.world.retrieval.secrecy(card.claim_id for card in claims)
    policies = () if ctx.audience else ctx.world.policies.page(limit=1000).items
    return ctx.show(
        "ask.html",
        filled,
        own_policies={p.name: p.name for p in policies if not p.built_in},
        viewpoint=viewpoint,
        found=found,
        context=context,
        secrecy=secrecy,
    )


def _fixed_audience(ctx: WorldPage) -> dict[str, str]:
    return {"audience": ctx.audience} if ctx.audience else {}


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
