"""Where in a grid the table is: its header and its patients, without titles, units, totals and footnotes."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from gastudy.data.files.cells import MISSING, NUMBER, QUANTITY
from gastudy.data.files.grid import TOP_ROWS, Grid
from gastudy.data.files.labels import caseless
from gastudy.data.files.totals import shares_a_word, totals_and_notes
from gastudy.errors import InputError

NUMBERED_COLUMN = re.compile(r"column_\d+")

_UNIT = re.compile(r"[(\[].*[)\]]|.*[/%°$€£].*|[mkcdµμn]?[glms]|mm ?hg|years?|yrs?|months?|weeks?|days?|bpm|units?")


class Layout(NamedTuple):
    """A name for each of the grid's columns ("" if it is unused), the data rows, what was skipped, and units."""

    names: list[str]
    rows: np.ndarray
    has_header: bool
    notes: list[str]
    units: dict[int, str]


def find_layout(grid: Grid, header: bool, known: Collection[str]) -> Layout:
    """Find the table. `known` are names that its header should hold."""
    filled = np.count_nonzero(grid.kinds, axis=1)
    rows = np.flatnonzero(filled)
    if not len(rows):
        raise InputError(f"{grid.source} is empty.")
    summing = np.intersect1d(rows[1:], grid.marks.summing_rows).astype(int)
    rows = np.setdiff1d(rows, summing)
    start, has_header = _find_start(grid, rows[:TOP_ROWS], filled, header, known)
    skipped = {"above the table": rows[rows < start], "formulas that sum up other rows": summing}
    body = rows[rows >= start + has_header]
    numeric = _numeric_columns(grid, body)
    names = [""] * grid.codes.shape[1]
    units = body[:0]
    if has_header:
        again = _repeats_of(grid, start, body)
        skipped["the header again"], body = body[again], body[~again]
        units = body[: _count_unit_rows(grid, body, numeric)]
        skipped["units or a second header row"], body = units, body[len(units) :]
        names = _header_names(grid, start, units)
    extra = totals_and_notes(grid, body, filled, numeric)
    skipped["totals or notes"], body = body[extra], body[~extra]
    if not len(body):
        raise InputError(f"{grid.source} has a header ({grid.place(start)}) but no rows of data below it.")
    _check_widths(grid, start if has_header else None, body)
    names = [
        name or (f"column_{position + 1}" if grid.kinds[body, position].any() else "")
        for position, name in enumerate(names)
    ]
    notes = [f"Skipped {grid.places(found)}: {why}." for why, found in skipped.items() if len(found)]
    written = {at: text for row in units for at, text in enumerate(grid.texts(row)) if _UNIT.fullmatch(caseless(text))}
    bare = {at: text[1:-1] if text[0] in "([" else text for at, text in written.items() if text not in names[at]}
    return Layout(names, body, has_header, notes, bare)


def _find_start(
    grid: Grid, top: np.ndarray, filled: np.ndarray, header: bool, known: Collection[str]
) -> tuple[int, bool]:
    """The table's first row, and whether that is a header."""
    wide = top[filled[top] > 0.5 * np.quantile(filled[top], 0.75)]
    if not header:
        titles = (filled[top] < np.median(filled[top]) / 2) & ~(grid.kinds[top] == NUMBER).any(axis=1)
        return int(top[np.argmin(titles)]), False
    found = np.array([grid.names_found(row, known) for row in top])
    if found.any():
        # A title above the header may name the target, and so may a class below it.
        holders = top[found == found.max()]
        words = np.count_nonzero(grid.kinds[holders] > NUMBER, axis=1)
        return int(holders[np.argmax(words >= 0.75 * words.max())]), True
    if any(NUMBERED_COLUMN.fullmatch(name) for name in known) and _looks_like_data(grid, wide[0]):
        return _find_start(grid, top, filled, False, known)
    for row in wide[:5]:
        if not _looks_like_data(grid, row):
            return int(row), True
    raise InputError(
        f"{grid.source}, {grid.place(wide[0])}: the first row holds values, not column names. If the table has no "
        f"header, set data.header to false; its columns are then column_1 to column_{grid.codes.shape[1]}."
    )


def _looks_like_data(grid: Grid, row: int) -> bool:
    return bool(np.count_nonzero(grid.kinds[row] == NUMBER) > 0.25 * np.count_nonzero(grid.kinds[row]))


def _numeric_columns(grid: Grid, body: np.ndarray) -> np.ndarray:
    kinds = grid.kinds[body[: 10 * TOP_ROWS]]
    return 2 * np.count_nonzero(kinds == NUMBER, axis=0) >= np.maximum(np.count_nonzero(kinds > MISSING, axis=0), 1)


def _repeats_of(grid: Grid, header: int, body: np.ndarray) -> np.ndarray:
    """The rows that repeat the header, as in files pasted together."""
    first = np.argmax(grid.codes[header] != 0)
    again = grid.codes[body, first] == grid.codes[header, first]
    again[again] = (grid.codes[body[again]] == grid.codes[header]).all(axis=1) & grid.codes[header].any()
    return again


def _count_unit_rows(grid: Grid, body: np.ndarray, numeric: np.ndarray) -> int:
    """How many rows under the header describe the columns."""
    for count, row in enumerate(body[:3]):
        over_numbers = {caseless(text) for text in grid.texts(row)[numeric & (grid.kinds[row] > QUANTITY)]}
        describes = len(over_numbers) > 1 or any(_UNIT.fullmatch(text) for text in over_numbers)
        ruled = all(re.fullmatch(r"[-=:+ ]{3,}|", text) for text in grid.texts(row))
        # A dash stands for "no unit".
        ruled |= bool(numeric.any()) and set(grid.texts(row)) <= {"", "-", "–"}
        if not ruled and (not describes or NUMBER in grid.kinds[row] or shares_a_word(grid, row, body[count:])):
            return count
    return min(len(body), 3)


def _header_names(grid: Grid, header: int, units: np.ndarray) -> list[str]:
    """The header's texts. In a header of two rows, `Pressure` over `systolic` becomes `Pressure systolic`."""
    names = grid.texts(header).tolist()
    below = grid.texts(units[0]).tolist() if len(units) else []
    if any(lower and not upper for upper, lower in zip(names, below, strict=False)):
        band = ""
        for position, (upper, lower) in enumerate(zip(names, below, strict=True)):
            band = upper or band
            if lower and lower != upper:
                names[position] = f"{band} {lower}".strip()
    return names


def _check_widths(grid: Grid, header: int | None, body: np.ndarray) -> None:
    """Refuse a line of text whose values would land in the wrong columns."""
    if grid.widths is None:
        return
    widths = grid.widths[body]
    allowed = int(np.median(widths) if header is None else grid.widths[header])
    needed = allowed if header is None else int(np.flatnonzero(grid.kinds[header])[-1]) + 1
    wrong = grid.kinds[body, allowed:].any(axis=1)
    short = widths < needed
    # Some programs leave out the empty fields at the end of every line.
    if np.count_nonzero(short) < 3 or not grid.kinds[body[~short], needed - 1].all():
        wrong |= short
    if wrong.any():
        row = body[np.argmax(wrong)]
        fix = (
            "Put quotation marks around any value that holds the separator, and give every column a name."
            if grid.widths[row] > needed
            else "A value or a separator is missing, or the file was cut short. Complete or delete the line."
        )
        raise InputError(f"{grid.source}, {grid.place(row)}: {grid.widths[row]} values for {needed} columns. {fix}")
