"""Dated claims in story order."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.dates import DAWN, DOOM
from loregraph.lore.model import Page
from loregraph.lore.statements import bound, date_of
from loregraph.retrieval.following import Follower, Revised
from loregraph.store.terms import id_of
from loregraph.views.citing import Citation, Citing

_BINS = 48
# Past this many claims in one write, sorting afresh is quicker than inserting each.
_MOST_MENDED = 2000


class _Event(NamedTuple):
    day: int
    sequence: int
    claim_id: str
    start: int
    end: int
    vague: bool
    entity_ids: tuple[str, ...]
    starts_life: bool
    ends_life: bool


class Entry(NamedTuple):
    citation: Citation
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
    entries: Page[Entry]
    bins: list[Bin]
    """The whole stretch in equal parts, however many pages it fills."""
    now: int | None


class Chronicle(Follower):
    """It keeps a few numbers for each active claim that has a date or a bound."""

    def __init__(self, ledger: Ledger, citing: Citing) -> None:
        super().__init__(ledger)
        self._citing = citing

    def timeline(
        self, entity_id: str | None, start: str | None, end: str | None, skip: int, limit: int
    ) -> Timeline:
        """The world's events, or one entity's, from one story date to another, both included."""
        ledger, rulebook = self._ledger, self._ledger.rulebook
        first = rulebook.day(start, "From") if start else DAWN
        last = rulebook.day(end, "To") if end else DOOM
        if date := rulebook.date(end):
            last = date.last
        with self._lock:
            self.catch_up()
            events = self._about.get(entity_id, [])
            events = events[_place(events, first) : _place(events, last + 1)]
            page = Page.of(events, skip, limit)
            deaths = {event: self._death_after(event) for event in page if event.starts_life}
        cited = self._citing.cite(
            ledger.get(ClaimRecord, [event.claim_id for event in page]).values()
        )
        entries = [
            Entry(cited[e.claim_id], e.day, e.start, e.end, e.vague, deaths.get(e)) for e in page
        ]
        return Timeline(Page(entries, page.total), _bins(events), bound(ledger.info.now, rulebook))

    def _death_after(self, birth: _Event) -> int | None:
        life = self._about[birth.entity_ids[0]] if birth.entity_ids else []
        return next((e.day for e in life if e.ends_life and e.day >= birth.day), None)

    def _load(self, clock: int) -> None:
        ledger = self._ledger
        self._rulebook = ledger.rulebook
        dated = "{ ?r lg:year ?n } UNION { ?r lg:fromDay ?n } UNION { ?r lg:untilDay ?n }"
        rows = ledger.store.select(f"SELECT ?r {{ GRAPH {ledger.graphs.world} {{ {dated} }} }}")
        claims = ledger.get(ClaimRecord, {id_of(iri) for (iri,) in rows}).values()
        self._events = {e.claim_id: e for e in map(self._event, claims) if e}
        # Under None are the events of the whole world.
        self._about: defaultdict[str | None, list[_Event]] = defaultdict(list)
        for event in sorted(self._events.values()):
            for owner in {None, *event.entity_ids}:
                self._about[owner].append(event)

    def _mend(self, news: list[Revised], clock: int) -> None:
        claims = [new for _, new in news if isinstance(new, ClaimRecord)]
        if self._rulebook is not self._ledger.rulebook or len(claims) > _MOST_MENDED:
            self._load(clock)
            return
        for claim in claims:
            if old := self._events.pop(claim.id, None):
                for owner in {None, *old.entity_ids}:
                    del self._about[owner][bisect_left(self._about[owner], old)]
            if new := self._event(claim):
                self._events[claim.id] = new
                for owner in {None, *new.entity_ids}:
                    insort(self._about[owner], new)

    def _event(self, claim: ClaimRecord) -> _Event | None:
        rulebook = self._rulebook
        predicate = rulebook.ontology.predicate(claim.predicate)
        date = date_of(claim, predicate, rulebook)
        since, until = bound(claim.valid_from, rulebook), bound(claim.valid_until, rulebook)
        if claim.state != "active":
            return None
        if date:
            counter = rulebook.calendar.reader.parser.counter
            day = counter.new_year(counter.counted(date.year)) if date.vague else date.first
            start, end = date.first, date.last
        elif since is not None:
            day, start, end = since, since, DOOM if until is None else until
        elif until is not None:
            day, start, end = until, DAWN, until
        else:
            return None
        happened = date is not None and claim.truth_status == "CANON_TRUE" and not claim.context
        return _Event(
            day=day,
            sequence=claim.sequence,
            claim_id=claim.id,
            start=start,
            end=end,
            vague=date is not None and date.vague,
            entity_ids=tuple(claim.entity_ids),
            starts_life=happened and predicate.starts_life,
            ends_life=happened and predicate.ends_life,
        )


def _place(events: Sequence[_Event], day: int) -> int:
    return bisect_left(events, day, key=lambda event: event.day)


def _bins(events: Sequence[_Event]) -> list[Bin]:
    if not events:
        return []
    first, days = events[0].day, events[-1].day + 1 - events[0].day
    edges = sorted({first + days * step // _BINS for step in range(_BINS + 1)})
    return [Bin(a, b - 1, _place(events, b) - _place(events, a)) for a, b in pairwise(edges)]
