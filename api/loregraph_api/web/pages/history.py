"""What has been done to a world and what is deleted, each with the way back."""

from fastapi import Response

from loregraph.lore.action import Action, DeletedKind
from loregraph_api.web.context import WorldPage, page_router
from loregraph_api.web.forms import Flash

router = page_router()

_LISTED, _MOST_TOLD = 30, 12
_KINDS: dict[DeletedKind, tuple[str, str]] = {
    "entity": ("Entry", "Entries"),
    "claim": ("Claim", "Claims"),
    "document": ("Source", "Sources"),
    "duplicate": ("Merged", "Merged entries"),
    "belief": ("Belief", "Beliefs"),
}


@router.get("/history")
def history(ctx: WorldPage) -> Response:
    actions = ctx.world.history.page(skip=ctx.skip(), limit=_LISTED)
    return ctx.show("actions.html", actions=actions, limit=_LISTED)


@router.post("/history/{action_id}/undo")
def undo(ctx: WorldPage, action_id: str) -> Response:
    """The list asks first, since the world may have moved on. A notice's Undo follows at once."""
    past, on_conflict = ctx.world.history, ctx.on_conflict
    with ctx.attempt():
        if ctx.ticked("ask"):
            trial = past.undo(action_id, on_conflict=on_conflict, dry_run=True)
            lines = [f"This takes back: {past.get(action_id).text}.", *trial.changes]
            if page := ctx.confirm("Undo this?", lines, "Undo it", "/history"):
                return page
        return _done(ctx, "/history", past.undo(action_id, on_conflict=on_conflict))
    return _refused(ctx, "/history", "Undo")


@router.get("/deleted")
def deleted(ctx: WorldPage) -> Response:
    kind = next((each for each in _KINDS if each == ctx.typed("kind")), None)
    things = ctx.world.history.deleted(kind=kind, skip=ctx.skip(), limit=_LISTED)
    return ctx.show("deleted.html", things=things, kind=kind, kinds=_KINDS, limit=_LISTED)


@router.post("/deleted/{record_id}/restore")
def restore(ctx: WorldPage, record_id: str) -> Response:
    with ctx.attempt():
        action = ctx.world.history.restore(record_id, on_conflict=ctx.on_conflict)
        return _done(ctx, "/deleted", action)
    return _refused(ctx, "/deleted", "Restore")


def _done(ctx: WorldPage, path: str, action: Action) -> Response:
    details = list(action.changes[:_MOST_TOLD])
    if action.changes[_MOST_TOLD:]:
        details.append("History lists the rest.")
    return ctx.done(path, Flash(f"{action.text}.", details, ctx.undo()))


def _refused(ctx: WorldPage, back: str, verb: str) -> Response:
    return ctx.show("not_undone.html", back=back, verb=verb)
