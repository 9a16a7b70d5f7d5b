"""Columns that name a row or a patient, or tell a story, rather than measure something."""

import re
from contextlib import suppress

import numpy as np

from gastudy.data.detection.names import hints_at
from gastudy.data.files.cells import MISSING, NUMBER, QUANTITY
from gastudy.data.files.columns import Column
from gastudy.errors import InputError

PATIENT_IDS = "patient IDs or names"
_FEWEST_PATIENTS = 5
_MANY_LEVELS = 10
_NEARLY_ALL = 0.9
_SAMPLE = 1000


def why_no_measurement(column: Column) -> str | None:
    """The reason to leave a column out for what it is, or None."""
    if column.kind == "date":
        return "dates or times"
    if is_named_as_patients(column):
        return PATIENT_IDS
    if column.kind == "number" and ((reason := _why_not_numbers(column)) or not is_code_list(column)):
        return reason
    sizes = level_sizes(column)
    wordy = _spaces(column) >= 2 and 2 * len(sizes) > sizes.sum() and len(sizes) > 2
    if hints_at(column.name, "text") or wordy or len(sizes) == sizes.sum() >= 8:
        return "free text, names or IDs"
    # No model can learn from such levels, but it can recognise a patient by one, and the report would print them.
    rare = sizes < np.clip(sizes.sum() / 30, 5, 30)
    if rare.sum() > 5 * _MANY_LEVELS or (len(sizes) > _MANY_LEVELS and 2 * sizes[rare].sum() > sizes.sum()):
        return "text with many rare values, such as free text, names or IDs"
    return None


def is_named_as_patients(column: Column) -> bool:
    """Whether the name is that of a patient ID, and the values could be one."""
    if not hints_at(column.name, "patient"):
        return False
    distinct = column.distinct(column.kinds > MISSING)
    if hints_at(column.name, "tag") and len(column.name) > 3:
        return len(distinct) > 2
    could_be_ids = column.kind != "number" or is_lettered(column) or whole_numbers(column) is not None
    return len(distinct) >= _FEWEST_PATIENTS and could_be_ids


def is_handed_out(column: Column) -> bool:
    """Whether nearly every row has a code of its own, so that the few that share one are the same patient."""
    if column.kind == "category":
        sizes = level_sizes(column)
        lettered = all(re.search(r"[^\W\d_]", text) for text in column.distinct(column.kinds > MISSING)[:_SAMPLE])
        return lettered and _spaces(column) < 2 and len(sizes) >= max(20, _NEARLY_ALL * len(column.rows))
    values = whole_numbers(column)
    if values is None or len(values) < _NEARLY_ALL * len(column.rows):
        return False
    distinct, counts = np.unique(values, return_counts=True)
    if not _NEARLY_ALL * len(values) <= len(distinct) < len(values):
        return False
    return _is_packed(distinct, len(values)) or _ties_beyond_chance(distinct, counts)


def is_lettered(column: Column) -> bool:
    """Whether some whole numbers have a letter added, as when two patients were given 207 and became 207a and 207b."""
    if column.kinds.max() != QUANTITY or NUMBER not in column.kinds:
        return False
    return all(re.fullmatch(r"\d+[a-dA-D]?", text) for text in column.distinct(column.kinds > MISSING))


def is_code_list(column: Column) -> bool:
    """Whether numbers stand for centres, wards or other things that have no order. Only the name can tell."""
    return hints_at(column.name, "code") and whole_numbers(column) is not None and len(level_sizes(column)) > 2


def plain_numbers(column: Column) -> np.ndarray | None:
    """A column of nothing but numbers and gaps. One that cannot be read is refused later, if the study needs it."""
    if column.kind == "number" and not (column.kinds > NUMBER).any():
        with suppress(InputError):
            return column.numbers
    return None


def whole_numbers(column: Column) -> np.ndarray | None:
    """The values that are there, if all are plain whole numbers from zero up."""
    # The first rows settle it for most measurements.
    if (values := plain_numbers(column)) is None or (values[:50] % 1 > 0).any():
        return None
    values = values[~np.isnan(values)]
    return None if len(values) < 3 or (values % 1).any() or values.min() < 0 else values


def is_long(distinct: np.ndarray) -> bool:
    """Whether whole numbers have more digits than anyone measures, and about as many each."""
    low, high = distinct[len(distinct) // 4], distinct[3 * len(distinct) // 4]
    return bool(low >= 10_000 and high < 4 * low and np.mean(distinct % 10 > 0) > 0.5)


def level_sizes(column: Column) -> np.ndarray:
    """The number of rows that hold each text."""
    sizes = np.bincount(column.factorized[0][column.kinds > MISSING])
    return sizes[sizes > 0]


def _spaces(column: Column) -> float:
    return float(np.mean([text.count(" ") for text in column.distinct(column.kinds > MISSING)[:_SAMPLE]] or [0]))


def _why_not_numbers(column: Column) -> str | None:
    if (values := whole_numbers(column)) is None:
        return None
    low, high = values.min(), values.max()
    # Spreadsheets count days from 1900. No measurement keeps to the days from 1995 to 2040, though IDs may.
    are_day_counts = low >= 34_700 and high <= 51_500 and len(np.unique(values[values % 10 > 0])) > _MANY_LEVELS
    if low > 3000 and hints_at(column.name, "date"):
        return "dates or times"
    if are_day_counts:
        return "dates as day counts, or IDs"
    # Every kind of ID below is nearly unique, which needs room.
    if len(values) > 2 * (high - low + 1) and high < 1e7:
        return None
    distinct = np.unique(values)
    if _are_dates(distinct):
        return "dates or times"
    if len(distinct) == len(values) and (_counts_rows(values, column.name) or _is_packed(distinct, len(values))):
        return "row numbers or IDs"
    if len(distinct) <= max(_MANY_LEVELS, len(values) / 2):
        return None
    padded = any(re.fullmatch(r"0\d\d+", text) for text in set(column.grid.vocabulary.texts[column.codes[:_SAMPLE]]))
    # A count of millions, such as a viral load, varies widely; numbers that were handed out begin alike.
    long = is_long(distinct) and (hints_at(column.name, "tag") or low >= 1e9 or (low >= 1e6 and high < 1.2 * low))
    return "IDs" if padded or long else None


def _counts_rows(values: np.ndarray, name: str) -> bool:
    """Whether whole numbers that all differ run from 1, or lie close or high under a name such as `No`."""
    low, span, rising = values.min(), np.ptp(values), bool((np.diff(values) > 0).all())
    if len(values) >= 20 and ((rising and low <= 5) or (low <= 1 and span < len(values))):
        return True
    # A column without a name counts as tagged, and might be ages in order.
    is_high = low >= (100 if rising else 1000) and values.max() < 4 * np.median(values)
    return hints_at(name, "tag") and bool(span < 2 * len(values) or (rising and low <= 5) or is_high)


def _is_packed(distinct: np.ndarray, n_values: int) -> bool:
    """Whether measurements this dense would tie far more often. Ages are spared: a small table can have one of each."""
    span = np.ptp(distinct) + 1
    expected = n_values + span * np.expm1(-n_values / span)
    return bool(distinct[-1] > 120 and expected >= 12 and n_values - len(distinct) <= expected / 4)


def _ties_beyond_chance(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """Whether long numbers recur exactly, though hardly any two are even close."""
    recurring = np.count_nonzero((counts > 1) & (distinct % 100 > 0))
    expected = np.sum(1 / np.maximum(np.diff(distinct), 100))
    return is_long(distinct) and bool(recurring >= max(2, 20 * expected))


def _are_dates(distinct: np.ndarray) -> bool:
    """Whether whole numbers are dates written as 20240131."""
    month, day = distinct // 100 % 100, distinct % 100
    return bool(((distinct > 19e6) & (distinct < 21e6) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
