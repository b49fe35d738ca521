"""What reading prose against canon finds."""

from typing import Literal

from pydantic import ConfigDict

from loregraph.lore.claim import Claim, ClaimDraft
from loregraph.lore.conflict import Violation
from loregraph.lore.model import Id, Patch, Prose, Record, Share, Value

Strategy = Literal["pattern", "llm"]
ExtractionStrategy = Literal["mention_based", "pattern", "llm"]
Stance = Literal["asserted", "denied", "hearsay"]


class CitedClaim(Claim):
    """A stored claim, with where it comes from."""

    citation: str | None
    """Its source, its document's title and who claims it, as far as it has them."""


class Excerpt(Value):
    """The words of a text that make one statement."""

    start_char: int
    end_char: int
    line: int
    """The line on which the words start, counted from 1."""
    sentence: str
    """The whole sentence, on one line."""
    statement: str
    """What the words were taken to be about, as a claim's sentence. It shows no negation."""
    stance: Stance


class Remark(Excerpt):
    """A statement read in a text, and how it stands to canon."""

    claim: ClaimDraft
    """`CANON_FALSE` if the words are negated, else `CANON_TRUE`."""
    violations: list[Violation]
    """The rules that it would certainly break. For hearsay, those it would break as fact."""
    contradicts: list[CitedClaim]
    """The stored claims in those violations."""
    repeats: list[Claim]
    """The active and staged claims that say the same, whatever their truth or secrecy."""


class Finding(Excerpt):
    """Words that contradict canon."""

    rule: str
    contradiction_reason: str
    conflicting_claim_ids: tuple[Id, ...]
    contradicts: list[CitedClaim]


class Checked(Value):
    findings: list[Finding]
    statements_read: int
    """How many statements were understood. Of the rest of the text nothing is known."""


class AnalysisPatch(Patch):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"contradiction_score": 0, "analysis_notes": "A dream."}]}
    )

    contradiction_score: Share | None = None
    contains_claim_about_canon_entities: bool | None = None
    analysis_notes: Prose | None = None
    analyzed_by: Literal["heuristic", "llm", "manual"] | None = None


class Analysis(Record):
    """How far one snippet is at odds with canon."""

    snippet_id: Id
    contradiction_score: Share = 0.0
    """The share of its statements, hearsay among them, that canon contradicts."""
    contains_claim_about_canon_entities: bool = False
    analysis_notes: Prose | None = None
    analyzed_by: Literal["heuristic", "llm", "manual"] = "manual"
