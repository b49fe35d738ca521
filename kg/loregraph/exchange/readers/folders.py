"""Folders and several paths as one zip in memory, so that they are read as any zip is."""

import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from loregraph.errors import Invalid
from loregraph.exchange.readers import scrivener, sillytavern
from loregraph.exchange.readers.archive import Upload
from loregraph.exchange.readers.bundle import is_wanted
from loregraph.exchange.readers.formats import SUFFIXES
from loregraph.exchange.readers.source import MAX_BYTES, Allowance


def pack(
    paths: Sequence[Path], calendar: bytes | None = None, ontology: bytes | None = None
) -> tuple[bytes, str]:
    """The data and filename to import. Several paths have no filename: each keeps its own."""
    # A Scrivener project is the whole folder that its binder is in.
    paths = [path.parent if path.suffix == scrivener.BINDER else path for path in paths]
    data, filename = _as_one_file(paths)
    return Upload(data, calendar, ontology).wrapped(), filename


def _as_one_file(paths: Sequence[Path]) -> tuple[bytes, str]:
    try:
        if len(paths) == 1 and not paths[0].is_dir():
            return _contents(paths[0]), paths[0].name
        return _zip(paths), f"{paths[0].resolve().name}.zip" if len(paths) == 1 else ""
    except OSError as error:
        raise Invalid(f"{error.filename}: {error.strerror}. Check the path.") from None


def _zip(paths: Sequence[Path]) -> bytes:
    files: dict[str, Path] = {}
    for name, file in (found for path in paths for found in _walk(path)):
        if not files.setdefault(name, file).samefile(file):
            raise Invalid(f"{files[name]} and {file} have one name. Import the folder above them.")
    buffer, allowance = io.BytesIO(), Allowance()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, file in files.items():
            # What will not be read goes in empty: it is still listed, and costs no allowance.
            data = _contents(file) if is_wanted(name, SUFFIXES) else b""
            if file.suffix.lower() == ".png" and not sillytavern.may_hold_card(data):
                data = b""
            allowance.spend(len(data), str(paths[0]))
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()


def _walk(path: Path) -> Iterator[tuple[str, Path]]:
    if not path.is_dir():
        yield _label(path.name), path
        return
    top = path.resolve().name.lstrip(".")
    for folder, _, names in os.walk(path, onerror=_raise):
        for file in (Path(folder, name) for name in sorted(names)):
            if file.is_file():
                yield _label(f"{top}/{file.relative_to(path).as_posix()}"), file


def _label(name: str) -> str:
    return os.fsencode(name).decode("utf-8", "replace")


def _contents(file: Path) -> bytes:
    """Enough of a file to read it, or to know that it is too large."""
    with file.open("rb") as stream:
        return stream.read(MAX_BYTES + 1)


def _raise(error: OSError) -> None:
    raise error


def naturally(file: str) -> list[tuple[int, str]]:
    """A sort key by which chapter 2's file comes before chapter 10's."""
    parts = re.split(r"([0-9]{1,18})", file)
    return [
        (int(part), "") if place % 2 else (-1, part.casefold()) for place, part in enumerate(parts)
    ]
