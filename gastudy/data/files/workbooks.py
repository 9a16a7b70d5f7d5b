"""Spreadsheets (xlsx, xls, ods) to a grid."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from gastudy.data.files.cells import ERROR_VALUES, number_text
from gastudy.data.files.grid import TOP_ROWS, Grid, GridBuilder
from gastudy.data.files.labels import caseless, listing, suggestion
from gastudy.data.files.limits import check_bytes
from gastudy.data.files.ods_marks import ods_marks
from gastudy.data.files.sheet_marks import CellAddress, SheetMarks, xls_marks, xlsx_marks
from gastudy.errors import InputError

# A cell of an xlsx sheet that refers to a shared text. The group is that text's number.
_SHARED_TEXT = re.compile(rb't="s"[^<>]*><v>(\d{1,9})<')
# What the libraries raise on a damaged file.
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, EOFError, RuntimeError, LookupError, ValueError)
# A codebook names the columns too, but has no more numbers than this under the names.
_MOST_NUMBERS_IN_A_CODEBOOK = 10


class _OpenedSheet(NamedTuple):
    """A sheet's values, its marks, and the first and last cell of each block of merged cells."""

    sheet: CalamineSheet
    marks: SheetMarks
    merged: list[tuple[CellAddress, CellAddress]]


class _SheetScore(NamedTuple):
    """How likely a sheet is to hold the table. Scores compare field by field, and the greater is the better."""

    known_names: int
    has_numbers_below: bool


def read_workbook(data: bytes, source: str, sheet_name: str | None, known_names: Collection[str]) -> Grid:
    """Read the named sheet, or else the one visible sheet that holds the most of these column names."""
    try:
        opened = _open_sheet(data, source, sheet_name, known_names)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{source} cannot be opened as a workbook ({error}). It may be damaged, have a password, or have a stray "
            "cell far from the table. Copy the table into a new workbook, and save that as xlsx without a password."
        ) from None
    return _grid_of_sheet(opened, source)


def _open_sheet(data: bytes, source: str, sheet_name: str | None, known_names: Collection[str]) -> _OpenedSheet:
    # xlsx and ods files are zip archives, whose size is checked before calamine unpacks them. An xls file is not.
    archive = None
    ods_sheets: dict[str, SheetMarks] = {}
    if data.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(data))
        _check_unpacked_size(archive, source)
        if "content.xml" in archive.namelist():
            ods_sheets = ods_marks(archive, source)

    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    # calamine cannot tell an ods file's merged cells.
    with_merged = not ods_sheets
    if sheet_name is None:
        visible = (book.get_sheet_by_name(name, load_merged_cells=with_merged) for name in _visible_sheets(book))
        sheet = _best_sheet(visible, source, known_names)
    else:
        sheet = book.get_sheet_by_name(_find_sheet(book, source, sheet_name), load_merged_cells=with_merged)

    if archive is None:
        marks = xls_marks(data, sheet.name)
    elif "xl/workbook.xml" in archive.namelist():
        marks = xlsx_marks(archive, sheet.name)
    else:
        marks = ods_sheets.get(sheet.name, SheetMarks())
    return _OpenedSheet(sheet, marks, sheet.merged_cell_ranges if with_merged else [])


def _check_unpacked_size(archive: zipfile.ZipFile, source: str) -> None:
    """Refuse a small file that unpacks hugely. A shared text is stored once, but read anew for each of its cells."""
    unpacked = f"{source}, once unpacked,"
    check_bytes(unpacked, sum(member.file_size for member in archive.infolist()))
    shared = b"".join(archive.read(name) for name in archive.namelist() if name.lower().endswith("sharedstrings.xml"))
    size_of_text = np.array([len(text) for text in shared.split(b"</si>")])
    for name in archive.namelist():
        if "worksheets/" in name:
            text_of_cell = np.array(_SHARED_TEXT.findall(archive.read(name)), dtype=np.int64)
            check_bytes(unpacked, int(size_of_text.take(text_of_cell, mode="clip").sum()))


def _find_sheet(book: CalamineWorkbook, source: str, wanted: str) -> str:
    """The workbook's spelling of the sheet that the config names."""
    for name in book.sheet_names:
        if caseless(name) == caseless(wanted):
            return name
    raise InputError(f"{source} has no sheet '{wanted}' (data.sheet). {suggestion(wanted, book.sheet_names)}")


def _visible_sheets(book: CalamineWorkbook) -> list[str]:
    worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    return [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]


def _best_sheet(visible: Iterable[CalamineSheet], source: str, known_names: Collection[str]) -> CalamineSheet:
    sheets = [sheet for sheet in visible if sheet.height]
    if not sheets:
        raise InputError(f"{source} is empty: no visible sheet holds a table.")
    scores = [_score(sheet, known_names) for sheet in sheets]
    best_score = max(scores)
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == best_score]
    if len(best) > 1:
        raise InputError(
            f"{source} has several sheets that could hold the table: {listing([sheet.name for sheet in best])}. "
            "Name one in data.sheet."
        )
    return best[0]


def _score(sheet: CalamineSheet, known_names: Collection[str]) -> _SheetScore:
    """The most names that one row holds, and whether numbers follow that row."""
    wanted = {caseless(name) for name in known_names}
    rows = sheet.to_python(nrows=TOP_ROWS)
    n_names = [len(wanted & {caseless(str(cell)) for cell in row}) for row in rows]
    header = int(np.argmax(n_names))
    if n_names[header] == 0:
        return _SheetScore(known_names=0, has_numbers_below=False)
    n_numbers = 0
    for row in rows[header + 1 :]:
        n_numbers += len([cell for cell in row if isinstance(cell, float | int)])
    return _SheetScore(n_names[header], n_numbers > _MOST_NUMBERS_IN_A_CODEBOOK)


def _grid_of_sheet(opened: _OpenedSheet, source: str) -> Grid:
    sheet = opened.sheet
    last_row, last_column = sheet.end or (0, 0)
    builder = GridBuilder(f"{source}, sheet '{sheet.name}'", last_row + 1, last_column + 1)
    for position, column in enumerate(_cell_values(sheet).T):
        builder.put_column(0, position, column)

    for number_format, cells in opened.marks.formats.items():
        inside = [(row, column) for row, column in cells if row <= last_row and column <= last_column]
        _apply_format(builder, number_format, inside)

    # Cells merged downwards, such as one ID beside a patient's three visits, hold for each of their rows.
    for (top, left), (bottom, right) in opened.merged:
        if left == right and left <= last_column and top <= last_row:
            builder.codes[top : bottom + 1, left] = builder.codes[top, left]
            builder.numbers[top : bottom + 1, left] = builder.numbers[top, left]
    return replace(builder.finish(), sheet=sheet.name, marks=opened.marks)


def _cell_values(sheet: CalamineSheet) -> np.ndarray:
    """An object array of shape (rows, columns), from the sheet's first cell on, with errors as text."""
    rows = []
    for row in sheet.to_python(skip_empty_area=False, preserve_errors=True):
        rows.append([_error_text(cell) if isinstance(cell, CellError) else cell for cell in row])
    return np.array(rows, dtype=object)


def _error_text(error: CellError) -> str:
    """The text of a cell's error. One that `ERROR_VALUES` lacks becomes #N/A, so that it counts as missing too."""
    return error.value if error.value.lower() in ERROR_VALUES else "#N/A"


def _apply_format(builder: GridBuilder, number_format: str, cells: list[CellAddress]) -> None:
    """Read the numbers in these cells as the user sees them: 0.6 as 60%, and 42 as 00042."""
    rows, columns = np.array(cells, dtype=int).reshape(-1, 2).T
    is_number = ~np.isnan(builder.numbers[rows, columns])
    rows = rows[is_number]
    columns = columns[is_number]
    numbers = builder.numbers[rows, columns].tolist()
    if number_format == "%":
        # Rounding keeps 0.07 from becoming 7.000000000000001.
        numbers = [float(f"{100 * number:.15g}") for number in numbers]
        texts = [f"{number_text(number)}%" for number in numbers]
    else:
        texts = [number_text(number).zfill(len(number_format)) for number in numbers]
    builder.put_numbers(rows, columns, numbers, texts)
