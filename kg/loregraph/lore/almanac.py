"""A calendar's names, and the days that one plain date names: a year, a month or a day."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from loregraph.lore.names import text_key
from loregraph.lore.reckoning import Epoch, Reckoning

Words = tuple[str, ...]

MAX_DAY = 2**62
_FILLERS = frozenset({"the", "of", "in", "on", "day", "month", "year", "yr", "-"})
_MARKS = str.maketrans(dict.fromkeys("−‐‑‒–—―", "-") | dict.fromkeys("’‘ʼ", "'"))
_TIME = re.compile(r"(?<=\d)[t ]\d\d:\d\d(:\d\d(\.\d+)?)?z?$")
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b")
_INITIALS = re.compile(r"(?<=\b[^\W\d])\.( (?!.\.[^\W\d]))?(?=[^\W\d]\b)")
_WORD = re.compile(r"(?:(?<!\w)[-+])?\d+(?:[-/.]\d+|,\d{3}(?!\d))*|-|[^-\s\d,.]+")
_YEAR = re.compile(r"([-+]?(?:\d+|\d{1,3}(?:,\d{3})+))(?:\.00?)?")
_DUAL_YEAR = re.compile(r"(\d+)/(\d+)")
# A short year needs a month with a leading zero, since 50-10 may be a range of years.
_YEAR_AND_MONTH = re.compile(r"([-+]\d+|\d{3,}|\d+(?=-0))-(\d\d?)")
_ALL_NUMBERS = re.compile(r"([-+]?\d+)([-/.])(\d+)\2(\d+)")


class Unreadable(Exception):
    """Why some words are no date, as the rest of a sentence that begins with them."""

    def __init__(self, reason: str, impossible: bool = False) -> None:
        super().__init__(reason)
        self.impossible = impossible


def words_of(text: str) -> Words:
    """The numbers and words of a date or a name, without case, stops or ordinal endings."""
    text = _TIME.sub("", text_key(text).translate(_MARKS))
    text = _INITIALS.sub("", _ORDINAL.sub("", text))
    return tuple(_WORD.findall(text.replace(" - ", " to ")))


@dataclass(frozen=True, slots=True)
class Parts:
    """A plain date as it was written. A dual year has two `years`."""

    years: tuple[int, ...]
    era: Epoch | None = None
    month: int | None = None
    day: int | None = None


class Span(NamedTuple):
    first: int
    last: int
    year: int


class Almanac:
    def __init__(self, reckoning: Reckoning, months: Sequence[str]) -> None:
        self.reckoning = reckoning
        self.months = months
        self.eras: list[Epoch] = []
        self._names: dict[Words, int | Epoch] = {}
        self._prefixes: dict[Words, set[int]] = {}
        self._longest = 1
        for month, name in enumerate(months):
            self._add_name(name, month)
            for size in range(3, len(name)):
                self._prefixes.setdefault(words_of(name[:size]), set()).add(month)

    def add_era(self, era: Epoch, names: Sequence[str]) -> None:
        self.eras.append(era)
        for name in names:
            self._add_name(name, era)

    def begins_with_name(self, words: Words) -> bool:
        return any(words[:size] in self._names for size in range(1, self._longest + 1))

    def parts(self, words: Words) -> Parts | None:
        """Take a plain date apart; `None` where the words have no date's shape."""
        shape, numbers, era, month = "", [], None, None
        position = 0
        while position < len(words):
            meaning, size = self._name_at(words, position)
            if isinstance(meaning, Epoch):
                if era is not None:
                    return None
                era = meaning
            elif meaning is not None:
                shape, month = shape + "M", meaning
            elif words[position][-1].isdecimal():
                shape += "N"
                numbers.append(words[position])
            elif words[position] not in _FILLERS:
                return None
            position += size
        if shape == "N":
            return self._numeric(numbers[0], era)
        if month is None:
            return None
        if shape == "NM" and era is None:
            raise Unreadable(f"has no year: add one after {self.months[month]}")
        if shape == "MN" and era is None and "year" not in words:
            self._refuse_if_day(numbers[0], month)
        if shape not in ("MN", "NMN", "MNN") or not all(map(str.isdecimal, numbers[:-1])):
            return None
        years = _years(numbers[-1], era)
        day = None if shape == "MN" else int(numbers[0])
        return Parts(years, era, month, day) if years else None

    def span(self, parts: Parts) -> Span:
        """The days that a plain date names."""
        years = sorted(self.year(number, parts.era) for number in parts.years)
        if parts.month is None:
            new_year = self.reckoning.new_year
            return Span(new_year(years[0]), new_year(years[-1] + 1) - 1, years[0])
        month, day = parts.month, parts.day
        if not 0 <= month < len(self.months):
            raise _lacking(f"there are {len(self.months)} months", "month")
        lengths = {year: self.reckoning.days_in(year, month) for year in years}
        first_day = 1 if day is None else day
        # 29 February 1639/1640 is a day in only one of its years.
        years = [year for year in years if 1 <= first_day <= lengths[year]]
        if not years:
            raise _lacking(
                f"{self.months[month]} has {max(lengths.values())} days in that year", "day"
            )
        first = self.reckoning.day_number(years[0], month, first_day)
        last = self.reckoning.day_number(years[-1], month, day or lengths[years[-1]])
        return Span(first, last, years[0])

    def year(self, number: int, era: Epoch | None) -> int:
        """A written year, in the reckoning's count."""
        if number == 0 and not self.reckoning.year_zero:
            raise _lacking("there is no year 0", "year")
        if era is None:
            year = self.reckoning.counted(number)
        elif era.counts_down:
            year = era.year_one - number + 1
            taken = any(other.year_one == year for other in self.eras)
            if number < 0 or (number == 0 and taken):
                raise _lacking(f"{era.name} counts down, and has no year {number}", "year")
        else:
            year = era.year_one + self.reckoning.counted(number) - 1
        # The margin leaves room for "about".
        furthest = MAX_DAY // self.reckoning.longest_year - 100
        if abs(year) > furthest:
            raise Unreadable(f"is too far off: keep within {furthest:,} years of year 1", True)
        return year

    def _add_name(self, name: str, meaning: int | Epoch) -> None:
        words = words_of(name)
        self._names[words] = meaning
        self._longest = max(self._longest, len(words))

    def _name_at(self, words: Words, position: int) -> tuple[int | Epoch | None, int]:
        longest = min(self._longest, len(words) - position)
        candidates = [words[position : position + size] for size in range(longest, 0, -1)]
        for candidate in candidates:
            if candidate in self._names:
                return self._names[candidate], len(candidate)
        for candidate in candidates:
            months = self._prefixes.get(candidate)
            if months and candidate[-1].isalpha() and candidate[-1] not in _FILLERS:
                if len(months) > 1:
                    choices = " or ".join(self.months[month] for month in sorted(months))
                    raise Unreadable(f"is ambiguous: write the month in full, {choices}")
                return min(months), len(candidate)
        return None, 1

    def _numeric(self, word: str, era: Epoch | None) -> Parts | None:
        if years := _years(word, era):
            return Parts(years, era)
        if (match := _YEAR_AND_MONTH.fullmatch(word)) and self._must_be_year(match[1]):
            return Parts((int(match[1]),), era, int(match[2]) - 1)
        if match := _ALL_NUMBERS.fullmatch(word):
            if self._must_be_year(match[1]):
                return Parts((int(match[1]),), era, int(match[3]) - 1, int(match[4]))
            raise Unreadable(
                f"is ambiguous: write the month's name, as in 1 {self.months[0]} 1032, "
                "or year, month and day, as in 1032-01-01"
            )
        return None

    def _must_be_year(self, number: str) -> bool:
        largest = max(self.reckoning.longest_month, len(self.months))
        return len(number) > len(str(largest)) or not 0 < int(number) <= largest

    def _refuse_if_day(self, number: str, month: int) -> None:
        """`March 15` is more often a day with no year than a month of the year 15."""
        day = number.partition(",")[0]
        if day.isdecimal() and not self._must_be_year(day):
            raise Unreadable(
                "is ambiguous: add a year, or for the whole month write "
                f"{self.months[month]}, Year {number}"
            )


def _years(word: str, era: Epoch | None) -> tuple[int, ...]:
    if match := _YEAR.fullmatch(word):
        return (int(match[1].replace(",", "")),)
    match = _DUAL_YEAR.fullmatch(word)
    if match is None or (len(match[1]) < 3 and era is None):
        return ()
    first, second = int(match[1]), int(match[2])
    step = -1 if era and era.counts_down else 1
    if len(match[2]) >= len(match[1]):
        return (first, second) if (second - first) * step > 0 else ()
    # Only the last digits of the second year are given. A long gap is no dual year: 1032/03.
    gap = (second - first) * step % 10 ** len(match[2])
    return (first, first + gap * step) if 0 < gap <= 10 else ()


def _lacking(cause: str, part: str) -> Unreadable:
    return Unreadable(
        f"is not in this world's calendar: {cause}. Correct the {part}, or change the calendar",
        impossible=True,
    )
