"""Years as a world writes them."""

from loregraph import Calendar
from loregraph.lore.calendar import read_date
from loregraph.lore.dates import DAWN, DOOM, NotADate, StoryDate
from loregraph.views.kin import Marks, Person


def year_name(day: int, calendar: Calendar) -> str:
    """The year of a day, with its era: `93 PR`."""
    parser = calendar.reader.parser
    _, month, day_of_month = parser.counter.date_of(day)
    return calendar.write(day).removeprefix(f"{day_of_month} {parser.months[month]}").lstrip(", ")


def lifetime(person: Person, calendar: Calendar) -> str:
    born, died = (_year(date, calendar) if date else "" for date in (person.born, person.died))
    if born and died:
        years = f"{born} – {died}"
    else:
        years = f"born {born}" if born else f"died {died}" if died else ""
    # First, so that a box too narrow for both cuts the years and not the warning.
    return f"{', '.join(marks)}: {years}" if (marks := warnings(person.life)) else years


def warnings(marks: Marks) -> list[str]:
    return ["secret"] * marks.secret + ["in conflict"] * marks.in_conflict


def period(marks: Marks, calendar: Calendar) -> str:
    """When a tie will begin or has ended, by the year: `until 1825`."""
    bounds = []
    for word, text in (("from", marks.starts), ("until", marks.ends)):
        if text:
            try:
                bounds.append(f"{word} {_year(read_date(text, calendar), calendar)}")
            except NotADate:
                bounds.append(f"{word} {text}")
    return " ".join(bounds)


def _year(date: StoryDate, calendar: Calendar) -> str:
    counter = calendar.reader.parser.counter
    year = year_name(counter.new_year(counter.counted(date.year)), calendar)
    if date.first == DAWN:
        return f"by {year}"
    if date.last == DOOM:
        return f"after {year}"
    return f"c. {year}" if date.vague else year
