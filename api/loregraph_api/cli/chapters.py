"""Telling prose to be checked from the lore that it is checked against."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_PROSE = (".md", ".markdown", ".txt", ".text", "")


class Chapter(NamedTuple):
    file: str
    text: str
    first_line: int
    mythic: bool


def sort_out(paths: Sequence[Path], format: str | None) -> tuple[list[Path], list[Chapter]]:
    """The paths to import, and the prose. A folder can hold both."""
    from loregraph.exchange import readers
    from loregraph.exchange.rows import ClaimRow, DocumentRow, EntityRow

    lore, chapters = [], []
    for path in paths:
        if not (format or path.is_dir() or path.suffix.lower() in (*_PROSE, ".zip")):
            lore.append(path)
            continue
        rows = list(readers.read(*readers.pack([path]), readers.Options(format)))
        found = [
            Chapter(_shown(path, row.file), row.text, row.first_line, row.mode == "MYTHIC")
            for row in rows
            if isinstance(row, DocumentRow) and row.first_line and not row.note_of
        ]
        chapters += found
        if not found or any(isinstance(row, ClaimRow | EntityRow) for row in rows):
            lore.append(path)
    return lore, chapters


def _shown(path: Path, file: str) -> str:
    """A path that an editor can open, where there is one."""
    if path.is_dir():
        inside = path / file.partition("/")[2]
        return str(inside) if inside.is_file() else file
    return file if path.suffix.lower() == ".zip" else str(path)
