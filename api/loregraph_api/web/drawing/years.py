"""Years as a world writes them."""

from loregraph import Calendar
from loregraph.lore.dates import DAWN, DOOM, StoryDate
from loregraph.views.kin import Person


def year_name(day: int, calendar: Calendar) -> str:
    """The year of a day, with its era: `93 PR`."""
    almanac = calendar.reader.almanac
    _, month, day_of_month = almanac.reckoning.date_of(day)
    return calendar.write(day).removeprefix(f"{day_of_month} {almanac.months[month]}").lstrip(", ")


def lifetime(person: Person, calendar: Calendar) -> str:
    born, died = (_year(date, calendar) if date else "" for date in (person.born, person.died))
    if born and died:
        return f"{born} – {died}"
    return f"born {born}" if born else f"died {died}" if died else ""


def _year(date: StoryDate, calendar: Calendar) -> str:
    reckoning = calendar.reader.almanac.reckoning
    year = year_name(reckoning.new_year(reckoning.counted(date.year)), calendar)
    if date.first == DAWN:
        return f"by {year}"
    if date.last == DOOM:
        return f"after {year}"
    return f"c. {year}" if date.vague else year
