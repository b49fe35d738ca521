"""Table files: CSV, TSV, JSON Lines and Excel. Each yields records for `table_layouts`."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from itertools import chain, islice
from typing import Any

from loregraph.errors import LoreError, TooLarge
from loregraph.exchange.readers import table_layouts
from loregraph.exchange.readers.archive import SIGNATURES, Archive, zip_contains
from loregraph.exchange.readers.source import SourceFile, Undecodable, parse_json
from loregraph.exchange.readers.table_layouts import (
    NO_HEADER,
    Form,
    Items,
    Record,
    form_of,
    unread_row,
)
from loregraph.exchange.rows import ReadNotice, Row, UnreadPart
from loregraph.lore.model import MAX_PROSE

HEADER_WITHIN = 50

Line = tuple[int, list[str]]
"""A row's number, as a spreadsheet shows it, and its cells."""

MAX_CELL = MAX_PROSE
MAX_LINES_IN_ROW = 5_000
MAX_BROKEN_ROWS = 1_000
MAX_LINES_READ_AGAIN = 500_000

_SEPARATORS = ",;\t|"

MAX_BROKEN_LINES = 1_000

_NO_ROW = "this is not an object with `subject` and `predicate`, or with `name`."

MAX_ROWS = 1_048_576
MAX_CELLS = 20_000_000

_UNCALCULATED = re.compile(rb'(?<!t="str")><f>[^<]*</f>(<v ?/>|<v></v>)?</c>')


def find_header(rows: list[list[str]]) -> int | None:
    """The index of the first row that reads as a header. A lone `Name` may be a title."""
    headers = [index for index, cells in enumerate(rows) if form_of(tuple(cells))]
    several = (index for index in headers if sum(bool(c.strip()) for c in rows[index]) > 1)
    return next(chain(several, headers), None)


def _read_grid(source: SourceFile, lines: Iterable[Line], sheet: str = "") -> Iterator[Row]:
    prefix = f"sheet {sheet}, " if sheet else ""
    filled = (line for line in lines if "".join(line[1]).strip())
    top = list(islice(filled, HEADER_WITHIN))
    at = find_header([cells for _, cells in top])
    if at is None:
        if not sheet:
            raise source.invalid(NO_HEADER)
        place = f"sheet {sheet}"
        if top:
            yield source.skipped(place, NO_HEADER.capitalize(), UnreadPart(within=place))
        else:
            yield source.skipped(place, "It is empty.")
        return
    for number, cells in top[:at]:
        if not cells[0].lower().startswith("sep="):
            yield source.skipped(f"{prefix}row {number}", "It is above the header.")
    header = [" ".join(cell.split()) for cell in top[at][1]]
    if len(top) == at + 1 < HEADER_WITHIN:
        yield source.doubt(f"{prefix}row {top[at][0]}", "There are no rows under this header.")
    remarks: list[ReadNotice] = []
    records = _records(source, header, chain(top[at + 1 :], filled), prefix, remarks)
    if form_of(tuple(header)) == "long":
        yield from table_layouts.read_long_form(source, records)
    else:
        yield from table_layouts.read_wide_form(source, records, sheet)
    yield from remarks


def _records(
    source: SourceFile,
    header: list[str],
    lines: Iterable[Line],
    prefix: str,
    remarks: list[ReadNotice],
) -> Iterator[Record]:
    unnamed = {index for index, heading in enumerate(header) if not heading}
    for number, raw in lines:
        place = f"{prefix}row {number}"
        cells = [cell.strip() for cell in raw]
        if cells == header:
            continue
        if any(cells[len(header) :]):
            reason = "It has more cells than the header. Quote a cell that holds the separator."
            remarks.append(source.skipped(place, reason, unread_row(cells, form_of(tuple(header)))))
            continue
        for index in (
            [i for i, cell in enumerate(cells) if cell and i in unnamed] if unnamed else ()
        ):
            unnamed.remove(index)
            reason = f"Column {index + 1} has no heading, so it is not read. Give it one."
            remarks.append(
                source.skipped(place, reason, UnreadPart(within=prefix.removesuffix(", ")))
            )
        yield place, [pair for pair in zip(header, cells, strict=False) if pair[0] and pair[1]]


csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))


def is_delimited(source: SourceFile) -> bool:
    """Whether its very first line is a header. Prose can say "name" between two commas."""
    first = next(iter(source.opening.splitlines()), "")
    if any(form_of(tuple(_cells(first, separator))) == "long" for separator in _SEPARATORS):
        return True
    return "\t" in first.strip() and form_of(tuple(_cells(first, "\t"))) is not None


def read_delimited(source: SourceFile) -> Iterator[Row]:
    lines = source.text.split("\n")
    top = [line[:20_000] for line in lines[:1000] if line.strip()][:HEADER_WITHIN]
    separator = max(_SEPARATORS, key=lambda candidate: _header_width(top, candidate))
    remarks: list[ReadNotice] = []
    form = next(filter(None, (form_of(tuple(_cells(line, separator))) for line in top)), None)
    yield from _read_grid(source, _rows(source, lines, separator, form, remarks))
    yield from remarks


def _header_width(lines: list[str], separator: str) -> int:
    rows = [_cells(line, separator) for line in lines]
    at = find_header(rows)
    return 0 if at is None else len(rows[at])


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


class _Feed:
    """Lines for the CSV parser, which can go back when an open quote swallows the rows below."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self.row_start = self.position = 0

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        if self.position >= min(len(self._lines), self.row_start + MAX_LINES_IN_ROW):
            raise StopIteration
        self.position += 1
        return self._lines[self.position - 1] + "\n"


def _rows(
    source: SourceFile,
    lines: list[str],
    separator: str,
    form: Form | None,
    remarks: list[ReadNotice],
) -> Iterator[Line]:
    feed = _Feed(lines)
    parser = csv.reader(feed, delimiter=separator, skipinitialspace=True, strict=True)
    number = read_again = 0
    while feed.position < len(lines):
        feed.row_start = feed.position
        number += 1
        try:
            yield number, next(parser)
        except csv.Error:
            line = lines[feed.row_start]
            read_again += feed.position - feed.row_start - 1
            feed.position = feed.row_start + 1
            if read_again > MAX_LINES_READ_AGAIN:
                reason = "its quotation marks do not pair up. Export it again as CSV."
                raise source.invalid(reason, f"row {number}") from None
            if len(line) > MAX_CELL:
                reason = f"A cell holds over {MAX_CELL:,} characters. Import that text as a file."
            elif line.count('"') % 2:
                reason = "A quotation mark opens and never closes. Close it, or remove it."
            else:
                yield number, [_unquoted(cell) for cell in _split(line, separator)]
                continue
            unread = unread_row(line[:20_000].split(separator), form)
            remarks.append(source.skipped(f"row {number}", reason, unread))
            if len(remarks) >= MAX_BROKEN_ROWS:
                first = remarks[0]
                reason = f"{MAX_BROKEN_ROWS:,} rows are broken, from this one on. {first.reason}"
                raise source.invalid(reason, first.place) from None


def _split(line: str, separator: str) -> list[str]:
    """The cells of a line typed by hand, such as `"Red" Tom,"Ash, Vale" ,1032`."""
    cells: list[list[str]] = []
    quoted = False
    for piece in line.split(separator):
        if not quoted:
            cells.append([])
        cells[-1].append(piece)
        quoted ^= piece.count('"') % 2 == 1
    return [separator.join(pieces).strip() for pieces in cells]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') and cell.endswith('"') else cell


def read_json_lines(source: SourceFile) -> Iterator[Row]:
    records: dict[Form, list[Record]] = {"long": [], "wide": []}
    remarks: list[ReadNotice] = []
    for place, value, line in _values(source):
        if isinstance(value, dict) and (form := form_of(tuple(value))):
            cells = [(key.strip(), _cell(item)) for key, item in value.items()]
            records[form].append((place, [(key, cell) for key, cell in cells if key and cell]))
            continue
        reason = str(value) if isinstance(value, Undecodable) else _NO_ROW
        words = re.split(r'["{}]|(?<="):|,(?=\s*")', (line or _cell(value))[:20_000])
        unread = unread_row(words, form_of(tuple(words)))
        remarks.append(source.skipped(place, reason[0].upper() + reason[1:], unread))
        if len(remarks) >= MAX_BROKEN_LINES and not any(records.values()):
            break
    if not any(records.values()):
        first = remarks[0] if remarks else source.skipped("", "It is empty.")
        raise source.invalid(f"no row can be read. {first.reason}", first.place)
    yield from table_layouts.read_wide_form(source, records["wide"])
    yield from table_layouts.read_long_form(source, records["long"])
    yield from remarks


def _values(source: SourceFile) -> Iterator[tuple[str, Any, str]]:
    """Each value or fault, after its place, and before its line if it has one of its own."""
    lines = source.text.split("\n")
    first = next((line.strip() for line in lines if line.strip()), "")
    if first == "{" or (first.startswith("[") and source.text.rstrip().endswith("]")):
        try:
            whole = parse_json(source.text)
        except Undecodable as error:
            raise source.invalid(str(error)) from None
        for number, item in enumerate(whole if isinstance(whole, list) else [whole], 1):
            yield f"item {number}", item, ""
        return
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                yield f"line {number}", parse_json(line.rstrip().removesuffix(",")), line
            except Undecodable as error:
                yield f"line {number}", error, line


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return value.replace("\0", "").strip()
    if isinstance(value, list):
        return Items.of([_cell(item) for item in value])
    return json.dumps(value, ensure_ascii=False)


def is_workbook(source: SourceFile) -> bool:
    return zip_contains(source, "xl/workbook.xml")


def read_workbook(source: SourceFile) -> Iterator[Row]:
    if not source.data.startswith(SIGNATURES):
        raise source.invalid("it is no .xlsx workbook, or has a password. Save it again as .xlsx.")
    checked = _checked_copy(source)
    remarks: list[ReadNotice] = []
    if _UNCALCULATED.search(checked):
        reason = "Some formulas have no saved result and read as blank. Open and save the workbook."
        remarks.append(ReadNotice(source.name, "", reason, unread=UnreadPart(within="")))
    sheets = _sheets(source, checked, remarks)
    if all(
        find_header([cells for _, cells in lines[:HEADER_WITHIN]]) is None
        for lines in sheets.values()
    ):
        raise source.invalid(NO_HEADER)
    for title, lines in sheets.items():
        yield from _read_grid(source, lines, title)
    yield from remarks


def _checked_copy(source: SourceFile) -> bytes:
    """The workbook unpacked under our limits, since openpyxl would trust the sizes it declares."""
    archive, copy = Archive(source), io.BytesIO()
    archive.reserve(archive.members)
    with zipfile.ZipFile(copy, "w") as plain:
        for name, member in {member.filename: member for member in archive.members}.items():
            data = archive.unpack(member)
            if b"<!ENTITY" in data:
                raise source.invalid("it declares XML entities. Save it again from Excel.", name)
            plain.writestr(zipfile.ZipInfo(name), data)
    return copy.getvalue()


def _sheets(source: SourceFile, data: bytes, remarks: list[ReadNotice]) -> dict[str, list[Line]]:
    import openpyxl

    sheets: dict[str, list[Line]] = {}
    place, cell_count = "", 0
    try:
        with warnings.catch_warnings(action="ignore"):
            book: Any = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                # Some programs record the wrong extent, which would cut rows off.
                sheet.reset_dimensions()
                lines = sheets[sheet.title] = []
                place = f"sheet {sheet.title}"
                for number, row in enumerate(sheet.iter_rows(), 1):
                    place = f"sheet {sheet.title}, row {number}"
                    cell_count += len(row) + 1
                    if number > MAX_ROWS or cell_count > MAX_CELLS:
                        raise TooLarge(f"{source.name}, {place}: too many cells. Split it up.")
                    cells = [_text(cell) for cell in row]
                    for cell in (cell for cell in row if cell.data_type == "e"):
                        reason = f"Cell {cell.coordinate} holds the error {cell.value}."
                        remarks.append(source.skipped(place, reason, unread_row(cells, None)))
                    if any(cells):
                        lines.append((number, cells))
    except LoreError:
        raise
    except Exception as error:  # openpyxl lets out whatever a damaged part happens to cause
        reason = f"the workbook is damaged ({error}). Open it and save it again."
        raise source.invalid(reason, place) from None
    # A sheet has no stray separators, so a cell beyond the header is only an unnamed column.
    for lines in sheets.values():
        width = max((len(cells) for _, cells in lines), default=0)
        for _, cells in lines[:HEADER_WITHIN]:
            cells.extend([""] * (width - len(cells)))
    return sheets


def _text(cell: Any) -> str:
    value = cell.value
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, datetime) and value.time() == time():
        # Excel makes a day of "March 1932", and only the cell's format remembers.
        has_day = "d" in cell.number_format.lower()
        return value.date().isoformat()[: 10 if has_day else 7]
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value).replace("_x000D_", "").replace("\r\n", "\n")
