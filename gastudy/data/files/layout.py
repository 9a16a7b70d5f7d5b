"""Where in a grid the table is: its header and its patients, without titles, units, totals and footnotes.

Throughout, `body` is an array of the grid's rows that are still taken for patients, and `n_filled` is the number of
filled cells in each row of the grid.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from gastudy.data import thresholds
from gastudy.data.files.cells import BLANK, NUMBER, has_value, is_text, is_text_or_quantity
from gastudy.data.files.grid import NO_TEXT, TOP_ROWS, Grid
from gastudy.data.files.labels import caseless
from gastudy.data.files.totals import shares_a_word, totals_and_notes
from gastudy.errors import InputError

# The name that a column without one is given.
NUMBERED_COLUMN = re.compile(r"column_\d+")

_UNIT = re.compile(
    r"[(\[].*[)\]]"  # anything in brackets
    r"|.*[/%°$€£].*"  # anything with a unit's sign, such as mg/dL
    r"|[mkcdµμn]?[glms]"  # grams, litres, metres and seconds
    r"|mm ?hg|years?|yrs?|months?|weeks?|days?|bpm|units?"
)
_RULED_OR_BLANK = re.compile(r"[-=:+ ]{3,}|")
_NO_UNIT = {"", "-", "–"}
# This many rows show whether a column is numeric.
_ROWS_SAMPLED = 1000
# Fewer short lines than this are damage, and not the habit of the program that wrote the file.
_FEWEST_HABITUALLY_SHORT_LINES = 3


class Layout(NamedTuple):
    """Where a table lies in its grid.

    Attributes
    ----------
    names : list of str
        A name for each of the grid's columns; empty if the column is unused.
    rows : int array
        The grid's rows that hold data.
    has_header : bool
    notes : list of str
        Sentences on the rows that were skipped.
    units : dict
        For a column's position, the unit that a row under the header gives.
    """

    names: list[str]
    rows: np.ndarray
    has_header: bool
    notes: list[str]
    units: dict[int, str]


def find_layout(grid: Grid, expect_header: bool, known_names: Collection[str]) -> Layout:
    """Find the table. `known_names` are names that its header should hold."""
    n_filled = np.count_nonzero(grid.kinds != BLANK, axis=1)
    rows = np.flatnonzero(n_filled)
    if not len(rows):
        raise InputError(f"{grid.source} is empty.")
    _refuse_patients_in_columns(grid, rows, known_names)
    is_summing = np.isin(rows, grid.marks.summing_rows) & (rows > rows[0])
    summing_rows = rows[is_summing]
    rows = rows[~is_summing]

    top = rows[:TOP_ROWS]
    header = _find_header(grid, top, n_filled, known_names) if expect_header else None
    start = _first_row_below_titles(grid, top, n_filled) if header is None else header
    skipped = {"above the table": rows[rows < start], "formulas that sum up other rows": summing_rows}
    body = rows[rows >= start] if header is None else rows[rows > header]
    is_numeric = _numeric_columns(grid, body)

    names = [""] * grid.n_columns
    unit_rows = np.array([], dtype=int)
    if header is not None:
        repeats_header = _repeats_header(grid, header, body)
        skipped["the header again"] = body[repeats_header]
        body = body[~repeats_header]
        unit_rows, body = np.split(body, [_count_unit_rows(grid, body, is_numeric)])
        skipped["units or a second header row"] = unit_rows
        names = _header_names(grid, header, unit_rows)

    is_extra = totals_and_notes(grid, body, n_filled, is_numeric)
    skipped["totals or notes"] = body[is_extra]
    body = body[~is_extra]
    if not len(body):
        raise InputError(f"{grid.source} has a header ({grid.place(start)}) but no rows of data below it.")
    _check_widths(grid, header, body)

    names = _with_unnamed_numbered(grid, names, body)
    notes = [f"Skipped {grid.places(found)}: {reason}." for reason, found in skipped.items() if len(found)]
    return Layout(names, body, header is not None, notes, _units(grid, unit_rows, names))


def _refuse_patients_in_columns(grid: Grid, rows: np.ndarray, known_names: Collection[str]) -> None:
    """Refuse a table that is turned on its side.

    Its first column holds mostly different words, and one of the `known_names` there is followed by a few values that
    recur, as a target's classes do.
    """
    codes = grid.codes[rows, 0]
    if np.count_nonzero(is_text(grid.kinds[rows, 0])) <= len(rows) / 2 or len(np.unique(codes)) <= len(rows) / 2:
        return
    wanted = {caseless(name) for name in known_names}
    for row, name in zip(rows, grid.vocabulary.texts[codes], strict=True):
        if caseless(name) not in wanted:
            continue
        cells = [text for text in grid.texts(row)[1:] if text]
        if cells and len(cells) >= thresholds.MIN_CELLS_PER_VALUE_OF_TURNED_COLUMN * len(set(cells)):
            raise InputError(
                f"{grid.source}, {grid.place(row)}: '{name}' is a row, so the patients seem to be in columns. gastudy "
                "needs one row a patient. In a spreadsheet, copy the table and use Paste Special with Transpose."
            )


def _first_row_below_titles(grid: Grid, top: np.ndarray, n_filled: np.ndarray) -> int:
    """Where a table without a header starts. A title is a narrow row without a number."""
    is_narrow = n_filled[top] < thresholds.TABLE_ROW_MIN_FILLED_SHARE * np.median(n_filled[top])
    has_number = (grid.kinds[top] == NUMBER).any(axis=1)
    is_title = is_narrow & ~has_number
    return int(top[np.argmin(is_title)])


def _find_header(grid: Grid, top: np.ndarray, n_filled: np.ndarray, known_names: Collection[str]) -> int | None:
    """The header among the `top` rows. None if the table has none and the user names its columns by number."""
    n_names = np.array([grid.names_found(row, known_names) for row in top])
    if n_names.any():
        # A title above the header may name the target, and so may a class below it.
        candidates = top[n_names == n_names.max()]
        n_words = np.count_nonzero(is_text_or_quantity(grid.kinds[candidates]), axis=1)
        is_wordy = n_words >= thresholds.HEADER_MIN_WORD_SHARE * n_words.max()
        return int(candidates[np.argmax(is_wordy)])

    full_width = np.quantile(n_filled[top], thresholds.FULL_ROW_QUANTILE)
    wide_rows = top[n_filled[top] > thresholds.TABLE_ROW_MIN_FILLED_SHARE * full_width]
    names_are_numbered = any(NUMBERED_COLUMN.fullmatch(name) for name in known_names)
    if names_are_numbered and _looks_like_data(grid, wide_rows[0]):
        return None
    for row in wide_rows[: thresholds.HEADER_MAX_CANDIDATE_ROWS]:
        if not _looks_like_data(grid, row):
            return int(row)
    raise InputError(
        f"{grid.source}, {grid.place(wide_rows[0])}: the first row holds values, not column names. If the table has "
        f"no header, set data.header to false; its columns are then column_1 to column_{grid.n_columns}."
    )


def _looks_like_data(grid: Grid, row: int) -> bool:
    n_numbers = np.count_nonzero(grid.kinds[row] == NUMBER)
    n_filled = np.count_nonzero(grid.kinds[row] != BLANK)
    return bool(n_numbers > thresholds.HEADER_MAX_NUMBER_SHARE * n_filled)


def _numeric_columns(grid: Grid, body: np.ndarray) -> np.ndarray:
    """Which columns have numbers for at least half of their values."""
    kinds = grid.kinds[body[:_ROWS_SAMPLED]]
    n_numbers = np.count_nonzero(kinds == NUMBER, axis=0)
    n_values = np.count_nonzero(has_value(kinds), axis=0)
    return (n_numbers > 0) & (n_numbers >= n_values / 2)


def _repeats_header(grid: Grid, header: int, body: np.ndarray) -> np.ndarray:
    """Which rows of `body` repeat the header, as in files that were pasted together."""
    repeats = np.zeros(len(body), dtype=bool)
    header_codes = grid.codes[header]
    named_columns = np.flatnonzero(header_codes != NO_TEXT)
    if len(named_columns):
        # One column rules out nearly every row, which saves comparing them whole.
        first = named_columns[0]
        candidates = np.flatnonzero(grid.codes[body, first] == header_codes[first])
        repeats[candidates] = (grid.codes[body[candidates]] == header_codes).all(axis=1)
    return repeats


def _count_unit_rows(grid: Grid, body: np.ndarray, is_numeric: np.ndarray) -> int:
    """How many rows under the header describe the columns, or only rule the header off."""
    count = 0
    for row in body[: thresholds.MAX_UNIT_ROWS]:
        if not (_is_filler(grid, row, is_numeric) or _describes_columns(grid, row, body[count:], is_numeric)):
            break
        count += 1
    return count


def _is_filler(grid: Grid, row: int, is_numeric: np.ndarray) -> bool:
    """Whether a row is a ruled line or, in a table with numbers, a row of dashes that each stand for "no unit"."""
    texts = grid.texts(row)
    if all(_RULED_OR_BLANK.fullmatch(text) for text in texts):
        return True
    return bool(is_numeric.any()) and set(texts) <= _NO_UNIT


def _describes_columns(grid: Grid, row: int, below: np.ndarray, is_numeric: np.ndarray) -> bool:
    """Whether a row has a unit or several different words over numeric columns, and nothing that a patient has."""
    over_numbers = {caseless(text) for text in grid.texts(row)[is_numeric & is_text(grid.kinds[row])]}
    has_unit = any(_UNIT.fullmatch(text) for text in over_numbers)
    if not has_unit and len(over_numbers) <= 1:
        return False
    return NUMBER not in grid.kinds[row] and not shares_a_word(grid, row, below)


def _header_names(grid: Grid, header: int, unit_rows: np.ndarray) -> list[str]:
    """The header's texts. In a header of two rows, `Pressure` over `systolic` becomes `Pressure systolic`."""
    upper_row = grid.texts(header).tolist()
    if not len(unit_rows):
        return upper_row
    pairs = list(zip(upper_row, grid.texts(unit_rows[0]).tolist(), strict=True))
    # A heading that spans columns leaves blanks in the upper row. Without any, the lower row holds only units.
    if not any(lower and not upper for upper, lower in pairs):
        return upper_row
    names = []
    heading = ""
    for upper, lower in pairs:
        if upper:
            heading = upper
        if lower and lower != upper:
            names.append(f"{heading} {lower}".strip())
        else:
            names.append(upper)
    return names


def _with_unnamed_numbered(grid: Grid, names: list[str], body: np.ndarray) -> list[str]:
    """The names, with one such as `column_3` for each column that has data but no name."""
    completed = list(names)
    for position, name in enumerate(names):
        if not name and (grid.kinds[body, position] != BLANK).any():
            completed[position] = f"column_{position + 1}"
    return completed


def _units(grid: Grid, unit_rows: np.ndarray, names: list[str]) -> dict[int, str]:
    """The unit under each column's name, without its brackets, unless it has become part of the name."""
    written = {}
    for row in unit_rows:
        for position, text in enumerate(grid.texts(row)):
            if _UNIT.fullmatch(caseless(text)):
                written[position] = text
    units = {}
    for position, text in written.items():
        if text not in names[position]:
            units[position] = text[1:-1] if text.startswith(("(", "[")) else text
    return units


def _check_widths(grid: Grid, header: int | None, body: np.ndarray) -> None:
    """Refuse a line of a text file whose values would land in the wrong columns."""
    if grid.widths is None:
        return
    widths = grid.widths[body]
    if header is None:
        n_allowed = int(np.median(widths))
        n_needed = n_allowed
    else:
        # The header may end in empty fields, which the other lines need not have.
        n_allowed = int(grid.widths[header])
        n_needed = int(np.flatnonzero(grid.kinds[header] != BLANK)[-1]) + 1

    is_long = (grid.kinds[body, n_allowed:] != BLANK).any(axis=1)
    is_short = widths < n_needed
    # Some programs leave out the empty fields at the end of every line. No full line then ends in an empty field.
    full_lines_end_filled = (grid.kinds[body[~is_short], n_needed - 1] != BLANK).all()
    short_by_habit = np.count_nonzero(is_short) >= _FEWEST_HABITUALLY_SHORT_LINES and full_lines_end_filled
    is_wrong = is_long if short_by_habit else is_long | is_short
    if not is_wrong.any():
        return

    row = body[np.argmax(is_wrong)]
    if grid.widths[row] > n_needed:
        fix = "Put quotation marks around any value that holds the separator, and give every column a name."
    else:
        fix = "A value or a separator is missing, or the file was cut short. Complete or delete the line."
    raise InputError(f"{grid.source}, {grid.place(row)}: {grid.widths[row]} values for {n_needed} columns. {fix}")
