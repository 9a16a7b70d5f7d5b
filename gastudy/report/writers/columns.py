"""Fit a table to a page that is a given number of characters wide."""

from dataclasses import replace

from rich.cells import cell_len

from gastudy.report.document import Number, Table

GAP = 2
# A word longer than this is broken rather than allowed to crowd out the other columns.
LONGEST_WORD = 24


def fit(table: Table, page: int) -> list[tuple[Table, list[int]]]:
    """Return the table's parts, each with its column widths in characters.

    A table that is too wide puts its intervals under their values and, if that is not enough, is split.
    """
    parts = _split(table, page)
    if len(parts) == 1:
        return parts
    rows = [[replace(cell, stacked=True) if isinstance(cell, Number) else cell for cell in row] for row in table.rows]
    return min(parts, _split(replace(table, rows=rows), page), key=len)


def _split(table: Table, page: int) -> list[tuple[Table, list[int]]]:
    least, most = zip(*(_width_range(table, column) for column in range(len(table.columns))), strict=True)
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


def _width_range(table: Table, column: int) -> tuple[int, int]:
    """Return the widths that a column needs with as much wrapping as reads well, and with none."""
    cells = [line for row in table.rows for line in str(row[column]).splitlines()]
    header = table.columns[column]
    widest = max(map(cell_len, cells), default=1)
    words = [min(cell_len(word), LONGEST_WORD) for text in [header, *cells] for word in text.split()]
    least = max([1, *words, widest if table.numeric[column] else min(widest, LONGEST_WORD * 2 // 3)])
    return least, max(least, widest, cell_len(header))


def _share_out(least: list[int], most: list[int], room: int) -> list[int]:
    """Widen the columns that would wrap, narrowest first, until the room is used."""
    widths = least.copy()
    for _ in range(room - sum(widths)):
        wrapping = [column for column, width in enumerate(widths) if width < most[column]]
        if not wrapping:
            break
        widths[min(wrapping, key=lambda column: widths[column] / most[column] ** 0.5)] += 1
    return widths
