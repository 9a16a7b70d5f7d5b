"""What a sheet shows besides its values, which calamine does not tell: formats, formulas and hidden rows."""

import posixpath
import re
import struct
from collections import defaultdict
from dataclasses import dataclass, field
from io import StringIO
from itertools import product
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
_RANGE = re.compile(r"(?<![!.\w$])\$?([A-Z]+)\$?(\d+):\$?\1\$?(\d+)")
_TRUE = {"1", "true"}

Cell = tuple[int, int]


@dataclass
class SheetMarks:
    """Rows, columns and cells, counted from 0.

    Attributes
    ----------
    formats : dict
        The cells under each number format that changes what a value says: `%`, or zeros such as `00000`.
    unsaved : list
        Formulas without a saved result.
    summing_rows : list
        Rows that are mostly formulas over other rows of their column.
    """

    formats: dict[str, list[Cell]] = field(default_factory=lambda: defaultdict(list))
    unsaved: list[Cell] = field(default_factory=list)
    summing_rows: list[int] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)


def xls_marks(data: bytes, sheet: str) -> SheetMarks:
    """The marks of the named sheet, but for its formulas, which xlrd does not tell."""
    import xlrd  # Few files need it.

    try:
        options = {"formatting_info": True, "on_demand": True, "ignore_workbook_corruption": True}
        book = xlrd.open_workbook(file_contents=data, logfile=StringIO(), **options)
        page, marks = book.sheet_by_name(sheet), SheetMarks()
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, AssertionError) as error:
        raise ValueError(error) from None
    formats = [_telling(book.format_map[style.format_key].format_str or "") for style in book.xf_list]
    for row, column in product(range(page.nrows), range(page.ncols)) if any(formats) else ():
        if shown := formats[page.cell_xf_index(row, column)]:
            marks.formats[shown].append((row, column))
    marks.hidden_rows = [row for row, about in page.rowinfo_map.items() if about.hidden]
    marks.hidden_columns = [range(at, at + 1) for at, about in page.colinfo_map.items() if about.hidden]
    return marks


def xlsx_marks(archive: ZipFile, sheet: str) -> SheetMarks:
    """Go once through the named sheet."""
    marks, formats = SheetMarks(), _telling_formats(archive)
    shared: dict[str | None, bool] = {}
    row = -1
    with archive.open(_part_of(archive, sheet)) as stream:
        for _, element in iterparse(stream):
            if element.tag.endswith("}row"):
                row = int(element.get("r", row + 2)) - 1
                _read_row(element, row, formats, shared, marks)
                element.clear()
            elif element.tag.endswith("}col") and element.get("hidden") in _TRUE:
                marks.hidden_columns.append(range(int(element.attrib["min"]) - 1, int(element.attrib["max"])))
    return marks


def _read_row(
    cells: Element, row: int, formats: dict[str, str], shared: dict[str | None, bool], marks: SheetMarks
) -> None:
    """`shared` remembers whether a formula sums up, as the cells that it was filled into do not repeat it."""
    if cells.get("hidden") in _TRUE:
        marks.hidden_rows.append(row)
    namespace = cells.tag.removesuffix("row")
    filled = summing = 0
    for position, cell in enumerate(cells):
        filled += len(cell) > 0
        formula, shown = cell.find(f"{namespace}f"), formats.get(cell.get("s", "0"))
        if not len(cell) or (formula is None and not shown):
            continue
        letters = cell.get("r", "").rstrip("0123456789")
        column = sum((ord(letter) - 64) * 26**power for power, letter in enumerate(letters[::-1])) or position + 1
        if shown:
            marks.formats[shown].append((row, column - 1))
        if formula is not None:
            if formula.text:
                shared[formula.get("si")] = sums_up(formula.text, letters, row + 1)
            summing += shared.get(formula.get("si"), False)
            if not cell.findtext(f"{namespace}v") and cell.get("t") != "str":
                marks.unsaved.append((row, column - 1))
    if 2 * summing >= filled > 0:
        marks.summing_rows.append(row)


def sums_up(formula: str, letters: str, row: int) -> bool:
    """Whether a formula takes a range of its own column, as a total does and a patient's BMI does not."""
    return formula.startswith("SUBTOTAL(") or any(
        column == letters and not int(top) <= row <= int(bottom) for column, top, bottom in _RANGE.findall(formula)
    )


def _part_of(archive: ZipFile, sheet: str) -> str:
    sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    keys = {entry.get("name"): value for entry in sheets for name, value in entry.items() if name.endswith("}id")}
    parts = {link.get("Id"): link.attrib["Target"] for link in fromstring(archive.read("xl/_rels/workbook.xml.rels"))}
    return posixpath.normpath(posixpath.join("/xl", parts[keys[sheet]])).lstrip("/")


def _telling_formats(archive: ZipFile) -> dict[str, str]:
    """The styles, by their number, that show a percentage or leading zeros."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    custom = {entry.get("numFmtId"): entry.get("formatCode", "") for entry in styles.iterfind("{*}numFmts/*")}
    codes = [(_BUILT_IN_FORMATS | custom).get(style.get("numFmtId"), "") for style in styles.iterfind("{*}cellXfs/*")]
    return {str(style): shown for style, code in enumerate(codes) if (shown := _telling(code))}


def _telling(number_format: str) -> str:
    found = re.search("%|^00+$", _LITERAL.sub("", number_format).partition(";")[0])
    return found[0] if found else ""
