"""A world's calendar, as a form and as a file."""

import re
from functools import partial
from typing import Any

from fastapi import Response
from pydantic import ValidationError

from loregraph import Calendar, Invalid, TooLarge
from loregraph.canon.calendars import CalendarChange
from loregraph.exchange.readers.source import Undecodable, decode, parse_json
from loregraph.lore.calendar import MAX_ERAS
from loregraph.lore.model import Page
from loregraph_api.web.context import (
    WorldPage,
    changes_canon,
    download,
    lines_of,
    notice_of,
    page_router,
    refuse_conflicts,
)

router = page_router()

_MONTH = re.compile(r"(?P<name>.*[^\s,:])[\s,:]+(?P<days>\d+)(?: days?)?")
_MOMENT = re.compile(r"(?P<name>.+):(?P<date>[^:]+)")
_LEAP = ("every", "except_every", "unless_every", "month", "days")
_ERA = ("name", "abbreviation", "aliases", "starts", "counts_down")
_LABELS = {
    "months": "Month",
    "eras": "Era",
    "moments": "Moment",
    "leap": "Leap years",
    "year_zero": "There is a year 0",
    "name": "(its name)",
    "abbreviation": "(Short form)",
    "aliases": "(Also written)",
    "starts": "(Its year 1 is)",
    "counts_down": "(Counts down)",
    "days": "(its days)",
    "date": "(its date)",
    "every": "(Every … years)",
    "except_every": "(Except every)",
    "unless_every": "(Unless every)",
    "month": "(The month that grows)",
}
_PHRASES = {
    "it needs starts": "fill in “Its year 1 is”",
    "an except_every": "an “Except every”",
    "except_every": "“Except every”",
    "unless_every": "“Unless every”",
    "a multiple of every": "a multiple of “Every … years”",
    "is not in months": "is not among the months",
}
# What stands in quotation marks is the author's, and is left alone.
_FIELD = re.compile("|".join(['"[^"]*"', *_PHRASES]))
_SPARE_ERAS, _UNREAD = 2, 20
_MOST_BYTES = 5_000_000
_NO_CALENDAR = "Choose a file that was downloaded from a Calendar page."


@router.get("/calendar")
def calendar(ctx: WorldPage) -> Response:
    etag, present = ctx.world.calendar_etag, ctx.world.calendar
    rows = max(len(present.eras), *(row + 1 for row in _era_rows(ctx)), 0) + _SPARE_ERAS
    unread = Page.of(ctx.world.unread_dates(), ctx.skip("unread"), _UNREAD)
    labels = _control_labels(rows)
    # Every control is given, so that a stale form also learns of what has been cleared.
    filled = dict.fromkeys(labels, "") | _as_typed(present)
    shown = {"labels": labels, "era_rows": rows, "unread": unread, "limit": _UNREAD}
    return ctx.show("calendar.html", filled, etag, **shown)


@router.post("/calendar")
def save_calendar(ctx: WorldPage) -> Response:
    with ctx.attempt():
        adopt = partial(ctx.world.set_calendar, _read(ctx), if_match=ctx.etag)
        preview = adopt(dry_run=True)
        refuse_conflicts(ctx, preview)
        lines = lines_of(preview) if _bears_on_lore(ctx, preview) else []
        if page := ctx.confirm("Change the calendar?", lines, "Change it"):
            return page
        return _saved(ctx, adopt(on_conflict=ctx.on_conflict))
    return calendar(ctx)


@router.get("/calendar/file")
def download_calendar(ctx: WorldPage) -> Response:
    data = ctx.world.calendar.model_dump_json(indent=2).encode()
    return download(data, "application/json", "calendar.json")


@router.post("/calendar/file")
def upload_calendar(ctx: WorldPage) -> Response:
    with ctx.attempt():
        data, name = ctx.upload("file")
        adopt = partial(ctx.world.set_calendar, _from_file(data, name), if_match=ctx.etag)
        lines = lines_of(adopt(dry_run=True))
        if page := ctx.confirm(f"Use the calendar in “{name}”?", lines, "Use it"):
            return page
        return _saved(ctx, adopt(on_conflict="stage"))
    return calendar(ctx)


def _bears_on_lore(ctx: WorldPage, preview: CalendarChange) -> bool:
    known = ctx.world.unread_dates() if preview.unreadable_dates else []
    unread = {(date.claim_id, date.field, date.text) for date in known}
    lost = any((d.claim_id, d.field, d.text) not in unread for d in preview.unreadable_dates)
    # Words that only now become a date move nothing.
    moved = preview.dates_moved > sum(not date.before for date in preview.moved_dates)
    return lost or moved or changes_canon(preview)


def _saved(ctx: WorldPage, change: CalendarChange) -> Response:
    text = "Calendar saved." if change.action else "The calendar is as it was."
    return ctx.done("/calendar", notice_of(ctx, text, lines_of(change)), etag=change.etag)


def _from_file(data: bytes, name: str) -> Calendar:
    if len(data) > _MOST_BYTES:
        raise TooLarge(f"“{name}” is too large to be a calendar. {_NO_CALENDAR}")
    try:
        given = parse_json(decode(data))
    except Undecodable:
        given = None
    if not isinstance(given, dict) or not given.keys() & Calendar.model_fields.keys():
        raise Invalid(f"“{name}” is not a calendar. {_NO_CALENDAR}")
    return _checked(given)


def _checked(given: dict[str, Any]) -> Calendar:
    try:
        return Calendar.model_validate(given)
    except ValidationError as error:
        raise Invalid(_mistake(error)) from None


def _mistake(error: ValidationError) -> str:
    """What is wrong with a calendar, by the labels of the form."""
    first = error.errors()[0]
    words = [str(at + 1) if isinstance(at, int) else _LABELS.get(at, "") for at in first["loc"]]
    place = " ".join(filter(None, words))
    cause = first["msg"].removeprefix("Value error, ")
    cause = _FIELD.sub(lambda found: _PHRASES.get(found[0], found[0]), cause)
    if first["type"] == "extra_forbidden":
        return f"A calendar has nothing called “{str(first['loc'][-1])[:100]}”. Take it out."
    if first["type"].startswith("int_"):
        cause = "Give a whole number"
    elif first["type"] == "missing" or first["input"] is None:
        cause = "Fill this in"
    cause = re.sub(r"^(Input|String|Tuple) should", "It should", cause)
    return f"{place}: {cause}." if place else f"{cause}."


def _control_labels(era_rows: int) -> dict[str, str]:
    labels = {"months": "Months", "moments": "Named moments", "year_zero": _LABELS["year_zero"]}
    labels |= {f"leap_{name}": f"Leap years {_LABELS[name]}" for name in _LEAP}
    for row in range(era_rows):
        labels |= {f"era{row}_{name}": f"Era {row + 1} {_LABELS[name]}" for name in _ERA}
    return labels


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


def _read(ctx: WorldPage) -> Calendar:
    leap = {name: text for name in _LEAP if (text := ctx.typed(f"leap_{name}"))}
    given = {
        "months": _parsed(ctx.lines("months"), _MONTH, "Frostfall 30"),
        "leap": leap,
        "eras": [_era(ctx, f"era{row}_") for row in _era_rows(ctx)],
        "moments": _parsed(ctx.lines("moments"), _MOMENT, "the Sundering: 1020"),
    }
    filled_in = {name: value for name, value in given.items() if value}
    return _checked({**filled_in, "year_zero": ctx.ticked("year_zero")})


def _era_rows(ctx: WorldPage) -> list[int]:
    fields = ("name", "abbreviation", "starts")
    return [r for r in range(MAX_ERAS) if any(ctx.typed(f"era{r}_{name}") for name in fields)]


def _era(ctx: WorldPage, prefix: str) -> dict[str, Any]:
    starts, aliases = ctx.typed(prefix + "starts"), ctx.typed(prefix + "aliases") or ""
    return {
        "name": ctx.typed(prefix + "name") or ctx.typed(prefix + "abbreviation"),
        "abbreviation": ctx.typed(prefix + "abbreviation"),
        "aliases": [alias.strip() for alias in aliases.split(";") if alias.strip()],
        "starts": int(starts) if starts and re.fullmatch(r"-?\d{1,18}", starts) else starts,
        "counts_down": ctx.ticked(prefix + "counts_down"),
    }


def _parsed(lines: list[str], form: re.Pattern[str], example: str) -> list[dict[str, str]]:
    parsed = []
    for line in lines:
        if len(line) > 500 or not (match := form.fullmatch(line)):
            raise Invalid(f"“{line[:100]}” cannot be read. Write each line like “{example}”.")
        parsed.append({name: text.strip() for name, text in match.groupdict().items()})
    return parsed
