"""Eras: how an author gives them, and where that puts them in time."""

from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from loregraph.lore.almanac import Almanac, Unreadable, words_of
from loregraph.lore.dates import MAX_DATE_LENGTH
from loregraph.lore.model import Value
from loregraph.lore.reckoning import Epoch


def _has_a_letter(name: str) -> str:
    if not any(char.isalpha() for word in words_of(name) for char in word):
        raise ValueError(f'"{name}" could not be told from a number: use a name with a word in it')
    return name


Label = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=100),
    AfterValidator(_has_a_letter),
]
DateText = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_DATE_LENGTH)]


class Era(Value):
    name: Label
    abbreviation: Label | None = None
    aliases: Annotated[tuple[Label, ...], Field(max_length=10)] = ()
    """Other ways to write it."""
    starts: int | DateText | None = None
    """Its year 1, as a plain year (591) or a year of an earlier era ("SA 3442")."""
    counts_down: bool = False
    """Whether its years run backward from year 1, as those BC do."""

    @property
    def names(self) -> list[str]:
        return [name for name in (self.name, self.abbreviation, *self.aliases) if name]


def place_eras(eras: tuple[Era, ...], almanac: Almanac) -> None:
    # An era that counts down waits for the next, since it ends where that one starts.
    waiting: list[Era] = []
    previous: Epoch | None = None
    for era in eras:
        if era.counts_down:
            waiting.append(era)
            continue
        if era.starts is None and previous:
            raise ValueError(
                f'The era "{era.name}" follows "{previous.name}", so it needs starts: '
                f'its first year, such as "{previous.abbreviation or previous.name} 500"'
            )
        # No era's year 1 is a year 0: one that "starts at 0" numbers its years as plain years do.
        year_one = 1 if era.starts in (None, 0, "0") else _year_one(era, almanac)
        if previous and year_one < previous.year_one:
            raise ValueError(
                f'The era "{era.name}" starts before "{previous.name}": list eras earliest first'
            )
        _place_countdowns(waiting, year_one, almanac)
        waiting, previous = [], Epoch(era.name, era.abbreviation, year_one, counts_down=False)
        almanac.add_era(previous, era.names)
    _place_countdowns(waiting, 1, almanac)


def _place_countdowns(eras: list[Era], next_start: int, almanac: Almanac) -> None:
    for era in eras:
        year_one = next_start if era.starts is None else _year_one(era, almanac)
        if year_one == next_start:
            year_one -= 2 if almanac.reckoning.year_zero else 1
        almanac.add_era(Epoch(era.name, era.abbreviation, year_one, counts_down=True), era.names)


def _year_one(era: Era, almanac: Almanac) -> int:
    if era.starts in (0, "0"):
        return 0
    try:
        if isinstance(era.starts, int):
            return almanac.year(era.starts, None)
        parts = almanac.parts(words_of(era.starts or ""))
        span = almanac.span(parts) if parts else None
    except Unreadable as reason:
        raise ValueError(f'The start of the era "{era.name}" {reason}') from None
    if span is None or span.first != almanac.reckoning.new_year(span.year):
        raise ValueError(
            f'The era "{era.name}" cannot start at "{era.starts}": give the start of a year, '
            "as a plain year or a year of an earlier era"
        )
    return span.year


def era_of(year: int, eras: list[Epoch]) -> Epoch | None:
    """The latest era to have begun, else one that counts down over the year, else the first."""
    rising = [era for era in eras if not era.counts_down]
    if begun := [era for era in rising if era.year_one <= year]:
        return begun[-1]
    falling = [era for era in eras if era.counts_down and era.year_one >= year]
    return next(iter(falling + rising), None)
