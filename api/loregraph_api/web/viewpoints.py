"""Whose view a page shows, when it is not the author's own.

A player's token fixes it. Anyone else chooses it with the parameters that retrieval takes, which
every page without such a view refuses.
"""

from typing import NamedTuple, get_args
from urllib.parse import quote, urlencode

from loregraph import Invalid
from loregraph.retrieval.cards import Audience, PlayersWorld
from loregraph.retrieval.visibility import Reader, card
from loregraph_api.web import names
from loregraph_api.web.context import WorldPageContext

_AUDIENCES: dict[str, Audience] = {name: name for name in get_args(Audience)}


class Viewpoint(NamedTuple):
    reader: Reader
    world: PlayersWorld
    name: str
    """Such as “a player”, or the character's name."""
    is_chosen: bool
    """Whether it was chosen by someone who can go back to the author's view."""
    typed_name: str
    """A chosen character, as a form holds them."""
    parameters: dict[str, str]
    """What a link must carry, to keep to this view."""

    def link(self, path: str, **more: str | None) -> str:
        query = urlencode(
            {name: value for name, value in (more | self.parameters).items() if value}
        )
        return quote(f"/ui/worlds/{self.world.id}{path}") + (f"?{query}" if query else "")


def viewpoint_of(ctx: WorldPageContext) -> Viewpoint | None:
    if ctx.audience:
        # Looking a name up would confirm a secret one, and a character may know secrets.
        return read_as(ctx, ctx.audience, None)
    audience = ctx.typed("audience") or "author"
    character_id = ctx.typed("as_entity_id") or names.require(ctx.world, ctx.typed("character"))
    if audience == "author" and not character_id and not ctx.typed("up_to"):
        return None
    return read_as(ctx, audience, character_id)


def read_as(ctx: WorldPageContext, audience: str, character_id: str | None) -> Viewpoint:
    if audience not in _AUDIENCES:
        raise Invalid("There is no such reader. Choose a player, a narrator or a character.")
    world, at, is_chosen = ctx.world, ctx.typed("at"), not ctx.audience
    character = world.entities.get(character_id) if character_id else None
    # A character's view holds for any audience, and only the author's finds a secret character.
    chosen = {"as_entity_id": character.id} if character else {"audience": audience}
    reader = world.retrieval.reader(
        "author" if character else _AUDIENCES[audience],
        character.id if character else None,
        at,
        up_to=ctx.typed("up_to"),
    )
    name = "a player" if reader.truth_blind else "a reader" if reader.is_author else "a narrator"
    story = {"at": at, "up_to": reader.up_to and reader.up_to.id}
    for known in reader.entities([reader.character_id] if reader.character_id else []):
        name = known.canonical_name
    return Viewpoint(
        reader=reader,
        world=card(PlayersWorld, reader.level, vars(world.info)),
        name=name,
        is_chosen=is_chosen,
        typed_name=names.spelling(world, character),
        parameters=(chosen if is_chosen else {}) | {k: v for k, v in story.items() if v},
    )
