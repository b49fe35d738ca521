"""Entities, and linking the text values that name one."""

from typing import Annotated

from fastapi import Query, Request, Response

from loregraph import Entity, EntityDraft, EntityPatch, World
from loregraph.canon.links import Linking, LinkRequest, UnlinkedValue
from loregraph.lore.action import Action
from loregraph.lore.claim import OnConflict
from loregraph.lore.model import Found, Id, Page, Value
from loregraph_api.access import players
from loregraph_api.access.players import PlayersEntity, is_player
from loregraph_api.http.wiring import (
    Deletion,
    DryRun,
    IfMatch,
    Limit,
    OpenWorld,
    Paged,
    Paging,
    RetryKey,
    Skip,
    Staging,
    UpTo,
    Warnings,
    WorldSoFar,
    deletion,
    listed,
    so_far,
    tagged,
    world_router,
)

router = world_router("Entities", "/entities")
links_router = world_router("Claims", "/links")


class Merge(Value):
    duplicate_id: Id


class WrittenEntity(Entity):
    warnings: Warnings


def _written(world: World, entity: Entity, response: Response) -> WrittenEntity:
    warnings = world.retrieval.name_warnings(entity)
    return tagged(WrittenEntity(**vars(entity), warnings=warnings), response)


@router.post("", status_code=201)
def create_entity(
    world: OpenWorld, draft: EntityDraft, response: Response, key: RetryKey = None
) -> WrittenEntity:
    return _written(world, world.entities.add(draft, idempotency_key=key), response)


@router.get("")
def list_entities(
    world: WorldSoFar,
    response: Response,
    entity_type: str | None = None,
    skip: Skip = 0,
    limit: Limit = 100,
    up_to: UpTo = None,
) -> list[Entity]:
    if up_to:
        return listed(
            so_far(world, up_to).entities(type=entity_type, skip=skip, limit=limit), response
        )
    return listed(world.entities.page(type=entity_type, skip=skip, limit=limit), response)


@router.post("/search")
def search_entities(
    world: WorldSoFar,
    request: Request,
    query: str = "",
    entity_type: str | None = None,
    limit: Limit = 20,
    offset: Skip = 0,
    up_to: UpTo = None,
) -> Found[Entity] | Found[PlayersEntity]:
    """Find entities by part of a name or an alias."""
    if is_player(request):
        return players.entities_named(world, query, entity_type, offset, limit, up_to)
    if up_to:
        page = so_far(world, up_to).entities(query, type=entity_type, skip=offset, limit=limit)
        return Found(total=page.total, results=page.items)
    return world.entities.search(query, type=entity_type, offset=offset, limit=limit)


@router.get("/{entity_id}")
def get_entity(
    world: WorldSoFar, request: Request, entity_id: str, response: Response, up_to: UpTo = None
) -> Entity | PlayersEntity:
    """An entity. The id of a merged duplicate gives the entity that it was merged into."""
    if is_player(request):
        # No ETag, which would change with an edit that a player may not know of.
        return players.entity(world, entity_id, up_to)
    if up_to:
        return world.retrieval.reader(up_to=up_to).entity(entity_id)
    return tagged(world.entities.get(entity_id), response)


@router.patch("/{entity_id}")
def update_entity(
    world: OpenWorld,
    entity_id: str,
    patch: EntityPatch,
    response: Response,
    on_conflict: Staging = "reject",
    if_match: IfMatch = None,
) -> WrittenEntity:
    """Make a new version of an entity, through the gate."""
    entity = world.entities.update(entity_id, patch, on_conflict=on_conflict, if_match=if_match)
    return _written(world, entity, response)


@router.delete("/{entity_id}")
def delete_entity(
    world: OpenWorld,
    entity_id: str,
    response: Response,
    dry_run: DryRun = False,
    if_match: IfMatch = None,
) -> Deletion:
    """Delete an entity and the claims that have it as subject or object."""
    action = world.entities.delete(entity_id, dry_run=dry_run, if_match=if_match)
    return deletion("Entity", action, response)


@router.post("/{entity_id}/restore")
def restore_entity(world: OpenWorld, entity_id: str, response: Response) -> WrittenEntity:
    """Undo an entity's deletion. Its claims come back, staged if they now clash."""
    return _written(world, world.entities.restore(entity_id), response)


@router.get("/{entity_id}/versions")
def list_versions(
    world: OpenWorld, entity_id: str, paging: Paged, response: Response
) -> list[Entity]:
    """Every version of an entity, oldest first."""
    return listed(Page.of(world.entities.versions(entity_id), **paging.window), response)


@router.post("/{entity_id}/versions/{version_id}/restore")
def restore_version(
    world: OpenWorld,
    entity_id: str,
    version_id: str,
    response: Response,
    on_conflict: Staging = "reject",
    if_match: IfMatch = None,
) -> WrittenEntity:
    """Make a new version that says what an earlier one did. A secret entity stays secret."""
    entity = world.entities.restore_version(
        entity_id, version_id, on_conflict=on_conflict, if_match=if_match
    )
    return _written(world, entity, response)


@router.post("/{entity_id}/merge")
def merge_entity(
    world: OpenWorld,
    entity_id: str,
    merge: Merge,
    response: Response,
    dry_run: DryRun = False,
    if_match: IfMatch = None,
) -> WrittenEntity | Action:
    """Fold a duplicate into this entity. A moved claim that clashes is staged.

    A dry run answers with the action, which names what would change.
    """
    if dry_run:
        return world.entities.preview_merge(entity_id, merge.duplicate_id)
    entity = world.entities.merge(entity_id, merge.duplicate_id, if_match=if_match)
    return _written(world, entity, response)


class LinkQuery(Paging):
    entity_id: Id | None = None


@links_router.get("")
def list_unlinked_values(
    world: OpenWorld, query: Annotated[LinkQuery, Query()], response: Response
) -> list[UnlinkedValue]:
    """The claims whose object is text that is an entity's name."""
    return listed(world.links.page(entity_id=query.entity_id, **query.window), response)


@links_router.post("")
def link_values(
    world: OpenWorld, wanted: LinkRequest, on_conflict: OnConflict = "reject", dry_run: bool = False
) -> Linking:
    """Link text values to the entities that they name, through the gate."""
    return world.links.link(wanted, on_conflict=on_conflict, dry_run=dry_run)
