"""A file's claims: which are new, which have changed, and who knows them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property

from pydantic import ValidationError

from loregraph.canon import checks
from loregraph.errors import Invalid
from loregraph.exchange.importing.cast import Cast
from loregraph.exchange.importing.entities import object_ref
from loregraph.exchange.importing.entries import Entry
from loregraph.exchange.importing.memory import Fields, Memory, changes, said
from loregraph.exchange.importing.report import Tally
from loregraph.exchange.rows import ClaimRow, Verbatim
from loregraph.ledger.change import Change
from loregraph.lore.belief import Belief
from loregraph.lore.claim import ClaimPatch, ClaimRecord, Source
from loregraph.lore.entity import Entity
from loregraph.lore.files import Said
from loregraph.lore.model import MAX_NAME

_DEFAULTS: Fields = {
    **dict.fromkeys(["valid_from", "valid_until", "context", "notes", "claimed_by", "source"]),
    "truth_status": "CANON_TRUE",
    "belief_prevalence": 0.5,
    "known_by": (),
    "unknown_to": (),
}
_NOT_STORED_AS_WRITTEN = ("claimed_by", "known_by", "unknown_to", "source")
_REPORT_EVERY = 2000


class ClaimImport:
    def __init__(
        self, change: Change, cast: Cast, memories: Mapping[str, Memory], tally: Tally
    ) -> None:
        self._change = change
        self._cast = cast
        self._memories = memories
        self._tally = tally
        self.added: list[ClaimRecord] = []
        self.revised: list[ClaimRecord] = []
        """Both are still to meet the gate."""

    def take(self, entries: Sequence[Entry]) -> None:
        change = self._change
        stored = change.get(ClaimRecord, [entry.id for entry in entries])
        for done, entry in enumerate(entries):
            if done % _REPORT_EVERY == 0:
                change.report("Reading claims", done, len(entries))
            memory, old = self._memories[entry.row.file], stored.get(entry.id)
            try:
                if old is None or (old.gone and old.id in memory.pruned):
                    self._add(entry, old)
                else:
                    self._revise(entry, old, memory.claims.get(entry.id, {}))
            except (Invalid, ValidationError) as error:
                self._tally.skip(entry.row, error)
            else:
                memory.claims[entry.id] = said(entry.fields)

    def _add(self, entry: Entry, pruned: ClaimRecord | None) -> None:
        row, change = entry.row, self._change
        subject = row.subject and self._cast.entities[self._cast.find(row, row.subject)]
        object_id = self._object_id(row)
        claim = change.mint(
            ClaimRecord,
            None if pruned else entry.id,
            subject_entity_id=subject and subject.id,
            predicate=row.predicate,
            object_entity_id=object_id,
            object_text=row.gloss if object_id or row.object is None else str(row.object),
            canon_ref_entity_version_id=subject and subject.version_id,
            source=_source(row, row.source),
            **self._stored(row, entry.fields),
        )
        if pruned:
            claim = claim.but(id=pruned.id, created_at=pruned.created_at, sequence=pruned.sequence)
        checks.check_answer(claim, change.rulebook)
        self._tell(row, claim.id, {})
        self.added.append(claim)

    def _revise(self, entry: Entry, old: ClaimRecord, before: Said) -> None:
        row, source = entry.row, old.source or Source()
        changed = changes(before, entry.fields, _DEFAULTS)
        if old.state not in ("active", "staged"):
            reason = f"Its claim ({old.id}) is {old.state}, and stays so."
            if changed:
                self._tally.skip(row, reason)
            elif not old.gone:
                self._tally.warn(row, f"{reason} Remove the row, or reopen its conflict.")
            self._tally.counts["unchanged"] += not changed
            return
        label = changed.get("source", source.label)
        if source.file == row.file[:MAX_NAME]:
            moved = old.but(source=_source(row, label))
        else:
            relabelled = Source(label=label, file=source.file, place=source.place)
            moved = old.but(source=relabelled) if label != source.label else old
        claim = ClaimPatch(**self._stored(row, changed)).applied_to(moved) if changed else moved
        if (claim.valid_from, claim.valid_until) != (old.valid_from, old.valid_until):
            checks.check_bounds(claim, self._change.rulebook)
        told = bool(changed.keys() & {"known_by", "unknown_to"}) and self._tell(row, old.id, before)
        told = told or self._tell_newcomers(row, old.id)
        if claim != moved:
            self.revised.append(claim)
        elif claim != old:
            self._change.put(claim)
        updated = claim != moved or label != source.label or told
        self._tally.counts["claims_updated" if updated else "unchanged"] += 1

    def _object_id(self, row: ClaimRow) -> str | None:
        ontology = self._change.rulebook.ontology
        if ref := object_ref(row, ontology):
            return self._cast.find(row, ref)
        is_free_text = isinstance(row.object, str) and not isinstance(row.object, Verbatim)
        if is_free_text and ontology.predicate(row.predicate).takes == "anything":
            return self._cast.named_by(str(row.object))
        return None

    def _stored(self, row: ClaimRow, fields: Fields) -> Fields:
        """Some of a row's fields, as a claim holds them."""
        stored = {k: v for k, v in fields.items() if k not in _NOT_STORED_AS_WRITTEN}
        if "claimed_by" in fields:
            speaker = row.claimed_by and self._cast.find(row, row.claimed_by)
            stored["claimed_by_entity_id"] = speaker
        return stored

    def _tell(self, row: ClaimRow, claim_id: str, before: Said) -> bool:
        """Bring a claim's beliefs into line with `known_by`, and say whether any changed."""
        change, was = self._change, before.get("known_by")
        if row.unknown_to or before.get("unknown_to"):
            return self._tell_all(row, claim_id)
        if not row.known_by and not was:
            return False
        spellings = [str(spelling) for spelling in was] if isinstance(was, list) else []
        knew = {self._memories[row.file].cast.get(spelling) for spelling in spellings}
        know = dict.fromkeys(self._cast.find(row, ref) for ref in row.known_by or ())
        held = {belief.entity_id: belief for belief in self._beliefs.get(claim_id, ())}
        learners = [id for id in know if id not in knew and id not in held]
        lapsed = [belief for id, belief in held.items() if id in knew and id not in know]
        for id in learners:
            change.create(Belief, entity_id=id, claim_id=claim_id)
        for belief in lapsed:
            change.put(belief.but(deleted=True))
        return bool(learners or lapsed)

    def _tell_all(self, row: ClaimRow, claim_id: str) -> bool:
        """Settle every character's belief, for a row that says, or said, who does not know."""
        change, cast = self._change, self._cast
        wanted = {entity.id: True for entity in (self._characters() if row.unknown_to else ())}
        wanted |= {cast.find(row, ref): True for ref in row.known_by or ()}
        wanted |= {cast.find(row, ref): False for ref in row.unknown_to or ()}
        lapsed = []
        for belief in self._beliefs.get(claim_id, ()):
            if wanted.get(belief.entity_id) == belief.believes:
                del wanted[belief.entity_id]
            else:
                lapsed.append(change.put(belief.but(deleted=True)))
        for id, believes in wanted.items():
            change.create(Belief, entity_id=id, claim_id=claim_id, believes=believes)
        return bool(wanted or lapsed)

    def _tell_newcomers(self, row: ClaimRow, claim_id: str) -> bool:
        """What all but some know is also known to the characters added since the last import."""
        if not row.unknown_to or not (beliefs := self._beliefs.get(claim_id)):
            return False
        last = max(belief.sequence for belief in beliefs)
        newcomers = [entity for entity in self._characters() if entity.sequence > last]
        for entity in newcomers:
            self._change.create(Belief, entity_id=entity.id, claim_id=claim_id)
        return bool(newcomers)

    def _characters(self) -> list[Entity]:
        ontology = self._change.rulebook.ontology
        return [
            entity
            for entity in self._cast.entities.values()
            if "Character" in ontology.lineage(ontology.class_name(entity.type))
        ]

    @cached_property
    def _beliefs(self) -> dict[str, list[Belief]]:
        by_claim = defaultdict(list)
        for belief in self._change.base.every(Belief):
            by_claim[belief.claim_id].append(belief)
        return by_claim


def _source(row: ClaimRow, label: str | None) -> Source:
    file, place = row.file[:MAX_NAME].strip(), row.place[:MAX_NAME].strip()
    return Source(label=label, file=file or None, place=place or None)
