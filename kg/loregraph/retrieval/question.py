"""What a generator asks for, and what it gets."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, StringConstraints

from loregraph.lore.entity import Names
from loregraph.lore.model import Id, Name, Value, When
from loregraph.lore.policy import BuiltInPolicy, PolicyName
from loregraph.retrieval.cards import Caveat, ClaimCard, EntityCard, PassageCard, Redactable

Audience = Literal["author", "public", "player"]


class Question(Value):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"query": "Is King Aldren alive?", "policy": "HYBRID"}]}
    )

    query: Annotated[str, StringConstraints(min_length=1, max_length=20_000)]
    policy: BuiltInPolicy | PolicyName = "HYBRID"
    """A built-in policy, or the name of one of the world's own."""
    top_k: Annotated[int, Field(ge=1, le=100)] = 12
    """The most results in each list."""
    include_entities: bool = True
    include_snippets: bool = True
    include_claims: bool = True
    entity_types: Names | None = None
    """Only entities of these types or their subtypes."""
    document_kinds: Names | None = None
    """Only snippets of these kinds of document."""
    tags: Names | None = None
    """Only entities with one of these tags."""
    at: When | None = None
    """The story date at which claims are read: by default, the world's `now`."""
    context: Name | None = None
    """Leave out the claims that have another context label."""
    as_entity_id: Id | None = None
    """Read as this character: only what they believe, and nothing that tells truth from myth."""
    audience: Audience = "author"
    """`public` sees no secret. `player` sees none either, and cannot tell truth from myth."""
    up_to: Id | None = None
    """Read as someone who has got to the end of this document, and no further."""


class Debug(Redactable):
    ranking: Literal["lexical", "hybrid"]
    at: str | None
    """The story date that was read, if any."""
    why_lexical: str | None = None
    embeddings_loading: bool | None = None
    """Whether the model is still loading, so that the ranking will become hybrid."""
    embeddings_pending: int | None = None
    """How many entities and snippets wait to be embedded. Only the author is told."""


class Retrieved(Value):
    query: str
    policy: BuiltInPolicy | PolicyName
    total_results: int
    """How many entities and snippets there are."""
    entities: list[EntityCard]
    snippets: list[PassageCard]
    claims: list[ClaimCard]
    reintroduced_claims_count: int
    """How many of the claims are in an open conflict."""
    caveats: list[Caveat]
    """One for each open conflict of these claims, or of a claim drawn from these snippets."""
    debug: Debug
