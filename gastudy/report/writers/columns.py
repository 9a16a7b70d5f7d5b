"""Fit a table to a terminal or a page that is a given number of characters wide."""

import math
from collections.abc import Callable
from dataclasses import replace

from rich.cells import cell_len

from gastudy.report.document import Number, Table

GAP = 2
# A word longer than this is broken rather than allowed to crowd out the other columns.
LONGEST_WORD = 24
PRINTED_PAGE = 104
# In print, these take more room than the digit that is the unit.
WIDE_LETTERS, BOLD = 1.5, 1.18

Measure = Callable[[str, bool], int]
Part = tuple[Table, list[int]]


def fit_terminal(table: Table, width: int) -> list[Part]:
    """Return the table's parts, each with its column widths in characters."""
    return _fit(table, width, lambda text, _: cell_len(text))


def fit_page(table: Table) -> list[tuple[Table, list[float]]]:
    """Return the table's parts, each with its columns' shares of a printed page's width, gaps included."""
    fitted = []
    for part, widths in _fit(table, PRINTED_PAGE, _printed_width):
        # A narrow table is given some air.
        scale = min(1.15 / PRINTED_PAGE, 1 / sum(width + GAP for width in widths))
        fitted.append((part, [(width + GAP) * scale for width in widths]))
    return fitted


def _printed_width(text: str, is_header: bool) -> int:
    wide = sum(letter.isupper() or letter in "%+−=<>_" for letter in text)
    narrow = sum(letter in " .,()" for letter in text)
    return math.ceil((cell_len(text) + (WIDE_LETTERS - 1) * wide - 0.3 * narrow) * (BOLD if is_header else 1))


def _fit(table: Table, page: int, measure: Measure) -> list[Part]:
    """A table that is too wide puts its intervals under their values and, if that is not enough, is split."""
    parts = _split(table, page, measure)
    if len(parts) == 1:
        return parts
    rows = [[replace(cell, stacked=True) if isinstance(cell, Number) else cell for cell in row] for row in table.rows]
    return min(parts, _split(replace(table, rows=rows), page, measure), key=len)


def _split(table: Table, page: int, measure: Measure) -> list[Part]:
    least, most = zip(*(_width_range(table, column, measure) for column in range(len(table.columns))), strict=True)
    keys = list(range(table.keys))
    parts = [keys.copy()]
    for column in range(table.keys, len(table.columns)):
        if len(parts[-1]) > table.keys and sum(least[c] + GAP for c in [*parts[-1], column]) - GAP > page:
            parts.append(keys.copy())
        parts[-1].append(column)

    fitted = []
    for part in parts:
        piece = replace(
            table,
            caption=table.caption if part is parts[0] else "",
            note=table.note if part is parts[-1] else "",
            columns=[table.columns[c] for c in part],
            rows=[[row[c] for c in part] for row in table.rows],
        )
        room = page - GAP * (len(part) - 1)
        fitted.append((piece, _share_out([least[c] for c in part], [most[c] for c in part], room)))
    return fitted


def _width_range(table: Table, column: int, measure: Measure) -> tuple[int, int]:
    """Return the widths that a column needs with as much wrapping as reads well, and with none."""
    lines = {line for row in table.rows for line in str(row[column]).splitlines()}
    header = table.columns[column]
    widest = max((measure(line, False) for line in lines), default=1)
    words = [measure(word, False) for line in lines for word in line.split()]
    words += [measure(word, True) for word in header.split()]
    readable = widest if table.numeric[column] else min(widest, LONGEST_WORD * 2 // 3)
    least = max(readable, min(max(words, default=1), LONGEST_WORD))
    return least, max(least, widest, measure(header, True))


def _share_out(least: list[int], most: list[int], room: int) -> list[int]:
    """Widen the columns that would wrap, the most cramped first, until the room is used."""
    widths = least.copy()
    for _ in range(room - sum(widths)):
        wrapping = [column for column, width in enumerate(widths) if width < most[column]]
        if not wrapping:
            break
        widths[min(wrapping, key=lambda column: widths[column] / most[column] ** 0.5)] += 1
    return widths
