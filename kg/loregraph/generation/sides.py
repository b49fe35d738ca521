"""Whether an answer touches an open conflict, and whether it gives every side."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from loregraph.generation.briefing import citations_of
from loregraph.lore.linking import Linker
from loregraph.lore.names import fold
from loregraph.lore.rulebook import Rulebook
from loregraph.retrieval.cards import ClaimCard, Dispute, EntityCard
from loregraph.retrieval.search.words import name_terms

_ALONE = r"(?<![0-9a-z])(?<!\d[.,]){}(?![0-9a-z]|[.,]\d)"
_ARTICLE = re.compile(r"\A(?:the|an?) ")


class _Side(NamedTuple):
    """The words by which an answer can name one claim."""

    subjects: frozenset[str]
    values: frozenset[str]
    predicate: frozenset[str]


class Sides:
    def __init__(
        self, dispute: Dispute, entities: Mapping[str, EntityCard], rulebook: Rulebook
    ) -> None:
        self.dispute = dispute
        self._sides = {_side(claim, entities, rulebook) for claim in dispute.sides}
        names = {name for side in self._sides for name in side.subjects | side.values}
        self._linker = Linker((name, name, True) for name in sorted(names))
        # The linker passes over a name with no letter in it, such as a year.
        self._numbers = {name for name in names if not any(map(str.isalpha, name))}

    def owes(self, answer: str, tags: set[str], strict: bool) -> bool:
        """Whether the answer needs this conflict's caveat, and has not given it."""
        if self.dispute.caveat.marker in tags:
            return False
        named = self._named_in(answer)
        cites = bool(tags & citations_of(self.dispute))
        names = any(named & (side.values or side.subjects) for side in self._sides)
        return (strict or cites or names) and not self._gives_all(answer, named)

    def _named_in(self, answer: str) -> set[str]:
        links = self._linker.find(answer)
        starts, ends = [0, *(link.end for link in links)], [*(link.start for link in links), None]
        rest = fold(" ".join(answer[start:end] for start, end in zip(starts, ends, strict=True)))
        numbers = {n for n in self._numbers if re.search(_ALONE.format(re.escape(n)), rest)}
        return numbers | {link.entity_ids[0] for link in links}

    def _gives_all(self, answer: str, named: set[str]) -> bool:
        return len(self._sides) > 1 and all(self._gives(s, answer, named) for s in self._sides)

    def _gives(self, side: _Side, answer: str, named: set[str]) -> bool:
        """A side is given only by what sets it apart: its value, else its subject, else its verb.

        "Aldren died in 1032" names the subject of "Aldren is alive", and is still one-sided.
        """
        others = self._sides - {side}
        shared = {name for other in others for name in other.subjects | other.values}
        if own := side.values - shared or side.subjects - shared:
            return bool(own & named)
        verbs = side.predicate.difference(*(other.predicate for other in others))
        return not verbs.isdisjoint(name_terms(answer))


def _side(claim: ClaimCard, entities: Mapping[str, EntityCard], rulebook: Rulebook) -> _Side:
    predicate = rulebook.ontology.predicate(claim.predicate)
    values = _names(entities.get(claim.object_entity_id or ""))
    if claim.object_text and not claim.object_entity_id and predicate.takes != "nothing":
        values = [claim.object_text]
        if date := rulebook.date(claim.object_text):
            values += _year_in(claim.object_text, date.year)
    return _Side(
        _spellings(_names(entities.get(claim.subject_entity_id or ""))),
        _spellings(values),
        frozenset(name_terms(predicate.name.replace("_", " "))),
    )


def _names(entity: EntityCard | None) -> list[str]:
    return [entity.canonical_name, *(entity.aliases or ())] if entity else []


def _year_in(date: str, year: int) -> list[str]:
    """A date is named by its year alone. In an era, that is the last number written."""
    numbers: list[str] = re.findall(r"\d+", date)
    return [str(abs(year))] if str(abs(year)) in numbers else numbers[-1:]


def _spellings(names: list[str]) -> frozenset[str]:
    return frozenset(filter(None, (_ARTICLE.sub("", fold(name)).rstrip(".") for name in names)))
