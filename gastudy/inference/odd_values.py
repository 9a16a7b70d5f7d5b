"""Numbers that are not measurements like the rest of their column: codes for missing, and values in another unit."""

import re
from typing import NamedTuple

import numpy as np

from gastudy.cohort.questions import Answer, Question
from gastudy.tables.cells import number_text
from gastudy.tables.columns import Column

# 9, 99, 998, 888, 99.9, -9 and the like.
_CODE = re.compile(r"-?(?:9+[78]?|9+\.9+|88+|77+)|-[1-8]")
_FEWEST_IN_HEAP = 3
_MANY_VALUES = 10
# Glucose in mmol/L and mg/dL differ 18 times; the smallest usual factor, haemoglobin's, is 10.
_SMALLEST_FACTOR = 8


class OddValues(NamedTuple):
    """The codes that can only mean missing, and what cannot be told from the values."""

    missing: tuple[str, ...] = ()
    question: Question | None = None


def odd_values(column: Column, declared: list[str], dropped: list[str]) -> OddValues:
    """Look at a numeric feature. `declared` are its missing codes so far, and `dropped` is ``data.drop``."""
    values = column.numbers
    ordered = np.sort(values)
    ordered = ordered[: np.count_nonzero(~np.isnan(ordered))]
    sure: list[float] = []
    doubtful: list[float] = []
    while len(ordered) and (heap := _heap(ordered)):
        codes, is_sure = heap
        (sure if is_sure else doubtful).extend(codes)
        ordered = ordered[~np.isin(ordered, codes)]
    as_is = ("columns", column.name, "as_is")
    question = None
    if cut := _between_units(ordered):
        low, high = ordered[ordered < cut], ordered[ordered > cut]
        fewer = (values >= low[0]) & (values < cut) if len(low) < len(high) else (values > cut) & (values <= high[-1])
        question = Question(
            column.name,
            f"{len(low):,} values lie around {_around(low)} and {len(high):,} around {_around(high)}, with none "
            f"between, as if in two units. The fewer are on {column.grid.places(column.rows[fewer])}. If so, convert "
            "them in the table.",
            [
                Answer("if all are in one unit", as_is, True),
                Answer("to do without the column", ("drop",), [*dropped, column.name]),
            ],
        )
    elif doubtful:
        shown = " and ".join(map(number_text, doubtful))
        question = Question(
            column.name,
            f"{shown} stands apart from the other values, which lie around {_around(ordered)}. It is on "
            f"{column.grid.places(column.rows[np.isin(values, doubtful)])}.",
            [
                Answer(f"if {shown} means missing", (*as_is[:2], "missing"), [*declared, *map(_plain, doubtful)]),
                Answer(f"if {shown} is a real value", as_is, True),
            ],
        )
    return OddValues(tuple(map(number_text, sure)), question)


def _heap(ordered: np.ndarray) -> tuple[list[float], bool] | None:
    """The highest or lowest values, if they stand apart from all the rest, and whether they can only be codes."""
    low, high = ordered[0], ordered[-1]
    if high >= 7 and _is_code(high):
        # 997, 998 and 999 tell why a value is missing.
        codes = [value for value in np.unique(ordered[ordered >= high - 2]) if _is_code(value) or high == 9]
        rest = ordered[ordered < codes[0]]
        if len(rest) and rest[0] < rest[-1]:
            gap, span = codes[0] - rest[-1], rest[-1] - rest[0]
            is_heap = len(ordered) - len(rest) >= _FEWEST_IN_HEAP
            # A count with a long tail thins out towards its end; answers on a short scale do not.
            tail = np.quantile(rest, 0.95) - rest[0]
            if gap > span and (is_heap or gap > 3 * span) and (is_heap or high > 9 or span == 1):
                return codes, bool(gap > 2 * span and (is_heap or high > 99) and (high > 9 or tail == span))
            if is_heap and high > 9 and gap > span / 4 and len(ordered) - len(rest) > np.sum(rest > rest[-1] - gap / 2):
                return codes, False
    if low > 0 or low == high:
        return None
    rest = ordered[ordered > low]
    if rest[0] == rest[-1]:
        return None
    gap, span, n_low = rest[0] - low, rest[-1] - rest[0], len(ordered) - len(rest)
    if low < 0 and _is_code(low):
        if gap > 2 * span and low <= -9:
            return [low], True
        # On a scale of -1, 0, 1, or among changes, -1 is a value like any other.
        step = np.diff(np.unique(rest)).min()
        if rest[0] >= 0 and n_low >= 2 and (gap >= 5 * step or (len(np.unique(rest)) >= _MANY_VALUES and rest[0] > 0)):
            return [low], n_low >= _FEWEST_IN_HEAP and rest[0] > 0
    if low == 0 and n_low >= 2 and len(rest) > n_low:
        # Doses, counts and pack-years reach down towards zero. Glucose and blood pressure keep far from it.
        lower, middle = rest[int(0.16 * len(rest))], rest[len(rest) // 2]
        near_zero = np.searchsorted(rest, middle / 3)
        is_apart = middle > 3.5 * (middle - lower) and near_zero < min(n_low / 3, len(rest) / 50)
        if is_apart and len(np.unique(rest)) >= _MANY_VALUES:
            return [low], False
    return None


def _between_units(ordered: np.ndarray) -> float | None:
    """A value between two tight clusters of positive values that are many times apart."""
    positive = ordered[np.searchsorted(ordered, 0, side="right") :]
    if len(positive) < 2 * _MANY_VALUES or ordered[0] < 0 or positive[-1] < _SMALLEST_FACTOR * positive[0]:
        return None
    logs = np.log(positive)
    cut = _FEWEST_IN_HEAP + int(np.argmax(np.diff(logs)[_FEWEST_IN_HEAP - 1 : 1 - _FEWEST_IN_HEAP]))
    low, high = logs[:cut], logs[cut:]
    # A few very ill patients can lie far out too, and one value many times over is a detection limit.
    least = 2.5 if min(len(low), len(high)) >= _MANY_VALUES else 6
    if high[0] - low[-1] < np.log(least) or min(len(np.unique(low)), len(np.unique(high))) < _FEWEST_IN_HEAP:
        return None
    apart, spreads = np.median(high) - np.median(low), sorted([low.std(), high.std()])
    # A change of unit moves the logarithms and keeps their spread.
    is_alike = spreads[1] < 0.9 and (spreads[1] < 3 * spreads[0] or min(len(low), len(high)) < _MANY_VALUES)
    is_apart = apart > max(np.log(_SMALLEST_FACTOR), 6 * spreads[1]) and high[0] - low[-1] > 2 * spreads[1]
    return float(np.exp((low[-1] + high[0]) / 2)) if is_alike and is_apart else None


def _is_code(value: float) -> bool:
    return _CODE.fullmatch(number_text(float(value))) is not None


def _plain(value: float) -> float | int:
    return int(value) if value % 1 == 0 else float(value)


def _around(values: np.ndarray) -> str:
    return f"{float(f'{np.median(values):.2g}'):,.10g}"
