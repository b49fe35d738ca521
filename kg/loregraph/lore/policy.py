"""A policy: a named SPARQL query for what a retrieval may return."""

import re
from typing import Annotated, Literal

from pydantic import StringConstraints

from loregraph.errors import Invalid
from loregraph.lore.model import Prose, Removable, Value

BuiltInPolicy = Literal[
    "STRICT_ONLY", "MYTHIC_ONLY", "HYBRID", "CANON_TRUE_ONLY", "NO_CANON_FALSE", "IN_WORLD_BELIEFS"
]
_NAME = r"^[A-Za-z][A-Za-z0-9_-]{0,63}$"
PolicyName = Annotated[str, StringConstraints(pattern=_NAME)]


def policy_name(name: str) -> str:
    if not re.fullmatch(_NAME, name):
        raise Invalid(
            f"A policy cannot be named {name[:100]!r}. Start with a letter, and use at most 64 of "
            "A to Z, digits, _ and -, as in WIDELY_BELIEVED."
        )
    return name


class PolicyDraft(Value):
    name: PolicyName
    query: Prose
    """A SELECT query that gives, as `?r`, each entity, snippet and claim that it admits."""


class Policy(PolicyDraft):
    built_in: bool = False
    etag: str | None = None


class PolicyRecord(PolicyDraft, Removable):
    def as_read(self) -> Policy:
        return Policy(name=self.name, query=self.query, etag=self.etag)
