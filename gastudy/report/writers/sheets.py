"""Blocks as CSV. Figures are unrounded numbers, and an interval's bounds have columns of their own."""

import math
from collections.abc import Sequence

import pandas as pd

from gastudy.report.document import ABSENT, Block, Bullets, Heading, Number, Paragraph, Table
from gastudy.study.runfolder.csv_files import csv_text


def to_csv(blocks: Sequence[Block]) -> str:
    """Return one sheet with the text and the tables under each other."""
    lines: list[Sequence[object]] = []
    for block in blocks:
        match block:
            case Table():
                lines += [[block.caption], *_grid(block), *([[block.note]] if block.note else []), []]
            case Bullets():
                lines += [[item] for item in block.items]
            case Heading():
                lines.append([block.text])
            case Paragraph():
                lines.append([str(block)])
    return _text(lines)


def table_to_csv(table: Table) -> str:
    """Return one table alone, with its header in the first line."""
    return _text(_grid(table))


def _grid(table: Table) -> list[Sequence[object]]:
    columns: list[list[object]] = []
    for position, header in enumerate(table.columns):
        cells = [row[position] for row in table.rows]
        columns.append([header, *(c.value if isinstance(c, Number) else "" if c == ABSENT else c for c in cells)])
        if any(isinstance(cell, Number) and cell.has_interval for cell in cells):
            columns += [[f"{header} {end}", *(getattr(c, end, math.nan) for c in cells)] for end in ("low", "high")]
    return list(zip(*columns, strict=True))


def _text(lines: Sequence[Sequence[object]]) -> str:
    width = max(map(len, lines), default=0)
    padded = [[*line, *[""] * (width - len(line))] for line in lines]
    return csv_text(pd.DataFrame(padded, dtype=object), header=False)
