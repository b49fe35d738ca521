"""Cutting a book's paragraphs into chapters. Each word is kept, or is listed as left out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from loregraph.exchange.readers.manuscripts.book import Book
from loregraph.exchange.readers.manuscripts.contents import in_contents
from loregraph.exchange.readers.manuscripts.headings import (
    LONGEST,
    Label,
    is_sentence,
    is_title,
    label_of,
    plain,
)
from loregraph.exchange.readers.source import Source
from loregraph.lore.files import Chapter, Paragraph
from loregraph.lore.model import MAX_TEXT

MAX_CHAPTERS = 10_000

# In words. A dedication or a part's epigraph is too short to be a chapter, and joins the next.
_TITLE_PAGE, _PREAMBLE = 60, 200
_HIGHEST_NUMERAL, _MOST_PARTS = 500, 6
_ENDINGS = ("the end", "end", "finis", "fin")


@dataclass
class _Section:
    heading: list[Paragraph]
    body: list[Paragraph]
    label: Label | None = None
    is_part: bool = False

    @property
    def words(self) -> int:
        return sum(len(paragraph.text.split()) for paragraph in self.body)

    @property
    def has_prose(self) -> bool:
        return any(is_sentence(p.text) and not is_title(p.text) for p in self.body)

    @property
    def title(self) -> str:
        first, *rest = (plain(paragraph.text) for paragraph in self.heading)
        if self.label and self.label.kind == "numeral" and not self.label.title:
            first = f"Chapter {first.strip('-–—[](). ')}"
        joint = " " if is_sentence(first) else ": "
        return joint.join([first, *rest])[:LONGEST].strip() or "Untitled"


def split(source: Source, book: Book, name: str) -> list[Chapter]:
    """A book's chapters. One with no headings is one chapter, called `name`."""
    listed = set() if book.outlined else in_contents(book.paragraphs)
    if listed:
        lines = sum(book.paragraphs[at].text.count("\n") + 1 for at in listed)
        place = f"{book.unit} {book.paragraphs[min(listed)].number}"
        reason = (
            f"The table of contents is left out ({lines:,} {'lines' if lines > 1 else 'line'})."
        )
        book.remarks.append(source.skipped(place, reason))
    paragraphs = [p for at, p in enumerate(book.paragraphs) if at not in listed]
    if not paragraphs:
        raise source.invalid("it holds no text. Check that it was saved, and is not all pictures.")
    if sum(len(paragraph.text) + 2 for paragraph in paragraphs) > MAX_TEXT:
        raise source.invalid(f"it has over {MAX_TEXT:,} characters. Split it into several files.")
    sections = _sections(paragraphs, book.outlined)
    if len(sections) > MAX_CHAPTERS:
        raise source.invalid(f"it has over {MAX_CHAPTERS:,} chapters. Split it into several files.")
    front = _front_matter(sections)
    if len(sections) > 1 and front.words <= _TITLE_PAGE and front.body and not front.has_prose:
        words = " / ".join(plain(paragraph.text) for paragraph in front.body)
        book.remarks.append(source.skipped("", f"The title page is left out: “{words}”."))
        front.body = []
    return [Chapter(title, tuple(body), book.unit) for title, body in _titled(sections, name)]


def _sections(paragraphs: Sequence[Paragraph], outlined: bool) -> list[_Section]:
    """What comes before the first heading, and then each heading with what follows it."""
    labels = [label_of(paragraph.text) for paragraph in paragraphs]
    rank = 2 if outlined else _chapter_level(paragraphs, labels)
    starts = {at for at, paragraph in enumerate(paragraphs) if 0 < paragraph.level <= rank}
    if not outlined:
        starts |= _typed_headings(paragraphs, labels, starts)
    sections = [_Section([], [])]
    for at, (paragraph, label) in enumerate(zip(paragraphs, labels, strict=True)):
        last = sections[-1]
        if at not in starts:
            last.body.append(paragraph)
        elif not outlined and not label and _lacks_title(last) and not last.body:
            last.heading.append(paragraph)
        else:
            above = 0 < paragraph.level < rank
            is_part = label.kind == "part" if label and not outlined else above
            sections.append(_Section([paragraph], [], label, is_part))
    for section in sections:
        if not outlined and _lacks_title(section) and _opens_with_title(section.body):
            section.heading.append(section.body.pop(0))
    return sections


def _chapter_level(paragraphs: Sequence[Paragraph], labels: Sequence[Label | None]) -> int:
    """The rank of heading that chapters have. Lower ranks are scenes, and higher ones parts."""
    kinds = [(p.level, label and label.kind) for p, label in zip(paragraphs, labels, strict=True)]
    if called := Counter(level for level, kind in kinds if kind == "chapter"):
        level = called.most_common(1)[0][0]
        # Where chapters are typed as plain lines, only the top rank can stand beside them.
        return level or 1
    others = Counter(level for level, kind in kinds if level and kind not in ("part", "unnumbered"))
    levels = sorted(others)
    for level, lower in pairwise([*levels, 0]):
        # Headings with no text of their own are parts, unless numbered scenes follow them.
        bare = sum(a[0] == level and b == (lower, None) for a, b in pairwise(kinds))
        named = (level, "numeral") not in kinds
        if others[level] > 1 and not (lower and named and bare == others[level] <= _MOST_PARTS):
            return level
    return max((level for level, _ in kinds), default=0) if not levels else levels[0]


def _typed_headings(
    paragraphs: Sequence[Paragraph], labels: Sequence[Label | None], styled: set[int]
) -> set[int]:
    """The lines that are headings by their words or their look, whatever their style."""
    found, previous = set(), 0
    for at, label in enumerate(labels):
        if label and label.kind != "numeral":
            in_turn = label.kind == "chapter" and label.number == previous + 1
            if in_turn or not label.doubtful:
                found.add(at)
                previous = label.number if label.kind == "chapter" else previous
    chapters = [label for at in found if (label := labels[at]) and label.kind == "chapter"]
    if chapters or sum(labels[at] is None or at not in found for at in styled) > 1:
        return found
    return found | (_numerals(labels) or _titles(paragraphs))


def _numerals(labels: Sequence[Label | None]) -> set[int]:
    """Numbers that stand alone, or else before a title, if they count up and are not a list."""
    every = {
        at: label
        for at, label in enumerate(labels)
        if label and label.kind == "numeral" and label.number <= _HIGHEST_NUMERAL
    }
    apart = {at: label for at, label in every.items() if not {at - 1, at + 1} & every.keys()}
    for titled in (False, True):
        run = {
            at: label.number
            for at, label in apart.items()
            if not label.doubtful and (titled or not label.title)
        }
        steps = [after - before == 1 for before, after in pairwise(run.values())]
        if steps and 2 * sum(steps) >= len(steps):
            return set(run)
    return set()


def _titles(paragraphs: Sequence[Paragraph]) -> set[int]:
    """Lines that stand out, or else lines in capitals, if there are several."""
    lines = {
        at: line
        for at, paragraph in enumerate(paragraphs[:-1])
        if len(paragraph.text) <= LONGEST
        and (line := plain(paragraph.text))[:1].isalnum()
        and not is_sentence(line)
        and line.lower() not in _ENDINGS
    }
    prominent = {at for at in lines if paragraphs[at].prominent}
    capitals = {at for at, line in lines.items() if line.isupper() and is_title(line[:50])}
    return next((found for found in (prominent, capitals) if len(found) > 1), set())


def _lacks_title(section: _Section) -> bool:
    return section.label is not None and not section.label.title and len(section.heading) == 1


def _opens_with_title(body: Sequence[Paragraph]) -> bool:
    """Whether the line under "Chapter 6" is the chapter's name."""
    if len(body) < 2 or label_of(body[0].text):
        return False
    if body[0].level:
        return all(paragraph.level != body[0].level for paragraph in body[1:])
    line = plain(body[0].text)
    return is_title(line) and line[0].isalnum() and not is_sentence(line)


def _front_matter(sections: list[_Section]) -> _Section:
    """The first section, once it has taken in the headings that are only a title page's."""
    front = sections[0]
    while len(sections) > 2 and not sections[1].label and sections[1].words <= _PREAMBLE:
        first = sections[1]
        is_only_part = first.is_part and sum(s.is_part and not s.label for s in sections) == 1
        if not is_only_part and (first.is_part or first.has_prose):
            break
        # A short chapter with no full stop is not a title page, if its neighbour is as short.
        if not is_only_part and first.body and not any(s.has_prose for s in sections[2:]):
            break
        front.body += [*first.heading, *first.body]
        del sections[1]
    return front


def _titled(sections: Sequence[_Section], name: str) -> Iterator[tuple[str, list[Paragraph]]]:
    """Each chapter under a title that no other has, since citations name it."""
    chapters: list[tuple[str, str, list[Paragraph]]] = []
    part, waiting = "", list[Paragraph]()
    for section, after in zip(sections, [*sections[1:], None], strict=True):
        title = section.title if section.heading else name
        part = title if section.is_part else part
        heading = [replace(p, text=plain(p.text) or p.text) for p in section.heading]
        leads = after and (not section.heading or (section.is_part and not after.is_part))
        is_bare_part = after and section.is_part and not section.body
        if (leads or is_bare_part) and section.words <= _PREAMBLE:
            waiting += [*heading, *section.body]
            continue
        chapters.append(
            ("" if section.is_part else part, title, waiting + (section.body or heading))
        )
        waiting = []
    repeated = {title for title, count in Counter(c[1] for c in chapters).items() if count > 1}
    seen = Counter[str]()
    for part, title, body in chapters:
        title = f"{part}, {title}" if part and repeated else title
        seen[title] += 1
        yield f"{title} ({seen[title]})" if seen[title] > 1 else title, body
