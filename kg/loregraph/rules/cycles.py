"""The part of the rule `cycle` that a property path cannot do: seeing time and context."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable

from loregraph.ledger.view import Link
from loregraph.lore.dates import DAWN, DOOM
from loregraph.lore.statements import Statement

# How many excused loops through one claim are looked past before the search gives up.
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
        self._onward = defaultdict(list)
        for s in sorted(statements, key=lambda s: s.claim.sequence):
            self._onward[s.subject].append(s)

    def take(self, first: Statement, excused: Callable[[Loop], bool]) -> Loop | None:
        """A short loop through `first` that is not excused. Later searches do without `first`.

        One wrong link in a family tree closes thousands of loops, and one is enough to show it.
        """
        trials: deque[frozenset[Statement]] = deque([frozenset()])
        for _ in range(_MOST_EXCUSED):
            if not trials:
                break
            avoided = trials.popleft()
            loop = self._shortest(first, avoided)
            if loop and not excused(loop):
                self._onward[first.subject].remove(first)
                return loop
            # Any other loop leaves out some link of this one.
            trials.extend(avoided | {link} for link in (loop or ())[1:])
        return None

    def _shortest(self, first: Statement, avoided: frozenset[Statement]) -> Loop | None:
        paths: deque[tuple[Loop, int, int, str | None]] = deque([((), DAWN, DOOM, None)])
        seen = set()
        while paths:
            path, start, end, context = paths.popleft()
            for s in self._onward[path[-1].object_id or ""] if path else [first]:
                if (
                    s in avoided
                    or s.span is None
                    or (s.context and context not in (None, s.context))
                ):
                    continue
                state = (max(start, s.span.start), min(end, s.span.end), context or s.context)
                if state[0] >= state[1] or (s.object_id, state) in seen:
                    continue
                if s.object_id == first.subject:
                    return (*path, s)
                seen.add((s.object_id, state))
                paths.append(((*path, s), *state))
        return None
