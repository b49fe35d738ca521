"""The backup file: gzipped JSON Lines.

A header, then for each world its id and every revision of its records, then the SHA-256 of all
that. A record's revisions stand together, oldest first.
"""

import gzip
import hashlib
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import IO, NamedTuple

from loregraph.errors import Invalid, Unavailable
from loregraph.store.folder import whole_file

_START = b'{"loregraph_backup":'
_WORLD = re.compile(rb'\{"world":"([0-9a-f-]{36})"\}\n')
_LONGEST_LINE = 512 * 2**20
_GZIP = 16 + zlib.MAX_WBITS


class Contents(NamedTuple):
    version: int
    """The format of the records."""
    tokens: str | None
    """The text of the data folder's file of hashed tokens."""
    worlds: Iterable[tuple[str, Iterable[str]]]
    """Each world's id, with its revisions as the ledger keeps them. To be read once, in order."""


class Damaged(Invalid):
    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The backup is damaged: {cause}. Nothing has been changed. Use another copy of it."
        )


def written(contents: Contents) -> Iterator[bytes]:
    """The file, a piece at a time."""
    packer, digest = zlib.compressobj(level=3, wbits=_GZIP), hashlib.sha256()
    for text in _texts(contents):
        line = text.encode() + b"\n"
        digest.update(line)
        if piece := packer.compress(line):
            yield piece
    yield packer.compress(_seal(digest.hexdigest())) + packer.flush()


def save(path: Path, pieces: Iterable[bytes]) -> None:
    """After any failure, what was at the path is as it was."""
    try:
        with whole_file(path) as file:
            file.writelines(pieces)
    except OSError as error:
        raise Unavailable(
            f"{path} cannot be written: {error.strerror}. Check the path, and that there is room."
        ) from None


def read(file: IO[bytes]) -> Contents:
    """Read from the start. The checksum is checked as the last world ends."""
    lines = _lines(file)
    try:
        header = json.loads(next(lines))["loregraph_backup"]
        version, tokens = header["format_version"], header["tokens"]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise Damaged("its first line cannot be read") from None
    if not (isinstance(version, int) and isinstance(tokens, str | None)):
        raise Damaged("its first line cannot be read")
    worlds = groupby(_revisions(lines), key=itemgetter(0))
    return Contents(version, tokens, ((id, map(itemgetter(1), rows)) for id, rows in worlds))


def verify(file: IO[bytes]) -> int:
    """Check that a file is a backup, and is just as it was written. Returns how many worlds."""
    return sum(1 for _ in read(file).worlds)


def _texts(contents: Contents) -> Iterator[str]:
    header = {"format_version": contents.version, "tokens": contents.tokens}
    yield json.dumps({"loregraph_backup": header})
    for id, revisions in contents.worlds:
        yield f'{{"world":"{id}"}}'
        yield from revisions


def _seal(digest: str) -> bytes:
    return f'{{"sha256":"{digest}"}}\n'.encode()


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    # Some browsers unpack what they download.
    packed = file.read(2) == b"\x1f\x8b"
    file.seek(0)
    source = gzip.GzipFile(fileobj=file, mode="rb") if packed else file
    digest = hashlib.sha256()
    try:
        if source.read(len(_START)) != _START:
            raise Invalid(
                "This is not a loregraph backup. Give a file that `loregraph backup` wrote; "
                "an export goes in with `loregraph import`."
            )
        line = _START + source.readline(_LONGEST_LINE)
        while line.endswith(b"\n") and not line.startswith(b'{"sha256":'):
            digest.update(line)
            yield line
            line = source.readline(_LONGEST_LINE)
        if not line.endswith(b"\n"):
            raise EOFError
        if line != _seal(digest.hexdigest()) or source.read(1):
            raise Damaged("it does not match its checksum")
    except EOFError:
        raise Damaged("it has been cut short") from None
    except (gzip.BadGzipFile, zlib.error):
        raise Damaged("it does not match its checksum") from None


def _revisions(lines: Iterator[bytes]) -> Iterator[tuple[str, str]]:
    id = ""
    for line in lines:
        if world := _WORLD.fullmatch(line):
            id = world[1].decode()
        else:
            # Bytes that are not UTF-8 are damage, which the checksum will show.
            yield id, line[:-1].decode(errors="replace")
