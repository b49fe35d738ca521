"""The statements that a claim counts as, and the keys by which they are found."""

from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

from loregraph.lore.claim import ClaimDraft, ClaimRecord
from loregraph.lore.dates import DAWN, DOOM, StoryDate
from loregraph.lore.names import text_key
from loregraph.lore.ontology import Predicate
from loregraph.lore.rulebook import Rulebook

HOLDS = {"CANON_TRUE": True, "CANON_FALSE": False, "IN_WORLD_TRUE": False}

# A value is one of these marks, then an entity's id, a text's key or a range of days.
ENTITY, TEXT, DAYS, YES = "e", "t", "d", "y"
ANY = ""


class Key(NamedTuple):
    """A pattern of statements. With `ANY` for the value it is a slot; whole, it is a fact."""

    subject: str
    predicate: str
    value: str
    holds: bool = True

    @property
    def digest(self) -> int:
        """The key as stored. Two that collide only make the gate fetch a claim in vain."""
        text = f"{self.subject} {self.predicate} {self.holds:d} {self.value}"
        return int.from_bytes(blake2b(text.encode(), digest_size=7).digest())


class Span(NamedTuple):
    """The days on which a claim holds: from `start`, up to but not including `end`."""

    start: int
    end: int


@dataclass(slots=True, eq=False)
class Statement:
    claim: ClaimRecord
    number: int
    """Its place among the claim's statements. The first is the claim as written."""
    subject: str
    predicate: Predicate
    value: str
    holds: bool
    date: StoryDate | None
    span: Span | None
    """None if a bound cannot be read, or the object is missing. No rule then fires."""

    @property
    def object_id(self) -> str | None:
        return self.value[1:] if self.value[0] == ENTITY else None

    @property
    def text(self) -> str | None:
        """Its value, if that is a text, as `text_key` gives it."""
        return self.value[1:] if self.value[0] == TEXT else None

    @property
    def context(self) -> str | None:
        return text_key(self.claim.context) if self.claim.context else None

    @property
    def is_unsourced_denial(self) -> bool:
        return self.claim.truth_status == "CANON_FALSE" and not self.claim.sourced

    @property
    def fact(self) -> Key:
        return Key(self.subject, self.predicate.name, self.value, self.holds)

    def keys(self, rulebook: Rulebook) -> list[Key]:
        """The patterns that it matches and that are stored with its claim."""
        keys, predicate = [self.fact], self.predicate
        shaped = predicate.name in rulebook.shaped
        if self.holds and (shaped or predicate.name in rulebook.ontology.sought_by_subject):
            keys.append(Key(self.subject, predicate.name, ANY))
        if self.holds and (shaped or predicate.sought_by_object):
            keys.append(Key(ANY, predicate.name, self.value))
        if not self.holds and predicate.name in rulebook.derivable:
            keys.append(Key(ANY, predicate.name, ANY, False))
        return keys


def statements(claim: ClaimRecord, rulebook: Rulebook) -> list[Statement]:
    """What an active claim asserts or denies. Disputed and unassessed ones do neither."""
    holds, subject = HOLDS.get(claim.truth_status), claim.subject_entity_id
    if holds is None or subject is None or claim.state != "active":
        return []
    span = None if says_nothing(claim, rulebook) else span_of(claim, rulebook)
    found: list[Statement] = []
    for predicate, flipped in rulebook.readings(claim.predicate, holds):
        if not flipped:
            about, date = subject, date_of(claim, predicate, rulebook)
            value = _value(claim, predicate, date)
        elif claim.object_entity_id:
            about, value, date = claim.object_entity_id, ENTITY + subject, None
        else:
            continue
        found.append(Statement(claim, len(found), about, predicate, value, holds, date, span))
    return found


def date_of(claim: ClaimDraft, predicate: Predicate, rulebook: Rulebook) -> StoryDate | None:
    """The claim's object as a date, if the predicate takes one and the text is one."""
    if predicate.takes != "date" or claim.object_entity_id:
        return None
    return rulebook.date(claim.object_text)


def object_text_of(claim: ClaimDraft, predicate: Predicate) -> str | None:
    """The text that is the claim's object. Beside an entity or a yes/no predicate it is a gloss."""
    if claim.object_entity_id or predicate.takes == "nothing":
        return None
    return claim.object_text if claim.object_text and claim.object_text.strip() else None


def says_nothing(claim: ClaimDraft, rulebook: Rulebook) -> bool:
    """Whether a required object is missing. A missing date is fine: the event still happened."""
    if claim.object_entity_id:
        return False
    predicate = rulebook.ontology.predicate(claim.predicate)
    return predicate.takes in ("entity", "text") and not object_text_of(claim, predicate)


def span_of(claim: ClaimDraft, rulebook: Rulebook) -> Span | None:
    start = bound(claim.valid_from, rulebook) if claim.valid_from else DAWN
    end = bound(claim.valid_until, rulebook) if claim.valid_until else DOOM
    return None if start is None or end is None or start >= end else Span(start, end)


def bound(text: str | None, rulebook: Rulebook) -> int | None:
    """The day that a stored bound means, if the calendar can still read it."""
    date = rulebook.date(text)
    return None if date is None or date.vague else date.first


def _value(claim: ClaimRecord, predicate: Predicate, date: StoryDate | None) -> str:
    if claim.object_entity_id:
        return ENTITY + claim.object_entity_id
    if date:
        return f"{DAYS}{date.first}/{date.last}"
    text = object_text_of(claim, predicate)
    return TEXT + text_key(text) if text else YES
