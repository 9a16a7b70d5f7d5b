"""Numbers that are not measurements like the rest of their column: codes for missing, and values in another unit."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gastudy.data.cohort.questions import Answer, Question
from gastudy.data.cohort.settings import ColumnSettings, DataSettings
from gastudy.data.files.cells import number_text
from gastudy.data.files.columns import Column
from gastudy.data.files.labels import listing

# 9, 99, 998, 888, 99.9, -9 and the like.
_CODE = re.compile(r"-?(?:9+[78]?|9+\.9+|88+|77+)|-[1-8]")
_FEWEST_IN_HEAP = 3
_MANY_VALUES = 10
_MOST_ASKED_SINGLY = 8
# Glucose in mmol/L and mg/dL differ 18 times; the smallest usual factor, haemoglobin's, is 10.
_SMALLEST_FACTOR = 8


class OddValues(NamedTuple):
    """Of one column: codes that can only mean missing, values that may, and a cut between what look like two units."""

    column: Column
    sure: list[float]
    doubtful: list[float]
    cut: float | None

    @property
    def missing(self) -> tuple[str, ...]:
        return tuple(map(number_text, self.sure))

    @property
    def rest(self) -> np.ndarray:
        """The values, with NaN for the codes."""
        return np.where(np.isin(self.column.numbers, self.sure + self.doubtful), np.nan, self.column.numbers)


def odd_values(column: Column) -> OddValues:
    """Look at a numeric feature."""
    ordered = np.sort(column.numbers)
    ordered = ordered[: np.count_nonzero(~np.isnan(ordered))]
    sure: list[float] = []
    doubtful: list[float] = []
    while len(ordered) and (heap := _heap(ordered)):
        codes, is_sure = heap
        (sure if is_sure else doubtful).extend(map(float, codes))
        ordered = ordered[~np.isin(ordered, codes)]
    return OddValues(column, sure, doubtful, _between_units(ordered))


def odd_value_questions(found: list[OddValues], settings: DataSettings) -> Iterator[Question]:
    """A question for each column in doubt, or one for all where many have the same heap."""
    by_codes: dict[tuple[float, ...], list[OddValues]] = {}
    for odd in found:
        if odd.doubtful:
            by_codes.setdefault(tuple(odd.doubtful), []).append(odd)
    for alike in by_codes.values():
        for some in [alike] if len(alike) > _MOST_ASKED_SINGLY else [[odd] for odd in alike]:
            yield _about_heap(some, settings)
    yield from (_about_units(odd, odd.cut, settings) for odd in found if odd.cut)


def _about_heap(alike: list[OddValues], settings: DataSettings) -> Question:
    first, *others = alike
    shown, places = " and ".join(map(number_text, first.doubtful)), _places(first, first.doubtful)
    evidence = f"{shown} stands apart from the other values, which lie around {_around(first.rest)}. It is on {places}."
    if others:
        evidence += f" So it does in {listing([odd.column.name for odd in others])}."
    missing = {odd.column.name: {"missing": _codes(odd, odd.doubtful, settings)} for odd in alike}
    answers = [
        Answer(f"if {shown} means missing", ("columns",), missing),
        Answer(f"if {shown} is a real value", ("columns",), _as_is(alike, settings)),
    ]
    return Question(first.column.name, evidence, answers)


def _about_units(odd: OddValues, cut: float, settings: DataSettings) -> Question:
    values = odd.rest
    low, high = values[(values > 0) & (values < cut)], values[values > cut]
    side, fewer = ("below", low) if len(low) < len(high) else ("above", high)
    evidence = (
        f"{len(low):,} values lie around {_around(low)} and {len(high):,} around {_around(high)}, with none between, "
        f"as if in two units. If so, convert those {side} {_around(np.array([cut]))} in the table: "
        f"{_places(odd, fewer)}."
    )
    answers = [
        Answer("if all are in one unit", ("columns",), _as_is([odd], settings)),
        Answer("to do without the column", ("drop",), [*settings.drop, odd.column.name]),
    ]
    return Question(odd.column.name, evidence, answers)


def _as_is(alike: list[OddValues], settings: DataSettings) -> dict[str, Any]:
    """The user's word ends the search for codes, so the sure ones must be spelt out."""
    return {
        odd.column.name: {"as_is": True} | ({"missing": _codes(odd, odd.sure, settings)} if odd.sure else {})
        for odd in alike
    }


def _codes(odd: OddValues, codes: list[float], settings: DataSettings) -> list[Any]:
    declared = settings.columns.get(odd.column.name, ColumnSettings()).missing
    return [*declared, *(int(code) if code.is_integer() else code for code in codes)]


def _places(odd: OddValues, values: ArrayLike) -> str:
    return odd.column.grid.places(odd.column.rows[np.isin(odd.column.numbers, values)])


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


def _around(values: np.ndarray) -> str:
    return f"{float(f'{np.nanmedian(values):.2g}'):,.10g}"
