"""A text as sentences of words, in which a name is one word."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from loregraph.lore.linking import Link
from loregraph.lore.names import fold
from loregraph.lore.prose import Block, Span, blocks, sentences_of
from loregraph.reading.phrases import english

NAME = "<name>"
POSSESSIVE = "'s"

_TOKEN = re.compile(
    r"\w+?(?=n['’]t\b)|n['’]t\b|['’]s\b|(?<!\w)[-−]\d+|\d{1,3}(?:,\d{3})+\b|\w+(?:[-/]\w+)*|--+|\S",
    re.IGNORECASE,
)
_SPELLINGS = {"n't": "not", "--": "—", "---": "—", "-": "—", "within": "in"}
_QUOTATION = re.compile(
    r"""[“„«][^”“»]*[”“»]? | "[^"]*"?
    | (?<!\w)[‘'](?![Tt]is\b|[Tt]was\b|s\b)(?=\w)(?:[^’']|[’'](?=\w)|(?<=s)[’'](?=\ \w))*[’']?
    | ^[ \t]*[>—―].*""",
    re.VERBOSE | re.MULTILINE,
)
_ITEM = re.compile(r"[-*+•] |\d+[.)] ")
_TAKEN_BACK = re.compile(
    r"\s*(?:or so\b|so (?:\w+ ){1,3}(?:say|said|says|goes|went|claim|believe|thought)"
    r"|(?:that|this|it|such),? (?:at least,? )?(?:is|was) (?:what|(?:not|never) true|false|untrue"
    r"|(?:\w+ ){1,2}(?:lie|story|tale|rumou?r|legend|myth|dream))|at least,? (?:that|so)\b)",
    re.IGNORECASE,
)


class Token(NamedTuple):
    word: str
    """Folded; `NAME` for a name."""
    start: int
    end: int
    entity_ids: tuple[str, ...] = ()
    quoted: bool = False


class Sentence(NamedTuple):
    span: Span
    tokens: list[Token]
    hearsay: bool


def words(text: str) -> tuple[str, ...]:
    return tuple(token.word for token in _plain(text, 0, len(text)))


def sentences(text: str, links: Sequence[Link], nameless: bool) -> Iterator[Sentence]:
    """The sentences that state something, and that have a name in them unless `nameless`."""
    starts = [link.start for link in links]
    under_rumours = announced = False
    for block in blocks(text):
        if block.is_heading:
            heading = {word for word in words(text[block.start : block.end]) if word.isalpha()}
            under_rumours = bool(heading) and heading - {"and"} <= english.RUMOUR_HEADINGS
            continue
        quotations = _quotations(text, block)
        for start, end in sentences_of(text, block):
            told = under_rumours or announced or bool(_TAKEN_BACK.match(text, end))
            if text[end - 1] == ":":
                announced = not english.HEARSAY.isdisjoint(words(text[start:end]))
            elif not _ITEM.match(text, start):
                announced = False
            named = links[bisect_left(starts, start) : bisect_left(starts, end)]
            if not named and not nameless:
                continue
            tokens = [
                token._replace(quoted=True) if quotations[token.start - block.start] else token
                for token in _tokens(text, start, end, named)
            ]
            if "?" in (token.word for token in tokens):
                continue
            for part in _clauses_apart(tokens):
                used = [token.word for token in part]
                if english.UNREAL.isdisjoint(used):
                    hedged = not english.HEARSAY.isdisjoint(used) or ("or", "so") in pairwise(used)
                    yield Sentence((start, end), part, told or hedged)


def _clauses_apart(tokens: list[Token]) -> list[list[Token]]:
    """A sentence, cut before a later clause whose "if" or "wrote" bears only on itself."""
    used, hedges = [token.word for token in tokens], english.UNREAL | english.HEARSAY
    first = next((place for place, word in enumerate(used) if word in hedges), 0)
    for cut in reversed(range(1, first)):
        if used[cut] == ";" or (used[cut] == "," and used[cut + 1] in ("and", "but")):
            is_taken_back = not english.TAKING_BACK.isdisjoint(used[cut:])
            is_about_it = not {"that", "this", "it", "so", "which"}.isdisjoint(
                used[cut : first + 2]
            )
            return [tokens] if is_taken_back or is_about_it else [tokens[: cut + 1], tokens[cut:]]
    return [tokens]


def _quotations(text: str, block: Block) -> bytearray:
    """For each character of a paragraph, whether someone speaks it."""
    spoken = bytearray(block.end - block.start)
    for match in _QUOTATION.finditer(text[block.start : block.end]):
        spoken[match.start() : match.end()] = b"\1" * len(match[0])
    return spoken


def _tokens(text: str, start: int, end: int, links: Sequence[Link]) -> Iterator[Token]:
    for link in links:
        yield from _plain(text, start, link.start)
        yield Token(NAME, link.start, link.end, link.entity_ids)
        start = link.end
        if text.startswith(("s' ", "s’ "), start - 1):
            yield Token(POSSESSIVE, start, start + 1)
            start += 1
    yield from _plain(text, start, end)


def _plain(text: str, start: int, end: int) -> Iterator[Token]:
    for match in _TOKEN.finditer(text, start, end):
        word = match[0].lower() if match[0].isascii() else fold(match[0])
        # A hyphen that joins a name to a word, as in "Ravenmoor-born", is no dash.
        joins = word == "-" and text[match.end() : match.end() + 1].isalpha()
        yield Token(word if joins else _SPELLINGS.get(word, word), *match.span())
