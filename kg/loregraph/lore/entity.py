"""The people, places and things that claims are about."""

from typing import Annotated

from pydantic import ConfigDict, Field, StringConstraints

from loregraph.lore.model import Id, Name, Patch, Prose, Removable, Value

MAX_SUMMARY = 500
Summary = Annotated[str, StringConstraints(max_length=MAX_SUMMARY)]
MOST_NAMES = 1000
Names = Annotated[tuple[Name, ...], Field(max_length=MOST_NAMES)]


class EntityDraft(Value):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {"type": "Character", "canonical_name": "King Aldren", "aliases": ["the Lake King"]}
            ]
        }
    )

    type: Name
    """A class of the ontology, such as Character or Place, or any word of your own."""
    canonical_name: Name
    aliases: Names = ()
    summary: Summary | None = None
    description: Prose | None = None
    tags: Names = ()
    is_fiction: bool = False
    """True for what is made up even inside the world, such as the hero of a ballad."""
    secret: bool = False
    key: Name | None = None
    """Your own id for it, unique in the world. It tells namesakes apart."""
    status: Name = "ACTIVE"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.canonical_name, *self.aliases)


class EntityPatch(Patch):
    model_config = ConfigDict(json_schema_extra={"examples": [{"summary": "The last lake king."}]})

    type: Name | None = None
    canonical_name: Name | None = None
    aliases: Names | None = None
    summary: Summary | None = None
    description: Prose | None = None
    tags: Names | None = None
    is_fiction: bool | None = None
    secret: bool | None = None
    key: Name | None = None
    status: Name | None = None


class Entity(EntityDraft, Removable):
    """One version of an entity."""

    version_id: Id
    merged_keys: tuple[Name, ...] = ()
    """The keys of the duplicates that were merged into it."""
    merged_into: Id | None = None
