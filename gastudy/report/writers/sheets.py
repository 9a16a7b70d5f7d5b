"""Blocks as CSV. Numbers are unrounded, and an interval's bounds have columns of their own."""

import math
from collections.abc import Sequence

import pandas as pd

from gastudy.report.document import ABSENT, Block, Bullets, Cell, Heading, Number, Paragraph, Table
from gastudy.study.runfolder.csv_files import csv_text


def to_csv(blocks: Sequence[Block]) -> str:
    """Return one sheet with the text and the tables under each other."""
    lines: list[Sequence[object]] = []
    for block in blocks:
        match block:
            case Table():
                lines.append([block.caption])
                lines += _grid(block)
                if block.note:
                    lines.append([block.note])
                lines.append([])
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
    """Return the header and the rows, with two more columns after each that has an interval."""
    columns: list[list[object]] = []
    for position, header in enumerate(table.columns):
        cells = [row[position] for row in table.rows]
        columns.append([header, *map(_value, cells)])

        numbers = [cell if isinstance(cell, Number) else Number(math.nan) for cell in cells]
        if any(number.has_interval for number in numbers):
            columns.append([f"{header} low", *(number.low for number in numbers)])
            columns.append([f"{header} high", *(number.high for number in numbers)])
    return list(zip(*columns, strict=True))


def _value(cell: Cell) -> object:
    if isinstance(cell, Number):
        return cell.value
    return "" if cell == ABSENT else cell


def _text(lines: Sequence[Sequence[object]]) -> str:
    """Pad the lines to one length, and return them as CSV."""
    width = max(map(len, lines), default=0)
    padded = []
    for line in lines:
        padding = [""] * (width - len(line))
        padded.append([*line, *padding])
    return csv_text(pd.DataFrame(padded, dtype=object), header=False)
