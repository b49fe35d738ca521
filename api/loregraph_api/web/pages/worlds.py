"""The shelf of worlds, and each world's settings."""

from functools import partial

from fastapi import Response

from loregraph import WorldDraft, WorldPatch
from loregraph.canon.worlds import WorldPreview
from loregraph.lore.model import Page
from loregraph_api.access.players import world_as_seen
from loregraph_api.http.wiring import OpenLibrary
from loregraph_api.web.consequences import changes_canon, lines_of, notice_of, refuse_conflicts
from loregraph_api.web.routing import page_router
from loregraph_api.web.visit import Inside, Outside
from loregraph_api.web.words import RULES

router = page_router("/ui")

_LIMIT = 60


@router.get("/")
def shelf(visit: Outside, library: OpenLibrary) -> Response:
    worlds = library.worlds(skip=visit.skip(), limit=_LIMIT)
    seen = Page([world_as_seen(visit.request, info) for info in worlds], worlds.total)
    return visit.show("worlds.html", worlds=seen, limit=_LIMIT)


@router.post("/")
def create_world(visit: Outside, library: OpenLibrary) -> Response:
    with visit.attempt():
        draft = WorldDraft(name=visit.typed("name") or "", description=visit.typed("description"))
        world = library.create_world(draft)
        return visit.done(f"/worlds/{world.id}/", f"“{world.info.name}” is ready.")
    return shelf(visit, library)


@router.get("/worlds/{world_id}/settings")
def settings(visit: Inside) -> Response:
    info = visit.world.info
    filled = vars(info) | {rule: rule not in info.disabled_rules for rule in RULES}
    filled["threshold"] = f"{info.common_knowledge_threshold * 100:g}"
    return visit.show("settings.html", filled, info.etag, labels={"threshold": "Common knowledge"})


@router.post("/worlds/{world_id}/settings")
def save_settings(visit: Inside, library: OpenLibrary) -> Response:
    with visit.attempt():
        patch = {
            "name": visit.form.get("name"),
            "description": visit.typed("description"),
            "now": visit.typed("now"),
            "common_knowledge_threshold": visit.share("threshold"),
            "disabled_rules": [rule for rule in RULES if visit.form.get(rule) == ""],
        }
        update = partial(
            library.update_world,
            visit.world.id,
            WorldPatch.model_validate(patch),
            if_match=visit.etag,
        )
        preview = update(dry_run=True)
        assert isinstance(preview, WorldPreview)
        refuse_conflicts(visit, preview)
        lines = lines_of(preview)
        asked = lines if changes_canon(preview) else []
        if page := visit.confirm("Change the settings?", asked, "Change them"):
            return page
        saved = update(on_conflict=visit.on_conflict)
        return visit.done("/settings", notice_of(visit, "Settings saved.", lines), etag=saved.etag)
    return settings(visit)


@router.post("/worlds/{world_id}/delete")
def delete_world(visit: Inside, outside: Outside, library: OpenLibrary) -> Response:
    with visit.attempt():
        library.delete_world(visit.world.id, confirm=visit.typed("confirm"))
        return outside.done("/", f"“{visit.world.info.name}” has been erased.")
    return settings(visit)
