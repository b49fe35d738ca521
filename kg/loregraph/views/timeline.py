"""Dated claims in story order."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from loregraph.ledger.index import Index, Rows
from loregraph.ledger.index_view import IndexView
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View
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
        rows = index.cached("timeline", entity_id, lambda: _in_story_order(index, entity_id))
        days = index["day"].take(rows)
        within = slice(*days.searchsorted([first, last + 1]))
        rows, days = rows[within], days[within]
        view = IndexView(ledger)
        claims = view.in_order(ClaimRecord, index.ids(rows[skip : skip + limit]))
    cited, deaths = cite(ledger, claims), _deaths(view, claims)
    entries = [
        TimelineEntry(cited[claim.id], *event, deaths.get(claim.id))
        for claim in claims
        if (event := event_of(claim, rulebook))
    ]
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


def _in_story_order(index: Index, entity_id: str | None) -> Rows:
    about = index.naming(entity_id)
    rows = np.flatnonzero(about & index.having(kind="Claim") & (index["day"] != DOOM))
    return rows.take(np.lexsort([index["sequence"][rows], index["day"][rows]]))


def _deaths(view: View, claims: list[ClaimRecord]) -> dict[str, int]:
    """For each of these that is a birth in canon, the first death of its subject that follows."""
    rulebook, ontology = view.rulebook, view.rulebook.ontology

    def days(some: Iterable[ClaimRecord]) -> list[tuple[ClaimRecord, int]]:
        return [
            (claim, event.day)
            for claim in some
            if claim.truth_status == "CANON_TRUE" and not claim.context
            if date_of(claim, ontology.predicate(claim.predicate), rulebook)
            if (event := event_of(claim, rulebook))
        ]

    births = days(claim for claim in claims if ontology.predicate(claim.predicate).starts_life)
    people = {birth.subject_entity_id for birth, _ in births if birth.subject_entity_id}
    deaths = days(view.linking(dict.fromkeys(ontology.deaths, people), {}))
    return {
        birth.id: min(later)
        for birth, born in births
        if (later := [d for c, d in deaths if c.entity_ids == birth.entity_ids and d >= born])
    }


def _bins(days: Rows) -> list[Bin]:
    if not len(days):
        return []
    first, length = int(days[0]), int(days[-1]) + 1 - int(days[0])
    edges = sorted({first + length * step // _BINS for step in range(_BINS + 1)})
    counts = np.diff(days.searchsorted(edges)).tolist()
    return [Bin(a, b - 1, count) for (a, b), count in zip(pairwise(edges), counts, strict=True)]
