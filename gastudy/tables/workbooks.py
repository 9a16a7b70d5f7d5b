"""Spreadsheets (xlsx, xls, ods) to a grid."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from xml.parsers import expat

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from gastudy.errors import InputError
from gastudy.tables.grid import TOP_ROWS, Grid, GridBuilder
from gastudy.tables.labels import caseless, listing, suggestion
from gastudy.tables.limits import check_bytes, check_shape

# A cell with content, as opposed to one that only has a colour or a border.
_FILLED_CELL = re.compile(rb"""\br=["']([A-Z]+)(\d+)["'][^<>]*(?<!/)>""")
_SHARED_TEXT = re.compile(rb't="s"[^<>]*><v>(\d{1,9})<')
_ODS_CONTENT = "content.xml"
_CHUNK_BYTES = 1 << 22


def read_workbook(data: bytes, source: str, sheet: str | None, names: Collection[str]) -> Grid:
    """Read the named sheet, or else the one visible sheet that holds the most of these column names."""
    try:
        is_ods = False
        if data.startswith(b"PK"):
            archive = zipfile.ZipFile(io.BytesIO(data))
            is_ods = _ODS_CONTENT in archive.namelist()
            _check_expansion(archive, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        # calamine cannot tell an ods file's merged cells.
        open_sheet = partial(book.get_sheet_by_name, load_merged_cells=not is_ods)
        if sheet is not None:
            return _grid_of_sheet(open_sheet(_named_sheet(book, source, sheet)), source)
        return _grid_of_sheet(_best_sheet(map(open_sheet, _visible_sheets(book)), source, names), source)
    except (CalamineError, zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, RuntimeError) as error:
        raise InputError(
            f"{source} cannot be opened as a workbook ({error}). It may be damaged or have a password. "
            "Open it in a spreadsheet program and save it again as xlsx, without a password."
        ) from None


def _named_sheet(book: CalamineWorkbook, source: str, wanted: str) -> str:
    for name in book.sheet_names:
        if caseless(name) == caseless(wanted):
            return name
    raise InputError(f"{source} has no sheet '{wanted}' (data.sheet). {suggestion(wanted, book.sheet_names)}")


def _visible_sheets(book: CalamineWorkbook) -> list[str]:
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    return [about.name for about in book.sheets_metadata if (about.typ, about.visible) == shown]


def _best_sheet(visible: Iterable[CalamineSheet], source: str, names: Collection[str]) -> CalamineSheet:
    scored = [(_names_in_a_row(sheet, names), sheet) for sheet in visible if sheet.height]
    if not scored:
        raise InputError(f"{source} is empty: no visible sheet holds a table.")
    most = max(found for found, _ in scored)
    best = [sheet for found, sheet in scored if found == most]
    if len(best) > 1:
        raise InputError(
            f"{source} has several sheets that could hold the table: {listing([sheet.name for sheet in best])}. "
            "Name one in data.sheet."
        )
    return best[0]


def _names_in_a_row(sheet: CalamineSheet, names: Collection[str]) -> tuple[int, bool]:
    """The most names that one row holds, and whether numbers follow it, as they do not in a codebook."""
    wanted = {caseless(name) for name in names}
    rows = sheet.to_python(nrows=TOP_ROWS)
    found = [len(wanted & {caseless(str(cell)) for cell in row}) for row in rows]
    header = int(np.argmax(found))
    below = [cell for row in rows[header + 1 :] for cell in row]
    return found[header], found[header] > 0 and sum(isinstance(cell, float | int) for cell in below) > 10


def _grid_of_sheet(sheet: CalamineSheet, source: str) -> Grid:
    last_row, last_column = sheet.end or (0, 0)
    builder = GridBuilder(f"{source}, sheet '{sheet.name}'", last_row + 1, last_column + 1)
    cells = np.array(sheet.to_python(skip_empty_area=False), dtype=object, ndmin=2)
    # Cells merged downwards, such as one ID beside a patient's three visits, hold for each of their rows.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or []:
        if left == right < cells.shape[1] and top < len(cells):
            cells[top : bottom + 1, left] = cells[top, left]
    for position, column in enumerate(cells.T):
        builder.put_column(0, position, column)
    return builder.finish(sheet=sheet.name)


def _check_expansion(archive: zipfile.ZipFile, source: str) -> None:
    """Refuse a small file that unpacks hugely, or whose far-flung cells span a huge rectangle."""
    check_bytes(f"{source}, once unpacked,", sum(member.file_size for member in archive.infolist()))
    shared = [archive.read(name) for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")]
    text_sizes = np.array([len(text) for text in b"".join(shared).split(b"</si>")])
    for name in archive.namelist():
        if name == _ODS_CONTENT:
            _OdsExtent(source).measure(_chunks(archive, name))
        elif "worksheets/" in name and name.endswith(".xml"):
            _check_xlsx_extent(_chunks(archive, name), text_sizes, source)


def _chunks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    with archive.open(name) as member:
        yield from iter(lambda: member.read(_CHUNK_BYTES), b"")


def _check_xlsx_extent(chunks: Iterator[bytes], text_sizes: np.ndarray, source: str) -> None:
    rows = columns = size = 0
    overlap = b""
    for chunk in chunks:
        if cells := _FILLED_CELL.findall(overlap + chunk):
            letters, numbers = map(set, zip(*cells, strict=True))
            widest = max(letters, key=lambda column: (len(column), column))
            columns = max(columns, sum((letter - 64) * 26**power for power, letter in enumerate(widest[::-1])))
            rows = max(rows, *map(int, numbers))
            check_shape(source, rows, columns)
        # A long text is stored once, but read anew for each cell that holds it.
        size += int(text_sizes.take(np.array(_SHARED_TEXT.findall(chunk), dtype=np.int64), mode="clip").sum())
        check_bytes(f"{source}, once unpacked,", size)
        overlap = chunk[-200:]


class _OdsExtent:
    """Follows an ods file's repeat counts, by which a few bytes can stand for billions of cells."""

    def __init__(self, source: str) -> None:
        self.source = source
        self.row = self.column = self.widest = self.size = 0
        self.row_copies = self.cell_copies = 1

    def measure(self, chunks: Iterator[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.CharacterDataHandler = self._enter, self._text
        for chunk in chunks:
            parser.Parse(chunk)

    def _text(self, text: str) -> None:
        self.size += len(text.strip()) * self.row_copies * self.cell_copies
        check_bytes(f"{self.source}, once unpacked,", self.size)

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.row = self.widest = 0
        elif tag == "table:table-row":
            self.row_copies = _repeats(attributes, "rows")
            self.row += self.row_copies
            self.column = 0
        elif tag.endswith("table-cell"):
            self.cell_copies = _repeats(attributes, "columns")
            self.column += self.cell_copies
            if "office:value-type" in attributes:
                self.widest = max(self.widest, self.column)
                check_shape(self.source, self.row, self.widest)


def _repeats(attributes: dict[str, str], of: str) -> int:
    count = attributes.get(f"table:number-{of}-repeated", "1")
    return int(count) if count.isdecimal() else 1
