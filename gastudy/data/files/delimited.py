"""Text files, such as CSV and TSV, to a grid."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import chardet

from gastudy.data.files.grid import TOP_ROWS, Grid, grid_of_lines
from gastudy.data.files.labels import caseless
from gastudy.data.files.limits import check_shape
from gastudy.data.files.settings import Reading
from gastudy.errors import InputError

# On a tie the earlier wins: commas also occur inside numbers, and spaces inside anything.
_DELIMITERS = "\t;|, "
# Spaces separate columns only where they do so on nearly every line.
_SHARE_OF_LINES_FOR_SPACES = 0.9
# Each delimiter is tried on the first lines. If those hold more characters than this, fewer lines are tried.
_LARGEST_SAMPLE = 1_000_000
_LINES_IN_A_SMALL_SAMPLE = 20

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
# What spreadsheets and hospital systems write. Rarer encodings would win on a single accented name.
# The first is taken where none fits.
_CODE_PAGES = [*(f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1255, 1256, 932, 949)), "gb18030", "big5"]
_BYTE_ORDER_MARK = "\ufeff"
_DOS_END_OF_FILE = "\x1a"


class _DelimiterScore(NamedTuple):
    """How well a delimiter splits the first lines. Scores compare field by field, and the greater is the better."""

    known_names: int
    rows_of_equal_width: int


_RULED_OUT = _DelimiterScore(known_names=-1, rows_of_equal_width=0)


def read_delimited(
    data: bytes, source: str, settings: Reading, known_names: Collection[str], usual_encoding: str | None
) -> Grid:
    """Split a text file into cells. `known_names` are columns that should be there, and help to find the delimiter."""
    encoding = settings.encoding or _detected_encoding(data, usual_encoding)
    text = _decode(data, source, encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_shape(source, text.count("\n"))
    lines = text.split("\n")
    delimiter = _likely_delimiter(lines, known_names)

    grid = grid_of_lines(_split(lines, delimiter, source), len(lines), source)
    return replace(grid, encoding=encoding, delimiter=delimiter)


def _detected_encoding(data: bytes, usual: str | None) -> str:
    """The encoding that chardet finds. A source that is known to write the `usual` code page writes no other."""
    code_pages = [usual] if usual and usual not in _UNICODE else _CODE_PAGES
    # Lines of digits alone would drown the few that tell encodings apart.
    telling = b"".join(line for line in io.BytesIO(data) if not line.isascii()) or data
    found = chardet.detect(telling, include_encodings=[*_UNICODE, *code_pages], no_match_encoding=code_pages[0])
    return (found["encoding"] or "utf-8").lower()


def _decode(data: bytes, source: str, encoding: str) -> str:
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InputError(f"data.encoding: '{encoding}' is not an encoding. Try utf-8, cp1252 or gb18030.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(
            f"{source}, line {line}: this is not {encoding} text. Save the table as CSV UTF-8 or as xlsx, "
            "or name its encoding in data.encoding."
        ) from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{source}, line {line}: a zero byte, so the file is damaged or no text. Save it as CSV UTF-8 or as xlsx."
        )
    return text.removeprefix(_BYTE_ORDER_MARK).rstrip(_DOS_END_OF_FILE)


def _likely_delimiter(lines: list[str], known_names: Collection[str]) -> str:
    filled_lines = (line for line in lines if line.strip())
    sample = list(islice(filled_lines, TOP_ROWS))
    if sum(len(line) for line in sample) > _LARGEST_SAMPLE:
        sample = sample[:_LINES_IN_A_SMALL_SAMPLE]
    wanted = {caseless(name) for name in known_names}
    return max(_DELIMITERS, key=lambda delimiter: _score(delimiter, sample, wanted))


def _score(delimiter: str, sample: list[str], wanted: set[str]) -> _DelimiterScore:
    """How many `wanted` names a delimiter reveals in one row, and how many rows it makes as wide as that row.

    If it reveals no name, the commonest width counts.
    """
    rows = [row for _, row in _split(sample, delimiter)]
    rows_of_width = Counter(len(row) for row in rows if len(row) > 1)
    names_and_widths = [(len(wanted.intersection(map(caseless, row))), len(row)) for row in rows]
    n_names, header_width = max(names_and_widths, default=(0, 0))
    n_equal = rows_of_width[header_width] if n_names else max(rows_of_width.values(), default=0)
    if delimiter == " " and n_equal < _SHARE_OF_LINES_FOR_SPACES * len(rows):
        return _RULED_OUT
    return _DelimiterScore(n_names, n_equal)


def _split(lines: Sequence[str], delimiter: str, source: str = "") -> Iterator[tuple[int, list[str]]]:
    """The number of each row's first line, and its fields.

    A broken row raises an error that names the file `source`. While a delimiter is only being tried, `source` is
    empty, and the rows just stop at the broken one.
    """
    if delimiter == " ":
        lines = [line.strip() for line in lines]
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    first_line = 1
    previous_width = 0
    try:
        for row in reader:
            spans_lines = reader.line_num > first_line
            if spans_lines and _swallows_rows(row, delimiter, previous_width):
                raise csv.Error
            yield first_line, row
            first_line = reader.line_num + 1
            previous_width = len(row)
    except csv.Error:
        if source:
            raise InputError(
                f'{source}, line {first_line}: a quotation mark (") opens a value that runs on over the rows below, '
                "or a value is too long. Close or remove the mark."
            ) from None


def _swallows_rows(row: list[str], delimiter: str, width: int) -> bool:
    """Whether a quoted value of several lines holds what looks like a whole row of this width."""
    if width <= 2:
        return False  # A single delimiter may as well be punctuation.
    for cell in row:
        n_delimiters = cell.count(delimiter)
        # Prose has more spaces than commas.
        if "\n" in cell and n_delimiters >= width - 1 and n_delimiters >= cell.count(" "):
            return True
    return False
