"""Finding clashes in a large group of statements without trying every pair.

Five hundred values of a single-valued predicate break its rule in 124,750 pairs. Here each is
paired with the nearest earlier one that it clashes with, so that one decision settles one value.
The tests in this module only rule pairs out: a shape decides every pair that is left.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import (
    Callable,
    Container,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    Set,
)
from itertools import islice
from typing import NamedTuple

from loregraph.lore.dates import DAWN, DOOM
from loregraph.lore.entity import Entity
from loregraph.lore.names import text_key
from loregraph.lore.statements import TEXT, Statement
from loregraph.rules.shapes import Trigger

# Up to this many clashes in one group are all reported.
_MOST_PAIRS = 20
# For fewer searches than this, building a tree of bounds costs more than it saves.
_WORTH_AN_INDEX = 8

Group = tuple[Statement, ...]
"""The statements that one run of a shape sees, its focus first."""
Range = tuple[int, int]
_NO_DATE = (DOOM + 1, DAWN - 1)


class Bounds(NamedTuple):
    """The bounds of a set of statements. A `Range` is the least and the greatest value."""

    start: Range
    end: Range
    first_day: Range
    last_day: Range
    born: int
    """The latest day on which one of them starts a life."""
    died: int
    """The earliest day by which one of them has ended a life."""
    subjects: Set[str]
    contexts: Set[str | None]
    values: Set[str]
    same_as: Set[str]
    """The values that are the same as every one of `values`."""
    cohorts: Set[Hashable]
    rank: tuple[bool, int]
    """The lowest: claims that are not being judged come first, and then the older."""

    def joined(self, other: "Bounds") -> "Bounds":
        return Bounds(
            _hull(self.start, other.start),
            _hull(self.end, other.end),
            _hull(self.first_day, other.first_day),
            _hull(self.last_day, other.last_day),
            max(self.born, other.born),
            min(self.died, other.died),
            self.subjects | other.subjects,
            self.contexts | other.contexts,
            self.values | other.values,
            self.same_as & other.same_as,
            self.cohorts | other.cohorts,
            min(self.rank, other.rank),
        )

    def meets(self, other: "Bounds") -> bool:
        """Whether one of these and one of those could hold together."""
        return (
            self.start[0] < other.end[1]
            and other.start[0] < self.end[1]
            and (
                None in self.contexts
                or None in other.contexts
                or not self.contexts.isdisjoint(other.contexts)
            )
        )

    def differs(self, other: "Bounds") -> bool:
        return not (self.values <= other.same_as or other.values <= self.same_as)

    def precedes(self, other: "Bounds") -> bool:
        return self.last_day[0] < other.first_day[1]

    def is_another_date(self, other: "Bounds") -> bool:
        return self.precedes(other) or other.precedes(self)


def _hull(one: Range, other: Range) -> Range:
    return min(one[0], other[0]), max(one[1], other[1])


Test = Callable[[Bounds, Bounds], bool]

# What a pair must satisfy, besides holding together, to have any chance of breaking a shape.
# These are shortcuts: a shape that has none is run on every group until one breaks its rule.
_NEEDS: dict[str, Test] = {
    "one_value": Bounds.differs,
    "false_beside_true": Bounds.differs,
    "one_holder": lambda a, b: len(a.subjects) > 1 or a.subjects != b.subjects,
    "ended": lambda a, b: b.end[1] == DOOM or b.end[1] > a.last_day[0] + 1,
    "before": lambda a, b: b.precedes(a),
    "lifespan": lambda a, b: a.start[0] < b.born or a.start[1] > b.died,
    "object_is_older": lambda a, b: b.first_day[1] >= a.last_day[0],
    "long_life": lambda a, b: b.precedes(a),
    "young_parent": lambda a, b: b.first_day[0] < a.last_day[1],
    "old_mother": lambda a, b: b.precedes(a),
    "posthumous_birth": lambda a, b: a.first_day[1] > b.last_day[0] + 366,
}


class Search(NamedTuple):
    """The groups to try for one statement, until one of them breaks the rule."""

    groups: Iterator[Group]
    passed: set[Hashable]
    """Cohorts to skip from now on. The caller adds to it."""


class PairSearch:
    def __init__(
        self,
        entities: Mapping[str, Entity],
        judged: Container[str],
        cohort: Callable[[Statement], Hashable],
        apart: bool,
    ) -> None:
        """With `apart`, the judged claims are not paired with each other."""
        self._entities = entities
        self._judged = judged
        self._cohort = cohort
        self._apart = apart
        self._cached_bounds: dict[Statement, Bounds] = {}

    def pairs(
        self,
        trigger: Trigger,
        left: Sequence[Statement],
        right: Sequence[Statement],
        link: Statement | None = None,
    ) -> Iterator[Search]:
        """Searches for a clashing pair: a focus and its party, or the two parties of `link`."""
        needs = _NEEDS.get(trigger.shape, lambda a, b: True)
        if trigger.shape == "one_value" and left[0].predicate.takes == "date":
            needs = Bounds.is_another_date
        lead = (link,) if link else ()
        if link:
            left, right = self._meeting(link, left), self._meeting(link, right)
        sides = [(left, right, False)]
        # Where the foci are among the others, the rule reads the same from either side.
        if link or not trigger.mutual or not set(left) <= set(right):
            sides.append((right, left, True))
        turns = []
        for seekers, others, flipped in sides:
            if not (link and link.claim.id in self._judged):
                seekers = [s for s in seekers if s.claim.id in self._judged]
            index = self._index(others, len(seekers))
            turns += [(s, index, flipped) for s in seekers]

        def groups(
            s: Statement, index: _BoundsTree, flipped: bool, passed: Set[Hashable]
        ) -> Iterator[Group]:
            mine = self.bounds(s)

            def wanted(theirs: Bounds) -> bool:
                fits = needs(theirs, mine) if flipped else needs(mine, theirs)
                return fits and not theirs.cohorts <= passed

            for other in index.rivals(s, wanted):
                yield (*lead, other, s) if flipped else (*lead, s, other)

        every = (group for turn in turns for group in groups(*turn, frozenset()))
        if len(few := list(islice(every, _MOST_PAIRS + 1))) <= _MOST_PAIRS:
            yield from (Search(iter([group]), set()) for group in few)
            return
        for turn in turns:
            passed: set[Hashable] = set()
            yield Search(groups(*turn, passed), passed)

    def excesses(
        self, foci: Sequence[Statement], slot: Sequence[Statement], most: int
    ) -> Iterator[Search]:
        """For each focus, a search for `most` other values that hold together with it."""
        if foci[0].predicate.takes == "date":
            foci, slot = [s for s in foci if s.date], [s for s in slot if s.date]
        index = self._index(slot, len(foci))

        def groups(s: Statement, passed: set[Hashable]) -> Iterator[Group]:
            found: list[Statement] = []
            mine, tried = self.bounds(s), set()
            rivals = index.rivals(s, lambda o: mine.differs(o) and not o.cohorts <= passed)
            # The nearest few are nearly always enough, so more are taken only as needed.
            while more := list(islice(rivals, max(most, len(found)))):
                found += more
                for together in _at_once(s, found, most):
                    for size in range(most, len(together) + 1):
                        group = (s, *together[:size])
                        cohorts = {self._cohort(member) for member in group}
                        if group not in tried and not cohorts <= passed:
                            tried.add(group)
                            yield group

        for s in foci:
            passed: set[Hashable] = set()
            yield Search(groups(s, passed), passed)

    def bounds(self, s: Statement) -> Bounds:
        if s not in self._cached_bounds:
            assert s.span is not None
            names = self._entities[s.object_id].names if s.object_id else ()
            self._cached_bounds[s] = Bounds(
                (s.span.start, s.span.start),
                (s.span.end, s.span.end),
                (s.date.first, s.date.first) if s.date else _NO_DATE,
                (s.date.last, s.date.last) if s.date else _NO_DATE,
                s.date.first if s.date and s.predicate.starts_life else DAWN,
                s.date.last if s.date and s.predicate.ends_life else DOOM,
                {s.subject},
                {s.context},
                {s.value},
                {s.value, *(TEXT + text_key(name) for name in names)},
                {self._cohort(s)},
                (s.claim.id in self._judged, s.claim.sequence),
            )
        return self._cached_bounds[s]

    def _meeting(self, s: Statement, others: Iterable[Statement]) -> list[Statement]:
        return [o for o in others if self.bounds(s).meets(self.bounds(o))]

    def _index(self, statements: Iterable[Statement], searches: int) -> "_BoundsTree":
        kept = [s for s in statements if not (self._apart and s.claim.id in self._judged)]
        return _BoundsTree(kept if searches else [], self.bounds, searches >= _WORTH_AN_INDEX)


class _BoundsTree:
    """Statements in story order, with the bounds of each half, each quarter and so on."""

    def __init__(
        self, statements: list[Statement], bounds: Callable[[Statement], Bounds], deep: bool
    ) -> None:
        self._statements = sorted(statements, key=_place)
        self._bounds = bounds
        self._deep = deep
        self._parts: dict[Range, Bounds] = {}

    def rivals(self, s: Statement, wanted: Callable[[Bounds], bool]) -> Iterator[Statement]:
        """Those of lower rank that could hold with `s`: earlier ones first, nearest first."""
        mine, count = self._bounds(s), len(self._statements)
        here = bisect_right(self._statements, _place(s), key=_place)

        def within(low: int, high: int, back: bool) -> Iterator[Statement]:
            if low == high or (low >= here if back else high <= here):
                return
            if self._deep or high - low == 1:
                part = self._part(low, high)
                # Equal ranks are two readings of one claim, which can clash.
                if not (part.rank <= mine.rank and mine.meets(part) and wanted(part)):
                    return
            if high - low > 1:
                middle = (low + high) // 2
                for half in [(low, middle), (middle, high)][:: -1 if back else 1]:
                    yield from within(*half, back)
            elif self._statements[low] is not s:
                yield self._statements[low]

        yield from within(0, count, back=True)
        yield from within(0, count, back=False)

    def _part(self, low: int, high: int) -> Bounds:
        if high - low == 1:
            return self._bounds(self._statements[low])
        if (low, high) not in self._parts:
            middle = (low + high) // 2
            self._parts[low, high] = self._part(low, middle).joined(self._part(middle, high))
        return self._parts[low, high]


def _place(s: Statement) -> tuple[int, int, int]:
    assert s.span is not None
    return s.span.start, s.claim.sequence, s.number


def _at_once(s: Statement, others: list[Statement], least: int) -> Iterator[list[Statement]]:
    """For each day and context in which `least` values hold beside `s`, a statement of each."""
    assert s.span is not None
    by_context = defaultdict(list)
    for other in others:
        by_context[other.context].append(other)
    everywhere = by_context.pop(None, [])
    for labelled in by_context.values() or [[]]:
        starting = defaultdict(list)
        for other in (*everywhere, *labelled):
            starting[max(s.span.start, _place(other)[0])].append(other)
        holding: list[Statement] = []
        for day in sorted(starting):
            holding = [o for o in (*holding, *starting[day]) if o.span and o.span.end > day]
            if len(values := {o.value: o for o in holding}) >= least:
                yield list(values.values())
