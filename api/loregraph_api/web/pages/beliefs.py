"""What a character believes, and telling them something."""

from fastapi import Response

from loregraph import Invalid
from loregraph.lore.belief import BeliefDraft
from loregraph.retrieval.cards import Question
from loregraph_api.web.context import WorldPage, page_router
from loregraph_api.web.forms import Flash

router = page_router()

_LIMIT, _OFFERED, _LONGEST_QUERY = 15, 8, 1000


@router.get("/entities/{entity_id}/beliefs")
def beliefs(ctx: WorldPage, entity_id: str) -> Response:
    world, entity = ctx.world, ctx.world.entities.get(entity_id)
    told = world.beliefs.told(entity.id, skip=ctx.skip("told"), limit=_LIMIT)
    offered: list[str] = []
    if ctx.may_write and (query := ctx.typed("q")):
        question = Question(
            query=query[:_LONGEST_QUERY],
            top_k=_OFFERED,
            include_entities=False,
            include_snippets=False,
        )
        found = world.retrieval.retrieve(question, all_times=True)
        offered = [card.claim_id for card in found.claims]
    return ctx.show(
        "beliefs.html",
        {"believes": "yes", "claim_id": next(iter(offered), None)},
        entity=entity,
        told=told,
        offered=offered,
        cited=world.views.citations([*offered, *(each.claim_id for each in told)]),
        known=world.views.articles.known(entity.id, ctx.skip("known"), _LIMIT),
        common=world.views.articles.common(entity.id, ctx.skip("common"), _LIMIT),
        limit=_LIMIT,
    )


@router.post("/entities/{entity_id}/beliefs")
def tell(ctx: WorldPage, entity_id: str) -> Response:
    with ctx.attempt():
        if not (claim_id := ctx.typed("claim_id")):
            raise Invalid("Choose the claim to tell them.")
        draft = BeliefDraft(
            claim_id=claim_id,
            believes=ctx.typed("believes") != "no",
            learned_at=ctx.typed("learned_at"),
        )
        belief = ctx.world.beliefs.add(entity_id, draft)
        text = "Told, and believed." if belief.believes else "Told, and not believed."
        return ctx.done(f"/entities/{belief.entity_id}/beliefs", text)
    return beliefs(ctx, entity_id)


@router.post("/entities/{entity_id}/beliefs/{belief_id}/delete")
def forget(ctx: WorldPage, entity_id: str, belief_id: str) -> Response:
    entity = ctx.world.entities.get(entity_id)
    ctx.world.beliefs.delete(entity.id, belief_id)
    notice = Flash("They were never told.", undo=ctx.undo())
    return ctx.done(f"/entities/{entity.id}/beliefs", notice)
