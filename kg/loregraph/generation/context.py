"""Building a prompt: retrieve the lore for a question, rank it, and fit it to a token budget."""

import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from math import ceil
from typing import Self

from loregraph.generation import wording
from loregraph.generation.quoting import plain
from loregraph.generation.requests import Context, Omission
from loregraph.generation.wording import Card, citation, citations_of
from loregraph.lore.prose import sentences
from loregraph.retrieval.cards import (
    ClaimCard,
    Correction,
    Dispute,
    PassageCard,
    Question,
    Retrieved,
)
from loregraph.retrieval.evidence import one_line
from loregraph.retrieval.retrieval import Retrieval
from loregraph.retrieval.visibility import Reader
from loregraph.retrieval.words import STOP_WORDS, name_terms, question_terms

# Tokenizers join a word to the space before it.
_PIECE = re.compile(r" ?(?P<word>[A-Z]?[a-z]+)|.", re.DOTALL)
# English needs far fewer, but invented names and Welsh need this many.
_CHARACTERS_PER_TOKEN = 2

GAP = "…"

_MOST_READ = 30_000
_LONGEST_SENTENCE_BYTES = 400
_SHARE_OF_NEIGHBOUR = 0.4

# Lower turns go into the prompt first. Claims lead, as they say the most for their length.
_TURNS_PER_RANK = {"CLAIM": 1, "SNIPPET": 2, "ENTITY": 3}


@dataclass(frozen=True)
class Grounding:
    """The lore that one reader may see for one question. Prompts and checks both start from it."""

    found: Retrieved
    reader: Reader
    disputes: list[Dispute]

    @classmethod
    def on(cls, question: Question, retrieval: Retrieval) -> Self:
        found = retrieval.retrieve(question)
        reader = retrieval.reader(
            question.audience,
            question.as_entity_id,
            found.debug.at,
            question.context,
            question.up_to,
        )
        flagged = [claim.id for claim in found.claims if claim.reintroduced_claim]
        flagged += [card.snippet_id for card in found.snippets if card.reintroduced_claim]
        return cls(found, reader, reader.disputes(flagged) if flagged else [])

    @property
    def cards(self) -> list[Card]:
        return [*self.found.claims, *self.found.snippets, *self.found.entities]

    def disputes_of(self, card: Card) -> list[Dispute]:
        marker = citation(card).marker
        return [dispute for dispute in self.disputes if marker in citations_of(dispute)]


def count_tokens(text: str) -> int:
    """One for a common English word, one for two characters of another, one for any other byte.

    No tokenizer needs more than a token for a byte, so for digits, signs and every script but
    the Latin the count is a true bound.
    """
    return sum(map(_piece_cost, _PIECE.finditer(text)))


def _piece_cost(piece: re.Match[str]) -> int:
    word = piece["word"]
    if word is None:
        return len(piece[0].encode())
    return 1 if word.lower() in STOP_WORDS else ceil(len(piece[0]) / _CHARACTERS_PER_TOKEN)


class RankedSentences:
    """A long text's sentences, ranked by how well each matches a question.

    A withdrawn sentence keeps its position, so that its correction can be shown there.
    """

    def __init__(
        self, text: str, terms: Collection[str], corrections: Sequence[Correction] = ()
    ) -> None:
        self.is_clipped = len(text) > _MOST_READ
        self._corrections = corrections
        pieces = list(_sentences(text))
        self.sentences = [piece for piece, _ in pieces]
        self._bearing = [[c for c in corrections if whole in c.sentences] for _, whole in pieces]
        scores = _scores(self.sentences, set(terms))
        useful = (p for p in range(len(scores)) if self.sentence(p) or self.corrections([p]))
        self.ranking = sorted(useful, key=lambda place: -scores[place])
        """The places of its sentences, best first."""

    def sentence(self, place: int) -> str:
        """The sentence at a position, or an empty string if it has been withdrawn."""
        withdrawn = any(c.kind == "withdrawn" for c in self._bearing[place])
        return "" if withdrawn else self.sentences[place]

    def corrections(self, places: Collection[int]) -> list[Correction]:
        """The corrections that must be shown with these sentences."""
        bearing = {correction for place in places for correction in self._bearing[place]}
        return [
            c
            for c in self._corrections
            if not c.located or (c in bearing and (c.replacement or c.kind == "false"))
        ]

    def text(self, places: Collection[int]) -> str:
        """These sentences in reading order, with a sign wherever some are left out."""
        parts, kept = [], set(filter(self.sentence, places))
        for place in sorted(kept):
            if place and place - 1 not in kept:
                parts.append(GAP)
            parts.append(self.sentences[place])
        if kept and (self.is_clipped or max(kept) < len(self.sentences) - 1):
            parts.append(GAP)
        return " ".join(parts)


def _sentences(text: str) -> Iterator[tuple[str, str]]:
    """Pairs of a quotable sentence (in pieces, if it is long) and its original text."""
    spans, last = sentences(text[:_MOST_READ]), len(text.rstrip())
    # Drop a sentence that clipping cut in half: no correction would match it.
    for start, end in spans[:-1] if last > _MOST_READ and len(spans) > 1 else spans:
        sentence = plain(text[start:end])
        if any(map(str.isalnum, sentence)):
            width = _LONGEST_SENTENCE_BYTES * len(sentence) // len(sentence.encode())
            # A heading has no stop, and would run into the sentence after it.
            if sentence[-1].isalnum() and end < last:
                sentence += "."
            pieces = textwrap.wrap(sentence, width) if len(sentence) > width else [sentence]
            yield from zip(pieces, repeat(one_line(text[start:end])))


def _scores(texts: list[str], terms: set[str]) -> list[float]:
    """Rare terms score higher. A sentence also gets a share of its best neighbour's score."""
    matches = [sorted(terms.intersection(name_terms(text))) for text in texts]
    spread = Counter(term for match in matches for term in match)
    own = [0.0, *(sum(spread[term] ** -0.5 for term in match) for match in matches), 0.0]
    return [
        score + _SHARE_OF_NEIGHBOUR * max(before, after)
        for before, score, after in zip(own, own[1:], own[2:], strict=False)
    ]


@dataclass
class _PromptLine:
    card: Card
    rank: int
    disputes: list[Dispute]
    excerpt: RankedSentences
    places: set[int] = field(default_factory=set)
    shown: bool = False
    cut: bool = False

    @property
    def heading(self) -> str:
        return wording.heading(self.card, self.disputes)

    @property
    def text(self) -> str:
        excerpt, places = self.excerpt, self.places
        return wording.line(
            self.card, self.disputes, excerpt.text(places), excerpt.corrections(places)
        )

    def cost_of_notes(self, place: int | None) -> int:
        """The tokens of the corrections that one more sentence would bring in."""
        present = self.excerpt.corrections(self.places) if self.shown else []
        needed = self.excerpt.corrections([] if place is None else [place])
        return sum(count_tokens(wording.note(c)) for c in needed if c not in present)


class _PromptBuilder:
    """Builds a prompt greedily: it takes each piece that is offered, if the budget allows."""

    def __init__(self, grounding: Grounding, max_tokens: int) -> None:
        self._room = max_tokens
        self._all_caveats = {d.caveat.conflict_id: wording.caveat(d) for d in grounding.disputes}
        self._conflict_ids: set[str] = set()
        self._headings: set[str] = set()
        self._said: set[tuple[str | None, str]] = set()
        self._instruction = ""

    def offer_instruction(self, instruction: str) -> None:
        if self._spend(_cost(instruction) + 1):
            self._instruction = instruction

    def offer(self, line: _PromptLine, place: int | None) -> None:
        """Add a line, or one more sentence of it, if it fits."""
        sentence = "" if place is None else line.excerpt.sentence(place)
        # Snippets overlap, and a note can be both a document and a description.
        saying = (wording.standing(line.card), sentence)
        if line.cut or (sentence and saying in self._said):
            return
        conflict_ids = self._conflict_ids | {d.caveat.conflict_id for d in line.disputes}
        cost = count_tokens(f" {GAP} {sentence}") if sentence else 0
        cost += line.cost_of_notes(place)
        if not line.shown:
            cost += _cost(wording.line(line.card, line.disputes, "" if place is None else GAP))
            cost += 0 if line.heading in self._headings else _cost(line.heading) + 1
            cost += self._cost_of_caveats(conflict_ids)
        if not self._spend(cost):
            line.cut = True
            return
        line.shown = True
        self._conflict_ids = conflict_ids
        self._headings.add(line.heading)
        self._said.add(saying)
        if place is not None:
            line.places.add(place)

    def context(self, lines: list[_PromptLine]) -> Context:
        caveats = [c for id, c in self._all_caveats.items() if id in self._conflict_ids]
        shown = [line for line in lines if line.shown]
        blocks = [
            [*map(wording.caveat_line, caveats), *_caveat_instruction(len(caveats))],
            [self._instruction] if self._instruction else [],
        ]
        for heading in wording.HEADINGS:
            if under := [line.text for line in shown if line.heading == heading]:
                blocks.append([heading, *under])
        return Context(
            prompt="\n\n".join("\n".join(block) for block in blocks if block),
            caveats=caveats,
            citations=[citation(line.card) for line in shown],
            omitted=[
                Omission(**vars(citation(line.card)), trimmed=line.shown)
                for line in lines
                if line.cut or line.excerpt.is_clipped
            ],
            reintroduced_claims_count=sum(
                isinstance(line.card, ClaimCard) for line in shown if line.disputes
            ),
        )

    def _cost_of_caveats(self, conflict_ids: set[str]) -> int:
        """What it would add to have these caveats in place of the present ones."""
        new = [self._all_caveats[id] for id in conflict_ids - self._conflict_ids]
        before = sum(_cost(text) + 1 for text in _caveat_instruction(len(self._conflict_ids)))
        after = sum(_cost(text) + 1 for text in _caveat_instruction(len(conflict_ids)))
        return sum(_cost(wording.caveat_line(caveat)) for caveat in new) + after - before

    def _spend(self, tokens: int) -> bool:
        fits = tokens <= self._room
        self._room -= tokens if fits else 0
        return fits


def compose(grounding: Grounding, max_tokens: int) -> Context:
    lines = list(_lines(grounding))
    offers = sorted(_offers(lines), key=lambda offer: offer[0])
    draft = _PromptBuilder(grounding, max_tokens)
    # On the smallest budgets, the best piece of lore is worth more than advice on using it.
    for _, line, place in offers[:1]:
        draft.offer(line, place)
    draft.offer_instruction(_instruction(grounding))
    for _, line, place in offers[1:]:
        draft.offer(line, place)
    return draft.context(lines)


def _lines(grounding: Grounding) -> Iterator[_PromptLine]:
    found, terms = grounding.found, question_terms(grounding.found.query)
    lists: list[Sequence[Card]] = [found.claims, found.snippets, found.entities]
    for cards in lists:
        for rank, card in enumerate(cards, 1):
            corrections = () if isinstance(card, ClaimCard) else card.corrections
            excerpt = RankedSentences(_prose(card), terms, corrections)
            if excerpt.ranking or not (corrections and isinstance(card, PassageCard)):
                yield _PromptLine(card, rank, grounding.disputes_of(card), excerpt)


def _prose(card: Card) -> str:
    if isinstance(card, ClaimCard):
        return ""
    if isinstance(card, PassageCard):
        return card.snippet_text
    return "\n\n".join(filter(None, [card.summary, card.description]))


def _offers(lines: list[_PromptLine]) -> Iterator[tuple[int, _PromptLine, int | None]]:
    """Each piece with its priority: passage 1's second sentence ties with passage 3's first."""
    for line in lines:
        turn = line.rank * _TURNS_PER_RANK[line.card.object_type]
        if not line.excerpt.ranking:
            yield turn, line, None
        for depth, place in enumerate(line.excerpt.ranking):
            yield turn * (2 * depth + 1), line, place


def _instruction(grounding: Grounding) -> str:
    reader = grounding.reader
    speakers = reader.entities([reader.character_id]) if reader.character_id else []
    speaker = speakers[0].canonical_name if speakers else None
    instruction = wording.instruction(speaker, grounding.found.debug.at)
    return instruction if grounding.cards else f"{instruction} {wording.NOTHING}"


def _caveat_instruction(count: int) -> list[str]:
    return [wording.caveat_instruction(count)] if count else []


def _cost(line: str) -> int:
    return count_tokens(line + "\n")
