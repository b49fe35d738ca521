"""The timeline, and an entity's graphs."""

from fastapi import Response

from loregraph import Entity
from loregraph_api.web import drawing
from loregraph_api.web.context import WorldPage, page_router

router = page_router()

_EVENTS, _LINKS = 40, 24


@router.get("/timeline")
def timeline(ctx: WorldPage) -> Response:
    return _timeline(ctx, None)


@router.get("/entities/{entity_id}/timeline")
def entity_timeline(ctx: WorldPage, entity_id: str) -> Response:
    return _timeline(ctx, ctx.world.entities.get(entity_id))


@router.get("/entities/{entity_id}/graph")
def graph(ctx: WorldPage, entity_id: str) -> Response:
    world, entity = ctx.world, ctx.world.entities.get(entity_id)
    family, skip = world.views.kin.family(entity.id), ctx.skip()
    links = world.views.articles.sections(entity.id, {"to": skip, "from": skip}, _LINKS)
    incoming, outgoing = (
        [cited for cited in page if not world.views.kin.is_family_tie(cited.claim)]
        for page in links.values()
    )
    return ctx.show(
        "graph.html",
        entity=entity,
        family=drawing.family_tree(family, world.calendar),
        cut_short=family.cut_short,
        web=drawing.claim_graph(entity, incoming, outgoing),
        total=max(page.total for page in links.values()),
        limit=_LINKS,
    )


def _timeline(ctx: WorldPage, entity: Entity | None) -> Response:
    world, found, chart = ctx.world, None, None
    with ctx.attempt():
        found = world.views.timeline(
            entity.id if entity else None,
            ctx.typed("from"),
            ctx.typed("to"),
            ctx.skip(),
            _EVENTS,
        )
        chart = drawing.timeline_chart(found, world.calendar) if found.entries else None
    return ctx.show("timeline.html", entity=entity, timeline=found, chart=chart, limit=_EVENTS)
