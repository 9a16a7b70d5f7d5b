"""The marks of an ods file's sheets, and their size: a few bytes can stand for billions of repeated cells."""

import re
from itertools import product
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from gastudy.data.files.grid import column_letters
from gastudy.data.files.limits import check_bytes, check_shape
from gastudy.data.files.sheet_marks import SheetMarks, is_summing_row, sums_up

# XML namespaces, and the attribute that stands for a run of spaces.
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_COUNT_OF_SPACES = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}c"
# What sets `of:=SUM([.B2:.B31])` apart from Excel's `SUM(B2:B31)`.
_ODS_NOTATION = re.compile(r"^\w*:?=|[][]|(?<=[\[:])\.")


def ods_marks(archive: ZipFile, source: str) -> dict[str, SheetMarks]:
    """The marks of every sheet by its name, from one pass through the file. Refuses one that would fill the memory."""
    marks_of_sheet = {}
    marks = SheetMarks()
    next_row = 0
    next_column = 0
    total_size = 0
    with archive.open("content.xml") as stream:
        # An element comes when it ends, so a sheet comes after its own columns and rows.
        for _, element in iterparse(stream):
            if element.tag == f"{_TABLE}table-row":
                rows = _repeated(element, "rows", start=next_row)
                size = _read_row(element, rows, marks, source)
                total_size += size
                check_bytes(f"{source}, once unpacked,", total_size)
                if size and _is_hidden(element):
                    marks.hidden_rows.extend(rows)
                next_row = rows.stop
                element.clear()
            elif element.tag == f"{_TABLE}table-column":
                columns = _repeated(element, "columns", start=next_column)
                if _is_hidden(element):
                    marks.hidden_columns.append(columns)
                next_column = columns.stop
            elif element.tag == f"{_TABLE}table":
                marks_of_sheet[element.get(f"{_TABLE}name", "")] = marks
                marks = SheetMarks()
                next_row = 0
                next_column = 0
    return marks_of_sheet


def _read_row(cells: Element, rows: range, marks: SheetMarks, source: str) -> int:
    """Add the marks of a row that is repeated over `rows`, and return the size of all those rows' texts."""
    next_column = 0
    size = 0
    n_filled = 0
    n_summing = 0
    for cell in cells:
        columns = _repeated(cell, "columns", start=next_column)
        next_column = columns.stop
        value_type = cell.get(f"{_OFFICE}value-type")
        if not value_type:
            continue
        check_shape(source, rows.stop, columns.stop)
        size += max(_text_length(cell), 1) * len(rows) * len(columns)
        n_filled += len(columns)
        if value_type == "percentage":
            marks.formats["%"].extend(product(rows, columns))
        formula = _ODS_NOTATION.sub("", cell.get(f"{_TABLE}formula", ""))
        if formula and sums_up(formula, column_letters(columns.start), rows.stop):
            n_summing += 1
    if is_summing_row(n_summing, n_filled):
        marks.summing_rows.extend(rows)
    return size


def _text_length(cell: Element) -> int:
    in_attribute = len(cell.get(f"{_OFFICE}string-value", ""))
    in_children = sum(len(text) for text in cell.itertext())
    n_spaces = sum(int(part.get(_COUNT_OF_SPACES, 0)) for part in cell.iter())
    return in_attribute + in_children + n_spaces


def _repeated(element: Element, axis: str, start: int) -> range:
    """The "rows" or the "columns" that one element stands for."""
    return range(start, start + int(element.get(f"{_TABLE}number-{axis}-repeated", 1)))


def _is_hidden(element: Element) -> bool:
    return element.get(f"{_TABLE}visibility", "visible") != "visible"
