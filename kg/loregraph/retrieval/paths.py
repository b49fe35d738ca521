"""Following a question's steps through the claims that its reader may see."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.retrieval.relation_words import Relation
from loregraph.retrieval.steps import Branch, Route
from loregraph.rules.derivation import (
    ALWAYS,
    Axioms,
    Derivation,
    Scope,
    Sees,
    TooMuchToDerive,
    canon,
    scope_of,
)
from loregraph.rules.kinship import PARENT, KinTerms, genders

# Far more than a result can hold, so that a later step still finds the few that lead on.
_MOST_PATHS = 300


class Path(NamedTuple):
    entities: tuple[str, ...]
    """Where it starts, and whom each step has reached."""
    claims: tuple[ClaimRecord, ...] = ()
    scope: Scope = ALWAYS
    ended: bool = False
    """Whether it has come to a text, from which nothing leads on."""


class Paths(NamedTuple):
    answers: list[Path]
    """Those that take every step."""
    partial: list[Path]
    """If there are none, those that come furthest."""


def follow(
    view: View, sees: Sees, ranked: bool, routes: Iterable[Route], scores: Mapping[str, float]
) -> Paths:
    """With `ranked`, paths through canon come before those through myth.

    Among the rest, the order is by what the last claim `scores` for the question's words.
    """
    met: list[ClaimRecord] = []

    def noting(claims: list[ClaimRecord]) -> list[ClaimRecord]:
        met.extend(seen := list(sees(claims)))
        return seen

    def walk(sees: Sees) -> Paths:
        walker, found = _Walker(view, sees), Paths([], [])
        for route in routes:
            paths, is_whole = walker.along(route)
            found[not is_whole].extend(paths)
        for paths in found:
            paths.sort(key=lambda path: -scores.get(path.claims[-1].id, 0))
        return found

    first = walk(lambda claims: canon(noting(claims))) if ranked else walk(sees)
    if len(list(canon(met))) == len(met):
        return first
    second = walk(sees)
    return Paths(first.answers + second.answers, first.partial + second.partial)


class _Walker:
    def __init__(self, view: View, sees: Sees) -> None:
        self._view, self._sees = view, sees
        self._derivation = Derivation(view, sees)
        self._axioms = view.rulebook.ontology.compiled(Axioms)
        self._kin = view.rulebook.ontology.compiled(KinTerms)

    def along(self, route: Route) -> tuple[list[Path], bool]:
        """The paths that come furthest, and whether that is all the way."""
        paths, is_whole = [Path((id,)) for id in route.starts], True
        for place, step in enumerate(route.steps, 1):
            try:
                is_last = place == len(route.steps)
                longer = [p for branch in step for p in self._branch(paths, branch, is_last)]
            except TooMuchToDerive:
                longer = []
            if not longer and not all(branch.optional for branch in step):
                is_whole = False
                break
            paths = longer[:_MOST_PATHS] or paths
        return [path for path in paths if path.claims], is_whole

    def _branch(self, paths: list[Path], branch: Branch, is_last: bool) -> list[Path]:
        paths = [path for path in paths if not path.ended]
        for relations in branch.choices:
            found: dict[tuple[tuple[str, ...], str], Path] = {}
            for relation in relations:
                for path in self._by(paths, relation, branch, is_last):
                    found.setdefault((path.entities, path.claims[-1].id), path)
            if fitting := self._of_gender(found.values(), branch.gender, lambda p: p.entities[-1]):
                return fitting
        return []

    def _by(
        self, paths: list[Path], relation: Relation, branch: Branch, is_last: bool
    ) -> list[Path]:
        """A great-aunt is a parent's aunt, and a great-grandson a grandson's child."""
        tie = self._kin.generations.get(self._axioms.normal(*relation))
        parent = self._kin.by_blood.get(PARENT)
        if not (tie and parent and (branch.generations or branch.side)):
            return [
                *self._step(paths, relation),
                *(self._texts(paths, relation) if is_last else ()),
            ]
        is_up = tie.up >= tie.down
        further = [Relation(parent.name, not is_up)] * branch.generations
        starts = {path.entities: len(path.claims) for path in paths}
        for step in [*further, relation] if is_up else [relation, *further]:
            paths = self._step(paths, step)
        depth = 1 + branch.generations

        def first_relative(path: Path) -> str:
            start = path.entities[:-depth]
            return min(set(path.claims[starts[start]].entity_ids) - {start[-1]}, default=start[-1])

        return self._of_gender(paths, branch.side, first_relative)

    def _step(self, paths: list[Path], relation: Relation) -> list[Path]:
        ask = self._derivation.backward if relation.inverse else self._derivation.forward
        onward: dict[str, list[Path]] = {}
        for derived in ask(relation.predicate, dict.fromkeys(p.entities[-1] for p in paths)):
            near, far = (derived.subject, derived.object)[:: -1 if relation.inverse else 1]
            if len(onward.setdefault(near, [])) < _MOST_PATHS:
                premises = derived.premises[:: -1 if relation.inverse else 1]
                onward[near].append(Path((far,), premises, derived.scope))
        return list(_joined(paths, onward))

    def _texts(self, paths: list[Path], relation: Relation) -> list[Path]:
        """The last step can end in a date or some words."""
        links, rulebook = self._derivation.links, self._view.rulebook
        onward = {
            id: [
                Path((), (claim,), scope_of(claim, rulebook) or ALWAYS, ended=True)
                for claim in links.texts(relation.predicate, id)
            ]
            for id in (path.entities[-1] for path in paths if not relation.inverse)
        }
        return list(_joined(paths, onward))

    def _of_gender(
        self, paths: Collection[Path], gender: str | None, whom: Callable[[Path], str]
    ) -> list[Path]:
        """Those that are not known to be of another gender, and those known to be of it first."""
        if not gender:
            return list(paths)
        known = genders(self._view, self._sees, {whom(p) for p in paths if not p.ended})
        fitting = [p for p in paths if p.ended or known.get(whom(p)) in (None, gender)]
        return sorted(fitting, key=lambda path: whom(path) not in known)


def _joined(paths: list[Path], onward: Mapping[str, list[Path]]) -> Iterator[Path]:
    """Steps need not hold at once: one can ask where someone's late wife was born."""
    for path in paths:
        for step in onward.get(path.entities[-1], ()):
            context = path.scope.context or step.scope.context
            if step.scope.context in (None, context):
                scope = Scope(context=context)
                yield Path(
                    path.entities + step.entities, path.claims + step.claims, scope, step.ended
                )
