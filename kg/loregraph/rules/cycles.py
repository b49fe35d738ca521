"""Finding loops whose links hold at one time and in one context, which SPARQL paths cannot do."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from loregraph.ledger.view import Link
from loregraph.lore.statements import Statement
from loregraph.rules.derivation import ALWAYS, Scope

# How many excused loops through one claim are skipped before the search gives up.
_MOST_EXCUSED = 200

Loop = tuple[Statement, ...]


def on_loops(links: set[Link]) -> set[Link]:
    """The links that lie on or between loops: what is left when loose ends are cut away."""
    for _ in range(2):
        onward = defaultdict(list)
        for start, end in links:
            onward[start].append(end)
        entries = Counter(end for _, end in links)
        loose = [node for node in onward if not entries[node]]
        while loose:
            for end in onward.pop(loose.pop(), ()):
                entries[end] -= 1
                if not entries[end]:
                    loose.append(end)
        links = {(end, start) for start, ends in onward.items() for end in ends}
    return links


class Loops:
    """Finds the loops among statements of one predicate."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        # Dicts, as sets that keep their order.
        self._onward: defaultdict[str, dict[Statement, None]] = defaultdict(dict)
        self._inward: defaultdict[str, dict[Statement, None]] = defaultdict(dict)
        for s in sorted(statements, key=lambda s: s.claim.sequence):
            self._onward[s.subject][s] = self._inward[_target(s)][s] = None

    def through(self, first: Statement) -> Iterator[Loop]:
        """Loops through `first`, a shortest one first.

        One wrong link in a family tree closes thousands of loops, and one is enough to show it.
        """
        trials: deque[frozenset[Statement]] = deque([frozenset()])
        for _ in range(_MOST_EXCUSED):
            if not trials or first not in self._onward[first.subject]:
                return
            avoided = trials.popleft()
            if loop := self._shortest(first, avoided):
                yield loop
                # Any other loop must branch off at a node with a second outgoing link.
                forks = (link for link in loop[1:] if len(self._onward[link.subject]) > 1)
                trials.extend(avoided | {link} for link in islice(forks, _MOST_EXCUSED))

    def drop(self, link: Statement) -> None:
        """Search without this link from now on, and without those that then lead nowhere."""
        loose = [link]
        while loose:
            s = loose.pop()
            onward, inward = self._onward[s.subject], self._inward[_target(s)]
            if s in onward:
                del onward[s], inward[s]
                loose += () if onward else self._inward[s.subject]
                loose += () if inward else self._onward[_target(s)]

    def _shortest(self, first: Statement, avoided: frozenset[Statement]) -> Loop | None:
        paths, seen = deque[_Path | None]([None]), set[tuple[str | None, Scope]]()
        while paths:
            path = paths.popleft()
            for s in self._onward[_target(path.last)] if path else [first]:
                scope = (path.scope if path else ALWAYS).shared_with(Scope.of(s))
                if s in avoided or scope is None or (s.object_id, scope) in seen:
                    continue
                if s.object_id == first.subject:
                    return _links_of(_Path(s, scope, path))
                seen.add((s.object_id, scope))
                paths.append(_Path(s, scope, path))
        return None


class _Path(NamedTuple):
    last: Statement
    scope: Scope
    """When and where all its links hold."""
    before: "_Path | None"


def _links_of(path: _Path | None) -> Loop:
    links = []
    while path:
        links.append(path.last)
        path = path.before
    return tuple(reversed(links))


def _target(s: Statement) -> str:
    return s.object_id or ""
