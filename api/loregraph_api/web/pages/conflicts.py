"""The conflict inbox."""

from typing import Any

from fastapi import Response

from loregraph import Choice, Conflict, ConflictFilter, Invalid
from loregraph_api.web.notices import Notice
from loregraph_api.web.routing import page_router
from loregraph_api.web.visit import Inside
from loregraph_api.web.words import RESOLUTIONS

router = page_router()

_LIMIT, _MOST_SIDES = 20, 30
_ASKED = {
    "growth": ("at", "existing_claim_id"),
    "correction": ("existing_claim_id",),
    "context": ("existing_context", "new_context", "existing_claim_id"),
}


@router.get("/conflicts")
def inbox(visit: Inside) -> Response:
    return _inbox(visit, None)


@router.get("/conflicts/{conflict_id}")
def conflict(visit: Inside, conflict_id: str) -> Response:
    return _inbox(visit, visit.world.conflicts.get(conflict_id))


@router.post("/conflicts/{conflict_id}")
def resolve(visit: Inside, conflict_id: str) -> Response:
    with visit.attempt():
        resolution = visit.form.get("resolution", "")
        if resolution not in RESOLUTIONS:
            raise Invalid("Choose one of the five answers.")
        asked = ("resolution", "resolution_note", *_ASKED.get(resolution, ()))
        choice = Choice.model_validate({name: visit.typed(name) for name in asked})
        settled = visit.world.conflicts.resolve(conflict_id, choice)
        waits = ["It takes effect once this claim’s other conflicts are settled."]
        notice = Notice(
            f"Settled “{settled.new_hint}”. {RESOLUTIONS[resolution][0]}.",
            waits if settled.pending else [],
            undo=f"/conflicts/{settled.id}/reopen",
        )
        # Go on down the list, past any that were skipped.
        waiting = visit.world.conflicts.page(skip=visit.skip(), limit=_LIMIT)
        following = next((c for c in waiting if c.sequence > settled.sequence), None)
        if following:
            return visit.done(f"/conflicts/{following.id}", notice, skip=visit.skip())
        return visit.done("/conflicts", notice)
    return conflict(visit, conflict_id)


@router.post("/conflicts/{conflict_id}/reopen")
def reopen(visit: Inside, conflict_id: str) -> Response:
    with visit.attempt():
        reopened = visit.world.conflicts.reopen(conflict_id)
        return visit.done(f"/conflicts/{reopened.id}", "Your decision is undone.")
    return conflict(visit, conflict_id)


def _inbox(visit: Inside, shown: Conflict | None) -> Response:
    status = shown.status if shown else visit.typed("status") or "open"
    wanted = ConflictFilter.model_validate({"status": status})
    page = visit.world.conflicts.page(wanted, skip=visit.skip(), limit=_LIMIT)
    shown = shown or next(iter(page), None)
    ids = [shown.claim_id, *shown.conflicting_claim_ids[:_MOST_SIDES]] if shown else []
    cited = visit.world.views.citations(ids)
    sides = [cited[id] for id in ids]
    timeless = bool(shown and visit.world.views.is_beyond_growth(shown))
    listing: dict[str, Any] = {"conflicts": page, "status": status, "limit": _LIMIT}
    return visit.show("inbox.html", shown=shown, sides=sides, timeless=timeless, **listing)
