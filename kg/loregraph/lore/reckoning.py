"""The arithmetic of a calendar: from years, months and days to day numbers, and back.

Years here are counted without a gap, so 0 is always the year before 1, whatever a calendar calls
it. Months are counted from 0. Day 1 is the first day of year 1.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True, slots=True)
class Epoch:
    """An era, placed in time."""

    name: str
    abbreviation: str | None
    year_one: int
    counts_down: bool


class Reckoning:
    def __init__(
        self,
        lengths: Sequence[int],
        leap_lengths: Sequence[int],
        cycles: Sequence[int],
        year_zero: bool,
    ) -> None:
        """`cycles` alternately make and unmake a leap year, as 4, 100 and 400 do."""
        self._common = (0, *accumulate(lengths))
        self._leap = (0, *accumulate(leap_lengths))
        self._cycles = tuple(zip(cycles, (1, -1, 1), strict=False))
        self.year_zero = year_zero
        self.longest_month = max(leap_lengths)
        self.longest_year = self._leap[-1]

    def counted(self, written: int) -> int:
        """A year as it is written, in the count that has no gap."""
        return written if self.year_zero or written >= 0 else written + 1

    def written(self, year: int) -> int:
        return year if self.year_zero or year > 0 else year - 1

    def new_year(self, year: int) -> int:
        """The number of a year's first day."""
        extra_days = self._leap[-1] - self._common[-1]
        return 1 + (year - 1) * self._common[-1] + self._leap_years(year - 1) * extra_days

    def days_in(self, year: int, month: int) -> int:
        offsets = self._offsets(year)
        return offsets[month + 1] - offsets[month]

    def day_number(self, year: int, month: int, day: int) -> int:
        return self.new_year(year) + self._offsets(year)[month] + day - 1

    def year_of(self, number: int) -> int:
        # Leap years repeat with the longest cycle, so its mean year is out by a year at most.
        period = self._cycles[-1][0] if self._cycles else 1
        year = 1 + (number - 1) * period // (self.new_year(period + 1) - 1)
        while self.new_year(year) > number:
            year -= 1
        while self.new_year(year + 1) <= number:
            year += 1
        return year

    def date_of(self, number: int) -> tuple[int, int, int]:
        """The year, month and day of a day number."""
        year = self.year_of(number)
        offsets, elapsed = self._offsets(year), number - self.new_year(year)
        month = bisect_right(offsets, elapsed) - 1
        return year, month, elapsed - offsets[month] + 1

    def years_later(self, number: int, years: int) -> int:
        """The same day of another year; the end of a month stays the end of that month."""
        year, month, day = self.date_of(number)
        length = self.days_in(year + years, month)
        if day == self.days_in(year, month):
            day = length
        return self.day_number(year + years, month, min(day, length))

    def _leap_years(self, until: int) -> int:
        return sum(sign * (until // cycle) for cycle, sign in self._cycles)

    def _offsets(self, year: int) -> tuple[int, ...]:
        is_leap = self._leap_years(year) > self._leap_years(year - 1)
        return self._leap if is_leap else self._common
