"""Asking the world a question."""

from fastapi import Response

from loregraph.generation.requests import ContextRequest
from loregraph_api.web.context import WorldPage, WorldPageForAnyReader, page_router
from loregraph_api.web.viewpoints import viewpoint_of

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
