"""The marks of an ods file's sheets: what they show besides their values, such as formats and hidden rows.

The same pass measures the file's unpacked size, since a few bytes can stand for billions of repeated cells.
"""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from gastudy.data.files.grid import column_letters
from gastudy.data.files.limits import check_bytes, check_shape
from gastudy.data.files.sheet_marks import CellAddress, SheetMarks, is_summing_row, sums_up

# XML namespaces, and the attribute that stands for a run of spaces.
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_COUNT_OF_SPACES = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}c"
# What sets `of:=SUM([.B2:.B31])` apart from Excel's `SUM(B2:B31)`.
_ODS_NOTATION = re.compile(r"^\w*:?=|[][]|(?<=[\[:])\.")


class _FilledCell(NamedTuple):
    """A cell with a value, and the columns over which it is repeated."""

    element: Element
    columns: range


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
                cells = list(_filled_cells(element))
                # A sheet ends in a blank row that is repeated a million times, which takes no memory.
                if cells and rows:
                    check_shape(source, rows=rows.stop, columns=cells[-1].columns.stop)
                    total_size += _size_of_row(cells) * len(rows)
                    check_bytes(f"{source}, once unpacked,", total_size)
                    if percentages := list(_percentages(cells, rows)):
                        marks.formats["%"].extend(percentages)
                    if _is_total(cells, row=rows[-1]):
                        marks.summing_rows.extend(rows)
                    if _is_hidden(element):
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


def _filled_cells(row: Element) -> Iterator[_FilledCell]:
    """The elements of a row that hold a value."""
    next_column = 0
    for element in row:
        columns = _repeated(element, "columns", start=next_column)
        next_column = columns.stop
        if element.get(f"{_OFFICE}value-type"):
            yield _FilledCell(element, columns)


def _size_of_row(cells: list[_FilledCell]) -> int:
    """The number of characters that a row's cells unpack to, counting at least one for each cell."""
    return sum(max(_text_length(cell.element), 1) * len(cell.columns) for cell in cells)


def _percentages(cells: list[_FilledCell], rows: range) -> Iterator[CellAddress]:
    """The addresses of the cells that are shown as percentages, in a row that is repeated over `rows`."""
    for cell in cells:
        if cell.element.get(f"{_OFFICE}value-type") == "percentage":
            yield from product(rows, cell.columns)


def _is_total(cells: list[_FilledCell], row: int) -> bool:
    """Whether most cells of a row sum up other rows. `row` counts from 0, while formulas count from 1."""
    n_summing = 0
    for cell in cells:
        formula = _ODS_NOTATION.sub("", cell.element.get(f"{_TABLE}formula", ""))
        if formula and sums_up(formula, column_letters(cell.columns.start), row_number=row + 1):
            n_summing += 1
    return is_summing_row(n_summing, n_filled=sum(len(cell.columns) for cell in cells))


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
