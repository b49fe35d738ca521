"""Dated claims in story order."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from loregraph.ledger.index import Index, Mask, Rows
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.dates import DAWN, DOOM
from loregraph.lore.model import Page
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import bound, date_of
from loregraph.views.citations import ClaimInFull, cite

_BINS = 48


class DatedEvent(NamedTuple):
    day: int
    start: int
    end: int
    vague: bool


class TimelineEntry(NamedTuple):
    citation: ClaimInFull
    day: int
    """Where it stands in the order."""
    start: int
    """With `end`, the days that it covers. `DAWN` and `DOOM` are open ends."""
    end: int
    vague: bool
    death: int | None
    """For a birth in canon, outside any context, the day on which that life ends."""


class Bin(NamedTuple):
    first: int
    last: int
    events: int


class Timeline(NamedTuple):
    entries: Page[TimelineEntry]
    bins: list[Bin]
    """The whole stretch in equal parts, however many pages it fills."""
    now: int | None


def timeline(
    ledger: Ledger, entity_id: str | None, start: str | None, end: str | None, skip: int, limit: int
) -> Timeline:
    """The world's events, or one entity's, from one story date to another, both included."""
    rulebook = ledger.rulebook
    first = rulebook.day(start, "From") if start else DAWN
    last = rulebook.day(end, "To") if end else DOOM
    if date := rulebook.date(end):
        last = date.last
    with ledger.index() as index:
        mask = (index["day"] >= first) & (index["day"] <= min(last, DOOM - 1))
        rows = np.flatnonzero(mask & _about(index, entity_id) & index.having(kind="Claim"))
        rows = rows[np.lexsort([index["sequence"][rows], index["day"][rows]])]
        ids, days = index.ids(rows[skip : skip + limit]), index["day"][rows]
    claims = ledger.in_order(ClaimRecord, ids)
    cited, entries = cite(ledger, claims), []
    for claim in claims:
        if event := event_of(claim, rulebook):
            entries.append(TimelineEntry(cited[claim.id], *event, _death(ledger, claim, event.day)))
    return Timeline(Page(entries, len(rows)), _bins(days), bound(ledger.info.now, rulebook))


def event_of(claim: ClaimRecord, rulebook: Rulebook) -> DatedEvent | None:
    """Where an active claim with a date or a bound stands."""
    if claim.state != "active":
        return None
    if date := date_of(claim, rulebook.ontology.predicate(claim.predicate), rulebook):
        counter = rulebook.calendar.reader.parser.counter
        day = counter.new_year(counter.counted(date.year)) if date.vague else date.first
        return DatedEvent(day, date.first, date.last, date.vague)
    since, until = bound(claim.valid_from, rulebook), bound(claim.valid_until, rulebook)
    if since is not None:
        return DatedEvent(since, since, DOOM if until is None else until, False)
    return None if until is None else DatedEvent(until, DAWN, until, False)


def _about(index: Index, entity_id: str | None) -> Mask:
    return index.having(subject=entity_id) | index.having(object=entity_id)


def _death(ledger: Ledger, birth: ClaimRecord, born: int) -> int | None:
    rulebook = ledger.rulebook
    predicate = rulebook.ontology.predicate(birth.predicate)
    happened = birth.truth_status == "CANON_TRUE" and not birth.context
    if not (happened and predicate.starts_life and date_of(birth, predicate, rulebook)):
        return None
    with ledger.index() as index:
        theirs = index.having(subject=birth.subject_entity_id or (), truth="CANON_TRUE")
        rows = np.flatnonzero(theirs & (index["context"] == 0))
        rows = rows[np.isin(index["type"][rows], index.rows(rulebook.ontology.deaths))]
        ids, days = index.ids(rows), index["day"][rows].tolist()
    deaths = ledger.get(
        ClaimRecord, [i for i, day in zip(ids, days, strict=True) if born <= day < DOOM]
    )
    dated = (
        c for c in deaths.values() if date_of(c, rulebook.ontology.predicate(c.predicate), rulebook)
    )
    return min((days[ids.index(claim.id)] for claim in dated), default=None)


def _bins(days: Rows) -> list[Bin]:
    if not len(days):
        return []
    first, length = int(days[0]), int(days[-1]) + 1 - int(days[0])
    edges = sorted({first + length * step // _BINS for step in range(_BINS + 1)})
    counts = np.diff(days.searchsorted(edges)).tolist()
    return [Bin(a, b - 1, count) for (a, b), count in zip(pairwise(edges), counts, strict=True)]
