"""What a reader of the table would not see for themselves: errors, unsaved formulas, hidden rows and durations."""

from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from gastudy.data.files.cells import ERROR_VALUES, MISSING
from gastudy.data.files.grid import Grid
from gastudy.data.files.labels import listing


def remarks(grid: Grid, rows: np.ndarray, positions: Mapping[str, int]) -> Iterator[str]:
    """Sentences on these rows and columns of a grid."""
    words, marks = grid.vocabulary, grid.marks
    errors = [code for code in np.flatnonzero(words.kinds == MISSING) if words.texts[code].lower() in ERROR_VALUES]
    if errors:
        counts = {name: int(np.isin(grid.codes[rows, at], errors).sum()) for name, at in positions.items()}
        yield from _as_missing(counts, f"an error such as {words.texts[errors[0]]}", "")
    if marks.unsaved:
        patients = set(rows.tolist())
        unsaved = Counter(at for row, at in marks.unsaved if row in patients)
        fix = " To fill them in, open the workbook in a spreadsheet program and save it."
        yield from _as_missing({name: unsaved[at] for name, at in positions.items()}, "a formula with no result", fix)
    if len(hidden := np.intersect1d(rows, marks.hidden_rows).astype(int)):
        yield (
            f"Rows that the sheet hides or filters out were read like the others: {len(hidden):,} "
            f"({grid.places(hidden)}). Delete them there if they do not belong to the study."
        )
    if names := [name for name, at in positions.items() if any(at in span for span in marks.hidden_columns)]:
        yield f"Columns that the sheet hides were read like the others: {listing(names)}."
    hours = words.units == "h"
    if hours.any() and (names := [name for name, at in positions.items() if _is_duration(grid, rows, at, hours)]):
        yield f"Durations were read in hours, in {listing(names)}."


def _as_missing(counts: Mapping[str, int], what: str, fix: str) -> Iterator[str]:
    if names := [name for name, count in counts.items() if count]:
        yield f"Cells that hold {what} count as missing: {sum(counts.values()):,}, in {listing(names)}.{fix}"


def _is_duration(grid: Grid, rows: np.ndarray, position: int, hours: np.ndarray) -> bool:
    return bool((hours[grid.codes[rows, position]] & ~np.isnan(grid.numbers[rows, position])).any())
