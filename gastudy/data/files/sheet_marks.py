"""The marks of an Excel sheet: its formats, formulas and hidden rows. calamine reads only the values."""

import posixpath
import re
import struct
from collections import defaultdict
from dataclasses import dataclass, field
from io import StringIO
from itertools import product
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from gastudy.data import thresholds

# The percentage formats that an xlsx file refers to by number, without spelling them out.
_BUILT_IN_FORMATS = {"9": "0%", "10": "0.00%"}
# The parts of a number format that do not act on the number: quoted text, an escaped character, or [Red].
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
# A range within one column of the same sheet, such as B2:B31. Its groups are the letters, the top and the bottom.
_COLUMN_RANGE = re.compile(r"(?<![!.\w$])\$?([A-Z]+)\$?(\d+):\$?\1\$?(\d+)")
_XML_TRUE = {"1", "true"}

# A cell's row and column, counted from 0.
CellAddress = tuple[int, int]


@dataclass
class SheetMarks:
    """What a sheet says of its rows, columns and cells, all counted from 0.

    Attributes
    ----------
    formats : dict
        The cells under each number format that changes what a value says: `%`, or zeros such as `00000`.
    unsaved : list
        The cells with a formula but no saved result.
    summing_rows : list of int
        The rows that are mostly formulas over other rows of their column.
    hidden_rows : list of int
    hidden_columns : list of range
    """

    formats: dict[str, list[CellAddress]] = field(default_factory=lambda: defaultdict(list))
    unsaved: list[CellAddress] = field(default_factory=list)
    summing_rows: list[int] = field(default_factory=list)
    hidden_rows: list[int] = field(default_factory=list)
    hidden_columns: list[range] = field(default_factory=list)

    def hides_column(self, position: int) -> bool:
        """Whether the column at this position is hidden."""
        return any(position in columns for columns in self.hidden_columns)


def sums_up(formula: str, letters: str, row_number: int) -> bool:
    """Whether a formula takes a range of other rows in its own column, as a total does and a patient's BMI does not.

    `letters` and `row_number` name the formula's cell as a spreadsheet does, such as B and 32.
    """
    if formula.startswith("SUBTOTAL("):
        return True
    for range_letters, top, bottom in _COLUMN_RANGE.findall(formula):
        if range_letters == letters and not int(top) <= row_number <= int(bottom):
            return True
    return False


def is_summing_row(n_summing: int, n_filled: int) -> bool:
    """Whether a row is a total, given how many of its cells are filled and how many of those sum up their columns."""
    return n_filled > 0 and n_summing >= thresholds.TOTAL_MIN_FORMULA_SHARE * n_filled


def xls_marks(data: bytes, sheet: str) -> SheetMarks:
    """The marks of the named sheet of an xls file, except for its formulas, which xlrd does not tell."""
    import xlrd  # Few files need it.

    try:
        book = xlrd.open_workbook(
            file_contents=data,
            logfile=StringIO(),
            formatting_info=True,
            on_demand=True,
            ignore_workbook_corruption=True,
        )
        page = book.sheet_by_name(sheet)
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, struct.error, AssertionError) as error:
        raise ValueError(error) from None

    marks = SheetMarks()
    format_of_style = [_relevant_format(book.format_map[style.format_key].format_str or "") for style in book.xf_list]
    if any(format_of_style):
        for row, column in product(range(page.nrows), range(page.ncols)):
            number_format = format_of_style[page.cell_xf_index(row, column)]
            if number_format:
                marks.formats[number_format].append((row, column))
    marks.hidden_rows = [row for row, info in page.rowinfo_map.items() if info.hidden]
    marks.hidden_columns = [range(column, column + 1) for column, info in page.colinfo_map.items() if info.hidden]
    return marks


def xlsx_marks(archive: ZipFile, sheet: str) -> SheetMarks:
    """The marks of the named sheet of an xlsx file, from one pass through its XML."""
    reader = _XlsxRowReader(_formats_by_style(archive))
    row_number = 0
    with archive.open(_path_of_sheet(archive, sheet)) as stream:
        for _, element in iterparse(stream):
            if element.tag.endswith("}row"):
                # A row that does not give its number follows the one before.
                row_number = int(element.get("r", row_number + 1))
                reader.read(element, row=row_number - 1)
                element.clear()
            elif element.tag.endswith("}col") and element.get("hidden") in _XML_TRUE:
                first = int(element.attrib["min"]) - 1
                reader.marks.hidden_columns.append(range(first, int(element.attrib["max"])))
    return reader.marks


class _XlsxRowReader:
    """Gathers `marks` from the rows of an xlsx sheet.

    In its XML a cell has the attributes `r` (its address), `s` (its style) and `t` (its type), and the children `f`
    (its formula) and `v` (its value).
    """

    def __init__(self, format_of_style: dict[str, str]) -> None:
        self.marks = SheetMarks()
        self._format_of_style = format_of_style
        # A formula that was filled into many cells is written in the first only. The others give its index, `si`.
        self._sums_up_by_index: dict[str | None, bool] = {}

    def read(self, cells: Element, row: int) -> None:
        """Add the marks of one row."""
        if cells.get("hidden") in _XML_TRUE:
            self.marks.hidden_rows.append(row)
        namespace = cells.tag.removesuffix("row")
        n_filled = 0
        n_summing = 0
        for position, cell in enumerate(cells):
            if len(cell) == 0:
                continue
            n_filled += 1
            formula = cell.find(f"{namespace}f")
            number_format = self._format_of_style.get(cell.get("s", "0"))
            if formula is None and not number_format:
                continue

            letters = cell.get("r", "").rstrip("0123456789")
            column = _column_position(letters) if letters else position
            if number_format:
                self.marks.formats[number_format].append((row, column))
            if formula is None:
                continue
            if self._sums_up(formula, letters, row):
                n_summing += 1
            if not _has_result(cell, namespace):
                self.marks.unsaved.append((row, column))
        if is_summing_row(n_summing, n_filled):
            self.marks.summing_rows.append(row)

    def _sums_up(self, formula: Element, letters: str, row: int) -> bool:
        index = formula.get("si")
        if formula.text:
            self._sums_up_by_index[index] = sums_up(formula.text, letters, row + 1)
        return self._sums_up_by_index.get(index, False)


def _has_result(cell: Element, namespace: str) -> bool:
    """Whether a formula's result was saved. One of the type `str` may be the empty text."""
    return bool(cell.findtext(f"{namespace}v")) or cell.get("t") == "str"


def _column_position(letters: str) -> int:
    """0 for A, 26 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1


def _path_of_sheet(archive: ZipFile, sheet: str) -> str:
    """Where in the archive a sheet is. The workbook gives each sheet a link's ID, and the links give the paths."""
    link_of_sheet = {}
    for entry in fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        for attribute, value in entry.items():
            if attribute.endswith("}id"):
                link_of_sheet[entry.get("name")] = value
    links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    path_of_link = {link.get("Id"): link.attrib["Target"] for link in links}
    # The path is relative to the folder `xl`, unless it starts with a slash.
    path = posixpath.join("/xl", path_of_link[link_of_sheet[sheet]])
    return posixpath.normpath(path).lstrip("/")


def _formats_by_style(archive: ZipFile) -> dict[str, str]:
    """The `_relevant_format` of each style that has one, by the style's number."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = fromstring(archive.read("xl/styles.xml"))
    custom = {entry.get("numFmtId"): entry.get("formatCode", "") for entry in styles.iterfind("{*}numFmts/*")}
    format_of_id = _BUILT_IN_FORMATS | custom
    format_of_style = {}
    for number, style in enumerate(styles.iterfind("{*}cellXfs/*")):
        number_format = _relevant_format(format_of_id.get(style.get("numFmtId"), ""))
        if number_format:
            format_of_style[str(number)] = number_format
    return format_of_style


def _relevant_format(number_format: str) -> str:
    """`%` for a percentage, the zeros of a format such as `00000`, and the empty text for any other format."""
    for_positive_numbers = _FORMAT_LITERAL.sub("", number_format).partition(";")[0]
    match = re.search("%|^00+$", for_positive_numbers)
    return match[0] if match else ""
