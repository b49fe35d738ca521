"""The conflict inbox."""

from fastapi import Response

from loregraph import Choice, Conflict, ConflictFilter, Invalid, Refused, World
from loregraph.lore.model import Page
from loregraph_api.web.context import WorldPage, page_router
from loregraph_api.web.forms import Flash
from loregraph_api.web.words import RESOLUTIONS

router = page_router()

_LIMIT, _SIDES = 20, 30
_ASKED = {
    "growth": ("at", "existing_claim_id"),
    "correction": ("existing_claim_id",),
    "context": ("existing_context", "new_context", "existing_claim_id"),
}


@router.get("/conflicts")
def inbox(ctx: WorldPage) -> Response:
    wanted = ConflictFilter(claim_id=ctx.typed("claim"))
    of_claim = ctx.world.conflicts.page(wanted, limit=1).items if wanted.claim_id else []
    return _inbox(ctx, next(iter(of_claim), None))


@router.get("/conflicts/{conflict_id}")
def conflict(ctx: WorldPage, conflict_id: str) -> Response:
    return _inbox(ctx, ctx.world.conflicts.get(conflict_id))


@router.post("/conflicts/{conflict_id}")
def resolve(ctx: WorldPage, conflict_id: str) -> Response:
    with ctx.attempt():
        resolution = ctx.form.get("resolution", "")
        if resolution not in RESOLUTIONS:
            raise Invalid("Choose one of the five answers.")
        asked = ("resolution", "resolution_note", *_ASKED.get(resolution, ()))
        choice = Choice.model_validate({name: ctx.typed(name) for name in asked})
        settled = _settle(ctx.world, conflict_id, choice)
        answer, undo = RESOLUTIONS[resolution][0], f"/conflicts/{settled.id}/reopen"
        if settled.pending:
            # The claim's other conflicts come next, as nothing happens until they are settled.
            text = f"Noted for “{settled.new_hint}”: {answer}. Nothing has changed yet."
            waits = ["It takes effect once this claim’s other conflicts are settled."]
            others = ctx.world.conflicts.page(ConflictFilter(claim_id=settled.claim_id), limit=1)
            path = "".join(f"/{other.id}" for other in others)
            return ctx.done(f"/conflicts{path}", Flash(text, waits, undo), skip=ctx.skip())
        notice = Flash(f"Settled “{settled.new_hint}”. {answer}.", undo=undo)
        # Go on down the list, past any that were skipped.
        waiting = ctx.world.conflicts.page(skip=ctx.skip(), limit=_LIMIT)
        following = next((c for c in waiting if c.sequence > settled.sequence), None)
        if following:
            return ctx.done(f"/conflicts/{following.id}", notice, skip=ctx.skip())
        return ctx.done("/conflicts", notice)
    return conflict(ctx, conflict_id)


@router.post("/conflicts/{conflict_id}/reopen")
def reopen(ctx: WorldPage, conflict_id: str) -> Response:
    with ctx.attempt():
        reopened = ctx.world.conflicts.get(conflict_id)
        if reopened.status != "open":
            reopened = ctx.world.conflicts.reopen(conflict_id)
        return ctx.done(f"/conflicts/{reopened.id}", "Your decision is undone.")
    return conflict(ctx, conflict_id)


def _settle(world: World, id: str, choice: Choice) -> Conflict:
    """An answer that the conflict already has, as from a second tab, is no mistake."""
    try:
        return world.conflicts.resolve(id, choice)
    except Refused:
        settled = world.conflicts.get(id)
        given = choice.model_dump(exclude_none=True).items()
        if settled.choice and all(getattr(settled.choice, name) == said for name, said in given):
            return settled
        if settled.status == "open":
            raise
        answer = settled.resolution and RESOLUTIONS[settled.resolution][0]
        raise Refused(
            f"This has been settled meanwhile: “{answer}”. Undo that to decide again."
            if answer
            else "This conflict has gone away meanwhile, so it needs no decision."
        ) from None


def _inbox(ctx: WorldPage, shown: Conflict | None) -> Response:
    status = shown.status if shown else ctx.typed("status") or "open"
    wanted = ConflictFilter.model_validate({"status": status})
    # With the last of the page before and the first of the page after, for the keys j and k.
    skip = ctx.skip()
    start = max(skip - 1, 0)
    around = ctx.world.conflicts.page(wanted, skip=start, limit=_LIMIT + 2)
    page = Page(around.items[skip - start :][:_LIMIT], around.total)
    shown = shown or next(iter(page), None)
    steps = {}
    if shown:
        places = list(enumerate(around, start))
        before = [("k", place, c) for place, c in places if c.sequence < shown.sequence]
        after = [("j", place, c) for place, c in places if c.sequence > shown.sequence]
        steps = {key: (c.id, at - at % _LIMIT) for key, at, c in (*before[-1:], *after[:1])}
    rivals = Page.of(list(shown.conflicting_claim_ids) if shown else [], ctx.skip("sides"), _SIDES)
    ids = [shown.claim_id, *rivals] if shown else []
    cited = ctx.world.views.citations(ids)
    return ctx.show(
        "inbox.html",
        shown=shown,
        sides=[cited[id] for id in ids],
        timeless=bool(shown and ctx.world.views.is_beyond_growth(shown)),
        conflicts=page,
        steps=steps,
        status=status,
        limit=_LIMIT,
        sides_limit=_SIDES,
    )
