"""Prompts for generators, and checks on their answers."""

from fastapi import Response

from loregraph.generation.requests import (
    Answer,
    AnswerRequest,
    Context,
    ContextRequest,
    Verdict,
    VerifyRequest,
)
from loregraph.lore.analysis import Mismatch
from loregraph_api.http.wiring import OpenWorld, Paged, listed, world_router

router = world_router("Generators")


@router.post("/context")
def build_context(world: OpenWorld, request: ContextRequest) -> Context:
    """The lore for a question, as the start of a prompt, within `max_tokens`."""
    return world.prompts.context(request)


@router.post("/verify")
def verify_answer(world: OpenWorld, request: VerifyRequest) -> Verdict:
    """Check an answer against the ledger, mend its caveats, and log what was wrong."""
    return world.prompts.verify(request)


@router.post("/answer")
def answer_question(world: OpenWorld, request: AnswerRequest) -> Answer:
    """Put a question and its lore to the configured model, and verify the reply."""
    return world.prompts.answer(request)


@router.get("/mismatches")
def list_mismatches(world: OpenWorld, paging: Paged, response: Response) -> list[Mismatch]:
    """Every finding so far, in full and oldest first. It holds secrets."""
    return listed(world.prompts.mismatches(**paging.window), response)
