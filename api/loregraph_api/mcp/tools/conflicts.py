"""Open conflicts, and settling them."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from loregraph.generation.quoting import plain, quoted
from loregraph.lore.conflict import Resolution
from loregraph.lore.model import Name, When
from loregraph_api.client.api import Api
from loregraph_api.client.words import RESOLUTIONS, outcome, short
from loregraph_api.failure import Failure
from loregraph_api.mcp.access import Right
from loregraph_api.mcp.naming import Cast
from loregraph_api.mcp.tools.tool import WorldTool
from loregraph_api.mcp.wording import Json, claim_line, conflict_line, section

_PAGE = 10
_MOST_RIVALS = 4
_MEANINGS = "; ".join(f"{name}: {meaning}" for name, meaning in RESOLUTIONS.items())


class ListConflicts(WorldTool):
    """List the contradictions that wait for the author's decision, each with both its sides."""

    about: Name | None = None
    """An entity's name, to keep only the conflicts that involve it."""
    skip: Annotated[int, Field(ge=0)] = 0
    """How many to pass over, to get the next ten."""

    def run_in(self, world: Api, cast: Cast) -> list[str]:
        entity_id = cast.one(self.about)["id"] if self.about else None
        total = world.total("/conflicts", entity_id=entity_id)
        conflicts = world.get("/conflicts", entity_id=entity_id, skip=self.skip, limit=_PAGE)
        entries = [_with_sides(world, conflict) for conflict in conflicts]
        if total > self.skip + _PAGE:
            return [*section("Open conflicts", entries, total), f"Next: skip {self.skip + _PAGE}."]
        return section("Open conflicts", entries, total) or [f"None to show: {total} are open."]


class ResolveConflict(WorldTool):
    """Settle an open conflict. This changes canon, so use it only to carry out what the author
    has decided. The author can undo it."""

    needs = Right.RESOLVE

    conflict: Name
    """Its tag from list_conflicts, such as "conflict:3f9a12bc"."""
    resolution: Annotated[Resolution, Field(description=_MEANINGS)]
    note: Name | None = None
    """The author's reason. An exception needs one."""
    at: When | None = None
    """For growth: the story date of the change."""
    old_context: Name | None = None
    """For context: a label for the old claim's setting."""
    new_context: Name | None = None
    """For context: a label for the new claim's setting."""
    old_claim: Name | None = None
    """Where there are several old claims, the tag of the one that gives way."""

    def run_in(self, world: Api, cast: Cast) -> list[str]:
        conflicts = {conflict["id"]: conflict for conflict in world.all("/conflicts")}
        id = _tagged(self.conflict, conflicts, "open conflict")
        rivals = conflicts[id]["conflicting_claim_ids"]
        choice = {
            "resolution": self.resolution,
            "resolution_note": self.note,
            "at": self.at,
            "existing_context": self.old_context,
            "new_context": self.new_context,
            "existing_claim_id": self.old_claim and _tagged(self.old_claim, rivals, "old claim"),
        }
        return [plain(outcome(world.post(f"/conflicts/{id}/resolve", choice)))]


def _with_sides(world: Api, conflict: Json) -> str:
    sides = [("old", id) for id in conflict["conflicting_claim_ids"][:_MOST_RIVALS]]
    lines = [
        f"  {age}: {claim_line(world.get(f'/claims/{id}'))} [claim:{short(id)}]"
        for age, id in (*sides, ("new", conflict["claim_id"]))
    ]
    return "\n".join([conflict_line(conflict), *lines])


def _tagged(tag: str, ids: Iterable[str], kind: str) -> str:
    start = re.search(r"[0-9a-f]{8}[0-9a-f-]*", tag.lower())
    matches = [id for id in ids if start and id.startswith(start[0])]
    if len(matches) != 1:
        raise Failure(f"{quoted(tag)} is not the tag of one {kind}. Get it from list_conflicts.")
    return matches[0]
