"""Reading the book, and reviewing what that proposes, one at a time."""

from typing import Any

from fastapi import Response

from loregraph import Invalid, ProposalPatch
from loregraph.lore.model import Page
from loregraph.lore.names import fold
from loregraph.lore.proposal import Decided, Proposal
from loregraph_api.client.words import counted
from loregraph_api.web import names
from loregraph_api.web.notices import Notice
from loregraph_api.web.routing import page_router
from loregraph_api.web.visit import Inside

router = page_router()

_BEFORE, _LISTED, _SUGGESTED, _ALL = 2, 9, 300, 2**31
_KINDS = ("entity", "alias", "claim")


@router.get("/proposals")
def review(visit: Inside) -> Response:
    return _review(visit, None)


@router.post("/proposals")
def accept_the_sure(visit: Inside) -> Response:
    with visit.attempt():
        typed = visit.share("confidence")
        decided = visit.world.proposals.accept(confidence=0.9 if typed is None else typed)
        return visit.done("/proposals", _notice(visit, decided))
    return review(visit)


@router.post("/read")
def read(visit: Inside) -> Response:
    with visit.attempt():
        done = visit.world.proposals.read(strategy="llm" if visit.ticked("llm") else "pattern")
        made = counted(done.proposals_created, "new proposal")
        text = f"Read {counted(done.words_read, 'word')}: {made}."
        if not done.words_read:
            text = f"No text is new since the last reading: {made}."
        return visit.done("/proposals", Notice(text, done.not_checked))
    return review(visit)


@router.get("/proposals/{proposal_id}")
def proposal(visit: Inside, proposal_id: str) -> Response:
    return _review(visit, visit.world.proposals.get(proposal_id))


@router.post("/proposals/{proposal_id}")
def decide(visit: Inside, proposal_id: str) -> Response:
    proposals = visit.world.proposals
    shown, waiting = proposals.get(proposal_id), proposals.page(limit=_ALL).items
    with visit.attempt():
        if visit.typed("decision") == "reject":
            notice = _notice(visit, proposals.reject([shown.id]))
        elif visit.typed("decision") == "merge":
            into = _entity_id(visit, waiting, visit.typed("into"), shown.entity_id)
            proposals.update(shown.id, ProposalPatch(merge_into=into), if_match=visit.etag)
            notice = Notice(f"Merged “{shown.text}” into {visit.typed('into')}.", undo=visit.undo())
        else:
            if shown.status == "open":
                visit.require_etag(shown.etag)
            filled = _as_typed(visit, shown, waiting)
            if changed := visit.changed(filled) & filled.keys():
                patch = _patch(visit, shown, waiting, changed)
                proposals.update(shown.id, patch, if_match=visit.etag)
            notice = _notice(visit, proposals.accept([shown.id]))
        ids = [each.id for each in waiting]
        left = {each.id for each in proposals.page(limit=_ALL)}
        onward = (id for id in ids[ids.index(shown.id) if shown.id in ids else 0 :] if id in left)
        return visit.done(f"/proposals/{next(onward, '')}".rstrip("/"), notice)
    return proposal(visit, proposal_id)


def _review(visit: Inside, shown: Proposal | None) -> Response:
    world = visit.world
    waiting = world.proposals.page(limit=_ALL).items
    firsts = {kind: [each for each in waiting if each.kind == kind] for kind in _KINDS}
    rejected = world.proposals.page(status="rejected", skip=visit.skip(), limit=_LISTED)
    is_rejected = shown.status == "rejected" if shown else visit.typed("status") == "rejected"
    listed = rejected.items if is_rejected else waiting
    shown = shown or next(iter(listed), None)
    place = next((at for at, each in enumerate(listed) if shown and each.id == shown.id), -1)
    start = 0 if is_rejected else max(0, place - _BEFORE)
    known = world.entities.page(limit=_SUGGESTED).items
    return visit.show(
        "proposals.html",
        _as_typed(visit, shown, waiting) if shown else {},
        etag=shown and shown.etag,
        shown=shown,
        queue=Page(listed[start : start + _LISTED], rejected.total if is_rejected else len(listed)),
        steps={
            key: listed[at].id
            for key, at in (("j", place + 1), ("k", place - 1))
            if 0 <= at < len(listed)
        },
        kinds=firsts,
        is_rejected=is_rejected,
        has_rejected=rejected.total > 0,
        limit=_LISTED,
        cast=[
            *names.spellings(world, known),
            *(each.text for each in firsts["entity"][:_SUGGESTED]),
        ],
        has_text=world.views.documents(None, 0, 0).total > 0,
        has_model=world.proposals.can_use_llm,
    )


def _as_typed(visit: Inside, shown: Proposal, waiting: list[Proposal]) -> dict[str, Any]:
    if shown.kind == "alias":
        return {"alias": shown.alias}
    if shown.entity:
        return vars(shown.entity) | {"aliases": "; ".join(shown.entity.aliases)}
    assert shown.claim
    proposed = {each.entity_id: each.text for each in waiting if each.kind == "entity"}
    labels = visit.world.views.labels(shown.claim.entity_ids)
    called = {id: label.text for id, label in labels.items()} | proposed
    return {
        "subject": called.get(shown.claim.subject_entity_id, ""),
        "predicate": shown.claim.predicate.replace("_", " "),
        "object": called.get(shown.claim.object_entity_id) or shown.claim.object_text or "",
    }


def _patch(
    visit: Inside, shown: Proposal, waiting: list[Proposal], changed: set[str]
) -> ProposalPatch:
    fields: dict[str, Any] = {name: visit.form[name] for name in changed}
    if "aliases" in fields:
        fields["aliases"] = [name for name in fields["aliases"].split(";") if name.strip()]
    if "subject" in fields:
        fields["subject_entity_id"] = _entity_id(visit, waiting, fields.pop("subject"))
    if "object" in fields:
        value = fields.pop("object").strip() or None
        takes = visit.world.views.ontology.predicate(visit.typed("predicate") or "").takes
        id = _entity_id(visit, waiting, value) if takes == "entity" else None
        fields |= {"object_entity_id": id, "object_text": None if id else value}
    return ProposalPatch.model_validate(fields if shown.kind == "alias" else {shown.kind: fields})


def _entity_id(
    visit: Inside, waiting: list[Proposal], typed: str | None, besides: str | None = None
) -> str | None:
    """Of an entity that is proposed or in canon."""
    if not typed or not typed.strip():
        raise Invalid("Name the character, the place or the faction that you mean.")
    proposed = [p for p in waiting if p.kind == "entity" and p.entity and p.entity_id != besides]
    named = [p for p in proposed if fold(p.text) == fold(typed)]
    named = named or [p for p in proposed if p.entity and fold(typed) in map(fold, p.entity.names)]
    return named[0].entity_id if len(named) == 1 else names.require(visit.world, typed.strip())


def _notice(visit: Inside, decided: Decided) -> Notice:
    if not decided.action:
        return Notice("There was nothing to decide.")
    staged = counted(decided.claims_staged, "fact")
    details = (
        [f"At odds with your canon, and so in the inbox: {staged}."]
        if decided.claims_staged
        else []
    )
    return Notice(f"{decided.action.text}.", details, visit.undo())
