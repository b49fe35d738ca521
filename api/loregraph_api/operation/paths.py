"""Reading a request's path before it has been routed."""

from starlette.types import Scope


def world_and_rest(scope: Scope) -> tuple[str, str]:
    """`/worlds/Lakelands/claims/batch` gives `Lakelands` and `claims/batch`."""
    path: str = scope["path"].removeprefix(scope.get("root_path", ""))
    if not path.startswith("/worlds/"):
        return "", path
    world, _, rest = path.removeprefix("/worlds/").partition("/")
    return world, rest
