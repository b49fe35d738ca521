"""What every tool has in common."""

from abc import abstractmethod
from functools import cache
from typing import Any, ClassVar, Self

from mcp import types
from pydantic import ValidationError

from loregraph.generation.quoting import plain
from loregraph.lore.model import Name, Value
from loregraph.lore.names import predicate_key
from loregraph_api.client.api import Api
from loregraph_api.failure import Failure
from loregraph_api.mcp.access import Access, Right
from loregraph_api.mcp.naming import Cast, choose_world
from loregraph_api.mcp.wording import Json

# A character can know secrets, and a policy tells truth from myth.
_NOT_FOR_PLAYERS = frozenset({"as_character", "audience", "policy"})


class Tool(Value):
    needs: ClassVar[Right] = Right.READ

    @abstractmethod
    def run(self, api: Api, access: Access) -> list[str]:
        """The lines of the result."""

    @classmethod
    def tool_name(cls) -> str:
        return predicate_key(cls.__name__)

    @classmethod
    def described(cls, access: Access) -> types.Tool:
        schema = _schema(cls)
        hidden = {*(_NOT_FOR_PLAYERS if access.player else ()), *(["world"] * bool(access.world))}
        fields = {n: _brief(field) for n, field in schema["properties"].items() if n not in hidden}
        return types.Tool(
            name=cls.tool_name(),
            description=" ".join(schema["description"].split()),
            input_schema={
                "type": "object",
                "properties": fields,
                "required": schema.get("required", []),
                "additionalProperties": False,
            },
            annotations=types.ToolAnnotations(
                read_only_hint=cls.needs <= Right.READ,
                destructive_hint=cls.needs is Right.RESOLVE,
                open_world_hint=False,
            ),
        )

    @classmethod
    def called_with(cls, arguments: Json, access: Access) -> Self:
        # Some models fill each argument that they have no use for with null, or with no text.
        given = {name: value for name, value in arguments.items() if value not in (None, "")}
        if access.player and (forbidden := given.keys() & _NOT_FOR_PLAYERS):
            raise Failure(f"This tool does not take {min(forbidden)}. Leave it out.")
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            mistakes = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}." for e in error.errors()]
            raise Failure(plain(f"The arguments cannot be used. {' '.join(mistakes)}")) from None


class WorldTool(Tool):
    world: Name | None = None
    """The world's name. Leave it out if there is only one."""

    def run(self, api: Api, access: Access) -> list[str]:
        world = choose_world(api, access, self.world)
        return self.run_in(world, Cast(world, access.player))

    @abstractmethod
    def run_in(self, world: Api, cast: Cast) -> list[str]: ...


@cache
def _schema(tool: type[Tool]) -> Json:
    return tool.model_json_schema()


def _brief(field: Json) -> dict[str, Any]:
    """With one plain type, which every client can read, and no title to spend tokens on."""
    whole = field | field.get("anyOf", [{}])[0]
    brief = {k: v for k, v in whole.items() if k not in ("anyOf", "title") and v is not None}
    return brief | {"description": " ".join(field["description"].split())}
