"""The marks of an ods file's sheets, and their size: a few bytes can stand for billions of repeated cells."""

import re
from itertools import product
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from gastudy.data.files.grid import column_letters
from gastudy.data.files.limits import check_bytes, check_shape
from gastudy.data.files.sheet_marks import SheetMarks, sums_up

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_SPACES = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}c"


def ods_marks(archive: ZipFile, source: str) -> dict[str, SheetMarks]:
    """Go once through all the sheets, and refuse a file that would fill the memory."""
    sheets, marks = {}, SheetMarks()
    row = column = size = 0
    with archive.open("content.xml") as stream:
        for _, element in iterparse(stream):
            is_hidden = element.get(f"{_TABLE}visibility", "visible") != "visible"
            if element.tag == f"{_TABLE}table-row":
                rows = _span(element, "rows", row)
                size += (filled := _read_row(element, rows, marks, source))
                check_bytes(f"{source}, once unpacked,", size)
                marks.hidden_rows += rows if is_hidden and filled else ()
                row = rows.stop
                element.clear()
            elif element.tag == f"{_TABLE}table-column":
                columns = _span(element, "columns", column)
                marks.hidden_columns += [columns] if is_hidden else []
                column = columns.stop
            elif element.tag == f"{_TABLE}table":
                sheets[element.get(f"{_TABLE}name", "")], marks = marks, SheetMarks()
                row = column = 0
    return sheets


def _read_row(cells: Element, rows: range, marks: SheetMarks, source: str) -> int:
    """Mark the cells of these equal rows, and return the size of their texts."""
    column = size = filled = summing = 0
    for cell in cells:
        columns = _span(cell, "columns", column)
        column = columns.stop
        if not (kind := cell.get(f"{_OFFICE}value-type")):
            continue
        check_shape(source, rows.stop, columns.stop)
        length = len(cell.get(f"{_OFFICE}string-value", "")) + sum(map(len, cell.itertext()))
        length += sum(int(part.get(_SPACES, 0)) for part in cell.iter())
        size += max(length, 1) * len(rows) * len(columns)
        filled += len(columns)
        if kind == "percentage":
            marks.formats["%"] += product(rows, columns)
        if formula := re.sub(r"^\w*:?=|[][]|(?<=[\[:])\.", "", cell.get(f"{_TABLE}formula", "")):
            summing += sums_up(formula, column_letters(columns.start), rows.stop)
    if 2 * summing >= filled > 0:
        marks.summing_rows += rows
    return size


def _span(element: Element, of: str, start: int) -> range:
    return range(start, start + int(element.get(f"{_TABLE}number-{of}-repeated", 1)))
