"""Naming a request by its route, since its path and its query can hold lore."""

from functools import cached_property
from re import Pattern

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.routing import compile_path
from starlette.types import Scope

UNMATCHED = "unmatched"


class Templates:
    def __init__(self, app: FastAPI) -> None:
        self._app = app

    def of(self, scope: Scope) -> str:
        """Such as `/worlds/{world_id}/claims`."""
        if template := self._by_route.get(id(scope.get("route"))):
            return template
        # It was answered before it was routed, or has no route.
        matches = (template for pattern, template in self._patterns if pattern.match(scope["path"]))
        return next(matches, UNMATCHED)

    @cached_property
    def _by_route(self) -> dict[int, str]:
        routes = iter_route_contexts(self._app.routes)
        return {id(each.original_route): each.path_format for each in routes if each.path_format}

    @cached_property
    def _patterns(self) -> list[tuple[Pattern[str], str]]:
        return [(compile_path(template)[0], template) for template in self._by_route.values()]
