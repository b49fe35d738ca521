"""A file with the calendar and the ontology to read it by, as one body for one write."""

import io
import zipfile
from typing import NamedTuple, Self

from loregraph.exchange.readers.archive import SIGNATURES, Archive
from loregraph.exchange.readers.secrecy import Secrecy
from loregraph.exchange.readers.source import Allowance, Options, Source

_FOLDER = ".loregraph/"
_FIRST_NAME_AT = 30


class Upload(NamedTuple):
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
        archive = Archive(Source(filename, body, Options(), Secrecy(()), Allowance()))
        members = {member.filename.removeprefix(_FOLDER): member for member in archive.members}
        if "data" not in members or not members.keys() <= set(cls._fields):
            return cls(body)
        archive.reserve(members.values())
        return cls(**{name: archive.unpack(member) for name, member in members.items()})
