"""A world's documents: reading, editing, relabelling and deleting them."""

from typing import Any

from fastapi import Response

from loregraph import Document, DocumentPatch
from loregraph_api.web import revisions
from loregraph_api.web.context import WorldPage, page_router
from loregraph_api.web.forms import Flash

router = page_router()

_LISTED, _CHARACTERS = 50, 8000
_LONG = 200_000
"""A text of more characters is put in the form only when asked for."""


@router.get("/documents")
def documents(ctx: WorldPage) -> Response:
    page = ctx.world.views.documents(ctx.typed("q"), ctx.skip(), _LISTED)
    return ctx.show("documents.html", documents=page, limit=_LISTED)


@router.get("/documents/{document_id}")
def document(ctx: WorldPage, document_id: str) -> Response:
    """`skip` counts characters. A page is made of whole paragraphs where it can be."""
    found, skip = ctx.world.documents.get(document_id), ctx.skip()
    start, end = (_break_before(found.text, at) for at in (skip, skip + _CHARACTERS))
    return ctx.show("document.html", document=found, text=found.text[start:end], limit=_CHARACTERS)


@router.get("/documents/{document_id}/edit")
def edit_document(ctx: WorldPage, document_id: str) -> Response:
    found = ctx.world.documents.get(document_id)
    filled = _as_typed(found)
    if len(found.text) > _LONG and not ctx.ticked("whole"):
        del filled["text"]
    return ctx.show("document_form.html", filled, found.etag, document=found)


@router.post("/documents/{document_id}/edit")
def save_document(ctx: WorldPage, document_id: str) -> Response:
    with ctx.attempt():
        old = ctx.world.documents.get(document_id)
        fields: dict[str, Any] = {
            **{name: ctx.form.get(name, "") for name in ("title", "mode", "text")},
            **{name: ctx.typed(name) for name in ("author", "in_world_date", "position")},
            "kind": "_".join(ctx.form.get("kind", "").upper().split()),
            "secret": ctx.ticked("secret"),
        }
        changed = ctx.changed(_as_typed(old))
        patch = DocumentPatch(**{name: new for name, new in fields.items() if name in changed})
        return _saved(ctx, ctx.world.documents.update(old.id, patch, if_match=ctx.etag), "Saved.")
    return edit_document(ctx, document_id)


@router.get("/documents/{document_id}/history")
def history(ctx: WorldPage, document_id: str) -> Response:
    found = ctx.world.documents.get(document_id)
    steps = ctx.world.history.steps(found.id, skip=ctx.skip("edits"), limit=revisions.STEPS)
    return ctx.show("document_history.html", document=found, steps=steps, patch=DocumentPatch)


@router.post("/documents/{document_id}/history")
def restore_earlier(ctx: WorldPage, document_id: str) -> Response:
    """Put back what one edit replaced."""
    world, found = ctx.world, ctx.world.documents.get(document_id)
    with ctx.attempt():
        step = revisions.step_at(world, found.id, ctx.typed("step"), ctx.skip("edits"))
        earlier = revisions.earlier_values(step, DocumentPatch)
        lines = revisions.also_lost(step, earlier, found.model_dump(mode="json"))
        if page := ctx.confirm("Restore the earlier version?", lines, "Restore it"):
            return page
        saved = world.documents.update(found.id, DocumentPatch(**earlier), if_match=found.etag)
        return _saved(ctx, saved, "Restored. History keeps the version that this replaced.")
    return history(ctx, document_id)


@router.post("/documents/{document_id}/delete")
def delete_document(ctx: WorldPage, document_id: str) -> Response:
    found = ctx.world.documents.get(document_id)
    lines = ctx.world.documents.delete(found.id, dry_run=True).changes
    back = f"/documents/{found.id}"
    if page := ctx.confirm(f"Delete “{found.title}”?", lines, "Delete it", back):
        return page
    ctx.world.documents.delete(found.id)
    text = f"Deleted “{found.title}”. The claims drawn from it stay."
    return ctx.done("/documents", Flash(text, undo=ctx.undo()))


def _saved(ctx: WorldPage, saved: Document, text: str) -> Response:
    notice = Flash(text, ctx.world.retrieval.name_warnings(saved), ctx.undo())
    return ctx.done(f"/documents/{saved.id}", notice, etag=saved.etag)


def _as_typed(found: Document) -> dict[str, Any]:
    return vars(found) | {"kind": found.kind.replace("_", " ").capitalize()}


def _break_before(text: str, place: int) -> int:
    found = text.rfind("\n\n", max(0, place - _CHARACTERS // 2), place)
    return place if found < 0 or place >= len(text) else found
