"""Text files, such as CSV and TSV, to a grid."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import islice

import chardet
import numpy as np
import pandas as pd

from gastudy.cohort.settings import ReadingSettings
from gastudy.errors import InputError
from gastudy.tables.cells import NUMBER, Vocabulary, meaning
from gastudy.tables.grid import TOP_ROWS, Grid, GridBuilder
from gastudy.tables.labels import caseless
from gastudy.tables.limits import check_shape

# On a tie the earlier wins: commas also occur inside numbers, and spaces inside anything.
_DELIMITERS = "\t;|, "
# What spreadsheets and hospital systems write. Rarer encodings would win on a single accented name.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (1250, 1251, 1252, 1253, 1254, 1255, 1256, 932, 949)),
    *("gb18030", "big5"),
]
_BOTTOM_ROWS = 30
_SAMPLE_ROWS = 20
_COMMON_MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "?", "."]
_LOSES_DIGITS = re.compile(r"0\d+|\d{16,}")


def read_delimited(data: bytes, source: str, settings: ReadingSettings, names: Collection[str]) -> Grid:
    """Split a text file into cells. `names` are columns known to be there, which keep their exact text."""
    text, encoding = _decode(data, source, settings.encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_shape(source, text.count("\n"))
    lines = text.split("\n")
    wanted = {caseless(name) for name in names}
    delimiter = max(_DELIMITERS, key=lambda candidate: _fit_of(candidate, lines, wanted))
    if delimiter != " ":
        separators = [line.count(delimiter) for line in lines[:: len(lines) // 1000 + 1]]
        check_shape(source, len(lines), int(np.median(separators)) + 1)
    about = {"encoding": encoding, "delimiter": delimiter}
    if (bulk := _read_in_bulk(lines, source, delimiter, wanted, settings.decimal)) is not None:
        builder, widths = bulk
        return builder.finish(lines=np.arange(1, len(lines) + 1), widths=widths, **about)
    rows, starts = _split(lines, delimiter, source)
    widths = np.array([len(row) for row in rows])
    builder = GridBuilder(source, len(rows), widths.max())
    builder.put_rows(0, rows)
    return builder.finish(lines=np.array(starts), widths=widths, **about)


def _decode(data: bytes, source: str, encoding: str | None) -> tuple[str, str]:
    if encoding is None:
        # Thousands of lines of digits would drown the few that tell encodings apart.
        lines = () if data.isascii() else io.BytesIO(data)
        telling = b"".join(islice((line for line in lines if not line.isascii()), 500))
        guess = chardet.detect(telling or data[:4096], include_encodings=_ENCODINGS)
        encoding = (guess["encoding"] or "utf-8").lower()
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
    return text.removeprefix("\ufeff").rstrip("\x1a"), encoding


def _fit_of(delimiter: str, lines: list[str], wanted: set[str]) -> tuple[int, int]:
    """How many known names a delimiter reveals in one row, and how many rows it makes as wide as that row."""
    sample = list(islice(filter(str.strip, lines), TOP_ROWS))
    if sum(map(len, sample)) > 1_000_000:
        sample = sample[:20]
    rows = _split(sample, delimiter)[0]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    found, width = max(((len(wanted.intersection(map(caseless, row))), len(row)) for row in rows), default=(0, 0))
    agreeing = widths[width] if found else max(widths.values(), default=0)
    # Spaces separate columns only where they do so on nearly every line.
    return (-1, 0) if delimiter == " " and agreeing < 0.9 * len(rows) else (found, agreeing)


def _split(lines: Sequence[str], delimiter: str, source: str = "") -> tuple[list[list[str]], list[int]]:
    """Rows of fields, and the line where each starts. Without a `source` to blame, a broken row just ends them."""
    ended = ((line.strip() if delimiter == " " else line) + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True)
    rows: list[list[str]] = []
    starts = [1]
    try:
        for row in reader:
            if reader.line_num > starts[-1] and _swallows_rows(row, delimiter, len(rows[-1]) if rows else 0):
                raise csv.Error
            rows.append(row)
            starts.append(reader.line_num + 1)
    except csv.Error:
        if not source:
            return rows, starts[:-1]
        raise InputError(
            f'{source}, line {starts[-1]}: a quotation mark (") opens a value that runs on over the rows below, '
            "or a value is too long. Close or remove the mark."
        ) from None
    return rows, starts[:-1]


def _swallows_rows(row: list[str], delimiter: str, width: int) -> bool:
    """Whether a quoted value of several lines holds what looks like a whole row."""
    return width > 2 and any("\n" in cell and cell.count(delimiter) >= max(width - 1, cell.count(" ")) for cell in row)


def _read_in_bulk(
    lines: list[str], source: str, delimiter: str, wanted: set[str], decimal: str | None
) -> tuple[GridBuilder, np.ndarray] | None:
    """Let pandas parse the middle of a long file, several times faster. None unless the middle is a plain rectangle."""
    middle = slice(TOP_ROWS, len(lines) - _BOTTOM_ROWS)
    size = middle.stop - middle.start
    if size < TOP_ROWS or delimiter == " ":
        return None
    top, bottom = _split(lines[: middle.start], delimiter)[0], _split(lines[middle.stop :], delimiter)[0]
    if (len(top), len(bottom)) != (TOP_ROWS, _BOTTOM_ROWS) or any("\n" in cell for cell in top[-1] + bottom[-1]):
        return None
    width = len(top[-1])
    if width < 2 or max(map(len, top + bottom)) > width:
        return None
    builder = GridBuilder(source, len(lines), width)
    marks = Vocabulary.of([cell.strip() for row in top[-_SAMPLE_ROWS:] for cell in row]).decimal_marks()
    marks |= {"point"} if delimiter == "," else set()
    marks |= {decimal} if decimal else set()
    # Only where everything agrees on the decimal mark can numbers be parsed without a look at their text.
    plain = _plain_columns(top, wanted) if len(marks) == 1 else set()
    body = "\n".join(lines[middle]).encode()
    try:
        # pandas reads in chunks, so a column may come back as numbers and texts mixed, which a grid can hold.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                io.BytesIO(body),
                sep=delimiter,
                decimal="," if marks == {"comma"} else ".",
                header=None,
                # This slows pandas by a third, and matters only in front of a quotation mark.
                skipinitialspace=b'"' in body,
                skip_blank_lines=False,
                dtype={column: object for column in range(width) if column not in plain},
                keep_default_na=False,
                na_values=dict.fromkeys(plain, _COMMON_MISSING),
            )
    except pd.errors.ParserError:
        return None
    if frame.shape != (size, width):
        return None
    # pandas fills up a short row without a word, so the rows that end in a gap are counted again.
    last = frame[width - 1]
    if any(
        lines[middle.start + row].count(delimiter) < width - 1 for row in np.flatnonzero(last.isna() | (last == ""))
    ):
        return None
    builder.put_rows(0, top)
    for column, values in frame.items():
        builder.put_column(middle.start, column, values.to_numpy())
    builder.put_rows(middle.stop, bottom)
    return builder, np.concatenate([list(map(len, top)), np.full(size, width), list(map(len, bottom))])


def _plain_columns(top: list[list[str]], wanted: set[str]) -> set[int]:
    """The numeric columns whose exact text, such as an ID's leading zeros, does not matter."""
    kinds = [{meaning(cell.strip())[0] for cell in column} for column in zip(*top[-_SAMPLE_ROWS:], strict=False)]
    named = {position for row in top for position, cell in enumerate(row) if caseless(cell) in wanted}
    named |= {int(name[7:]) - 1 for name in wanted if re.fullmatch(r"column_\d+", name)}
    padded = {position for row in top for position, cell in enumerate(row) if _LOSES_DIGITS.fullmatch(cell)}
    numeric = {position for position, found in enumerate(kinds) if max(found) == NUMBER}
    return numeric - named - padded
