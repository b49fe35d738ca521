"""A timeline's marks, as percentages of its width, so that it fits any screen unscaled."""

from collections.abc import Iterable
from itertools import count
from math import sqrt
from typing import NamedTuple

from loregraph import Calendar
from loregraph.lore.dates import DAWN, DOOM
from loregraph.views.chronicle import Entry, Timeline
from loregraph_api.web.drawing.years import year_name

_MOST_TICKS, _MARGIN = 6, 4
# A label is centred on its tick, and must not run off either end.
_LABELLED = (7, 93)


class Axis(NamedTuple):
    first: int
    last: int

    def x(self, day: int) -> float:
        share = (day - self.first) / max(1, self.last - self.first)
        return round(min(100, max(0, _MARGIN + share * (100 - 2 * _MARGIN))), 2)

    def ticks(self, calendar: Calendar) -> list[tuple[float, str]]:
        counter = calendar.reader.parser.counter
        first, last = calendar.year_of(self.first), calendar.year_of(self.last)
        if last - first < 2:
            days = {self.first + (self.last - self.first) * part // 4 for part in (1, 3)}
            return [(self.x(day), calendar.write(day)) for day in sorted(days)]
        steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
        step = next(step for step in steps if (last - first) // step < _MOST_TICKS)
        years = range(-(-first // step) * step, last + 1, step)
        days = {counter.new_year(counter.counted(year)) for year in years}
        ticks = [(self.x(day), year_name(day, calendar)) for day in sorted(days)]
        return [tick for tick in ticks if _LABELLED[0] <= tick[0] <= _LABELLED[1]] or ticks


class Row(NamedTuple):
    entry: Entry
    year: str
    x: float
    start: float
    end: float
    shape: str
    """`life`, `span`, `vague`, or `point`."""


class Bar(NamedTuple):
    x: float
    width: float
    height: float
    events: int
    first: str
    last: str
    shown: bool
    """Whether this page's rows fall in it."""


class Chart(NamedTuple):
    rows: list[Row]
    ticks: list[tuple[float, str]]
    now: float | None
    bars: list[Bar]
    bar_ticks: list[tuple[float, str]]


def chart(timeline: Timeline, calendar: Calendar) -> Chart:
    entries, bins = timeline.entries.items, timeline.bins
    axis = _covering(day for e in entries for day in (e.day, e.death, None if e.vague else e.end))
    whole, most = Axis(bins[0].first, bins[-1].last + 1), max(each.events for each in bins)
    bars = [
        Bar(
            x=whole.x(each.first),
            width=round((whole.x(each.last + 1) - whole.x(each.first)) * 0.85, 2),
            # By its root, so that a quiet century still shows beside a crowded one.
            height=round(4 + 52 * sqrt(each.events / most), 1),
            events=each.events,
            first=calendar.write(each.first),
            last=calendar.write(each.last),
            shown=each.first <= entries[-1].day and entries[0].day <= each.last,
        )
        for each in bins
        if each.events
    ]
    today = 0 if timeline.now is None else axis.x(timeline.now)
    rows = [_row(entry, axis, calendar) for entry in entries]
    return Chart(
        rows, axis.ticks(calendar), today if 0 < today < 100 else None, bars, whole.ticks(calendar)
    )


def _covering(days: Iterable[int | None]) -> Axis:
    known = [day for day in days if day is not None and DAWN < day < DOOM]
    return Axis(min(known), max(known))


def _row(entry: Entry, axis: Axis, calendar: Calendar) -> Row:
    start, end, claim = entry.start, entry.end, entry.citation.claim
    if entry.death is not None:
        shape, start, end = "life", entry.day, entry.death
    elif entry.vague:
        shape = "vague"
    else:
        shape = "span" if claim.valid_from or claim.valid_until else "point"
    year = year_name(entry.day, calendar)
    return Row(entry, year, axis.x(entry.day), axis.x(start), axis.x(end), shape)
