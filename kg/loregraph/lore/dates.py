"""Story dates: kept as typed, and read as a range of days."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from loregraph.errors import Invalid
from loregraph.lore.almanac import MAX_DAY, Almanac, Parts, Unreadable, Words, words_of

if TYPE_CHECKING:
    from loregraph.lore.calendar import Calendar

DAWN = -MAX_DAY
DOOM = MAX_DAY
MAX_DATE_LENGTH = 300

_ABOUT_YEARS = 10
_REMEMBERED = 50_000
_QUALIFIERS = {
    tuple(phrase.split()): meaning
    for meaning, phrases in {
        "about": "about, abt, c, ca, circa, around, approx, approximately, ~, est, estimated, cal, "
        "calculated, in or about, in or around, on or about",
        "before": "before, bef, by, in or before, on or before",
        "after": "after, aft, in or after, on or after",
        "between": "between, bet, in or between, from",
    }.items()
    for phrase in phrases.split(", ")
}
# A lone year as a spreadsheet formats a number: 1 032, 1'032, 1032,0 or 1.032,00.
_GROUPED_YEAR = re.compile(
    r"([-−]?(?:\d+|\d{1,3}(?:[\s'’]\d{3})+|\d{1,3}(?:\.\d{3})+(?=,)))(?:,00?)?(\s+\D+)?"
)
_DOTTED_YEAR = re.compile(r"([-−]?\d{1,3})\.(\d{3})(\s+\D+)?")
_JOINERS = ("and", "to", "or", "-")


@dataclass(frozen=True, slots=True)
class StoryDate:
    first: int
    """The first day that the date can mean, or `DAWN`."""
    last: int
    """The last day that it can mean, or `DOOM`."""
    year: int
    """The year that it names, as a plain signed year; of a range, the earlier one."""
    vague: bool = False
    """Whether it only says roughly when, and so cannot bound a claim."""


class NotADate(Invalid):
    """Text that is no date. It is `impossible` if it names a day that the calendar lacks."""

    def __init__(self, message: str, impossible: bool = False) -> None:
        super().__init__(message)
        self.impossible = impossible


def read_date(text: str, calendar: "Calendar") -> StoryDate:
    """The days that `text` can mean. Raises `NotADate`; never rounds."""
    return calendar.reader.read(text)


class DateReader:
    """Reads the dates of one calendar, and remembers the answers."""

    def __init__(self, almanac: Almanac) -> None:
        self.almanac = almanac
        self._moments: dict[Words, StoryDate] = {}
        self._answers: dict[str, StoryDate | tuple[str, bool]] = {}

    def add_moment(self, name: str, date: StoryDate) -> None:
        self._moments[moment_key(words_of(name))] = date
        self._answers.clear()

    def read(self, text: str) -> StoryDate:
        if len(text) > MAX_DATE_LENGTH:
            raise NotADate(f'"{text[:40]}…" is too long to be a date: give the date alone.')
        answer = self._answers.get(text)
        if answer is None:
            if len(self._answers) >= _REMEMBERED:
                self._answers.clear()
            answer = self._answers[text] = self._answer(text)
        if isinstance(answer, StoryDate):
            return answer
        raise NotADate(*answer)

    def _answer(self, text: str) -> StoryDate | tuple[str, bool]:
        try:
            date = self._date(words_of(text)) or self._formatted(text.strip())
        except Unreadable as reason:
            return f'"{text.strip()}" {reason}.', reason.impossible
        return date or (f'"{text.strip()}" is not a date: {self._advice()}.', False)

    def _formatted(self, text: str) -> StoryDate | None:
        if dotted := _DOTTED_YEAR.fullmatch(text):
            raise Unreadable(
                "is ambiguous, as the stop may follow a month: "
                f"write {dotted[1]}{dotted[2]} for the year, or name the month"
            )
        if grouped := _GROUPED_YEAR.fullmatch(text):
            return self._point(words_of(re.sub(r"[\s'’.]", "", grouped[1]) + (grouped[2] or "")))
        return None

    def _advice(self) -> str:
        month = self.almanac.months[0]
        advice = f"write a year (1032), a month ({month} 1032) or a day (1 {month} 1032)"
        if eras := [era.abbreviation or era.name for era in self.almanac.eras[:8]]:
            advice += f", with an era if need be ({', '.join(eras)})"
        return advice + ", or add its month, era or moment to the world's calendar"

    def _date(self, words: Words) -> StoryDate | None:
        qualifier, rest = self._qualifier(words)
        if qualifier == "between":
            return self._range(rest)
        if qualifier is None:
            return self._point(words) or self._range(words)
        if qualifier == "about":
            date = self._point(rest) or self._range(rest)
            return date and self._widened(date)
        date = self._point(rest)
        if date is None:
            return None
        if qualifier == "before":
            return replace(date, first=DAWN, vague=True)
        return replace(date, last=DOOM, vague=True)

    def _qualifier(self, words: Words) -> tuple[str | None, Words]:
        # An era may be called "Before the Fall", and a moment "After the Flood".
        if moment_key(words) not in self._moments and not self.almanac.begins_with_name(words):
            for size in (3, 1):
                if words[:size] in _QUALIFIERS:
                    return _QUALIFIERS[words[:size]], words[size:]
        return None, words

    def _point(self, words: Words) -> StoryDate | None:
        """A moment or a plain date, either of which may be approximate."""
        qualifier, rest = self._qualifier(words)
        if qualifier not in (None, "about"):
            return None
        date = self._moments.get(moment_key(rest))
        if date is None and (parts := self.almanac.parts(rest)):
            date = self._plain(parts)
        return self._widened(date) if date and qualifier else date

    def _plain(self, parts: Parts) -> StoryDate:
        first, last, year = self.almanac.span(parts)
        return StoryDate(first, last, self.almanac.reckoning.written(year), len(parts.years) > 1)

    def _widened(self, date: StoryDate) -> StoryDate:
        shift = self.almanac.reckoning.years_later
        first = max(DAWN, shift(date.first, -_ABOUT_YEARS))
        last = min(DOOM, shift(date.last, _ABOUT_YEARS))
        return StoryDate(first, last, date.year, vague=True)

    def _range(self, words: Words) -> StoryDate | None:
        for left, right in _halves(words):
            start, end = self._end(left, right), self._end(right, left)
            if start is None or end is None:
                continue
            if start.first > end.last:
                raise Unreadable("ends before it begins: write the earlier date first")
            return StoryDate(start.first, end.last, start.year, vague=True)
        return None

    def _end(self, words: Words, other_words: Words) -> StoryDate | None:
        """One end of a range. It takes the other's era, as in `between 50 and 44 BC`."""
        qualifier, rest = self._qualifier(words)
        parts = self._parts(rest) if qualifier in (None, "about") else None
        other = self._parts(self._qualifier(other_words)[1])
        if parts is None or other is None or parts.era is not None:
            return self._point(words)
        could_be_day = len(rest) == 1 and 0 < parts.years[0] <= self.almanac.reckoning.longest_month
        if could_be_day and parts.month is None and other.day is not None:
            raise Unreadable("is ambiguous: write the month and the year at both ends")
        # A sign says that the year is a plain one, as in `between -50 and 44 BC`.
        counts_back = other.era is not None and other.era.counts_down and parts.years[0] < 0
        date = self._plain(parts if counts_back else replace(parts, era=other.era))
        return self._widened(date) if qualifier else date

    def _parts(self, words: Words) -> Parts | None:
        return None if moment_key(words) in self._moments else self.almanac.parts(words)


def moment_key(words: Words) -> Words:
    """A moment is found with or without its article."""
    return words[1:] if words[:1] == ("the",) and len(words) > 1 else words


def _halves(words: Words) -> Iterator[tuple[Words, Words]]:
    """Each way to cut the words into the two ends of a range."""
    for position, word in enumerate(words):
        before, after = words[:position], words[position + 1 :]
        if word in _JOINERS:
            yield before, after
        start, _, end = word.partition("-")
        # Shorter numbers may be a day and a month.
        if start.isdecimal() and end.isdecimal() and min(len(start), len(end)) >= 3:
            yield (*before, start), (end, *after)
