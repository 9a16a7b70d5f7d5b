"""Whether `1,234` is a little over one or over a thousand."""

from typing import TYPE_CHECKING

import numpy as np

from gastudy.data.files.cells import number_text

if TYPE_CHECKING:
    from gastudy.data.files.columns import Column

# Whole numbers in the hundreds suggest that a value such as `1.200` beside them is in the thousands.
_HUNDREDS = 100
_THOUSANDS = 1000
# Read as a decimal, such a value would be at least this many times smaller than the largest whole number.
_IMPLAUSIBLE_RATIO = 10
# Whole numbers from here up, such as 999, may be missing-value codes and so say nothing of the column's scale.
_LOWEST_CODE = 990


def written_numbers(column: "Column", cells: np.ndarray) -> np.ndarray:
    """The values of a column's cells at these indices, which the file holds as text."""
    codes = column.codes[cells]
    vocabulary = column.grid.vocabulary
    is_ambiguous = vocabulary.is_ambiguous[codes]
    mark = _decimal_mark(column, codes, is_ambiguous) if is_ambiguous.any() else "point"
    if mark is None:
        first = int(np.argmax(is_ambiguous))
        with_point = number_text(vocabulary.with_point[codes[first]])
        with_comma = number_text(vocabulary.with_comma[codes[first]])
        raise column.error(
            int(cells[first]),
            f"is {with_point} with a decimal point and {with_comma} with a decimal comma, and the file does not show "
            "which is meant. Set data.decimal to point or comma, or store the values as numbers in a workbook.",
        )
    return vocabulary.values_by_mark[mark][codes]


def has_thousands(column: "Column") -> bool:
    """Whether a cell such as `1.250`, whose mark may set off decimals or thousands, was read as over a thousand."""
    codes = column.codes[np.abs(column.numbers) >= _THOUSANDS]
    return bool(column.grid.vocabulary.is_ambiguous[codes].any())


def _as_decimals(with_point: np.ndarray, with_comma: np.ndarray) -> np.ndarray:
    """Each cell's size if the mark in it is a decimal mark, which is the smaller of its readings."""
    return np.fmin(np.abs(with_point), np.abs(with_comma))


def _decimal_mark(column: "Column", codes: np.ndarray, is_ambiguous: np.ndarray) -> str | None:
    """The decimal mark by the column's other cells, else by the config, else by the whole file. None if in doubt."""
    vocabulary = column.grid.vocabulary
    proved = vocabulary.decimal_marks(codes)
    if len(proved) == 1:
        return proved.pop()
    if column.settings.decimal:
        return column.settings.decimal
    if proved:
        return None  # The column has both marks.

    ambiguous_codes = codes[is_ambiguous]
    # `1.250` is smaller with a decimal point than with a decimal comma, and `1,250` is larger.
    holds_a_point = np.abs(vocabulary.with_point[ambiguous_codes]) < np.abs(vocabulary.with_comma[ambiguous_codes])
    if holds_a_point.all():
        return _mark_by_context(column, codes, is_ambiguous, written="point")
    if not holds_a_point.any():
        return _mark_by_context(column, codes, is_ambiguous, written="comma")
    return None


def _mark_by_context(column: "Column", codes: np.ndarray, is_ambiguous: np.ndarray, written: str) -> str | None:
    """The decimal mark of a column that has only whole numbers and ambiguous cells, all with the `written` mark."""
    vocabulary = column.grid.vocabulary
    sizes = _as_decimals(vocabulary.with_point[codes], vocabulary.with_comma[codes])
    whole_numbers = sizes[~is_ambiguous]
    look_like_thousands = _look_like_thousands(sizes[is_ambiguous], whole_numbers)

    is_comma_separated = column.grid.delimiter == ","
    marks_in_file = column.grid.decimal_marks
    if not marks_in_file and is_comma_separated and written == "point":
        marks_in_file = {"point"}
    other_mark = "comma" if written == "point" else "point"

    if marks_in_file == {written}:
        # The rest of the file uses this mark for decimals. Only the column's own scale can speak against that.
        if not look_like_thousands or np.median(whole_numbers) < _HUNDREDS:
            return written
        # Whatever wrote 950 without decimals would not have kept the zero of 1.250.
        ends_in_zero = any(text.endswith("0") for text in vocabulary.texts[codes[is_ambiguous]])
        return other_mark if ends_in_zero and whole_numbers.min() < _LOWEST_CODE else None
    if look_like_thousands:
        return other_mark
    return _mark_by_convention(written, marks_in_file, is_comma_separated)


def _mark_by_convention(written: str, marks_in_file: set[str], is_comma_separated: bool) -> str | None:
    """The two cases in which the point is the decimal mark although the column's scale does not show it."""
    if written == "point" and not marks_in_file:
        return "point"
    # A comma-separated file with decimal points elsewhere uses commas for thousands.
    if written == "comma" and marks_in_file == {"point"} and is_comma_separated:
        return "point"
    return None


def _look_like_thousands(as_decimals: np.ndarray, whole_numbers: np.ndarray) -> bool:
    """Whether values such as `1.200` continue a run of whole numbers such as `950`."""
    if not len(whole_numbers):
        return False
    largest = whole_numbers.max()
    return _HUNDREDS <= largest < _THOUSANDS and _IMPLAUSIBLE_RATIO * np.median(as_decimals) < largest
