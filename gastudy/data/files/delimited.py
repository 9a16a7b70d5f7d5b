"""Text files, such as CSV and TSV, to a grid."""

import csv
import io
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from gastudy.data.files.grid import TOP_ROWS, Grid, GridBuilder
from gastudy.data.files.labels import caseless
from gastudy.data.files.limits import check_shape
from gastudy.data.files.settings import Reading
from gastudy.errors import InputError

# On a tie the earlier wins: commas also occur inside numbers, and spaces inside anything.
_DELIMITERS = "\t;|, "
# What spreadsheets and hospital systems write. Rarer encodings would win on a single accented name.
_ENCODINGS = [
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (1250, 1251, 1252, 1253, 1254, 1255, 1256, 932, 949)),
    *("gb18030", "big5"),
]
_BLOCK_CELLS = 100_000


def read_delimited(data: bytes, source: str, settings: Reading, names: Collection[str], usual: str | None) -> Grid:
    """Split a text file into cells. `names` are columns known to be there, which help to find the delimiter."""
    text, encoding = _decode(data, source, settings.encoding or _likely_encoding(data, usual))
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    check_shape(source, text.count("\n"))
    lines = text.split("\n")
    wanted = {caseless(name) for name in names}
    delimiter = max(_DELIMITERS, key=lambda candidate: _fit_of(candidate, lines, wanted))
    builder, starts, widths = GridBuilder(source, len(lines), 1), [], []
    # All the texts at once would fill the memory.
    block: list[list[str]] = []
    for start, row in _split(lines, delimiter, source):
        starts.append(start)
        widths.append(len(row))
        block.append(row)
        if len(block) * len(row) > _BLOCK_CELLS:
            builder.put_rows(len(starts) - len(block), block)
            block = []
    builder.put_rows(len(starts) - len(block), block)
    builder.keep_rows(len(starts))
    return builder.finish(lines=np.array(starts), widths=np.array(widths), encoding=encoding, delimiter=delimiter)


def _likely_encoding(data: bytes, usual: str | None) -> str:
    """Unicode shows itself. Among the other encodings, the `usual` one beats a guess from a few letters."""
    # UTF-16 has zero bytes, and without its mark would pass for UTF-8.
    if b"\0" not in data:
        with suppress(UnicodeError):
            data.decode()
            return "ascii" if data.isascii() else "utf-8-sig" if data.startswith(BOM_UTF8) else "utf-8"
    import chardet  # Loading it takes longer than reading most tables.

    # Thousands of lines of digits would drown the few that tell encodings apart.
    telling = b"".join(islice((line for line in io.BytesIO(data) if not line.isascii()), 500))
    guess = (chardet.detect(telling or data[:4096], include_encodings=_ENCODINGS)["encoding"] or "utf-8").lower()
    if usual and not any(name.lower().startswith(("utf", "ascii")) for name in (guess, usual)):
        with suppress(UnicodeError, LookupError):
            data.decode(usual)
            return usual
    return guess


def _decode(data: bytes, source: str, encoding: str) -> tuple[str, str]:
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
    rows = [row for _, row in _split(sample, delimiter)]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    found, width = max(((len(wanted.intersection(map(caseless, row))), len(row)) for row in rows), default=(0, 0))
    agreeing = widths[width] if found else max(widths.values(), default=0)
    # Spaces separate columns only where they do so on nearly every line.
    return (-1, 0) if delimiter == " " and agreeing < 0.9 * len(rows) else (found, agreeing)


def _split(lines: Sequence[str], delimiter: str, source: str = "") -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its fields. Without a `source` to blame, a broken row just ends them."""
    ended = ((line.strip() if delimiter == " " else line) + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True)
    start, width = 1, 0
    try:
        for row in reader:
            if reader.line_num > start and _swallows_rows(row, delimiter, width):
                raise csv.Error
            yield start, row
            start, width = reader.line_num + 1, len(row)
    except csv.Error:
        if source:
            raise InputError(
                f'{source}, line {start}: a quotation mark (") opens a value that runs on over the rows below, '
                "or a value is too long. Close or remove the mark."
            ) from None


def _swallows_rows(row: list[str], delimiter: str, width: int) -> bool:
    """Whether a quoted value of several lines holds what looks like a whole row."""
    return width > 2 and any("\n" in cell and cell.count(delimiter) >= max(width - 1, cell.count(" ")) for cell in row)
