"""The shape of a text: its headings, paragraphs and sentences, as character spans."""

import re
from collections.abc import Iterator
from typing import NamedTuple

Span = tuple[int, int]

_LINE = re.compile(r"([^\r\n]*)(?:\r\n|\r|\n|\Z)")
_FENCE = re.compile(r"```(?!.*[^`]`)|~~~")
_MARKDOWN_HEADING = re.compile(r"\ufeff?#{1,6}\s")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_CHAPTER = re.compile(
    r"(?:Chapter|CHAPTER|Book|Part|Act|Canto)\s+(?:\d+|[IVXLC]+|[A-Z][a-z-]+)\.?(?:\s*[:.—–-]\s.*)?"
    r"|Prologue|Epilogue"
    r"|第[\d一二三四五六七八九十百千零〇]+[章回节節卷部話](?:\s[^。]*)?"
)
_LONGEST_TITLE = 200

_CLOSERS = "\"'”’»›)\\]*_」』）】》"
_STOP = re.compile(
    rf"[。！？｡।॥؟۔።։။។]+[{_CLOSERS}]*"
    rf"|(?P<stop>[.!?…]+)(?:[{_CLOSERS}]|[ \u00a0\u202f]»|\[\^?\d+\])*"
    # A list item or a table row begins a sentence, whether or not the line above ended one.
    r"|(?P<line>[\r\n])(?=[ \t]*(?:[-*+•] |\d{1,2}[.)] |\|))"
)
_NEXT_WORD = re.compile(r"\s+[\"'“‘«(\[*_]*(.?)")
_SPEECH_TAG = re.compile(r"\s+(?:\w+\s+){1,2}(?:said|asked|cried|shouted|replied|whispered)[.,]")
_LAST_WORD = re.compile(r"\w+\Z")
_ITEM_NUMBER = re.compile(r"\s*\d{1,2}")
_BEFORE_NAMES = re.compile(
    r"Mrs?|Ms|Dr|Prof|St|Mt|Ft|Gen|Capt|Col|Lt|Sgt|Rev|Fr|Hon|Mme|Mlle|Messrs|cf|vs?|viz|e|g"
)
_BEFORE_NUMBERS = re.compile(
    r"c|ca|b|d|r|fl|pp?|no|vol|ch|fig|abt|bef|aft|approx|est|jan|feb|mar|apr|aug|sept?|oct|nov|dec",
    re.IGNORECASE,
)


class Block(NamedTuple):
    """A paragraph or a heading."""

    start: int
    end: int
    is_heading: bool


def blocks(text: str) -> Iterator[Block]:
    """The text's headings and paragraphs, trimmed. Nothing in a code fence is a heading."""
    lines: list[Span] = []
    fence = None
    for match in _LINE.finditer(text):
        span = _trimmed(text, *match.span(1))
        line = text[span[0] : span[1]]
        in_code = fence is not None
        if _FENCE.match(line) and fence in (None, line[0]):
            fence = None if in_code else line[0]
        if not line:
            yield from _paragraph(text, lines, may_be_title=not in_code)
            lines = []
        elif not in_code and _MARKDOWN_HEADING.match(line):
            yield from _paragraph(text, lines, may_be_title=True)
            yield Block(*span, is_heading=True)
            lines = []
        elif not in_code and len(lines) == 1 and _underlines(line, text[slice(*lines[0])]):
            yield Block(lines[0][0], span[1], is_heading=True)
            lines = []
        else:
            lines.append(span)
    yield from _paragraph(text, lines, may_be_title=fence is None)


def sentences(text: str) -> list[Span]:
    """The spans of the text's sentences, trimmed. A heading is one; a wrapped line ends none."""
    return [span for block in blocks(text) for span in sentences_of(text, block)]


def sentences_of(text: str, block: Block) -> Iterator[Span]:
    start = block.start
    if not block.is_heading:
        for stop in _STOP.finditer(text, block.start, block.end):
            if stop["stop"] and not _ends_sentence(text, stop, start, block.end):
                continue
            span = _trimmed(text, start, stop.end())
            if span[0] < span[1]:
                yield span
            start = stop.end()
    if start < block.end:
        yield _trimmed(text, start, block.end)


def _ends_sentence(text: str, stop: re.Match[str], start: int, end: int) -> bool:
    following = _NEXT_WORD.match(text, stop.end(), end)
    if following is None or following[1].islower():
        return False
    if stop[0] != ".":
        is_quoted = stop[0] != stop["stop"] and stop["stop"] != "."
        return not (is_quoted and _SPEECH_TAG.match(text, stop.end(), end))
    nearby = max(start, stop.start() - 12)
    if nearby == start and _ITEM_NUMBER.fullmatch(text, start, stop.start()):
        return False
    match = _LAST_WORD.search(text, nearby, stop.start())
    if match is None:
        return True
    word = match[0]
    if following[1].isdigit():
        return not (_BEFORE_NUMBERS.fullmatch(word) or (len(word) == 1 and word.isalpha()))
    # "I", "V" and "X" more often close a king's name, and "44 B.C." a sentence, than an initial.
    is_initial = len(word) == 1 and word.isupper() and word not in "IVX"
    closes_era = text.endswith(("B.C", "A.D", "C.E"), start, stop.start())
    return closes_era or not (is_initial or _BEFORE_NAMES.fullmatch(word))


def _paragraph(text: str, lines: list[Span], may_be_title: bool) -> Iterator[Block]:
    if not lines:
        return
    first = text[slice(*lines[0])]
    if may_be_title and len(lines) <= 3 and _is_title([text[a:b] for a, b in lines]):
        yield Block(lines[0][0], lines[-1][1], is_heading=True)
    elif may_be_title and len(first) <= 60 and _CHAPTER.fullmatch(first):
        yield Block(*lines[0], is_heading=True)
        yield from _paragraph(text, lines[1:], may_be_title=False)
    else:
        yield Block(lines[0][0], lines[-1][1], is_heading=False)


def _is_title(lines: list[str]) -> bool:
    """Whether lines that stand alone are a title in capitals, and not a shout or a list."""
    title = " ".join(lines).lstrip("\ufeff")
    return (
        len(title) <= _LONGEST_TITLE
        and title.isupper()
        # `isupper` overlooks letters that have no case, as in a Chinese sentence with an acronym.
        and all(char.isupper() for char in title if char.isalpha())
        and title[0].isalnum()
        and title[-1] not in '!,;:"”'
    )


def _underlines(line: str, above: str) -> bool:
    # Front matter opens with a rule, and a rule may follow a sentence.
    could_be_title = len(above) <= _LONGEST_TITLE and above[-1] not in '.!"”-'
    return could_be_title and _UNDERLINE.fullmatch(line) is not None


def _trimmed(text: str, start: int, end: int) -> Span:
    piece = text[start:end].rstrip()
    return start + len(piece) - len(piece.lstrip()), start + len(piece)
