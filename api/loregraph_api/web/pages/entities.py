"""Writing an entry: adding, editing, merging and deleting it."""

from typing import Any

from fastapi import Response

from loregraph import Entity, EntityDraft, EntityPatch, Invalid
from loregraph.views.articles import Section
from loregraph_api.web import names, revisions
from loregraph_api.web.context import WorldPage, page_router
from loregraph_api.web.forms import Flash

router = page_router()

_CLAIMS = 20
_OUT_OF_CANON: tuple[Section, ...] = ("set_aside", "deleted")


@router.get("/entities/new")
def new_entity(ctx: WorldPage) -> Response:
    return ctx.show("entity_form.html", {"type": "Character"}, entity=None)


@router.post("/entities/new")
def add_entity(ctx: WorldPage) -> Response:
    with ctx.attempt():
        draft = EntityDraft(**_fields(ctx))
        entity = ctx.world.entities.add(draft, idempotency_key=ctx.idempotency_key)
        return _saved(ctx, entity, "Added. Now say something about it.")
    return new_entity(ctx)


@router.get("/entities/{entity_id}/edit")
def edit_entity(ctx: WorldPage, entity_id: str) -> Response:
    entity = ctx.world.entities.get(entity_id)
    return ctx.show("entity_form.html", _as_typed(entity), entity.etag, entity=entity)


@router.post("/entities/{entity_id}/edit")
def save_entity(ctx: WorldPage, entity_id: str) -> Response:
    entities = ctx.world.entities
    with ctx.attempt():
        changed = ctx.changed(_as_typed(entities.get(entity_id)))
        patch = EntityPatch(**{name: new for name, new in _fields(ctx).items() if name in changed})
        saved = entities.update(entity_id, patch, on_conflict=ctx.on_conflict, if_match=ctx.etag)
        return _saved(ctx, saved, "Saved.")
    return edit_entity(ctx, entity_id)


@router.get("/entities/{entity_id}/history")
def history(ctx: WorldPage, entity_id: str) -> Response:
    world, entity = ctx.world, ctx.world.entities.get(entity_id)
    skips = {section: ctx.skip(section) for section in _OUT_OF_CANON}
    sections = world.views.articles.sections(entity.id, skips, _CLAIMS)
    replacements = filter(None, (cited.claim.replaced_by for cited in sections["deleted"]))
    return ctx.show(
        "history.html",
        entity=entity,
        steps=world.history.steps(entity.id, skip=ctx.skip("edits"), limit=revisions.STEPS),
        patch=EntityPatch,
        sections=sections,
        successors=world.views.citations(replacements),
        limit=_CLAIMS,
    )


@router.post("/entities/{entity_id}/history")
def restore_earlier(ctx: WorldPage, entity_id: str) -> Response:
    """Put back what one edit replaced."""
    world, entity = ctx.world, ctx.world.entities.get(entity_id)
    with ctx.attempt():
        step = revisions.step_at(world, entity.id, ctx.typed("step"), ctx.skip("edits"))
        earlier = revisions.earlier_values(step, EntityPatch)
        lines = revisions.also_lost(step, earlier, entity.model_dump(mode="json"))
        if page := ctx.confirm("Restore the earlier version?", lines, "Restore it"):
            return page
        saved = world.entities.update(
            entity.id, EntityPatch(**earlier), on_conflict=ctx.on_conflict, if_match=entity.etag
        )
        return _saved(ctx, saved, "Restored. History keeps the version that this replaced.")
    return history(ctx, entity_id)


@router.get("/entities/{entity_id}/merge")
def choose_duplicate(ctx: WorldPage, entity_id: str) -> Response:
    return ctx.show("merge.html", {"stays": "this"}, entity=ctx.world.entities.get(entity_id))


@router.post("/entities/{entity_id}/merge")
def merge_entities(ctx: WorldPage, entity_id: str) -> Response:
    entities = ctx.world.entities
    with ctx.attempt():
        this = entities.get(entity_id)
        if not (other_id := names.require(ctx.world, ctx.typed("other"), besides=this.id)):
            raise Invalid("Name the entry that is the same as this one.")
        stays, goes = this, entities.get(other_id)
        if ctx.typed("stays") == "other":
            stays, goes = goes, stays
        trial = entities.preview_merge(stays.id, goes.id)
        question = "Merge “{}” into “{}”?".format(*names.spellings(ctx.world, [goes, stays]))
        if page := ctx.confirm(question, trial.changes, "Merge them"):
            return page
        merged = entities.merge(stays.id, goes.id)
        return ctx.done(f"/entities/{merged.id}", Flash(f"{trial.text}.", undo=ctx.undo()))
    return choose_duplicate(ctx, entity_id)


@router.post("/entities/{entity_id}/delete")
def delete_entity(ctx: WorldPage, entity_id: str) -> Response:
    entity = ctx.world.entities.get(entity_id)
    name, lines = (
        entity.canonical_name,
        ctx.world.entities.delete(entity_id, dry_run=True).changes,
    )
    takes_more = len(lines) > 1
    back = f"/entities/{entity.id}"
    if takes_more and (page := ctx.confirm(f"Delete “{name}”?", lines, "Delete it", back)):
        return page
    ctx.world.entities.delete(entity_id)
    text = f"Deleted “{name}”{', with the claims about it' if takes_more else ''}."
    return ctx.done("/", Flash(text, undo=f"/entities/{entity.id}/restore"))


@router.post("/entities/{entity_id}/restore")
def restore_entity(ctx: WorldPage, entity_id: str) -> Response:
    return ctx.done(f"/entities/{ctx.world.entities.restore(entity_id).id}", "Restored.")


def _saved(ctx: WorldPage, entity: Entity, text: str) -> Response:
    notice = Flash(text, ctx.world.retrieval.name_warnings(entity), ctx.undo())
    return ctx.done(f"/entities/{entity.id}", notice, etag=entity.etag)


def _as_typed(entity: Entity) -> dict[str, Any]:
    return vars(entity) | {"aliases": "\n".join(entity.aliases), "tags": "\n".join(entity.tags)}


def _fields(ctx: WorldPage) -> dict[str, Any]:
    return {
        **{name: ctx.form.get(name, "") for name in ("canonical_name", "type")},
        **{name: ctx.typed(name) for name in ("summary", "description")},
        **{name: ctx.lines(name) for name in ("aliases", "tags")},
        **{name: ctx.ticked(name) for name in ("secret", "is_fiction")},
    }
