"""Where a generated answer disagreed with the ledger."""

from typing import Literal

from loregraph.lore.model import Id, Record, Value

FindingKind = Literal[
    "missing_caveat",
    "spurious_caveat",
    "unknown_citation",
    "contradicts_canon",
    "myth_as_fact",
    "secret_leak",
]


class AnswerFinding(Value):
    kind: FindingKind
    message: str
    quote: str | None = None
    """The words of the answer that are at fault."""
    conflict_id: Id | None = None
    claim_ids: tuple[Id, ...] = ()
    entity_ids: tuple[Id, ...] = ()


class Mismatch(AnswerFinding, Record):
    """A finding in full, for the author's eyes, with the request that led to it."""

    query: str
    answer: str
    """The start of the answer, before any repair."""
    audience: str
    as_entity_id: Id | None
    withheld: bool
    """Whether the caller was told less than this, to keep a secret or a truth."""
