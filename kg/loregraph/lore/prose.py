"""Cutting prose into blocks, sentences and snippets, and following sentences through an edit."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loregraph.errors import Invalid
from loregraph.lore.document import Snippet
from loregraph.lore.names import HAN_AND_KANA, UNSPACED, UNSPACED_ALPHABETS, fold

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
# A Chinese or Japanese character is a word, as in a word processor's count, and so are five
# letters of Thai. The cap on other words keeps a blob of base64 from making one huge passage.
_WORD = re.compile(
    rf"[^\s{UNSPACED}]{{1,100}}"
    rf"|[{HAN_AND_KANA}][^\w\s]{{0,3}}"
    rf"|[{UNSPACED_ALPHABETS}]{{1,5}}[^\w\s]{{0,3}}"
)
_MOST_OVERLAP = 0.5

# What a word begins.
_NOTHING, _SENTENCE, _PARAGRAPH = range(3)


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


def split(text: str, smallest: int = 300, largest: int = 800, overlap: float = 0.15) -> list[Span]:
    """The character spans of a text's passages, in order. Sizes are in words.

    Each section is cut on its own, so an edit never changes another section's passages, and a
    short section is a short passage. `smallest` is an aim and `largest` a limit. A passage repeats
    up to `overlap` of the one before it, and never more than half.
    """
    if largest < 1 or smallest < 0 or not 0 <= overlap <= 1:
        raise Invalid(
            f"Passages of {smallest} to {largest} words that overlap by {overlap} cannot be cut: "
            "give sizes of at least 1 and an overlap from 0 to 1."
        )
    if smallest > largest:
        smallest = largest // 2
    overlap = min(overlap, _MOST_OVERLAP)
    return [
        span
        for section in _sections(text)
        for span in _passages(text, section, smallest, largest, overlap)
    ]


def _sections(text: str) -> Iterator[list[Block]]:
    """Headings with the paragraphs under them. A heading with none joins the next heading."""
    section: list[Block] = []
    for block in blocks(text):
        if block.is_heading and section and not section[-1].is_heading:
            yield section
            section = []
        section.append(block)
    if section:
        yield section


def _passages(
    text: str, section: list[Block], smallest: int, largest: int, overlap: float
) -> Iterator[Span]:
    words, begins = _words(text, section)
    start = cut = 0
    while len(words) - start > largest:
        earliest = max(start + smallest, cut + 1)
        latest = start + largest
        # Where it can, a cut leaves enough behind for the last passage.
        if len(words) - smallest >= earliest:
            latest = min(latest, len(words) - smallest)
        cut = _best_cut(begins, earliest, latest)
        yield words[start][0], words[cut - 1][1]
        start = _next_start(begins, cut - int((cut - start) * overlap), cut)
    yield words[start][0], words[-1][1]


def _words(text: str, section: list[Block]) -> tuple[list[Span], bytearray]:
    """A section's words, and what each of them begins."""
    words: list[Span] = []
    begins = bytearray()
    under_heading = False
    for block in section:
        # No break is marked after a heading, so that it stays with its text.
        opening = _NOTHING if under_heading else _PARAGRAPH
        for start, end in sentences_of(text, block):
            found = [word.span() for word in _WORD.finditer(text, start, end)]
            words += found
            begins += bytes([opening]) + bytes(len(found) - 1)
            opening = _SENTENCE
        under_heading = block.is_heading
    return words, begins


def _best_cut(begins: bytearray, earliest: int, latest: int) -> int:
    for boundary in (_PARAGRAPH, _SENTENCE):
        if (cut := begins.rfind(boundary, earliest, latest + 1)) >= 0:
            return cut
    return latest


def _next_start(begins: bytearray, earliest: int, cut: int) -> int:
    """The overlap is whole sentences, where any fit in it."""
    return next((word for word in range(earliest, cut) if begins[word]), earliest)


# Matching old snippets to new ones

Parts = Sequence[Sequence[str]]
"""For each thing that a claim is about, the words that name it."""

# A Chinese or Japanese character counts as a word.
_WORD_OR_IDEOGRAPH = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
# The share of its words that another sentence needs to count as a rewording, or as similar.
_REWORDED, _RECALLED = 0.75, 0.5


class SnippetTracker:
    """Finds the new snippets that hold the sentences of old ones."""

    def __init__(self, old: Sequence[Snippet], new: Sequence[Snippet]) -> None:
        self._snippets_with: defaultdict[str, list[Snippet]] = defaultdict(list)
        for snippet in new:
            for sentence in _sentences(snippet):
                self._snippets_with[sentence].append(snippet)
        self._sentences = {snippet.id: _sentences(snippet) for snippet in old}
        known = {sentence for sentences in self._sentences.values() for sentence in sentences}
        newest = max(snippet.created_at for snippet in (*old, *new))
        self._new_sentences = {
            sentence: set(_WORD_OR_IDEOGRAPH.findall(sentence))
            for sentence, holders in self._snippets_with.items()
            if sentence not in known and all(s.created_at == newest for s in holders)
        }
        """The sentences that the edit wrote, with their words."""

    def heir(self, old: Snippet, parts: Parts) -> Snippet | None:
        """The new snippet with most of a claim's evidence, if all of it is kept or reworded."""
        candidates: list[Snippet] = []
        for sentence in self._evidence(old, parts):
            named = [names for names in parts if _mentions(sentence, names)]
            forms = self._forms(sentence, _REWORDED)
            forms = [form for form in forms if all(_mentions(form, names) for names in named)]
            if not forms:
                return None
            candidates += self._snippets_with[forms[0]]
        return _most_often(candidates)

    def like(self, old: Snippet, parts: Parts) -> list[Snippet]:
        """Every snippet that holds some of a claim's evidence, or something like it."""
        forms = [form for s in self._evidence(old, parts) for form in self._forms(s, _RECALLED)]
        return [snippet for form in forms for snippet in self._snippets_with[form]]

    def naming(self, old: Snippet, names: Sequence[str]) -> Snippet | None:
        """The new snippet that takes over an old one's mention of these names."""
        sentences = [sentence for sentence in self._sentences[old.id] if _mentions(sentence, names)]
        forms = [form for sentence in sentences for form in self._forms(sentence, _RECALLED)]
        return _most_often(
            [s for form in forms if _mentions(form, names) for s in self._snippets_with[form]]
        )

    def _evidence(self, old: Snippet, parts: Parts) -> list[str]:
        """The sentences that a claim may rest on: those that name the most of its parts."""
        named = {s: sum(_mentions(s, names) for names in parts) for s in self._sentences[old.id]}
        most = max(named.values(), default=0)
        return [sentence for sentence, count in named.items() if count == most]

    def _forms(self, sentence: str, least: float) -> list[str]:
        """The sentence if it was kept, else the new ones with enough of its words, best first."""
        if sentence in self._snippets_with:
            return [sentence]
        words = set(_WORD_OR_IDEOGRAPH.findall(sentence))
        shared = {other: len(words & theirs) for other, theirs in self._new_sentences.items()}
        enough = [other for other, count in shared.items() if count >= max(1, least * len(words))]
        return sorted(enough, key=lambda other: -shared[other])


def _sentences(snippet: Snippet) -> list[str]:
    return [fold(snippet.text[start:end]) for start, end in sentences(snippet.text)]


def _mentions(sentence: str, names: Sequence[str]) -> bool:
    return any(fold(name) in sentence for name in names if name.strip())


def _most_often(snippets: list[Snippet]) -> Snippet | None:
    counts = Counter(snippet.id for snippet in snippets)
    return max(snippets, key=lambda snippet: counts[snippet.id], default=None)
