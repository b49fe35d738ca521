"""What a player gets from the routes that give everyone else a whole record."""

from fastapi import Request

from loregraph import Entity, World
from loregraph.ledger.view import missing
from loregraph.lore.model import Found, Value
from loregraph.lore.world import WorldInfo
from loregraph.retrieval.cards import EntityCard


class PlayersWorld(Value):
    """A world as a player sees it. Its description is the author's own note."""

    id: str
    name: str
    now: str | None


class PlayersEntity(EntityCard):
    """An entity as a player sees it."""

    id: str


def is_player(request: Request) -> bool:
    return bool(request.state.role == "player")


def world_as_seen(request: Request, info: WorldInfo) -> WorldInfo | PlayersWorld:
    return PlayersWorld(id=info.id, name=info.name, now=info.now) if is_player(request) else info


def entity(world: World, id: str) -> PlayersEntity:
    """A merged duplicate is not followed: that two were one may be a twist of the plot."""
    for card in world.retrieval.sight("player").entities([id.lower()]):
        return _with_id(card)
    raise missing(Entity, id)


def entities_named(
    world: World, query: str, type: str | None, offset: int, limit: int
) -> Found[PlayersEntity]:
    sight = world.retrieval.sight("player")
    seen = sight.search_filter()
    # A character is not told whose an alias is, so none may find its bearer.
    named = world.entities.ids_named(query, type=type, aliases=seen.private)
    ids = list(filter(seen.allows, named))
    cards = sight.entities(ids[offset : offset + limit])
    return Found[PlayersEntity](total=len(ids), results=list(map(_with_id, cards)))


def _with_id(card: EntityCard) -> PlayersEntity:
    return PlayersEntity(**card.model_dump(), id=card.entity_id)
