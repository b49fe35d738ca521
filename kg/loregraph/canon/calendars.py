"""Changing a world's calendar, which reads every stored date anew."""

from collections.abc import Iterator
from dataclasses import replace

from loregraph.canon.history import with_deleted
from loregraph.canon.presenting import conflicts_as_read
from loregraph.canon.writing import guard, writing
from loregraph.errors import Invalid
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.lore.belief import Belief
from loregraph.lore.calendar import Calendar
from loregraph.lore.claim import ClaimRecord, OnConflict
from loregraph.lore.conflict import Conflict, ConflictRecord
from loregraph.lore.dates import NotADate, read_date
from loregraph.lore.model import Id, Value
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.sentences import sentence
from loregraph.lore.statements import bound, object_text_of, span_of
from loregraph.lore.world import CALENDAR_ID, CalendarRecord
from loregraph.store.terms import LG, RDF


class UnreadableDate(Value):
    """A stored date that the new calendar cannot read. It stays as typed, and no rule uses it."""

    claim_id: Id | None
    claim: str | None
    field: str
    text: str
    reason: str


class CalendarChange(Value):
    """What adopting a calendar does."""

    calendar: Calendar
    dates_changed: int
    """How many claims have a date that now means other days."""
    unreadable_dates: list[UnreadableDate]
    conflicts: list[Conflict]


def change_calendar(
    ledger: Ledger, calendar: Calendar, on_conflict: OnConflict, dry_run: bool
) -> CalendarChange:
    with writing(ledger, dry_run) as change:
        unreadable = adopt_calendar(change, calendar)
        changed = sum(not claim.gone for claim in change.written(ClaimRecord))
        guard(change, "stage" if dry_run else on_conflict, "this calendar sets claims at odds. ")
    opened = [c for c in change.written(ConflictRecord) if c.created_at == change.moment.time]
    return CalendarChange(
        calendar=calendar,
        dates_changed=changed,
        unreadable_dates=unreadable,
        conflicts=conflicts_as_read(change, opened),
    )


def adopt_calendar(change: Change, calendar: Calendar) -> list[UnreadableDate]:
    """Put a calendar in force within a change, which the caller then gates."""
    old = change.rulebook
    new = replace(old, calendar=calendar)
    if calendar == old.calendar:
        return []
    claims = with_deleted(change, ClaimRecord, RDF.type, [LG.Claim])
    beliefs = with_deleted(change, Belief, RDF.type, [LG.Belief])
    change.adopt(new)
    change.put(change.one(CalendarRecord, CALENDAR_ID).but(calendar=calendar))
    for record in (change.info, *beliefs):
        change.touch(record)
    for claim in claims:
        texts = (claim.valid_from, claim.valid_until, _date_text(claim, new))
        if any(old.date(text) != new.date(text) for text in texts):
            change.touch(claim)

    moments: list[tuple[str | None, str, str | None]] = [(None, "now", change.info.now)]
    moments += [(b.claim_id, "learned_at", b.learned_at) for b in beliefs if not b.gone]
    unreadable = [
        UnreadableDate(claim_id=claim_id, claim=None, field=field, text=text, reason=reason)
        for claim_id, field, text in moments
        if text and (reason := _why_no_bound(text, new))
    ]
    for claim in (claim for claim in claims if not claim.gone):
        for field, text, reason in _troubles(claim, old, new):
            words = sentence(claim, change.entities_in([claim]), new.ontology)
            unreadable.append(
                UnreadableDate(
                    claim_id=claim.id, claim=words, field=field, text=text, reason=reason
                )
            )
    return unreadable


def _date_text(claim: ClaimRecord, rulebook: Rulebook) -> str | None:
    predicate = rulebook.ontology.predicate(claim.predicate)
    return object_text_of(claim, predicate) if predicate.takes == "date" else None


def _troubles(claim: ClaimRecord, old: Rulebook, new: Rulebook) -> Iterator[tuple[str, str, str]]:
    """The field, the text and the reason, for each of a claim's dates that makes no sense."""
    if text := _date_text(claim, new):
        try:
            read_date(text, new.calendar)
        except NotADate as error:
            if error.impossible or old.date(text):
                yield "object_text", text, str(error)
    bounds = {"valid_from": claim.valid_from, "valid_until": claim.valid_until}
    for field, text in bounds.items():
        if text and (reason := _why_no_bound(text, new)):
            yield field, text, reason
    if all(bound(text, new) is not None for text in bounds.values()) and not span_of(claim, new):
        yield "valid_until", str(claim.valid_until), f"It no longer follows {claim.valid_from}."


def _why_no_bound(text: str, rulebook: Rulebook) -> str | None:
    try:
        rulebook.day(text, "")
    except Invalid as error:
        return str(error).removeprefix(": ")
    return None
