"""Entities."""

from fastapi import APIRouter, Request, Response

from loregraph import Entity, EntityDraft, EntityPatch
from loregraph.lore.model import Found, Id, Page, Value
from loregraph_api.access import players
from loregraph_api.access.players import PlayersEntity, is_player
from loregraph_api.http.wiring import Limit, Message, OpenWorld, Paged, Skip, Staging, listed

router = APIRouter(prefix="/entities", tags=["Entities"])


class Merge(Value):
    duplicate_id: Id


@router.post("", status_code=201)
def create_entity(world: OpenWorld, draft: EntityDraft) -> Entity:
    return world.entities.add(draft)


@router.get("")
def list_entities(
    world: OpenWorld,
    response: Response,
    entity_type: str | None = None,
    skip: Skip = 0,
    limit: Limit = 100,
) -> list[Entity]:
    return listed(world.entities.page(type=entity_type, skip=skip, limit=limit), response)


@router.post("/search")
def search_entities(
    world: OpenWorld,
    request: Request,
    query: str = "",
    entity_type: str | None = None,
    limit: Limit = 20,
    offset: Skip = 0,
) -> Found[Entity] | Found[PlayersEntity]:
    """Find entities by part of a name or an alias."""
    if is_player(request):
        return players.entities_named(world, query, entity_type, offset, limit)
    return world.entities.search(query, type=entity_type, offset=offset, limit=limit)


@router.get("/{entity_id}")
def get_entity(world: OpenWorld, request: Request, entity_id: str) -> Entity | PlayersEntity:
    """An entity. The id of a merged duplicate gives the entity that it was merged into."""
    return players.entity(world, entity_id) if is_player(request) else world.entities.get(entity_id)


@router.patch("/{entity_id}")
def update_entity(
    world: OpenWorld, entity_id: str, patch: EntityPatch, on_conflict: Staging = "reject"
) -> Entity:
    """Make a new version of an entity, through the gate."""
    return world.entities.update(entity_id, patch, on_conflict=on_conflict)


@router.delete("/{entity_id}")
def delete_entity(world: OpenWorld, entity_id: str) -> Message:
    """Delete an entity and the claims that have it as subject or object."""
    world.entities.delete(entity_id)
    return Message(message="Entity deleted")


@router.post("/{entity_id}/restore")
def restore_entity(world: OpenWorld, entity_id: str) -> Entity:
    """Undo an entity's deletion. Its claims come back, staged if they now clash."""
    return world.entities.restore(entity_id)


@router.get("/{entity_id}/versions")
def list_versions(
    world: OpenWorld, entity_id: str, paging: Paged, response: Response
) -> list[Entity]:
    """Every version of an entity, oldest first."""
    return listed(Page.of(world.entities.versions(entity_id), **paging.window), response)


@router.post("/{entity_id}/merge")
def merge_entity(world: OpenWorld, entity_id: str, merge: Merge) -> Entity:
    """Fold a duplicate into this entity. A moved claim that clashes is staged."""
    return world.entities.merge(entity_id, merge.duplicate_id)
