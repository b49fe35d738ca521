"""Entities as they are typed into a form: `Wren`, or for a namesake, `Henry [I2948]`."""

from loregraph import Entity, Invalid, World
from loregraph.lore.model import short_id

_MOST_LISTED = 8


def spellings(world: World, entities: list[Entity]) -> list[str]:
    """For each entity, the shortest way to type it that means no other."""
    bearers = world.views.entities.bearers({entity.canonical_name for entity in entities})
    return [in_full(e) if bearers[e.canonical_name][1:] else e.canonical_name for e in entities]


def spelling(world: World, entity: Entity | None) -> str:
    return spellings(world, [entity])[0] if entity else ""


def in_full(entity: Entity) -> str:
    return f"{entity.canonical_name} [{entity.key or short_id(entity.id)}]"


def find(world: World, typed: str | None, besides: str | None = None) -> Entity | None:
    """The entity that was typed. Among namesakes, it is not the one with the id `besides`."""
    if not typed:
        return None
    found = world.views.entities.called(typed)
    if not found and typed.endswith("]"):
        # A name or a key may hold a bracket of its own.
        names = [typed[:at] for at in range(len(typed[:1001])) if typed.startswith(" [", at)]
        bearers = (e for name in names[:_MOST_LISTED] for e in world.views.entities.called(name))
        found = [entity for entity in bearers if in_full(entity) == typed]
    found = [entity for entity in found if entity.id != besides] or found
    if len(found) > 1:
        listed = ", ".join(f"“{in_full(entity)}”" for entity in found[:_MOST_LISTED])
        raise Invalid(
            f"{len(found)} entries are called “{typed}”. Pick one from the suggestions, "
            f"such as {listed}."
        )
    return found[0] if found else None


def require(world: World, typed: str | None, besides: str | None = None) -> str | None:
    """The id of the entity that was typed, if anything was."""
    entity = find(world, typed, besides)
    if typed and entity is None:
        raise Invalid(
            f"Nothing in this world is called “{typed[:200]}”. Check the spelling, "
            "or add an entry for it first."
        )
    return entity.id if entity else None
