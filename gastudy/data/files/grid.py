"""The one form that every file takes first: a rectangle of cells, titles and footnotes included."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from gastudy.data.files.cells import MISSING, NUMBER, Vocabulary, number_text
from gastudy.data.files.labels import caseless, tidy
from gastudy.data.files.limits import check_shape
from gastudy.data.files.sheet_marks import SheetMarks

# How far down a header may lie, and how many rows show what a column is like.
TOP_ROWS = 100
# Unrounded measurements never repeat, so once there are this many texts they are kept as numbers.
_MANY_TEXTS = 100_000
_UNROUNDED = re.compile(r"-?\d{1,9}[.,]\d{3,30}[1-9](?:[eE][-+]\d\d)?", re.ASCII)


@dataclass(frozen=True, eq=False)
class Grid:
    """Cells that hold a text, a number, nothing, or a number and the text that shows it, such as 42 and `00042`.

    Attributes
    ----------
    source : str
        How messages name the file.
    codes : int array of shape (rows, columns)
        Each cell's place in `vocabulary`; 0 for a blank or a bare stored number.
    numbers : float array of shape (rows, columns)
        The numbers that the file stores as such, whose decimal mark is beyond doubt; NaN elsewhere.
    lines, widths : int arrays or None
        In a text file, the line where each row starts and its number of fields.
    value_labels, ordinal
        In a statistics file, by column: the label of each code, and whether the codes are declared to have an order.
    computed : set of int
        The columns of numbers that are not the file's own, among which no code means missing.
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

    @cached_property
    def kinds(self) -> np.ndarray:
        """Each cell's kind, as `cells` names them."""
        kinds = (~np.isnan(self.numbers)).view(np.int8) * np.int8(NUMBER)
        written = self.codes != 0
        kinds.T[written.T] = self.vocabulary.kinds[self.codes.T[written.T]]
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
        numeric = np.count_nonzero(self.kinds == NUMBER, axis=0) > np.count_nonzero(self.kinds > NUMBER, axis=0)
        markers = self.vocabulary.texts[np.unique(self.codes[(self.kinds == MISSING) & numeric])]
        return {caseless(text) for text in markers if text != "Na"}  # Na heads a column of sodium.

    def texts(self, rows: int | np.ndarray, columns: int | slice = slice(None)) -> np.ndarray:
        """The text of one row or one column, stored numbers included."""
        texts, numbers = self.vocabulary.texts[self.codes[rows, columns]], self.numbers[rows, columns]
        stored = ~np.isnan(numbers) & (self.codes[rows, columns] == 0)
        values, which = np.unique(numbers[stored], return_inverse=True)
        texts[stored] = np.array([number_text(value) for value in values.tolist()], dtype=object)[which]
        return texts

    def names_found(self, row: int, names: Collection[str]) -> int:
        """How many of these column names a row holds. A number is a name only in a row of mostly words."""
        kinds = self.kinds[row]
        words = self.vocabulary.texts[self.codes[row, kinds > NUMBER]]
        texts = self.texts(row) if len(words) > np.count_nonzero(kinds == NUMBER) else words
        return len({caseless(name) for name in names} & {caseless(text) for text in texts})

    def place(self, row: int, column: int | None = None) -> str:
        """Where the user finds a row or a cell."""
        if self.lines is not None:
            return f"line {self.lines[row]}"
        return f"row {row + 1}" if column is None else f"cell {column_letters(column)}{row + 1}"

    def places(self, rows: np.ndarray) -> str:
        """Where the user finds the first few of these rows."""
        return ", ".join(map(self.place, rows[:4])) + (f" and {len(rows) - 4:,} more" if len(rows) > 4 else "")

    def with_column(self, position: int, rows: np.ndarray, values: np.ndarray) -> "Grid":
        """A copy with these values alone in the column at `position`, which may be one past the last."""
        cells = np.full(len(self.codes), np.nan, dtype=float if values.dtype.kind in "iuf" else object)
        cells[rows] = values
        height, width = self.codes.shape
        builder = GridBuilder(self.source, height, max(width, position + 1), self.vocabulary.texts)
        builder.codes[:, :width], builder.numbers[:, :width] = self.codes, self.numbers
        builder.put_column(0, position, cells)
        return replace(
            self,
            codes=builder.codes,
            numbers=builder.numbers,
            vocabulary=self.vocabulary.plus(list(builder.code_of)[len(self.vocabulary.texts) :]),
            value_labels={at: labels for at, labels in self.value_labels.items() if at != position},
            computed=self.computed | {position} if cells.dtype == float else self.computed,
        )


def column_letters(position: int) -> str:
    """A spreadsheet's name for a column: A for 0, AA for 26."""
    before, last = divmod(position, 26)
    return (column_letters(before - 1) if before else "") + chr(ord("A") + last)


class GridBuilder:
    """Fills a grid block by block, keeping each distinct text once."""

    def __init__(self, source: str, rows: int, columns: int, texts: Collection[str] = ("",)) -> None:
        check_shape(source, rows, columns)
        self._source = source
        self.codes = np.zeros((rows, columns), dtype=np.int32, order="F")
        self.numbers = np.full((rows, columns), np.nan, order="F")
        self.code_of = {text: code for code, text in enumerate(texts)}

    def put_rows(self, first: int, rows: Sequence[list[str]]) -> None:
        """Write rows of text, which may differ in length, and widen the grid for them."""
        height, width = self.codes.shape
        if (needed := max(map(len, rows), default=0)) > width:
            check_shape(self._source, height, needed)
            more, width = ((0, 0), (0, needed - width)), needed
            self.codes = np.asfortranarray(np.pad(self.codes, more))
            self.numbers = np.asfortranarray(np.pad(self.numbers, more, constant_values=np.nan))
        padded = (row if len(row) == width else row + [""] * (width - len(row)) for row in rows)
        cells = np.fromiter(chain.from_iterable(padded), dtype=object, count=len(rows) * width)
        self._put_texts(np.s_[first : first + len(rows), :], cells.reshape(len(rows), width))

    def keep_rows(self, count: int) -> None:
        """Give up the rows that were not needed."""
        self.codes, self.numbers = self.codes[:count], self.numbers[:count]

    def put_column(self, first: int, column: int, values: np.ndarray) -> None:
        """Write a column of numbers, texts, dates, durations or a mixture of them. Durations become hours."""
        where = np.s_[first : first + len(values), column]
        if values.dtype.kind in "iuf":
            self.codes[where], self.numbers[where] = 0, values
            return
        stored = np.array([_is_number(value) for value in values], dtype=bool)
        self._put_texts(where, np.where(stored | pd.isna(values), "", np.array(list(map(str, values)), dtype=object)))
        self.numbers[where][stored] = values[stored]
        lasting = np.flatnonzero([isinstance(value, timedelta) for value in values])
        hours = [value / timedelta(hours=1) for value in values[lasting]]
        self.put_numbers(first + lasting, column, hours, [f"{number_text(value)} h" for value in hours])

    def put_numbers(self, rows: ArrayLike, columns: ArrayLike, numbers: ArrayLike, shown: Sequence[str] = ()) -> None:
        """Give cells a number beside their text, or beside the text in `shown`."""
        if shown:
            self._put_texts((rows, columns), np.array(shown, dtype=object))
        self.numbers[np.asarray(rows), np.asarray(columns)] = numbers

    def finish(self, **about: Any) -> Grid:
        """The grid, with `about` as its optional attributes."""
        return Grid(self._source, self.codes, self.numbers, Vocabulary.of(list(self.code_of)), **about)

    def _put_texts(self, where: Any, texts: np.ndarray) -> None:
        which, distinct = pd.factorize(texts.ravel())
        codes, numbers = np.zeros(len(distinct), dtype=np.int32), np.full(len(distinct), np.nan)
        for position, text in enumerate(distinct):
            if text in self.code_of:
                codes[position] = self.code_of[text]
            elif len(self.code_of) > _MANY_TEXTS and _UNROUNDED.fullmatch(text):
                numbers[position] = float(text.replace(",", "."))
            else:
                codes[position] = self.code_of.setdefault(_unwrap(tidy(text)), len(self.code_of))
        self.codes[where], self.numbers[where] = (part[which].reshape(texts.shape) for part in (codes, numbers))


def _is_number(value: object) -> bool:
    return isinstance(value, float | int | np.number) and not isinstance(value, bool)


def _unwrap(text: str) -> str:
    # Exports write ="007" so that a spreadsheet keeps the zeros.
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text


def builder_of_frame(frame: pd.DataFrame, source: str) -> GridBuilder:
    """The cells of a DataFrame, with its column names as the first row."""
    builder = GridBuilder(source, len(frame) + 1, frame.shape[1])
    builder.put_rows(0, [[str(name) for name in frame.columns]])
    for position, (_, column) in enumerate(frame.items()):
        builder.put_column(1, position, column.to_numpy(dtype=None if column.dtype.kind in "iuf" else object))
    return builder
