"""Everything that gives a world's claims their meaning."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from loregraph.errors import Invalid
from loregraph.lore.calendar import Calendar, read_date
from loregraph.lore.dates import NotADate, StoryDate
from loregraph.lore.names import predicate_key
from loregraph.lore.ontology import Ontology, Predicate


class ImpliedPredicate(NamedTuple):
    """A predicate that another counts as, with subject and object swapped if `flipped`."""

    predicate: Predicate
    flipped: bool


@dataclass(frozen=True)
class Rulebook:
    ontology: Ontology
    calendar: Calendar = field(default_factory=Calendar)
    disabled_rules: frozenset[str] = frozenset()
    shapes: str = ""
    """The world's own shapes, as Turtle."""
    shaped: frozenset[str] = frozenset()
    """The predicates that those shapes look at."""
    _readings: dict[tuple[str, bool], tuple[ImpliedPredicate, ...]] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    def readings(self, written: str, true: bool) -> tuple[ImpliedPredicate, ...]:
        """A predicate itself, then its inverses and mirror, and its super-properties if true."""
        predicate = self.ontology.predicate(written)
        if predicate.name not in self.ontology.predicates:
            return (ImpliedPredicate(predicate, False),)
        if (predicate.name, true) not in self._readings:
            self._readings[predicate.name, true] = self._follow(predicate.name, true)
        if predicate.narrowed:
            # "Aunt of" acts as a sub-property: to deny it is not to deny being an uncle.
            own = ImpliedPredicate(Predicate(predicate_key(written)), False)
            return (*self._readings[predicate.name, true], own) if true else (own,)
        return self._readings[predicate.name, true]

    def _follow(self, name: str, true: bool) -> tuple[ImpliedPredicate, ...]:
        found = [(name, False)]
        for name, flipped in found:
            predicate = self.ontology.predicate(name)
            steps = [(inverse, not flipped) for inverse in sorted(predicate.inverses)]
            if predicate.symmetric:
                steps.append((name, not flipped))
            if true:
                steps += [(parent, flipped) for parent in sorted(predicate.parents)]
            found += [step for step in dict.fromkeys(steps) if step not in found]
        return tuple(
            ImpliedPredicate(self.ontology.predicate(name), flipped) for name, flipped in found
        )

    @cached_property
    def derivable(self) -> frozenset[str]:
        """The predicates for which more can follow than is stated."""
        chained = (p for p in self.ontology.predicates.values() if p.transitive or p.chains)
        return frozenset(r.predicate.name for p in chained for r in self.readings(p.name, True))

    def is_timeless(self, written: str) -> bool:
        return any(reading.predicate.timeless for reading in self.readings(written, true=True))

    def date(self, text: str | None) -> StoryDate | None:
        """The date that a text names, if it names one."""
        try:
            return read_date(text, self.calendar) if text else None
        except NotADate:
            return None

    def day(self, text: str, field_name: str) -> int:
        """The first day of a date that must be exact, such as a bound or `at`."""
        try:
            date = read_date(text, self.calendar)
        except NotADate as error:
            raise Invalid(f"{field_name}: {error}") from None
        if date.vague:
            raise Invalid(
                f"{field_name}: “{text}” is too vague to mark a moment. "
                "Give a year, a month or a day."
            )
        return date.first
