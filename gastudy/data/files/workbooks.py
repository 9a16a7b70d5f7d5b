"""Spreadsheets (xlsx, xls, ods) to a grid."""

import io
import re
import zipfile
import zlib
from collections.abc import Collection, Iterable
from functools import partial
from xml.etree.ElementTree import ParseError

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from gastudy.data.files.cells import ERROR_VALUES, number_text
from gastudy.data.files.grid import TOP_ROWS, Grid, GridBuilder
from gastudy.data.files.labels import caseless, listing, suggestion
from gastudy.data.files.limits import check_bytes
from gastudy.data.files.ods_marks import ods_marks
from gastudy.data.files.sheet_marks import Cell, SheetMarks, xls_marks, xlsx_marks
from gastudy.errors import InputError

_SHARED_TEXT = re.compile(rb't="s"[^<>]*><v>(\d{1,9})<')
_DAMAGE = (CalamineError, zipfile.BadZipFile, zlib.error, ParseError, EOFError, RuntimeError, LookupError, ValueError)


def read_workbook(data: bytes, source: str, sheet: str | None, names: Collection[str]) -> Grid:
    """Read the named sheet, or else the one visible sheet that holds the most of these column names."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        parts = archive.namelist() if archive else []
        if archive:
            _check_expansion(archive, source)
        of_ods = ods_marks(archive, source) if archive and "content.xml" in parts else {}
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        # calamine cannot tell an ods file's merged cells.
        tells_merged = not of_ods
        open_sheet = partial(book.get_sheet_by_name, load_merged_cells=tells_merged)
        if sheet is not None:
            chosen = open_sheet(_named_sheet(book, source, sheet))
        else:
            chosen = _best_sheet(map(open_sheet, _visible_sheets(book)), source, names)
        if not archive:
            marks = xls_marks(data, chosen.name)
        elif "xl/workbook.xml" in parts:
            marks = xlsx_marks(archive, chosen.name)
        else:
            marks = of_ods.get(chosen.name, SheetMarks())
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{source} cannot be opened as a workbook ({error}). It may be damaged, have a password, or have a stray "
            "cell far from the table. Copy the table into a new workbook, and save that as xlsx without a password."
        ) from None
    return _grid_of_sheet(chosen, source, chosen.merged_cell_ranges if tells_merged else [], marks)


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


def _grid_of_sheet(sheet: CalamineSheet, source: str, merged: list[tuple[Cell, Cell]], marks: SheetMarks) -> Grid:
    last_row, last_column = sheet.end or (0, 0)
    builder = GridBuilder(f"{source}, sheet '{sheet.name}'", last_row + 1, last_column + 1)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    cells = np.array(
        [[_error_text(cell) if isinstance(cell, CellError) else cell for cell in row] for row in rows], "O"
    )
    for position, column in enumerate(cells.T):
        builder.put_column(0, position, column)
    for shown, places in marks.formats.items():
        _show_as(shown, [(row, at) for row, at in places if row <= last_row and at <= last_column], builder)
    # Cells merged downwards, such as one ID beside a patient's three visits, hold for each of their rows.
    for (top, left), (bottom, right) in merged:
        if left == right <= last_column and top <= last_row:
            for part in (builder.codes, builder.numbers):
                part[top : bottom + 1, left] = part[top, left]
    return builder.finish(sheet=sheet.name, marks=marks)


def _error_text(error: CellError) -> str:
    return error.value if error.value.lower() in ERROR_VALUES else "#N/A"


def _show_as(shown: str, places: list[Cell], builder: GridBuilder) -> None:
    """Read numbers as the user sees them: 0.6 as 60%, and 42 as 00042."""
    rows, columns = np.array(places, dtype=int).reshape(-1, 2).T
    stored = ~np.isnan(builder.numbers[rows, columns])
    rows, columns = rows[stored], columns[stored]
    numbers = builder.numbers[rows, columns].tolist()
    if shown == "%":
        numbers = [float(f"{100 * number:.15g}") for number in numbers]
    texts = [number_text(number) + "%" if shown == "%" else number_text(number).zfill(len(shown)) for number in numbers]
    builder.put_numbers(rows, columns, numbers, texts)


def _check_expansion(archive: zipfile.ZipFile, source: str) -> None:
    """Refuse a small file that unpacks hugely. A shared text is stored once, but read anew for each of its cells."""
    check_bytes(f"{source}, once unpacked,", sum(member.file_size for member in archive.infolist()))
    shared = b"".join(archive.read(name) for name in archive.namelist() if name.lower().endswith("sharedstrings.xml"))
    sizes = np.array([len(text) for text in shared.split(b"</si>")])
    for name in archive.namelist():
        used = np.array(_SHARED_TEXT.findall(archive.read(name)) if "worksheets/" in name else [], dtype=np.int64)
        check_bytes(f"{source}, once unpacked,", int(sizes.take(used, mode="clip").sum()))
