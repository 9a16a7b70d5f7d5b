"""The one form that every file takes first: a rectangle of cells, titles and footnotes included."""

import re
from array import array
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from itertools import chain

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gastudy.data.files.cells import BLANK, MISSING, NUMBER, Vocabulary, is_text_or_quantity, number_text
from gastudy.data.files.labels import caseless, tidy
from gastudy.data.files.limits import check_shape
from gastudy.data.files.sheet_marks import SheetMarks

# How far down a header may lie, and how many rows show what a column is like.
TOP_ROWS = 100
# The code of the empty text, which is the first in every vocabulary.
NO_TEXT = 0

# Unrounded measurements never repeat, so once there are this many texts they are kept as numbers.
_MANY_TEXTS = 100_000
_UNROUNDED = re.compile(r"-?\d{1,9}[.,]\d{3,30}[1-9](?:[eE][-+]\d\d)?", re.ASCII)
# numpy's letters for signed integers, unsigned integers and floats.
NUMERIC_DTYPE_KINDS = "iuf"
_MOST_PLACES_NAMED = 4

# Rows or columns, as numpy takes them in an index.
_Index = int | slice | np.ndarray


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells that hold a text, a number, nothing, or a number and the text that shows it, such as 42 and `00042`.

    Attributes
    ----------
    source : str
        How messages name the file.
    codes : int array of shape (rows, columns)
        Each cell's place in `vocabulary`; `NO_TEXT` for a blank or a bare stored number.
    numbers : float array of shape (rows, columns)
        The numbers that the file stores as such, whose decimal mark is beyond doubt; NaN elsewhere.
    vocabulary : Vocabulary
        The file's distinct texts.
    encoding, sheet, delimiter : str or None
        How the file was opened, as far as its format has them.
    lines, widths : int arrays of shape (rows,), or None
        In a text file, the line where each row starts and its number of fields.
    value_labels : mapping
        In a statistics file, for each column's position, the label of each code.
    ordinal : collection of int
        In a statistics file, the columns whose codes are declared to have an order.
    computed : set of int
        The columns of numbers that gastudy computed. No missing-value code applies to them.
    marks : SheetMarks
        What a workbook says of its rows and cells.
    notes : list of str
        What the user should know of how the file was read.
    """

    source: str
    codes: np.ndarray
    numbers: np.ndarray
    vocabulary: Vocabulary
    encoding: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    lines: np.ndarray | None = None
    widths: np.ndarray | None = None
    value_labels: Mapping[int, Mapping[float, str]] = field(default_factory=dict)
    ordinal: Collection[int] = ()
    computed: frozenset[int] = frozenset()
    marks: SheetMarks = field(default_factory=SheetMarks)
    notes: Sequence[str] = ()

    @property
    def n_rows(self) -> int:
        """The grid's height, with the header and any titles."""
        return self.codes.shape[0]

    @property
    def n_columns(self) -> int:
        """The grid's width, with any unused columns."""
        return self.codes.shape[1]

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each cell's kind, as `cells` names them; an int8 array of shape (rows, columns)."""
        kinds = self.vocabulary.kinds[self.codes]
        # The arrays are stored column by column, so a mask is quicker on their transposes.
        has_no_text = self.codes.T == NO_TEXT
        kinds.T[has_no_text] = np.where(np.isnan(self.numbers.T[has_no_text]), BLANK, NUMBER)
        return kinds

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that the file's cells prove."""
        return self.vocabulary.decimal_marks()

    @cached_property
    def missing_markers(self) -> set[str]:
        """The words, such as `na`, that stand for missing values in the file's numeric columns."""
        if MISSING not in self.vocabulary.kinds:
            return set()
        n_numbers = np.count_nonzero(self.kinds == NUMBER, axis=0)  # (columns,)
        n_others = np.count_nonzero(is_text_or_quantity(self.kinds), axis=0)
        is_marker = (self.kinds == MISSING) & (n_numbers > n_others)  # (rows, columns)
        markers = self.vocabulary.texts[np.unique(self.codes[is_marker])]
        return {caseless(text) for text in markers if text != "Na"}  # Na heads a column of sodium.

    def texts(self, rows: int | np.ndarray, columns: int | slice = slice(None)) -> np.ndarray:
        """The text of one row or one column, stored numbers included."""
        codes = self.codes[rows, columns]
        numbers = self.numbers[rows, columns]
        texts = self.vocabulary.texts[codes]
        is_bare_number = ~np.isnan(numbers) & (codes == NO_TEXT)
        # Each different number is formatted once.
        values, value_of_cell = np.unique(numbers[is_bare_number], return_inverse=True)
        value_texts = np.array([number_text(value) for value in values.tolist()], dtype=object)
        texts[is_bare_number] = value_texts[value_of_cell]
        return texts

    def names_found(self, row: int, names: Collection[str]) -> int:
        """How many of these column names a row holds. A number is a name only in a row of mostly words."""
        kinds = self.kinds[row]
        words = self.vocabulary.texts[self.codes[row, is_text_or_quantity(kinds)]]
        is_mostly_words = len(words) > np.count_nonzero(kinds == NUMBER)
        candidates = self.texts(row) if is_mostly_words else words
        return len({caseless(name) for name in names} & {caseless(text) for text in candidates})

    def place(self, row: int, column: int | None = None) -> str:
        """Where the user finds a row or a cell."""
        if self.lines is not None:
            return f"line {self.lines[row]}"
        if column is None:
            return f"row {row + 1}"
        return f"cell {column_letters(column)}{row + 1}"

    def places(self, rows: np.ndarray) -> str:
        """Where the user finds the first few of these rows."""
        named = ", ".join(self.place(row) for row in rows[:_MOST_PLACES_NAMED])
        n_more = len(rows) - _MOST_PLACES_NAMED
        return f"{named} and {n_more:,} more" if n_more > 0 else named

    def with_column(self, position: int, rows: np.ndarray, values: np.ndarray) -> "Grid":
        """A copy whose column at `position` holds only these values in these rows. It may be one past the last."""
        is_numeric = values.dtype.kind in NUMERIC_DTYPE_KINDS
        cells = np.full(self.n_rows, np.nan, dtype=float if is_numeric else object)
        cells[rows] = values

        builder = GridBuilder(self.source, self.n_rows, max(self.n_columns, position + 1), self.vocabulary.texts)
        builder.codes[:, : self.n_columns] = self.codes
        builder.numbers[:, : self.n_columns] = self.numbers
        builder.put_column(0, position, cells)
        new_texts = builder.coder.texts[len(self.vocabulary.texts) :]
        return replace(
            self,
            codes=builder.codes,
            numbers=builder.numbers,
            vocabulary=self.vocabulary.extended(new_texts),
            value_labels={column: labels for column, labels in self.value_labels.items() if column != position},
            computed=self.computed | {position} if is_numeric else self.computed,
        )


def column_letters(position: int) -> str:
    """A spreadsheet's name for a column: A for 0, AA for 26."""
    before, last = divmod(position, 26)
    first_letters = column_letters(before - 1) if before else ""
    return first_letters + chr(ord("A") + last)


class TextCoder(dict[str, int]):
    """Gives each text its code when it is looked up. Texts that are the same once tidied share a code.

    Among very many texts, an unrounded number gets a negative code: -1 for the first, -2 for the second, and so on.
    """

    def __init__(self, texts: Collection[str] = ("",)) -> None:
        self._code_of_tidy_text = {text: code for code, text in enumerate(texts)}
        self._unrounded = array("d")

    def __missing__(self, text: str) -> int:
        known = self._code_of_tidy_text
        if len(known) > _MANY_TEXTS and _UNROUNDED.fullmatch(text):
            self._unrounded.append(float(text.replace(",", ".")))
            return -len(self._unrounded)
        self[text] = code = known.setdefault(_unwrapped(tidy(text)), len(known))
        return code

    @property
    def texts(self) -> list[str]:
        """The tidied texts, in the order of their codes."""
        return list(self._code_of_tidy_text)

    def encode(self, texts: Iterable[str]) -> np.ndarray:
        """The code of each text."""
        return np.fromiter(map(self.__getitem__, texts), dtype=np.int32)

    def cells(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A grid's `codes` and `numbers` for these codes, of which the negative ones become stored numbers."""
        if not self._unrounded:
            return codes, np.broadcast_to(np.nan, codes.shape)  # This takes no memory.
        numbers = np.full_like(codes, np.nan, dtype=float)
        is_number = codes < 0
        numbers[is_number] = np.asarray(self._unrounded)[-codes[is_number] - 1]
        return np.maximum(codes, NO_TEXT), numbers


def grid_of_lines(numbered_rows: Iterable[tuple[int, list[str]]], n_lines: int, source: str) -> Grid:
    """The grid of a text file's rows, each of which comes with the number of its first line. Short rows are padded."""
    lines = []
    widths = []

    def measured_rows() -> Iterator[list[str]]:
        widest = 0
        for line, row in numbered_rows:
            if len(row) > widest:
                widest = len(row)
                check_shape(source, n_lines, widest)
            lines.append(line)
            widths.append(len(row))
            yield row

    # Each row is coded as soon as it is split, since all the texts at once would fill the memory.
    coder = TextCoder()
    written_codes = coder.encode(chain.from_iterable(measured_rows()))
    is_written = np.arange(max([1, *widths])) < np.array(widths)[:, None]
    padded = np.full(is_written.shape, NO_TEXT, dtype=np.int32, order="F")
    padded[is_written] = written_codes
    codes, numbers = coder.cells(padded)
    return Grid(source, codes, numbers, Vocabulary.of(coder.texts), lines=np.array(lines), widths=np.array(widths))


class GridBuilder:
    """Fills a grid of known size, keeping each distinct text once.

    Attributes
    ----------
    codes, numbers : arrays of shape (rows, columns)
        As in `Grid`.
    coder : TextCoder
        The code of each text so far, starting with `texts`.
    """

    def __init__(self, source: str, rows: int, columns: int, texts: Collection[str] = ("",)) -> None:
        check_shape(source, rows, columns)
        self._source = source
        # Column by column in memory, since that is how a table is read.
        self.codes = np.zeros((rows, columns), dtype=np.int32, order="F")
        self.numbers = np.full((rows, columns), np.nan, order="F")
        self.coder = TextCoder(texts)

    def put_texts(self, rows: _Index, columns: _Index, texts: np.ndarray) -> None:
        """Write a row, a column or a list of texts over these cells."""
        self.codes[rows, columns], self.numbers[rows, columns] = self.coder.cells(self.coder.encode(texts))

    def put_column(self, first_row: int, column: int, values: np.ndarray) -> None:
        """Write a column of numbers, texts, dates, durations or a mixture of them. Durations become hours."""
        rows = slice(first_row, first_row + len(values))
        if values.dtype.kind in NUMERIC_DTYPE_KINDS:
            self.codes[rows, column] = NO_TEXT
            self.numbers[rows, column] = values
            return
        is_number = np.array([_is_number(value) for value in values], dtype=bool)
        texts = np.array(list(map(str, values)), dtype=object)
        self.put_texts(rows, column, np.where(is_number | pd.isna(values), "", texts))
        self.numbers[rows, column][is_number] = values[is_number]

        durations = np.flatnonzero([isinstance(value, timedelta) for value in values])
        hours = [duration / timedelta(hours=1) for duration in values[durations]]
        self.put_numbers(first_row + durations, column, hours, [f"{number_text(value)} h" for value in hours])

    def put_numbers(
        self, rows: np.ndarray, columns: int | np.ndarray, numbers: ArrayLike, shown: Sequence[str] = ()
    ) -> None:
        """Give cells a number beside their text, or beside the text in `shown`."""
        if shown:
            self.put_texts(rows, columns, np.array(shown, dtype=object))
        self.numbers[rows, columns] = numbers

    def finish(self) -> Grid:
        """The grid of the cells that were written."""
        return Grid(self._source, self.codes, self.numbers, Vocabulary.of(self.coder.texts))


def _is_number(value: object) -> bool:
    return isinstance(value, float | int | np.number) and not isinstance(value, bool)


def _unwrapped(text: str) -> str:
    """`007` for `="007"`, which exports write so that a spreadsheet keeps the zeros."""
    if text.startswith('="') and text.endswith('"'):
        return text[2:-1]
    return text


def builder_of_frame(frame: pd.DataFrame, source: str) -> GridBuilder:
    """The cells of a DataFrame, with its column names as the first row."""
    builder = GridBuilder(source, rows=len(frame) + 1, columns=frame.shape[1])
    builder.put_texts(0, slice(None), np.array([str(name) for name in frame.columns], dtype=object))
    for position, (_, column) in enumerate(frame.items()):
        is_numeric = column.dtype.kind in NUMERIC_DTYPE_KINDS
        builder.put_column(1, position, column.to_numpy(dtype=None if is_numeric else object))
    return builder
