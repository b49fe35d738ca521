"""A world's calendar, as a form."""

import re
from typing import Any

from fastapi import Response

from loregraph import Calendar, Invalid
from loregraph.lore.calendar import MAX_ERAS
from loregraph_api.web.notices import Notice
from loregraph_api.web.routing import page_router
from loregraph_api.web.visit import Inside

router = page_router()

_MONTH = re.compile(r"(?P<name>.*[^\s,:])[\s,:]+(?P<days>\d+)(?: days?)?")
_MOMENT = re.compile(r"(?P<name>.+):(?P<date>[^:]+)")
_LEAP = ("every", "except_every", "unless_every", "month", "days")
_SPARE_ERAS, _MOST_LISTED = 2, 20


@router.get("/calendar")
def calendar(visit: Inside) -> Response:
    present = visit.world.calendar
    rows = max(len(present.eras), *(row + 1 for row in _era_rows(visit)), 0) + _SPARE_ERAS
    return visit.show("calendar.html", _as_typed(present), era_rows=rows)


@router.post("/calendar")
def save_calendar(visit: Inside) -> Response:
    with visit.attempt():
        change = visit.world.set_calendar(_read(visit), on_conflict=visit.on_conflict)
        unreadable = change.unreadable_dates
        details = [f"Claims whose dates now read differently: {change.dates_changed:,}."]
        details += [f"{d.claim or d.field}: {d.reason}" for d in unreadable[:_MOST_LISTED]]
        if len(unreadable) > _MOST_LISTED:
            details.append(f"And {len(unreadable) - _MOST_LISTED:,} more, all kept as typed.")
        return visit.done("/calendar", Notice("Calendar saved.", details))
    return calendar(visit)


def _as_typed(calendar: Calendar) -> dict[str, Any]:
    """Our own calendar is a blank form, so that nothing of it has to be cleared away."""
    ours = Calendar()
    filled: dict[str, Any] = {
        "year_zero": calendar.year_zero,
        "moments": "\n".join(f"{moment.name}: {moment.date}" for moment in calendar.moments),
    }
    has_our_year = (calendar.months, calendar.leap) == (ours.months, ours.leap) and calendar.eras
    if not has_our_year:
        filled["months"] = "\n".join(f"{month.name} {month.days}" for month in calendar.months)
        filled |= {f"leap_{name}": getattr(calendar.leap, name, None) for name in _LEAP}
    if not has_our_year or calendar.eras != ours.eras:
        for row, era in enumerate(calendar.eras):
            fields = vars(era) | {"aliases": "; ".join(era.aliases)}
            filled |= {f"era{row}_{name}": value for name, value in fields.items()}
    return filled


def _read(visit: Inside) -> Calendar:
    leap = {name: text for name in _LEAP if (text := visit.typed(f"leap_{name}"))}
    given = {
        "months": _parsed(visit.lines("months"), _MONTH, "Frostfall 30"),
        "leap": leap,
        "eras": [_era(visit, f"era{row}_") for row in _era_rows(visit)],
        "moments": _parsed(visit.lines("moments"), _MOMENT, "the Sundering: 1020"),
    }
    filled_in = {name: value for name, value in given.items() if value}
    return Calendar.model_validate({**filled_in, "year_zero": visit.ticked("year_zero")})


def _era_rows(visit: Inside) -> list[int]:
    fields = ("name", "abbreviation", "starts")
    return [r for r in range(MAX_ERAS) if any(visit.typed(f"era{r}_{name}") for name in fields)]


def _era(visit: Inside, prefix: str) -> dict[str, Any]:
    starts, aliases = visit.typed(prefix + "starts"), visit.typed(prefix + "aliases") or ""
    return {
        "name": visit.typed(prefix + "name") or visit.typed(prefix + "abbreviation"),
        "abbreviation": visit.typed(prefix + "abbreviation"),
        "aliases": [alias.strip() for alias in aliases.split(";") if alias.strip()],
        "starts": int(starts) if starts and re.fullmatch(r"-?\d{1,18}", starts) else starts,
        "counts_down": visit.ticked(prefix + "counts_down"),
    }


def _parsed(lines: list[str], form: re.Pattern[str], example: str) -> list[dict[str, str]]:
    parsed = []
    for line in lines:
        if len(line) > 500 or not (match := form.fullmatch(line)):
            raise Invalid(f"“{line[:100]}” cannot be read. Write each line like “{example}”.")
        parsed.append({name: text.strip() for name, text in match.groupdict().items()})
    return parsed
