"""The author's decisions on proposals: accepting, rejecting, mending and merging."""

from collections.abc import Collection, Iterable, Sequence
from uuid import UUID, uuid5

from loregraph.canon import checks, snippets
from loregraph.canon.cascades import check_keys_are_free
from loregraph.canon.concurrency import check_unchanged
from loregraph.canon.writing import admit, guard, writing
from loregraph.errors import Invalid, NotFound, Refused
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View, missing
from loregraph.lore.claim import READ_IN, ClaimDraft, ClaimRecord, Source
from loregraph.lore.document import DocumentRecord, Snippet
from loregraph.lore.entity import MOST_NAMES, Entity, EntityDraft
from loregraph.lore.linking import Linker
from loregraph.lore.model import Page, new_id
from loregraph.lore.names import fold, text_key
from loregraph.lore.proposal import (
    MOST_EVIDENCE,
    Decided,
    Proposal,
    ProposalKind,
    ProposalPatch,
    ProposalRecord,
    ProposalStatus,
    Suggestion,
)
from loregraph.lore.sentences import sentence
from loregraph.store.terms import LG, literal

_KINDS = ("entity", "alias", "claim")


class Pending:
    """A world's proposals, and the entities that their ids stand for, in canon or not yet."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.records = {record.id: record for record in view.every(ProposalRecord)}
        self.of_entity = {
            r.entity_id: r for r in self.records.values() if r.kind == "entity" and r.entity_id
        }
        ids = {id for record in self.records.values() for id in _parties(record)}
        self._canon = view.get(
            Entity, ids | {r.merged_into or "" for r in self.records.values()} - {""}
        )

    def put(self, change: Change, record: ProposalRecord) -> ProposalRecord:
        record = self.records[record.id] = change.put(record)
        if record.kind == "entity" and record.entity_id:
            self.of_entity[record.entity_id] = record
        return record

    def survivor(self, id: str) -> str:
        """The id of what an entity or a proposed one has been merged into, or else its own."""
        seen = set()
        while id not in seen:
            seen.add(id)
            stored, proposed = self._stored(id), self.of_entity.get(id)
            id = (stored and stored.merged_into) or (proposed and proposed.merged_into) or id
        return id

    def in_canon(self, id: str) -> Entity | None:
        entity = self._stored(self.survivor(id))
        return entity if entity and not entity.gone else None

    def entity(self, id: str) -> Entity | None:
        """As it is in canon, or as it is proposed. None if it was rejected or deleted."""
        id = self.survivor(id)
        proposed = self.of_entity.get(id)
        if proposed and proposed.entity and proposed.status == "open" and not self.in_canon(id):
            return Entity.model_construct(None, id=id, **vars(proposed.entity))
        return self.in_canon(id)

    def current(self, claim: ClaimDraft) -> ClaimDraft:
        ends = ("subject_entity_id", "object_entity_id")
        return claim.but(**{e: self.survivor(id) for e in ends if (id := getattr(claim, e))})

    def is_live(self, record: ProposalRecord) -> bool:
        return record.kind == "entity" or all(map(self.entity, _parties(record)))

    def as_read(self, record: ProposalRecord) -> Proposal:
        fields = {name: getattr(record, name) for name in Proposal.model_fields if name != "text"}
        named = {self.survivor(id): self._named(id) for id in _parties(record)}
        if record.claim:
            fields["claim"] = claim = self.current(record.claim)
            text = sentence(claim, named, self._view.rulebook.ontology)
        elif record.entity:
            text = record.entity.canonical_name
        else:
            ((fields["entity_id"], owner),) = named.items()
            fields["entity"] = EntityDraft(
                type=owner.type, canonical_name=owner.canonical_name, aliases=(record.alias or "",)
            )
            text = f"{owner.canonical_name} is also called {record.alias}"
        return Proposal(**fields, text=text)

    def _named(self, id: str) -> Entity:
        """Whatever has become of it."""
        id = self.survivor(id)
        proposed = self.of_entity.get(id)
        draft = (proposed and proposed.entity) or EntityDraft(
            type="Thing", canonical_name="Someone"
        )
        return self.entity(id) or self._stored(id) or Entity.model_construct(None, **vars(draft))

    def _stored(self, id: str) -> Entity | None:
        if isinstance(self._view, Change) or (id not in self._canon and id not in self.of_entity):
            self._canon |= self._view.get(Entity, [id])
        return self._canon.get(id)


class Decisions:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def page(
        self,
        *,
        kind: ProposalKind | None = None,
        status: ProposalStatus = "open",
        skip: int = 0,
        limit: int = 100,
    ) -> Page[Proposal]:
        """Entities first, then aliases, then facts: of each, those that matter most first."""
        pending = Pending(self._ledger)
        wanted = [r for r in _ranked(self._ledger, pending, status) if kind in (None, r.kind)]
        return Page(list(map(pending.as_read, wanted[skip : skip + limit])), len(wanted))

    def get(self, id: str) -> Proposal:
        return Pending(self._ledger).as_read(self._ledger.one(ProposalRecord, id))

    def accept(self, ids: Collection[str] = (), *, confidence: float | None = None) -> Decided:
        """Put these into canon, and all that are open and have at least this confidence.

        A claim passes the gate, and is staged if it clashes.
        """
        with writing(self._ledger) as change:
            pending = Pending(change)
            chosen = [change.one(ProposalRecord, id) for id in ids]
            if confidence is not None:
                chosen += _sure_enough(change, pending, confidence)
            done = _Acceptance(change, pending).run(chosen)
            decided = _describe(change, pending, "accept", "Accepted", done)
        claims = (
            claim for claim in change.written(ClaimRecord) if claim.id in map(_claim_id, done)
        )
        staged = sum(claim.state == "staged" for claim in claims)
        return Decided(proposals=decided, claims_staged=staged, action=change.action)

    def reject(self, ids: Collection[str]) -> Decided:
        """They are never proposed again, nor is any fact about a rejected entity."""
        with writing(self._ledger) as change:
            pending, done = Pending(change), []
            for record in [change.one(ProposalRecord, id) for id in dict.fromkeys(ids)]:
                if record.status != "rejected":
                    _require_open(pending, record)
                    done.append(pending.put(change, record.but(status="rejected")))
            decided = _describe(change, pending, "reject", "Rejected", done)
        return Decided(proposals=decided, action=change.action)

    def update(self, id: str, patch: ProposalPatch, *, if_match: str | None = None) -> Proposal:
        """Mend an open proposal, or merge it. To merge one into an entity in canon accepts it."""
        with writing(self._ledger) as change:
            pending, old = Pending(change), change.one(ProposalRecord, id)
            _require_open(pending, old)
            check_unchanged(old, if_match, "This proposal")
            record = _mended(change, pending, old, patch)
            if record != old:
                record = pending.put(change, record.but(mended=True))
            if patch.merge_into:
                record = _merge(change, pending, record, patch.merge_into)
            return pending.as_read(record)


def _ranked(view: View, pending: Pending, status: ProposalStatus) -> list[ProposalRecord]:
    records = [record for record in pending.records.values() if record.status == status]
    if status == "open":
        cited = view.get(DocumentRecord, {e.document_id for r in records for e in r.evidence})
        records = [
            record
            for record in records
            if pending.is_live(record)
            and any(not cited[e.document_id].gone for e in record.evidence)
        ]

    def importance(record: ProposalRecord) -> float:
        if record.kind != "claim":
            return record.mentions * record.confidence
        about = (pending.of_entity.get(pending.survivor(id)) for id in _parties(record))
        return record.confidence * max(each.mentions if each else 1 for each in about)

    return sorted(records, key=lambda r: (_KINDS.index(r.kind), -importance(r), r.sequence))


def _sure_enough(change: Change, pending: Pending, confidence: float) -> list[ProposalRecord]:
    """A sure fact does not bring in an unsure entity."""
    sure = [r for r in _ranked(change, pending, "open") if r.confidence >= confidence]
    coming = {record.entity_id for record in sure if record.kind == "entity"}
    return [
        record
        for record in sure
        if all(pending.in_canon(id) or pending.survivor(id) in coming for id in _parties(record))
    ]


class _Acceptance:
    def __init__(self, change: Change, pending: Pending) -> None:
        self._change, self._pending = change, pending
        self._done: list[ProposalRecord] = []

    def run(self, chosen: Sequence[ProposalRecord]) -> list[ProposalRecord]:
        for done, record in enumerate(sorted(chosen, key=lambda r: _KINDS.index(r.kind))):
            self._change.report("Accepting proposals", done, len(chosen))
            self._accept(self._pending.records[record.id])
        _link(self._change)
        return self._done

    def _accept(self, record: ProposalRecord) -> None:
        if record.status in ("accepted", "merged"):
            return
        change, pending = self._change, self._pending
        if record.entity and record.entity_id:
            record = record.but(merged_into=self._make(record.entity_id, record.entity))
        elif record.claim:
            for id in record.claim.entity_ids:
                self._entity(id, record)
            self._admit(record, pending.current(record.claim))
        elif record.entity_id and record.alias:
            _add_names(change, self._entity(record.entity_id, record), [record.alias])
        self._done.append(pending.put(change, record.but(status="accepted")))

    def _entity(self, id: str, needed_by: ProposalRecord) -> Entity:
        pending = self._pending
        if not pending.in_canon(id) and pending.entity(id):
            self._accept(pending.of_entity[pending.survivor(id)])
        if entity := pending.in_canon(id):
            return entity
        raise Refused(
            f"“{pending.as_read(needed_by).text}” is about someone who has been rejected or "
            "deleted. Accept or restore them first."
        )

    def _make(self, id: str, draft: EntityDraft) -> str | None:
        """Returns the id of the entity that has had this name since it was proposed, if one has."""
        change = self._change
        bearers = change.find(Entity, LG.nameKey, [literal(text_key(draft.canonical_name))])
        same = [e for e in bearers if fold(e.canonical_name) == fold(draft.canonical_name)]
        if len(same) == 1 and not draft.key:
            _add_names(change, same[0], draft.names)
            return same[0].id if same[0].id != id else None
        # An acceptance that was undone has left its entity deleted.
        if old := change.get(Entity, [id]).get(id):
            entity = change.put(old.but(**vars(draft), deleted=False, version_id=new_id()))
        else:
            entity = change.create(Entity, id, **vars(draft), version_id=new_id())
        check_keys_are_free(change, [entity])
        return None

    def _admit(self, record: ProposalRecord, draft: ClaimDraft) -> None:
        change, id = self._change, _claim_id(record)
        documents = change.get(DocumentRecord, [each.document_id for each in record.evidence])
        living = [each for each in record.evidence if not documents[each.document_id].gone]
        for each in living:
            words = " ".join(each.text.split())
            passages = snippets.present(change, documents[each.document_id])
            if holder := next((s for s in passages if words in " ".join(s.text.split())), None):
                draft = draft.but(snippet_id=holder.id, notes=READ_IN + words)
                break
        else:
            first = documents[record.evidence[0].document_id]
            draft = draft.but(
                source=Source(label=first.title),
                secret=draft.secret or first.secret,
                revealed_in=draft.revealed_in or first.id,
            )
        if old := change.get(ClaimRecord, [id]).get(id):
            claim = old.but(**vars(draft), state="active")
        else:
            claim = change.mint(ClaimRecord, id, **vars(draft))
        admit(change, checks.with_references(change, claim), "stage")


def _mended(
    change: Change, pending: Pending, record: ProposalRecord, patch: ProposalPatch
) -> ProposalRecord:
    for name in _KINDS:
        if getattr(patch, name) and name != record.kind:
            raise Invalid(
                f"This proposal is of the kind {record.kind}. Give `{record.kind}`, not `{name}`."
            )
    if patch.entity and record.entity:
        return record.but(entity=patch.entity.applied_to(record.entity))
    if patch.claim and record.claim:
        claim = patch.claim.applied_to(record.claim)
        if patch.claim.object_text and not patch.claim.object_entity_id:
            claim = claim.but(object_entity_id=None)
        elif patch.claim.object_entity_id and not patch.claim.object_text:
            claim = claim.but(object_text=None)
        if not claim.subject_entity_id:
            raise Invalid("A fact needs a subject. Name one, or reject the proposal.")
        for id in claim.entity_ids:
            if not pending.entity(id):
                raise missing(Entity, id)
        checks.check_answer(claim, change.rulebook)
        checks.check_bounds(claim, change.rulebook)
        return record.but(claim=claim)
    return record.but(alias=patch.alias or record.alias)


def _merge(change: Change, pending: Pending, record: ProposalRecord, into: str) -> ProposalRecord:
    if record.kind == "claim":
        raise Invalid("A fact cannot be merged. Mend its subject or its object instead.")
    other = pending.records.get(into)
    target = pending.entity(other.entity_id or into if other and other.kind == "entity" else into)
    if target is None:
        raise NotFound(
            f"merge_into: no entity, and no open proposal of one, has the id {into}. Check the id."
        )
    if record.kind == "entity" and target.id == record.entity_id:
        raise Invalid("A proposal cannot be merged into itself. Name another.")
    names = record.entity.names if record.entity else (record.alias or "",)
    name, is_canon = names[0], bool(pending.in_canon(target.id))
    if is_canon:
        if record.entity and record.entity.secret and not target.secret:
            raise Refused(
                f"“{name}” is only in secret documents, and an alias of {target.canonical_name} "
                "would be public. Accept it as an entity of its own, or mend it to be public first."
            )
        _add_names(change, target, names)
        _link(change)
    else:
        host = pending.of_entity[target.id]
        assert host.entity
        merged = host.but(
            entity=host.entity.but(
                aliases=_with_names(target, names),
                secret=host.entity.secret or bool(record.entity and record.entity.secret),
            ),
            mentions=host.mentions + record.mentions,
            evidence=(*host.evidence, *record.evidence)[: 2 * MOST_EVIDENCE],
            mended=True,
        )
        pending.put(change, merged)
    change.describe("merge_proposal", f"Merged the proposed {name} into {target.canonical_name}")
    owner = {"merged_into" if record.kind == "entity" else "entity_id": target.id}
    return pending.put(change, record.but(status="accepted" if is_canon else "merged", **owner))


def _with_names(entity: Entity, names: Iterable[str]) -> tuple[str, ...]:
    spelt = {fold(name): name for name in (*names, *entity.names)}
    order = dict.fromkeys(map(fold, (*entity.names, *names)))
    return tuple(spelt[key] for key in order)[1 : MOST_NAMES + 1]


def _add_names(change: Change, entity: Entity, names: Iterable[str]) -> None:
    if (aliases := _with_names(entity, names)) != entity.aliases:
        change.put(entity.but(aliases=aliases, version_id=new_id()))
        guard(change, "stage", "")


def _link(change: Change) -> None:
    """Give the passages their mentions of the entities that this change makes or names anew."""
    if ids := {entity.id for entity in change.written(Entity)}:
        names = ((e.id, n, n == e.canonical_name) for e in change.every(Entity) for n in e.names)
        passages = [snippet for snippet in change.every(Snippet) if not snippet.retired]
        snippets.link(change, Linker(names).only(ids), passages)


def _require_open(pending: Pending, record: ProposalRecord) -> None:
    if record.status != "open":
        raise Refused(
            f"“{pending.as_read(record).text}” has been {record.status} already. To decide again, "
            "undo that in the world's history."
        )


def _describe(
    change: Change, pending: Pending, kind: str, verb: str, done: Sequence[ProposalRecord]
) -> list[Proposal]:
    decided = list(map(pending.as_read, done))
    if decided:
        what = f"{len(decided):,} proposals" if decided[1:] else f"the proposal “{decided[0].text}”"
        change.describe(f"{kind}_proposals", f"{verb} {what}")
    return decided


def _parties(record: Suggestion) -> list[str]:
    return record.claim.entity_ids if record.claim else [record.entity_id or ""]


def _claim_id(record: ProposalRecord) -> str:
    return str(uuid5(UUID(record.id), "claim"))
