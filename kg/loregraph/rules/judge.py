"""Which rules some claims break: their neighbourhood, then the shapes, then the words."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import chain

from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Violation
from loregraph.lore.entity import Entity
from loregraph.lore.statements import Statement
from loregraph.rules.cycles import Loop, Loops
from loregraph.rules.neighbourhood import Neighbourhood, Suspect
from loregraph.rules.own.verdicts import own_violations
from loregraph.rules.scene import iri, scene
from loregraph.rules.shapes import Finding, Shape, shapes
from loregraph.rules.wording import Wording
from loregraph.store.scratch import Scratch

# pySHACL runs a query for each focus node, so past this many the queries are run bare.
_MOST_FOR_PYSHACL = 24
# Oxigraph plans without statistics. Small scenes keep a poor join order from mattering.
_SCENE_SIZE = 250

Excuse = Callable[[Violation], bool]


@dataclass
class Verdict:
    violations: list[Violation] = field(default_factory=list)
    warnings: list[Violation] = field(default_factory=list)


def judge(
    view: View,
    claims: Collection[ClaimRecord],
    *,
    among: Iterable[ClaimRecord] | None = None,
    fresh: Set[str] = frozenset(),
    admitting: Collection[str] = (),
    excused: Excuse = lambda violation: False,
) -> Verdict:
    """The violations that involve any of these claims, taken as given and not as stored.

    They are judged against the view's canon, or against `among` alone. Rules of admission apply
    only to the claims whose ids are in `admitting`. All that is said of `fresh` entities is here.
    """
    neighbourhood = Neighbourhood(view, among, fresh)
    found = _by_the_rules(view, neighbourhood, claims, admitting, excused)
    if view.rulebook.shapes:
        found = chain(found, own_violations(view, neighbourhood, claims))
    verdict, seen = Verdict(), set()
    for violation, is_warning in found:
        if (violation.rule, violation.claim_ids) not in seen:
            seen.add((violation.rule, violation.claim_ids))
            if is_warning:
                verdict.warnings.append(violation)
            elif not excused(violation):
                verdict.violations.append(violation)
    for each in (verdict.violations, verdict.warnings):
        each.sort(
            key=lambda v: [
                neighbourhood.sequence_of(id) for id in (v.claim_id, *v.conflicting_claim_ids)
            ]
        )
    return verdict


def _by_the_rules(
    view: View,
    neighbourhood: Neighbourhood,
    claims: Collection[ClaimRecord],
    admitting: Collection[str],
    excused: Excuse,
) -> Iterator[tuple[Violation, bool]]:
    """What the shapes in `shapes/` find, each with whether it is only a warning."""
    suspects = [
        suspect
        for suspect in neighbourhood.suspects(claims)
        if shapes()[suspect.shape].rule not in view.rulebook.disabled_rules
        and (suspect.shape != "false_beside_true" or suspect.focus.claim.id in admitting)
    ]
    if not suspects:
        return
    present = _statements_in(suspects)
    entities = neighbourhood.entities_of(present)
    involved = {s.claim.id: s.claim for s in present}
    wording = Wording(involved, entities, view.rulebook.ontology, {claim.id for claim in claims})
    by_pyshacl = not neighbourhood.sealed and len(suspects) <= _MOST_FOR_PYSHACL
    findings = (_validate if by_pyshacl else _select)(suspects, entities, view)
    for shape, finding in _confirmed(findings, suspects, wording, excused):
        if violation := wording.violation(shape, finding):
            yield violation, shape.is_warning


def _statements_in(suspects: Iterable[Suspect]) -> set[Statement]:
    # The suspects on a loop share one company, which can be large.
    companies = {id(suspect.company): suspect.company for suspect in suspects}
    return {suspect.focus for suspect in suspects}.union(*companies.values())


def _by_shape(suspects: list[Suspect]) -> dict[str, list[Suspect]]:
    groups = defaultdict(list)
    for suspect in suspects:
        groups[suspect.shape].append(suspect)
    return groups


def _stage(suspects: list[Suspect], entities: Mapping[str, Entity], view: View) -> Scratch:
    with_classes = any(suspect.shape == "type" for suspect in suspects)
    return Scratch(scene(_statements_in(suspects), entities, view.rulebook, with_classes))


def _validate(
    suspects: list[Suspect], entities: Mapping[str, Entity], view: View
) -> Iterator[tuple[str, Finding]]:
    data = _stage(suspects, entities, view).data_graph()
    for name, group in _by_shape(suspects).items():
        for finding in shapes()[name].validate(data, {iri(suspect.focus) for suspect in group}):
            yield name, finding


def _select(
    suspects: list[Suspect], entities: Mapping[str, Entity], view: View
) -> Iterator[tuple[str, Finding]]:
    def run(some: list[Suspect]) -> list[tuple[str, Finding]]:
        name, focus = some[0].shape, {iri(suspect.focus) for suspect in some}
        return [(name, f) for f in shapes()[name].select(_stage(some, entities, view), focus)]

    scenes = []
    for name, group in _by_shape(suspects).items():
        size = len(group) if name == "acyclic" else _SCENE_SIZE
        scenes += [group[start : start + size] for start in range(0, len(group), size)]
    if len(suspects) <= _SCENE_SIZE:
        yield from chain.from_iterable(map(run, scenes))
        return
    # Oxigraph works on one scene while Python writes the next.
    with ThreadPoolExecutor(max_workers=2) as pool:
        for done, findings in enumerate(pool.map(run, scenes), 1):
            view.report("Checking the rules", done, len(scenes))
            yield from findings


def _confirmed(
    findings: Iterable[tuple[str, Finding]],
    suspects: list[Suspect],
    wording: Wording,
    excused: Excuse,
) -> Iterator[tuple[Shape, Finding]]:
    """The findings, newest focus first, with each candidate for a loop made a loop or dropped."""
    by_focus = {(suspect.shape, iri(suspect.focus)): suspect for suspect in suspects}
    loops: dict[str, Loops] = {}

    def order(item: tuple[str, Finding]) -> tuple[int, int, str, list[tuple[str, str]]]:
        focus = by_focus[item[0], item[1]["this"]].focus
        return -focus.claim.sequence, focus.number, item[0], sorted(item[1].items())

    for name, finding in sorted(findings, key=order):
        shape = shapes()[name]
        if name != "acyclic":
            yield shape, finding
            continue

        def around(loop: Loop, finding: Finding = finding) -> Finding:
            return finding | {"this": " ".join(map(iri, loop))}

        def is_excused(loop: Loop, shape: Shape = shape) -> bool:
            violation = wording.violation(shape, around(loop))
            return violation is None or excused(violation)

        _, focus, company = by_focus[name, finding["this"]]
        if focus.predicate.name not in loops:
            loops[focus.predicate.name] = Loops(company)
        if loop := loops[focus.predicate.name].take(focus, is_excused):
            yield shape, around(loop)
