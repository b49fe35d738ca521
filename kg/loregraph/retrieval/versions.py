"""Claims as they would be without the conflicts that a reader may not know of.

A conflict with a hidden side, or whose newcomer is of another context, does not exist for a reader.
So neither does what it did: ending, correcting, labelling, rejecting or staging a claim. That is
read from the claims' revisions, so nothing more is stored, and older worlds need no migration.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise

from loregraph.canon.resolutions import carry_out
from loregraph.errors import LoreError
from loregraph.ledger.change import Change, Moment
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.model import R
from loregraph.lore.names import text_key
from loregraph.recency import MostRecent
from loregraph.retrieval.following import Revised
from loregraph.retrieval.search import Roll

_READERS_KEPT = 64
_OUTCOMES = ("state", "superseded_by")
_CHOSEN = ("valid_from", "valid_until", "context")
_STAMPS = ("updated_at", "written_by")


@dataclass(frozen=True, eq=False)
class Versions:
    """The records that one reader sees otherwise than they are stored."""

    claims: Mapping[str, ClaimRecord] = field(default_factory=dict)
    conflicts: Mapping[str, ConflictRecord] = field(default_factory=dict)
    """Those that a hidden resolution made obsolete. For this reader they are still open."""


AS_STORED = Versions()


def is_of_another_context(claim: ClaimRecord, context: str | None) -> bool:
    return bool(context and claim.context and text_key(claim.context) != text_key(context))


class ConflictIndex:
    """Every conflict that is open or was resolved, by its claims. Its owner holds the lock."""

    def __init__(self, ledger: Ledger, hidden: Roll) -> None:
        self._ledger, self._hidden, self._rulebook = ledger, hidden, ledger.rulebook
        self._conflicts: dict[str, ConflictRecord] = {}
        self._by_claim: defaultdict[str, set[str]] = defaultdict(set)
        self._hidden_sides: set[str] = set()
        self._log_read = len(hidden.log)
        self._newcomers: dict[str, ClaimRecord] = {}
        self._cache = MostRecent[tuple[frozenset[str], str | None], Versions](_READERS_KEPT)
        for conflict in ledger.each(ConflictRecord):
            self._put(conflict)

    def note(self, news: Iterable[Revised]) -> None:
        for _, record in news:
            if isinstance(record, ConflictRecord):
                self._put(record)
            elif record.id in self._by_claim:
                self._newcomers.pop(record.id, None)
                self._cache.clear()
        if self._rulebook is not self._ledger.rulebook:
            self._rulebook = self._ledger.rulebook
            self._cache.clear()

    def versions(
        self, knows: Container[str] | None, context: str | None, unread: frozenset[str]
    ) -> Versions:
        """For a reader who knows these of the hidden claims, or all if None, but not the unread."""
        marked = self._hidden.log[self._log_read :]
        self._log_read += len(marked)
        self._hidden_sides.difference_update(marked)
        self._hidden_sides.update(i for i in marked if i in self._by_claim and i in self._hidden)
        unseen = frozenset(
            () if knows is None else (i for i in self._hidden_sides if i not in knows)
        )
        unseen |= unread.intersection(self._by_claim) if unread else unread
        key = unseen, context and text_key(context)
        if key not in self._cache:
            self._cache[key] = self._work_out(unseen, context)
        return self._cache[key]

    def _put(self, conflict: ConflictRecord) -> None:
        self._cache.clear()
        self._conflicts.pop(conflict.id, None)
        if conflict.status != "obsolete" and not conflict.gone:
            self._conflicts[conflict.id] = conflict
        for id in conflict.claim_ids:
            self._by_claim[id].add(conflict.id)
            if id in self._hidden:
                self._hidden_sides.add(id)

    def _involving(self, claim_ids: Iterable[str]) -> list[ConflictRecord]:
        ids = {id for claim_id in claim_ids for id in self._by_claim[claim_id]}
        return [self._conflicts[id] for id in ids if id in self._conflicts]

    def _of_other_contexts(self, context: str) -> list[ConflictRecord]:
        ids = {conflict.claim_id for conflict in self._conflicts.values()}
        self._newcomers |= self._ledger.get(ClaimRecord, ids - self._newcomers.keys())
        others = {id for id in ids if is_of_another_context(self._newcomers[id], context)}
        conflicts = [c for c in self._involving(others) if c.claim_id in others]
        histories = self._ledger.revisions(ClaimRecord, {c.claim_id for c in conflicts if c.choice})

        def came_labelled(conflict: ConflictRecord) -> bool:
            # The resolution itself may have given the newcomer its label.
            step = _step(histories.get(conflict.claim_id, ()), conflict.updated_at)
            return conflict.live or not step or is_of_another_context(step[0], context)

        return list(filter(came_labelled, conflicts))

    def _work_out(self, unseen: frozenset[str], context: str | None) -> Versions:
        hidden = [*self._involving(unseen), *(self._of_other_contexts(context) if context else ())]
        if not hidden:
            return AS_STORED
        newcomers = {conflict.claim_id for conflict in hidden}
        theirs = [c for c in self._involving(newcomers) if c.claim_id in newcomers]
        # A newcomer's choices take effect in one write, which is undone whole.
        writes = {(c.claim_id, c.updated_at) for c in hidden if not c.live}
        undone = [c for c in theirs if not c.live and (c.claim_id, c.updated_at) in writes]
        replay = _Replay(self._ledger, newcomers, undone)
        for conflict in sorted(undone, key=lambda conflict: conflict.updated_at, reverse=True):
            replay.undo(conflict)
        reopened = replay.reopen(unseen, context)
        known = defaultdict(list)
        unknown = {conflict.id for conflict in hidden}
        for conflict in (*undone, *(c for c in theirs if c.live), *reopened):
            if conflict.id not in unknown:
                known[conflict.claim_id].append(conflict)
        for id in sorted(newcomers - unseen):
            if not is_of_another_context(replay.claims[id], context):
                replay.settle(id, known[id])
        claims = {id: c for id, c in replay.claims.items() if c != replay.stored[id]}
        claims = {id: claim for id, claim in claims.items() if id not in unseen}
        if not claims and not reopened:
            return AS_STORED
        return Versions(claims, {conflict.id: conflict for conflict in reopened})


class _Replay:
    """Some resolutions taken back, and those of them that the reader knows of made again."""

    def __init__(self, ledger: Ledger, newcomers: set[str], undone: list[ConflictRecord]) -> None:
        self._ledger = ledger
        affected = {
            id for conflict in undone for id in (*conflict.affected_ids, *conflict.claim_ids)
        }
        self._histories = ledger.revisions(ClaimRecord, affected)
        moments = {conflict.updated_at for conflict in undone}
        self._made_obsolete = [
            (history[-2], history[-1].updated_at)
            for history in ledger.revisions(ConflictRecord, affected).values()
            if len(history) > 1
            and (history[-2].status, history[-1].status) == ("open", "obsolete")
            and history[-1].updated_at in moments
        ]
        sides = {id for conflict, _ in self._made_obsolete for id in conflict.claim_ids}
        self.stored = ledger.get(ClaimRecord, newcomers | sides | self._histories.keys())
        self.claims = dict(self.stored)

    def undo(self, conflict: ConflictRecord) -> None:
        choice = conflict.choice
        assert choice is not None
        chosen = {choice.at, choice.existing_context, choice.new_context} - {None}
        for id in conflict.claim_ids:
            if step := _step(self._histories[id], conflict.updated_at):
                # The same write may hold the author's own edit, which let the choice take effect.
                fields = [name for name in _CHOSEN if getattr(step[1], name) in chosen]
                self._revert(step, [*_OUTCOMES, *fields, *_STAMPS])

    def reopen(self, unseen: frozenset[str], context: str | None) -> list[ConflictRecord]:
        reopened = []
        for conflict, moment in self._made_obsolete:
            sides = [self.claims[id] for id in conflict.claim_ids]
            if unseen.isdisjoint(conflict.claim_ids) and all(
                side.state in ("active", "staged") and not is_of_another_context(side, context)
                for side in sides
            ):
                if step := _step(self._histories.get(conflict.claim_id, ()), moment):
                    self._revert(step, ["state", *_STAMPS])
                reopened.append(conflict)
        return reopened

    def settle(self, id: str, known: list[ConflictRecord]) -> None:
        """Let a newcomer meet only the conflicts that the reader knows of."""
        claim = self.claims[id]
        if claim.state not in ("active", "staged") or any(c.status == "open" for c in known):
            return
        if any(c.choice and c.choice.resolution == "reject_new" for c in known):
            self.claims[id] = claim.but(state="rejected")
            return
        self.claims[id] = claim.but(state="active")
        if not known:
            return
        sides = {side for conflict in known for side in conflict.claim_ids}
        self.stored |= self._ledger.get(ClaimRecord, sides - self.stored.keys())
        trial = Change(self._ledger, Moment(self._ledger.clock))
        for side in sides:
            trial.touch(self.claims.setdefault(side, self.stored[side]))
        # A choice that the claims have since outgrown changes nothing.
        with suppress(LoreError):
            carry_out(trial, known)
            for after in trial.written(ClaimRecord):
                changes = {name: getattr(after, name) for name in (*_OUTCOMES, *_CHOSEN)}
                self.claims[after.id] = self.claims[after.id].but(**changes)

    def _revert(self, step: tuple[ClaimRecord, ClaimRecord], fields: Iterable[str]) -> None:
        """A field that the author has changed since stays as they left it."""
        before, after = step
        now = self.claims[after.id]
        standing = [name for name in fields if getattr(now, name) == getattr(after, name)]
        self.claims[now.id] = now.but(**{name: getattr(before, name) for name in standing})


def _step(revisions: Sequence[R], moment: datetime) -> tuple[R, R] | None:
    """A record just before and just after the write at a moment, if that write revised it."""
    return next((pair for pair in pairwise(revisions) if pair[1].updated_at == moment), None)
