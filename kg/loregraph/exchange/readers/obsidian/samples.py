"""Sample text that a template left in note after note, which is nobody's lore."""

from collections import Counter
from collections.abc import Iterator, Sequence

from loregraph.exchange.readers.obsidian.note import Note
from loregraph.exchange.readers.obsidian.text import body_text
from loregraph.exchange.rows import Remark

_FEWEST_NOTES = 50
_WORDS_IN_A_SENTENCE = 5


class Samples:
    def __init__(self, notes: Sequence[Note]) -> None:
        self._texts = {note.path: body_text(note.body, note.name) for note in notes}
        pages = [self._texts[note.path] for note in notes if not note.is_manuscript]
        counts = Counter(line for text in pages for line in set(text.split("\n")))
        self._lines = {line for line, count in counts.items() if line and count >= _FEWEST_NOTES}
        self._sentences = {
            line
            for line in self._lines
            if len(line.split()) >= _WORDS_IN_A_SENTENCE and not line.startswith(("#", "|"))
        }
        self._dropped: dict[str, list[str]] = {}

    def text_of(self, note: Note) -> str:
        """Short lines recur by chance, so they go only from a note with a sample sentence."""
        lines = self._texts[note.path].split("\n")
        if note.is_manuscript or self._sentences.isdisjoint(lines):
            return self._texts[note.path]
        text = body_text(note.body, note.name, self._lines)
        kept = set(text.split("\n"))
        for line in dict.fromkeys(lines):
            if line in self._lines and line not in kept:
                self._dropped.setdefault(line, []).append(note.path)
        return text

    def remarks(self, vault: str) -> Iterator[Remark]:
        for line, paths in self._dropped.items():
            reason = f"“{line}” is taken for a template's sample text, in {len(paths):,} notes."
            yield Remark(vault, paths[0], reason, skipped=True)
