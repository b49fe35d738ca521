"""Knowing a book's chapters again when they have been renamed, moved or rewritten."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from loregraph.exchange.importing.memory import Fields, stable_id
from loregraph.exchange.importing.report import Tally
from loregraph.exchange.readers.folders import naturally
from loregraph.exchange.rows import DocumentRow, Row
from loregraph.ledger.change import Change
from loregraph.ledger.view import View
from loregraph.lore.document import DocumentRecord, Manuscript
from loregraph.lore.files import ImportedFile

_RUN = 5
"""Chapters are compared by their runs of this many words."""
_ALIKE, _SAME_BOOK = 0.2, 0.6


def was_split(view: View, file: str) -> bool:
    """Whether a file was last imported as a book, so that it is not now made one document."""
    memory = view.get(ImportedFile, [id := stable_id("file", file)]).get(id)
    documents = memory.documents if memory else {}
    is_whole = stable_id("document", file, "") in documents
    return not is_whole and any("position" in said for said in documents.values())


def place_chapters(change: Change, rows: Sequence[Row], tally: Tally) -> Sequence[Row]:
    """The rows, with each chapter given its document and its position."""
    books: defaultdict[str, dict[int, DocumentRow]] = defaultdict(dict)
    for place, row in enumerate(rows):
        if isinstance(row, DocumentRow) and row.chapter:
            books[row.file][place] = row
    if not books:
        return rows
    placed, stored = list(rows), _Books(change, {row.file for row in rows})
    for file in sorted(books, key=naturally):
        chapters = list(books[file].values())
        tally.counts["chapters"] += len(chapters)
        for place, row in zip(books[file], stored.take(file, chapters, tally), strict=True):
            placed[place] = row
    return placed


class _Books:
    """The books that a world holds, each as the chapters that one file gave."""

    def __init__(self, change: Change, arriving: set[str]) -> None:
        self._change = change
        self._ordered = {d.id: d for d in change.every(DocumentRecord) if d.position is not None}
        self._files = {memory.name: memory for memory in change.every(ImportedFile)}
        self._others = [name for name in self._files if name not in arriving]
        self._last = max((d.position or 0 for d in self._ordered.values()), default=0)

    def take(self, file: str, rows: Sequence[DocumentRow], tally: Tally) -> list[DocumentRow]:
        if self._chapters_of(file) or (file in self._files and self._files[file].pruned):
            matches = self._matches(file, rows)
        else:
            matches = self._under_another_name(file, rows, tally)
        held = [self._ordered[id] for id in self._chapters_of(file) if id in self._ordered]
        positions = [document.position or 0 for document in held]
        first = min(positions, default=self._last + 1)
        self._make_room(
            max(positions, default=self._last), first + len(rows) - 1, {d.id for d in held}
        )
        # A deleted chapter keeps its id, and a new one must not be taken for it.
        keys = (
            key
            for key in map("chapter {}".format, count(1))
            if not self._change.get(DocumentRecord, [stable_id("document", file, key)])
        )
        return [
            replace(
                row,
                key=matches.get(number) or next(keys),
                document_id=matches.get(number),
                position=first + number,
            )
            for number, row in enumerate(rows)
        ]

    def _chapters_of(self, file: str) -> list[str]:
        return list(self._files[file].documents) if file in self._files else []

    def _make_room(self, end: int, new_end: int, own: set[str]) -> None:
        """A book that grows pushes on the books that come after it."""
        later = [d for d in self._ordered.values() if (d.position or 0) > end and d.id not in own]
        shift = new_end + 1 - min((d.position or 0 for d in later), default=new_end + 1)
        for document in later if shift > 0 else ():
            moved = document.but(position=(document.position or 0) + shift)
            self._ordered[document.id] = self._change.put(moved)
        self._last = max(new_end, self._last + max(shift, 0))

    def _matches(
        self, file: str, rows: Sequence[DocumentRow], by_title: bool = True
    ) -> dict[int, str]:
        """Which of a file's documents each row is: by its words, and failing that by its title."""
        change, memory = self._change, self._files[file]
        documents = change.get(DocumentRecord, [*memory.documents, *memory.pruned])
        documents = {id: d for id, d in documents.items() if d.position is not None}
        texts = change.get(Manuscript, [d.manuscript_id for d in documents.values()]).values()
        old = {text.document_id: text.text for text in texts}
        matches = _alike(old, {id: d.title for id, d in documents.items()}, rows)
        spare = {
            d.title: id for id, d in documents.items() if id not in matches.values() and not d.gone
        }
        for number, row in enumerate(rows if by_title else ()):
            if number not in matches and row.title in spare:
                matches[number] = spare.pop(row.title)
        return matches

    def _under_another_name(
        self, file: str, rows: Sequence[DocumentRow], tally: Tally
    ) -> dict[int, str]:
        """A writer saves each draft under a new name. It takes the place of the last."""
        change, size = self._change, sum(len(row.text) for row in rows)
        for name in reversed(self._others):
            own = [id for id in self._chapters_of(name) if id in self._ordered]
            matches = self._matches(name, rows, by_title=False) if own else {}
            is_most = sum(len(rows[number].text) for number in matches) >= _SAME_BOOK * size
            if matches and 2 * len(matches) >= len(own) and (is_most or len(matches) > 1):
                matches, old = self._matches(name, rows), self._files[name]
                change.put(old.but(documents={}, pruned=()))
                held = {"documents": old.documents, "pruned": old.pruned}
                if file in self._files:
                    self._files[file] = change.put(self._files[file].but(**held))
                else:
                    id = stable_id("file", file)
                    empty: Fields = {"cast": {}, "made": (), "entities": {}, "claims": {}}
                    self._files[file] = change.create(ImportedFile, id, name=file, **held, **empty)
                self._others.remove(name)
                tally.warn(rows[0], f"This is a new draft of “{name}”, and takes its place.")
                return matches
        return {}


def _alike(
    old: Mapping[str, str], titles: Mapping[str, str], rows: Sequence[DocumentRow]
) -> dict[int, str]:
    new = [row.text for row in rows]
    matches: dict[int, str] = {}
    by_text = defaultdict(list)
    for id, text in old.items():
        by_text[text].append(id)
    for number, text in enumerate(new):
        if same := by_text.get(text):
            same.sort(key=lambda id: titles[id] == rows[number].title)
            matches[number] = same.pop()
    runs = {id: _runs(old[id]) for ids in by_text.values() for id in ids}
    holder = {run: id for id, own in runs.items() for run in own}
    likeness = []
    for number, text in enumerate(new):
        own = _runs(text) if runs and number not in matches else set()
        for id, shared in Counter(holder[run] for run in own if run in holder).items():
            if shared >= _ALIKE * min(len(own), len(runs[id])):
                likeness.append((-shared, number, id))
    for _, number, id in sorted(likeness):
        if number not in matches and id in runs:
            matches[number] = id
            del runs[id]
    return matches


def _runs(text: str) -> set[int]:
    words = text.split()
    return {hash(tuple(words[at : at + _RUN])) for at in range(max(1, len(words) - _RUN + 1))}
