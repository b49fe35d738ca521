"""Retrieval, what follows from canon, and who knows what."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import BaseModel, ConfigDict

from loregraph.lore.belief import Belief, BeliefDraft, Knowledge
from loregraph.lore.claim import PredicateName
from loregraph.lore.model import Id, Name, When
from loregraph.retrieval.cards import Audience, DerivedStatement, Question, Relationship, Retrieved
from loregraph.retrieval.secrets import Secrecy
from loregraph_api.http.wiring import (
    Message,
    OpenWorld,
    Paged,
    Skip,
    WorldForAnyReader,
    in_one_trip,
    listed,
    world_router,
)

router = world_router("Retrieval")


@router.post("/retrieve")
@in_one_trip
def retrieve(world: OpenWorld, question: Question) -> Retrieved:
    """The lore that best answers a question. Fields that the reader may not see are absent."""
    return world.retrieval.retrieve(question)


class ReaderParameters(BaseModel):
    """Who reads, and at which story date and in which context. With no date, all times are read."""

    model_config = ConfigDict(extra="ignore", frozen=True)

    at: When | None = None
    context: Name | None = None
    audience: Audience = "author"
    as_entity_id: Id | None = None
    up_to: Id | None = None


class Deriving(ReaderParameters):
    predicate: PredicateName | None = None
    """Only this one, by any words that mean it, such as `cousin_of` or `aunt`."""
    skip: Skip = 0
    limit: Skip | None = None
    """By default, all."""


@router.get("/entities/{entity_id}/derived")
@in_one_trip
def list_derived(
    world: WorldForAnyReader,
    entity_id: str,
    asked: Annotated[Deriving, Query()],
    response: Response,
) -> list[DerivedStatement]:
    """An entity's ties to others: those that are stated, and those that follow from them."""
    return listed(world.relations.derived(entity_id, **vars(asked)), response)


@router.get("/entities/{entity_id}/relation/{other_id}")
def get_relation(
    world: WorldForAnyReader,
    entity_id: str,
    other_id: str,
    asked: Annotated[ReaderParameters, Query()],
) -> Relationship:
    """What one entity is to another as kin, or else the shortest chain of ties between them."""
    return world.relations.between(entity_id, other_id, **vars(asked))


@router.get("/secrecy/{record_id}")
def get_secrecy(world: OpenWorld, record_id: str) -> Secrecy:
    """Whether players are shown a claim, an entity, a document or a snippet, and if not, why."""
    return world.retrieval.secrecy_of(record_id)


@router.post("/entities/{entity_id}/beliefs", status_code=201)
def create_belief(world: OpenWorld, entity_id: str, draft: BeliefDraft) -> Belief:
    """Record that a character or a faction believes a claim, or does not."""
    return world.beliefs.add(entity_id, draft)


@router.get("/entities/{entity_id}/beliefs")
def list_beliefs(
    world: OpenWorld, entity_id: str, paging: Paged, response: Response
) -> list[Belief]:
    return listed(world.beliefs.page(entity_id, **paging.window), response)


@router.delete("/entities/{entity_id}/beliefs/{belief_id}")
def delete_belief(world: OpenWorld, entity_id: str, belief_id: str) -> Message:
    world.beliefs.delete(entity_id, belief_id)
    return Message(message="Belief deleted")


@router.get("/entities/{entity_id}/knowledge")
def get_knowledge(world: OpenWorld, entity_id: str, at: When | None = None) -> Knowledge:
    """All that a character believes, rightly or wrongly, and how they come to."""
    return world.beliefs.knowledge(entity_id, at=at)
