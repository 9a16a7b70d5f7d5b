"""One table for all the labels of a study, in place of one for each."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from gastudy.outcome.target import Target
from gastudy.report.document import INDENT, Cell, Table
from gastudy.report.names import Names
from gastudy.report.wording import sentences


def joined(names: Names, caption: str, tables: Mapping[Target, Table]) -> Iterator[Table]:
    """Stack the labels' tables under this caption, each after a row with its label.

    One table, or tables with different columns, stay as they are.
    """
    if len(tables) < 2 or len({tuple(table.columns) for table in tables.values()}) > 1:
        yield from tables.values()
        return

    rows: list[list[Cell]] = []
    for target, table in tables.items():
        rows.append([names.qualifier(target), *[""] * (len(table.columns) - 1)])
        rows += [[f"{INDENT}{name}", *cells] for name, *cells in table.rows]

    first = next(iter(tables.values()))
    notes = {target: re.split(r"(?<=\.) ", table.note) for target, table in tables.items()}
    common = [part for part in next(iter(notes.values())) if all(part in parts for parts in notes.values())]
    own = [f"{names.lead(target)} {part}" for target, parts in notes.items() for part in parts if part not in common]
    yield replace(first, caption=caption, rows=rows, note=sentences(*common, *own))
