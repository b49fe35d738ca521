"""Small files built in memory, and short ways to look at what is read from them."""

import base64
import io
import json
import struct
import zipfile
import zlib
from functools import cache

import openpyxl

from loregraph.exchange.readers import Options, read
from loregraph.exchange.rows import ClaimRow, DocumentRow, EntityRow, ReadNotice, Ref
from loregraph.rules.owl import read_ontology, starter


@cache
def ontology():
    return read_ontology(starter())


class Read:
    def __init__(self, data, filename, **options):
        data = data.encode() if isinstance(data, str) else data
        self.rows = list(read(data, filename, Options(ontology=ontology(), **options)))
        self.entities = self._only(EntityRow)
        self.documents = self._only(DocumentRow)
        self.claims = self._only(ClaimRow)
        self.remarks = self._only(ReadNotice)
        self.skipped = [remark for remark in self.remarks if remark.skipped]
        self.statements = [(_name(c.subject), c.predicate, _name(c.object)) for c in self.claims]

    def _only(self, kind):
        return [row for row in self.rows if isinstance(row, kind)]


def _name(value):
    return value.name if isinstance(value, Ref) else value


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, method)
    return buffer.getvalue()


def unzipped(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def vault(notes, **options):
    return Read(zipped({".obsidian/app.json": "{}", **notes}), "world.zip", **options)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def picture(**cards):
    chunks = [(b"IHDR", bytes(13))]
    for keyword, card in cards.items():
        text = base64.b64encode(json.dumps(card).encode())
        chunks.append((b"tEXt", keyword.encode() + b"\0" + text))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in [*chunks, (b"IEND", b"")]
    )
