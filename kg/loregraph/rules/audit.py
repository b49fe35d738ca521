"""The audit: every violation in canon that the author has not made an exception for.

A large world is read a batch of entities at a time, so memory does not grow with every claim. What
a rule reports can depend on claims in several batches: which claim of a loop or of a large group is
named, for example. So the batches only find the claims that could be in such a violation, and those
few are then judged together, as a small world's are.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from sys import intern

from loregraph.ledger.collector import collector_paused
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View, oldest_first
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Audit, Gap, Violation
from loregraph.lore.entity import Entity
from loregraph.lore.statements import Statement
from loregraph.rules import unlinked
from loregraph.rules.custom_shapes import custom_gaps
from loregraph.rules.cycles import on_loops
from loregraph.rules.derivation import Derivation, TooMuchToDerive
from loregraph.rules.gate import waived
from loregraph.rules.inferred import memberships
from loregraph.rules.judge import Judgement, ShapeRunner, grouped, judge, not_checked
from loregraph.rules.neighbourhood import Candidate, Case, Neighbourhood
from loregraph.store.terms import LG, RDF, thing

# A claim takes about 8 kB while it is judged. One entity's claims are never split.
_CLAIMS_PER_BATCH = 10_000


def audit(ledger: Ledger) -> Audit:
    """Audit a stored world. The caller holds its writer lock."""
    ledger.report("Reading claims", 0, 0)
    batches = list(_batches(ledger.claim_counts()))
    if len(batches) <= 1:
        with collector_paused():
            return audit_in_memory(ledger)
    run = _BatchedAudit(ledger)
    for done, entity_ids in enumerate(batches):
        ledger.report("Checking the rules", done, len(batches))
        # The collector runs between batches, and frees each before the next is read.
        with collector_paused():
            run.check(entity_ids)
    with collector_paused():
        return run.finish()


def audit_in_memory(view: View) -> Audit:
    """Audit all of a view's claims at once."""
    claims = view.find(ClaimRecord, LG.state, [LG.active])
    judgement = judge(view, claims, among=claims, excused=waived(view))
    gaps: list[tuple[Gap, bool]] = []
    if view.rulebook.shapes:
        gaps += custom_gaps(Neighbourhood(view, among=claims), view.every(Entity))
    return _report(judgement, gaps, unlinked.loops_in_canon(view, claims))


def _report(judgement: Judgement, gaps: list[tuple[Gap, bool]], loops: list[Violation]) -> Audit:
    violations = [*judgement.violations, *(gap for gap, is_warning in gaps if not is_warning)]
    warnings = [*judgement.warnings, *(gap for gap, is_warning in gaps if is_warning), *loops]
    return Audit(conforms=not violations, violations=violations, warnings=warnings)


def _batches(claim_counts: Iterable[tuple[str, int]]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for entity_id, count in claim_counts:
        if batch and size + count > _CLAIMS_PER_BATCH:
            yield batch
            batch, size = [], 0
        batch.append(entity_id)
        size += max(count, 1)
    if batch:
        yield batch


class _Batch(Neighbourhood):
    """All the claims about some entities. Others are fetched as the rules ask for them."""

    def __init__(self, ledger: Ledger, entity_ids: list[str]) -> None:
        super().__init__(ledger, fresh=set(entity_ids))
        nodes = set(map(thing, entity_ids))
        records = ledger.gather({RDF.subject: nodes, RDF.object: nodes})
        claims = [claim for claim in oldest_first(ClaimRecord, records) if claim.state == "active"]
        self.claims = [claim for claim in claims if claim.subject_entity_id in self.fresh]
        self.statements = [s for s in self.statements_of(claims) if s.subject in self.fresh]

    def bearing_on_others(self, own: list[Statement]) -> list[Statement]:
        """None, since every other statement is judged in its own batch."""
        return []

    def loop_candidates(self, cases: list[Case]) -> Iterator[Candidate]:
        """None, since loops are found once all the links are known."""
        return iter(())

    @cached_property
    def derivation(self) -> Derivation:
        derivation = super().derivation
        derivation.links.limit_fetching(known=self.fresh)
        return derivation


class _EveryClaim:
    def __contains__(self, claim_id: object) -> bool:
        return True


class _BatchedAudit:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._to_judge: set[str] = set()
        """The ids of the claims to judge together at the end."""
        self._links: defaultdict[str, list[tuple[str, str, str]]] = defaultdict(list)
        """Subject, object and claim id, for each predicate that must not form a loop."""
        self._found: list[tuple[Violation, bool]] = []
        """What inference and the custom shapes find, each with whether it is a warning."""
        self._sequences: dict[str, int] = {}
        self._gaps: list[tuple[Gap, bool]] = []
        self._too_much: TooMuchToDerive | None = None
        self._newest: list[ClaimRecord] = []

    def check(self, entity_ids: list[str]) -> None:
        batch, rulebook = _Batch(self._ledger, entity_ids), self._ledger.rulebook
        self._newest = oldest_first(ClaimRecord, [*self._newest, *batch.claims])[-1:]
        self._screen(batch)
        self._collect_links(batch)
        runner = ShapeRunner(batch, _EveryClaim(), excused=waived(self._ledger), quiet=True)
        try:
            runner.run_derived(batch.statements)
            if rulebook.ontology.defined:
                runner.run_memberships(memberships(batch, entity_ids))
        except TooMuchToDerive as error:
            self._too_much = self._too_much or error.with_traceback(None)
        if rulebook.shapes:
            runner.run_custom(batch.claims)
            entities = self._ledger.get(Entity, entity_ids).values()
            self._gaps += custom_gaps(batch, oldest_first(Entity, entities))
        self._found += [(violation, False) for violation in runner.judgement.violations]
        self._found += [(warning, True) for warning in runner.judgement.warnings]
        self._sequences |= {id: batch.sequence_of(id) for id in runner.judgement.claim_ids}

    def finish(self) -> Audit:
        for links in self._links.values():
            looped = on_loops({(subject, other) for subject, other, _ in links})
            self._to_judge.update(id for subject, other, id in links if (subject, other) in looped)
        ledger = self._ledger
        claims = oldest_first(ClaimRecord, ledger.get(ClaimRecord, self._to_judge).values())
        neighbourhood = Neighbourhood(ledger, among=claims)
        runner = ShapeRunner(neighbourhood, _EveryClaim(), excused=waived(ledger))
        runner.run_shapes(neighbourhood.candidates(neighbourhood.statements_of(claims)))
        # A violation can be found from more than one batch, and `note` keeps the first.
        for violation, is_warning in self._found:
            runner.note(violation, is_warning)
        if self._too_much:
            runner.note(not_checked(self._too_much, self._newest), is_warning=True)
        self._sequences |= {claim.id: claim.sequence for claim in (*claims, *self._newest)}
        runner.judgement.sort(self._sequences.__getitem__)
        return _report(runner.judgement, self._gaps, unlinked.loops_in_canon(ledger, claims))

    def _screen(self, batch: _Batch) -> None:
        """Keep each group of candidates in which a rule is broken, whole."""
        candidates = batch.candidates(batch.statements)
        runner = ShapeRunner(batch, _EveryClaim(), quiet=True)
        runner.run_shapes(candidates)
        named = runner.judgement.claim_ids
        for group in grouped(candidates) if named else ():
            foci = [candidate.focus for candidate in group]
            if any(s.claim.id in named for s in foci):
                self._to_judge.update(s.claim.id for s in chain(foci, *group[0].parties))

    def _collect_links(self, batch: _Batch) -> None:
        """A name that is only text counts as a link too, for the warning about such loops."""
        supposed = unlinked.supposed_links(self._ledger, batch.claims).values()
        extra = (s for claim in supposed for s in self._ledger.statements(claim))
        for s in chain(batch.statements, extra):
            name = s.predicate.name
            if s.holds and s.object_id and (s.predicate.asymmetric or name in batch.triggers.loops):
                self._links[name].append((intern(s.subject), intern(s.object_id), s.claim.id))
