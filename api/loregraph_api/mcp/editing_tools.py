"""The tools that add lore, and that list and decide conflicts, history and proposals."""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import Field

from loregraph.generation.quoting import plain, quoted
from loregraph.lore.claim import Truth
from loregraph.lore.conflict import Resolution
from loregraph.lore.entity import Summary
from loregraph.lore.model import Name, When
from loregraph.lore.names import predicate_key, text_key
from loregraph.lore.proposal import ProposalKind
from loregraph_api.client.api import Api, Refusal, merge_target_id, proposal_ids
from loregraph_api.client.words import RESOLUTIONS, counted, proposal_text, resolution_text, short
from loregraph_api.failure import Failure
from loregraph_api.mcp import wording
from loregraph_api.mcp.tool import AccessLevel, EntityFinder, WorldTool, unique_name
from loregraph_api.mcp.wording import SENTENCE, Json, claim_line, conflict_line, section

_NOTE = "Proposed by an assistant."
_MOST_PREDICATES = 80
_SAME_CLAIM = (
    *("object_entity_id", "object_text", "truth_status"),
    *("valid_from", "valid_until", "context"),
)

_CONFLICTS_PER_PAGE = 10
_MOST_RIVALS = 4
_MEANINGS = "; ".join(f"{name}: {meaning}" for name, meaning in RESOLUTIONS.items())

_PAGE = 20
_MOST_CHANGES = 30


class ProposeClaim(WorldTool):
    """Record one fact, myth or rumour that the author wants kept. It takes effect at once unless
    it contradicts canon: then it is staged, and the author decides. Nothing is overwritten. Its
    entities must exist already: see add_entity."""

    requires = AccessLevel.WRITE

    subject: Name
    """The whole name or alias of the entity that the claim is about."""
    predicate: Name
    """Such as born_in and died_in (dates), birthplace, has_father, has_mother, married_to,
    ruler_of, member_of, located_in, ally_of, has_title, has_trait, or is_alive (no object)."""
    object_entity: Name | None = None
    """The whole name of the object, if it is an entity."""
    object_text: Annotated[Name, Field(coerce_numbers_to_str=True)] | None = None
    """The object, if it is a date or other words."""
    truth_status: Truth = "CANON_TRUE"
    """CANON_FALSE is a lie; IN_WORLD_TRUE is widely believed but untrue; UNKNOWN is unassessed."""
    valid_from: When | None = None
    """The story date from which it holds."""
    valid_until: When | None = None
    """The first story date at which it no longer holds."""
    context: Name | None = None
    """A label for the timeline or the disguise in which it holds."""
    source: Name | None = None
    """Where it comes from, such as "Chapter 3"."""
    secret: bool = False
    """Whether to keep it from players."""
    new_predicate: bool = False
    """True to use a predicate that this world has never used. No rule will check it."""

    def run_in(self, world: Api, finder: EntityFinder) -> list[str]:
        target = finder.one(self.object_entity, whole=True) if self.object_entity else {}
        draft = {
            "subject_entity_id": finder.one(self.subject, whole=True)["id"],
            "predicate": self.predicate,
            "object_entity_id": target.get("id"),
            "object_text": self.object_text,
            "truth_status": self.truth_status,
            "valid_from": self.valid_from,
            "valid_until": self.valid_until,
            "context": self.context,
            "source": {"label": self.source} if self.source else None,
            "secret": self.secret,
            "notes": _NOTE,
        }
        if not self.new_predicate:
            self._check_predicate(world)
        if twin := self._twin(world, draft):
            return [f"Nothing was added, as this is on record: {wording.claim_line(twin)}"]
        claim = world.post("/claims", draft, on_conflict="stage")
        conflicts = [wording.conflict_line(c) for c in claim["conflicts_detected"]["conflicts"]]
        warnings = [quoted(w["contradiction_reason"], wording.SENTENCE) for w in claim["warnings"]]
        return [
            *section("Canon is unchanged. Tell the author that these wait for them", conflicts),
            *section("Warnings", warnings),
            f"Recorded as {wording.claim_line(claim)}",
        ]

    def _check_predicate(self, world: Api) -> None:
        """A near miss such as `was_born` would be stored, and pass every rule."""
        try:
            world.get(f"/predicates/{quote(self.predicate, safe='').replace('.', '%2E')}")
            return
        except Refusal as refusal:
            if refusal.status != 404:
                raise
        names = [predicate["name"] for predicate in world.all("/predicates")]
        nearest = get_close_matches(
            predicate_key(self.predicate), names, n=_MOST_PREDICATES, cutoff=0
        )
        raise Failure(
            f"This world has no predicate {quoted(self.predicate)}. Set new_predicate if none of "
            f"these fits, the nearest first: {plain(', '.join(nearest))}."
        )

    def _twin(self, world: Api, draft: Json) -> Json | None:
        """Assistants repeat themselves, and each repeat would be a claim of its own."""
        about = {"entity_id": draft["subject_entity_id"], "predicate": self.predicate}
        for state in ("active", "staged"):
            for claim in world.all("/claims", state=state, **about):
                same = all(
                    text_key(claim[f] or "") == text_key(draft[f] or "") for f in _SAME_CLAIM
                )
                sourced = self.source in (None, (claim["source"] or {}).get("label"))
                if same and sourced and claim["secret"] == self.secret:
                    return dict(claim)
        return None


class AddEntity(WorldTool):
    """Add a character, place, faction or thing that is new to the world, so that claims can name
    it. A name that is taken, or looks like a misspelling of one, is refused."""

    requires = AccessLevel.WRITE

    name: Name
    """Its full name."""
    type: Name
    """Such as Character, Place, Faction, Item, Creature or Event."""
    summary: Summary | None = None
    """A sentence or two. Players can read it, unless the entity is secret."""
    secret: bool = False
    """Whether to keep its very existence from players."""
    distinct: bool = False
    """True if you have seen the entities with names like it, and it is none of them."""

    def run_in(self, world: Api, finder: EntityFinder) -> list[str]:
        if not self.distinct and (alike := finder.resembling(self.name)):
            cause = f"Nothing was added, as {quoted(self.name)} may be here already"
            raise Failure(f"{finder.offer(cause, alike)}\nIf it is none of them, set distinct.")
        draft = self.model_dump(include={"type", "summary", "secret"})
        entity = world.post("/entities", draft | {"canonical_name": self.name})
        warnings = [quoted(warning, wording.SENTENCE) for warning in entity.get("warnings", ())]
        return [
            *section("Warnings", warnings),
            f"Added {wording.entity_line(entity, unique_name(entity))}",
        ]


class ListConflicts(WorldTool):
    """List the contradictions that wait for the author's decision, each with both its sides."""

    about: Name | None = None
    """An entity's name, to keep only the conflicts that involve it."""
    skip: Annotated[int, Field(ge=0)] = 0
    """How many to pass over, to get the next ten."""

    def run_in(self, world: Api, finder: EntityFinder) -> list[str]:
        entity_id = finder.one(self.about)["id"] if self.about else None
        total = world.total("/conflicts", entity_id=entity_id)
        conflicts = world.get(
            "/conflicts", entity_id=entity_id, skip=self.skip, limit=_CONFLICTS_PER_PAGE
        )
        entries = [_with_sides(world, conflict) for conflict in conflicts]
        if total > self.skip + _CONFLICTS_PER_PAGE:
            return [
                *section("Open conflicts", entries, total),
                f"Next: skip {self.skip + _CONFLICTS_PER_PAGE}.",
            ]
        return section("Open conflicts", entries, total) or [f"None to show: {total} are open."]


class ResolveConflict(WorldTool):
    """Settle an open conflict. This changes canon, so use it only to carry out what the author
    has decided. The author can undo it."""

    requires = AccessLevel.RESOLVE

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

    def run_in(self, world: Api, finder: EntityFinder) -> list[str]:
        conflicts = {conflict["id"]: conflict for conflict in world.all("/conflicts")}
        id = _id_in_conflicts(self.conflict, conflicts, "open conflict")
        rivals = conflicts[id]["conflicting_claim_ids"]
        choice = {
            "resolution": self.resolution,
            "resolution_note": self.note,
            "at": self.at,
            "existing_context": self.old_context,
            "new_context": self.new_context,
            "existing_claim_id": self.old_claim
            and _id_in_conflicts(self.old_claim, rivals, "old claim"),
        }
        return [plain(resolution_text(world.post(f"/conflicts/{id}/resolve", choice)))]


def _with_sides(world: Api, conflict: Json) -> str:
    sides = [("old", id) for id in conflict["conflicting_claim_ids"][:_MOST_RIVALS]]
    lines = [
        f"  {age}: {claim_line(world.get(f'/claims/{id}'))} [claim:{short(id)}]"
        for age, id in (*sides, ("new", conflict["claim_id"]))
    ]
    return "\n".join([conflict_line(conflict), *lines])


def _id_in_conflicts(tag: str, ids: Iterable[str], kind: str) -> str:
    if id := _tagged(tag, ids):
        return id
    raise Failure(f"{quoted(tag)} is not the tag of one {kind}. Get it from list_conflicts.")


def _tagged(tag: str, ids: Iterable[str]) -> str | None:
    """The one id that a tag such as `conflict:3f9a12bc` is the start of."""
    start = re.search(r"[0-9a-f]{8}[0-9a-f-]*", tag.lower())
    matches = [id for id in ids if start and id.startswith(start[0])]
    return matches[0] if len(matches) == 1 else None


class ListHistory(WorldTool):
    """List the author's deletions, merges, imports and changes of rules, newest first. This is
    the record of editing, not lore: do not state any of it as a fact of the world."""

    about: Name | None = None
    """An entity's name, to keep only what changed it or its claims."""
    skip: Annotated[int, Field(ge=0)] = 0
    """How many to pass over, to get the next twenty."""

    def run_in(self, world: Api, finder: EntityFinder) -> list[str]:
        entity_id = finder.one(self.about)["id"] if self.about else None
        return _listing(world, "/history", "Actions", _action_line, self.skip, entity_id=entity_id)


class UndoAction(WorldTool):
    """Undo one action. This changes canon, so use it only when the author asks for it. Later
    edits are kept, and the undo can itself be undone."""

    requires = AccessLevel.RESOLVE

    action: Name
    """Its tag from list_history, such as "action:3f9a12bc"."""
    dry_run: bool = False
    """True to learn what would change, and change nothing."""

    def run_in(self, world: Api, finder: EntityFinder) -> list[str]:
        id = _tagged(self.action, [action["id"] for action in world.all("/history")])
        if id is None:
            raise Failure(
                f"{quoted(self.action)} is not an action's tag. Get it from list_history."
            )
        undo = world.post(f"/history/{id}/undo", on_conflict="stage", dry_run=self.dry_run)
        changes = [quoted(line, SENTENCE) for line in undo["changes"][:_MOST_CHANGES]]
        return [
            "Nothing has changed, as this is a dry run." if self.dry_run else _action_line(undo),
            *section("Changes", changes, len(undo["changes"])),
        ]


def _listing(
    world: Api, path: str, heading: str, line: Callable[[Json], str], skip: int, **filters: object
) -> list[str]:
    """One page of a list, and how to get the next."""
    total = world.total(path, **filters)
    found = world.get(path, **filters, skip=skip, limit=_PAGE)
    more = [f"Next: skip {skip + _PAGE}."] if total > skip + _PAGE else []
    lines = [*section(heading, list(map(line, found)), total), *more]
    return lines or [f"None to show: there are {total}."]


def _action_line(action: Json) -> str:
    mark = " (undone)" if action["undone_by"] else ""
    text = quoted(action["text"], SENTENCE)
    return f"{action['created_at'][:10]}: {text}{mark} [action:{short(action['id'])}]"


class ReadManuscript(WorldTool):
    """Read the world's chapters, and propose their cast and facts. Canon is not changed."""

    requires = AccessLevel.WRITE

    def run_in(self, world: Api, finder: EntityFinder) -> list[str]:
        read = world.post("/read")
        made = counted(read["proposals_created"], "new proposal")
        words = counted(read["words_read"], "new word")
        return [f"Read {words}: {made}, {read['proposals_open']} open.", *read["not_checked"]]


class ListProposals(WorldTool):
    """List what reading has proposed, each with a quotation. None of it is canon yet."""

    kind: ProposalKind | None = None
    """Only proposals of this kind."""
    skip: Annotated[int, Field(ge=0)] = 0
    """How many to pass over, to get the next twenty."""

    def run_in(self, world: Api, finder: EntityFinder) -> list[str]:
        return _listing(world, "/proposals", "Proposals", _proposal_line, self.skip, kind=self.kind)


class DecideProposals(WorldTool):
    """Accept, reject, mend or merge proposals. This changes canon, so use it only as the author
    asks. It can be undone."""

    requires = AccessLevel.RESOLVE

    ids: Annotated[list[Name], Field(min_length=1, max_length=100)]
    """Their ids, from list_proposals."""
    decision: Literal["accept", "reject", "mend", "merge"]
    """What to do with them."""
    value: Name | None = None
    """To mend: the right name, or a fact's right value. To merge: the entity or the proposal."""

    def run_in(self, world: Api, finder: EntityFinder) -> list[str]:
        ids = proposal_ids(world, self.ids)
        if self.decision in ("accept", "reject"):
            decided = world.post(f"/proposals/{self.decision}", {"ids": ids})
            staged = counted(decided["claims_staged"], "claim")
            done = f"{counted(len(decided['proposals']), 'proposal')} {self.decision}ed."
            return [
                done,
                *[f"At odds with canon, and so staged: {staged}."] * bool(decided["claims_staged"]),
            ]
        if not self.value:
            raise Failure(f"To {self.decision} a proposal, give a value.")
        return [self._patch(world, f"/proposals/{id}", self.value) for id in ids]

    def _patch(self, world: Api, path: str, value: str) -> str:
        old = world.get(path)
        if self.decision == "merge":
            patch: Json = {"merge_into": merge_target_id(world, value)}
        elif old["kind"] != "claim":
            patch = {old["kind"]: value if old["kind"] == "alias" else {"canonical_name": value}}
        elif old["claim"]["object_entity_id"]:
            patch = {"claim": {"object_entity_id": merge_target_id(world, value)}}
        else:
            patch = {"claim": {"object_text": value}}
        new = world.request("PATCH", path, json=patch).json()
        return f"{new['status'].capitalize()}: {quoted(proposal_text(new), SENTENCE)}"


def _proposal_line(proposal: Json) -> str:
    first = proposal["evidence"][0]
    return (
        f"{short(proposal['id'])} {quoted(proposal_text(proposal), SENTENCE)} "
        f"(confidence {proposal['confidence']}, {counted(proposal['mentions'], 'mention')}) "
        f"in {quoted(first['document_title'])}: {quoted(first['text'], SENTENCE)}"
    )
