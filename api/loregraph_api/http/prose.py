"""Extraction from prose, and checking it against canon."""

from fastapi import APIRouter
from pydantic import ConfigDict

from loregraph.lore.analysis import Checked, Strategy
from loregraph.lore.model import Value, When
from loregraph_api.http.wiring import OpenWorld

router = APIRouter(tags=["Prose"])


class Draft(Value):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"text": "King Aldren is alive.", "at": "1040"}]}
    )

    text: str
    at: When | None = None
    """The story date that the present tense means: by default, the world's `now`."""
    strategy: Strategy = "pattern"


@router.post("/check")
def check(world: OpenWorld, draft: Draft) -> Checked:
    """Find where a text contradicts canon. Nothing is stored."""
    return world.prose.check(draft.text, draft.at, draft.strategy)
