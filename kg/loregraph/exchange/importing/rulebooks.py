"""The calendar and the ontology that come with a file."""

from pydantic import ValidationError

from loregraph.canon.calendars import adopt_calendar
from loregraph.canon.rule_changes import adopt_ontology
from loregraph.errors import Invalid
from loregraph.exchange.importing.report import Tally, fault_in
from loregraph.exchange.readers.decoding import Undecodable, decode, parse_json
from loregraph.exchange.readers.upload import Upload
from loregraph.ledger.change import Change
from loregraph.lore.calendar import Calendar
from loregraph.lore.claim import ClaimRecord


def adopt_rulebook(change: Change, upload: Upload, tally: Tally) -> list[ClaimRecord]:
    """Put them in force, and return the stored claims that must meet the gate again."""
    suspects = []
    if upload.ontology is not None:
        adoption = adopt_ontology(change, upload.ontology)
        suspects = adoption.suspects
        for axiom in adoption.not_enforced:
            tally.warn(None, f"The ontology is kept whole, but this is not enforced: {axiom}")
    if upload.calendar is not None:
        for date in adopt_calendar(change, _calendar(upload.calendar)):
            source = change.one(ClaimRecord, date.claim_id).source if date.claim_id else None
            tally.warn(source, f"{date.claim or date.field}: {date.reason}", "unreadable_date")
    return suspects


def _calendar(data: bytes) -> Calendar:
    try:
        return Calendar.model_validate(parse_json(decode(data)))
    except Undecodable as error:
        raise Invalid(f"The calendar cannot be read: {error}") from None
    except ValidationError as error:
        raise Invalid(f"The calendar cannot be read. {fault_in(error)}") from None
