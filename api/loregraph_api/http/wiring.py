"""What routes share: the library, the world in the path, and paging."""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from loregraph import Library, World
from loregraph.lore.claim import OnConflict
from loregraph.lore.model import Page

T = TypeVar("T")


# Both are async so that they cost no trip to the thread pool.
async def _library(request: Request) -> Library:
    library: Library = request.app.state.library
    return library


async def _world(
    request: Request, world_id: Annotated[str, Path(description="The world's id, or its name.")]
) -> World:
    return (await _library(request)).world(world_id)


OpenLibrary = Annotated[Library, Depends(_library)]
OpenWorld = Annotated[World, Depends(_world)]
Staging = Annotated[
    OnConflict, Query(description="Refuse a contradiction with a 409, or open conflicts for it.")
]
DryRun = Annotated[bool, Query(description="Answer as if writing, but store nothing.")]
Skip = Annotated[int, Field(ge=0, le=2**53)]
Limit = Annotated[int, Field(ge=0, le=1000)]


class Paging(BaseModel):
    """Mixed in after a filter, it also lets unknown URL parameters pass."""

    model_config = ConfigDict(extra="ignore", frozen=True)

    skip: Skip = 0
    limit: Limit = 100

    @property
    def window(self) -> dict[str, Any]:
        return {"skip": self.skip, "limit": self.limit}


Paged = Annotated[Paging, Query()]


class Message(BaseModel):
    message: str


def listed(page: Page[T], response: Response) -> list[T]:
    response.headers["X-Total-Count"] = str(page.total)
    return page.items
