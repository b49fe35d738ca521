"""Zips, opened in memory within the import's limit, and the zip that wraps an upload."""

import io
import struct
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple, Self

from loregraph.errors import TooLarge
from loregraph.exchange.readers.source import Allowance, Options, SecretPatterns, SourceFile

MAX_MEMBERS = 200_000
SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    EOFError,
    NotImplementedError,
    OSError,
    OverflowError,
    ValueError,
)
_ENCRYPTED, _UTF8_NAME = 0x1, 0x800

_FOLDER = ".loregraph/"
_FIRST_NAME_AT = 30


class Archive:
    def __init__(self, source: SourceFile) -> None:
        self._source = source
        # Counted before the directory is parsed, which is slow and costs memory for each entry.
        if source.data.count(b"PK\x01\x02") > MAX_MEMBERS:
            raise TooLarge(f"{source.name} holds over {MAX_MEMBERS:,} files. Import it in parts.")
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(source.data))
        except _DAMAGE as error:
            reason = f"it is damaged or cut short ({error}). Save or download it again."
            raise source.invalid(reason) from None
        entries = self._zip.infolist()
        self.members = [entry for entry in entries if not entry.filename.endswith(("/", "\\"))]

    def reserve(self, members: Iterable[zipfile.ZipInfo]) -> None:
        """Refuse, before anything is unpacked, if these would pass the limit."""
        self._source.allowance.spend(sum(m.file_size for m in members), self._source.name)

    def unpack(self, member: zipfile.ZipInfo) -> bytes:
        """A reserved member's bytes, never more than its header declares."""
        if member.flag_bits & _ENCRYPTED:
            reason = "it is locked with a password. Zip it again without one."
        elif member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            # zipfile puts no bound on the output of the other methods.
            reason = "it is compressed in an unusual way. Zip it again with Deflate."
        else:
            try:
                with self._zip.open(member) as stream:
                    return stream.read(member.file_size + 1)
            except _DAMAGE as error:
                reason = f"it is damaged ({error}). Save or download it again."
        raise self._source.invalid(reason, path_of(member))


def path_of(member: zipfile.ZipInfo) -> str:
    """A member's path, the same whichever system zipped it. It is a label, and never opened."""
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        # macOS writes UTF-8 names and does not say so.
        with suppress(UnicodeError):
            name = name.encode("cp437").decode("utf-8")
    parts = unicodedata.normalize("NFC", name).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


class Upload(NamedTuple):
    """A file with the calendar and the ontology to read it by, sent as one request body."""

    data: bytes
    calendar: bytes | None = None
    ontology: bytes | None = None

    def wrapped(self) -> bytes:
        """The file itself if it comes alone, or else a zip with a member for each field."""
        if self.calendar is None and self.ontology is None:
            return self.data
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, part in self._asdict().items():
                if part is not None:
                    archive.writestr(zipfile.ZipInfo(_FOLDER + name), part)
        return buffer.getvalue()

    @classmethod
    def unwrapped(cls, body: bytes, filename: str) -> Self:
        if not (body.startswith(SIGNATURES) and body.startswith(_FOLDER.encode(), _FIRST_NAME_AT)):
            return cls(body)
        archive = Archive(SourceFile(filename, body, Options(), SecretPatterns(()), Allowance()))
        members = {member.filename.removeprefix(_FOLDER): member for member in archive.members}
        if "data" not in members or not members.keys() <= set(cls._fields):
            return cls(body)
        archive.reserve(members.values())
        return cls(**{name: archive.unpack(member) for name, member in members.items()})


def zip_contains(source: SourceFile, path: str) -> bool:
    if not source.data.startswith(SIGNATURES) or path.encode() not in source.data:
        return False
    return any(member.filename == path for member in Archive(source).members)
