"""Zips, opened in memory and within the import's allowance."""

import io
import struct
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable
from contextlib import suppress

from loregraph.errors import TooLarge
from loregraph.exchange.readers.source import Source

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


class Archive:
    def __init__(self, source: Source) -> None:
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
