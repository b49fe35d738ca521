"""GEDCOM's dates as story dates. Most already are; the rest keep their meaning."""

import re

from loregraph.exchange.readers.gedcom.records import Node

_WESTERN_CALENDAR = re.compile(r"@#D(?:GREGORIAN|JULIAN)@ ?|\b(?:GREGORIAN|JULIAN) ", re.IGNORECASE)
_BEFORE_CHRIST = re.compile(r"(?<=\d) ?\(?B\.? ?C\.?(?:E\.?)?\)?(?!\w)", re.IGNORECASE)
_SHORT_DUAL_YEAR = re.compile(r"(?<![\d/])(\d{3,4})/(\d{1,2})(?![\d/])")
_INTERPRETED = re.compile(r"INT ([^(]+)(?:\(.*)?", re.IGNORECASE)
_PERIOD = re.compile(r"(?:FROM (.+?))? ?(?:\bTO (.+))?", re.IGNORECASE)
_EXACT = re.compile(r"(?:(?:\d{1,2} )?(?!ABT|EST|CAL|BEF|AFT)[A-Z]{3} )?(\d{1,9})")


def event_date(event: Node) -> str:
    """When something happened. A period says between which days."""
    date = _date(event)
    start, end = _period(date)
    if start and end:
        return f"BET {start} AND {end}"
    return f"AFT {start}" if start else f"BEF {end}" if end else date


def tenure(attribute: Node) -> tuple[str | None, str | None]:
    """The bounds of `FROM 1066 TO 1087`, if they are exact enough to bound a claim."""
    bounds = _period(_date(attribute))
    exact = [_EXACT.fullmatch(bound.upper()) for bound in bounds if bound]
    years = [int(found[1]) for found in exact if found]
    if len(years) < len(exact) or years != sorted(set(years)):
        return None, None
    return bounds


def _date(event: Node) -> str:
    node = next(iter(event.all("DATE")), None)
    if node is None:
        return ""
    date = _WESTERN_CALENDAR.sub("", node.words or node.text("PHRASE"))
    date = _SHORT_DUAL_YEAR.sub(_dual_year, _BEFORE_CHRIST.sub(" BC", date))
    if interpreted := _INTERPRETED.fullmatch(date):
        return interpreted[1].strip()
    return date[1:-1].strip() if date.startswith("(") and date.endswith(")") else date


def _dual_year(found: re.Match[str]) -> str:
    following = str(int(found[1]) + 1)
    return f"{found[1]}/{following}" if following.endswith(found[2]) else found[0]


def _period(date: str) -> tuple[str | None, str | None]:
    found = _PERIOD.fullmatch(date)
    return (found[1], found[2]) if found else (None, None)
