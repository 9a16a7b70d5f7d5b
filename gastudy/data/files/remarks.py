"""What a reader of the table would not see for themselves: errors, unsaved formulas, hidden rows and durations."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from gastudy.data.files.cells import ERROR_VALUES, MISSING
from gastudy.data.files.grid import Grid
from gastudy.data.files.labels import listing


def remarks(grid: Grid, rows: np.ndarray, positions: Mapping[str, int]) -> Iterator[str]:
    """Sentences on these rows of a grid, and on the columns whose names and positions are given."""
    yield from _error_values(grid, rows, positions)
    yield from _unsaved_formulas(grid, rows, positions)
    yield from _hidden_rows(grid, rows)
    yield from _hidden_columns(grid, positions)
    yield from _durations(grid, rows, positions)


def _error_values(grid: Grid, rows: np.ndarray, positions: Mapping[str, int]) -> Iterator[str]:
    texts = grid.vocabulary.texts
    missing_codes = np.flatnonzero(grid.vocabulary.kinds == MISSING)
    error_codes = [code for code in missing_codes if texts[code].lower() in ERROR_VALUES]
    if not error_codes:
        return
    counts = {}
    for name, position in positions.items():
        counts[name] = int(np.count_nonzero(np.isin(grid.codes[rows, position], error_codes)))
    if any(counts.values()):
        yield _counted_as_missing(f"an error such as {texts[error_codes[0]]}", counts)


def _unsaved_formulas(grid: Grid, rows: np.ndarray, positions: Mapping[str, int]) -> Iterator[str]:
    if not grid.marks.unsaved:
        return
    data_rows = set(rows.tolist())
    count_at = Counter(column for row, column in grid.marks.unsaved if row in data_rows)
    counts = {name: count_at[position] for name, position in positions.items()}
    if any(counts.values()):
        fix = "To fill them in, open the workbook in a spreadsheet program and save it."
        yield f"{_counted_as_missing('a formula with no result', counts)} {fix}"


def _counted_as_missing(what: str, counts: Mapping[str, int]) -> str:
    """A sentence on cells that hold `what`, of which each column has so many."""
    names = [name for name, count in counts.items() if count]
    return f"Cells that hold {what} count as missing: {sum(counts.values()):,}, in {listing(names)}."


def _hidden_rows(grid: Grid, rows: np.ndarray) -> Iterator[str]:
    hidden = rows[np.isin(rows, grid.marks.hidden_rows)]
    if len(hidden):
        yield (
            f"Rows that the sheet hides or filters out were read like the others: {len(hidden):,} "
            f"({grid.places(hidden)}). Delete them there if they do not belong to the study."
        )


def _hidden_columns(grid: Grid, positions: Mapping[str, int]) -> Iterator[str]:
    names = [name for name, position in positions.items() if grid.marks.hides_column(position)]
    if names:
        yield f"Columns that the sheet hides were read like the others: {listing(names)}."


def _durations(grid: Grid, rows: np.ndarray, positions: Mapping[str, int]) -> Iterator[str]:
    """A sentence on the columns of durations, which the grid holds as stored numbers with the unit `h`."""
    text_is_in_hours = grid.vocabulary.units == "h"
    if not text_is_in_hours.any():
        return
    names = []
    for name, position in positions.items():
        is_in_hours = text_is_in_hours[grid.codes[rows, position]]
        is_stored = ~np.isnan(grid.numbers[rows, position])
        if (is_in_hours & is_stored).any():
            names.append(name)
    if names:
        yield f"Durations were read in hours, in {listing(names)}."
