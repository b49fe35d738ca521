"""Fountain screenplays, through screenplain. Sections are chapters, or else scenes are."""

import io
from collections import Counter
from collections.abc import Iterator
from typing import Any

from loregraph.exchange.readers.manuscripts import ParsedBook, label_of
from loregraph.exchange.readers.office import damage_refused
from loregraph.exchange.readers.source import SourceFile


def read(source: SourceFile) -> ParsedBook:
    from screenplain import types
    from screenplain.parsers import fountain

    book, text = ParsedBook(outlined=True), source.text
    with damage_refused(source):
        play = fountain.parse(io.StringIO(text))
    book.add("\n".join(line for lines in play.title_page.values() for line in lines))
    sections = [each for each in play if isinstance(each, types.Section)]
    ranks = Counter(section.level for section in sections)
    called = [s.level for s in sections if (x := label_of(str(s.text))) and x.kind == "chapter"]
    rank = min(called or [level for level, count in ranks.items() if count > 1], default=0)
    for element in play:
        if isinstance(element, types.Section):
            level = 1 if element.level < rank or not rank else 2 if element.level == rank else 0
            book.add(str(element.text), None, level)
        elif isinstance(element, types.Slug):
            book.add(str(element.line), None, 0 if rank else 2)
        elif isinstance(element, types.DualDialog | types.Dialog):
            for speech in _speeches(element):
                book.add(speech)
        else:
            book.add("\n".join(map(str, getattr(element, "lines", ()))))
    book.left_out(source, text.count("[[") + text.count("/*"), "note")
    book.left_out(source, sum(bool(getattr(e, "synopsis", "")) for e in play), "synopsis line")
    return book


def _speeches(dialog: Any) -> Iterator[str]:
    for side in (dialog.left, dialog.right) if hasattr(dialog, "left") else (dialog,):
        yield "\n".join([str(side.character), *(str(line) for _, line in side.blocks)])
