"""Blood pressures, which are written as two numbers in one cell."""

import re

import numpy as np

from gastudy.data.files.cells import FIGURES
from gastudy.data.files.columns import Column

_PAIR = re.compile(r"(\d+) ?/ ?(\d+)")
# The usual diastolic pressure is at least this, even in newborns. The year in a record number, 123/21, is not.
_LOWEST_USUAL_DIASTOLIC = 30
# Pairs that are pressures fall from the first number to the second, except for slips.
_SHARE_OF_FALLING_PAIRS = 0.9


def part_names(name: str) -> list[str]:
    """The names of the two columns that a column of pressures becomes."""
    return [f"{name}_systolic", f"{name}_diastolic"]


def holds_pressures(column: Column) -> bool:
    """Whether a column has too many values for a category, and most are like `120/80`."""
    if FIGURES not in column.kinds or column.kind != "number":
        return False
    texts = column.texts[column.is_filled]
    pairs = [match.groups() for text in texts if (match := _PAIR.fullmatch(text))]
    if len(pairs) <= len(texts) / 2:
        return False
    first, second = np.array(pairs, dtype=float).T
    return bool(np.mean(first > second) >= _SHARE_OF_FALLING_PAIRS and np.median(second) >= _LOWEST_USUAL_DIASTOLIC)


def split_pressures(column: Column) -> np.ndarray:
    """The systolic and the diastolic texts, of shape (2, rows). A cell that is no pair goes whole into the first."""
    parts = []
    for text in column.texts:
        match = _PAIR.fullmatch(text)
        parts.append(match.groups() if match else (text, ""))
    return np.array(parts, dtype=object).T
