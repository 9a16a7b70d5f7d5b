"""What is stored about a column's values: round figures and common levels, and nothing that is one patient's.

Throughout, `groups` is an int array that gives each row's patient.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from gastudy.data.cohort.reading import read_features
from gastudy.data.cohort.schema import Schema, Spread
from gastudy.data.files.cells import number_text
from gastudy.data.files.table import SourceTable
from gastudy.data.quantiles import column_quantiles
from gastudy.data.small_groups import FEWEST_PATIENTS

# The quantiles behind the five fields of a `Spread`.
_SPREAD_QUANTILES = (0, 0.05, 0.5, 0.95, 1)
# Significant digits. The median is about more patients than the usual range is, so it keeps more.
_DIGITS_OF_USUAL_RANGE = 2
_DIGITS_OF_MEDIAN = 3
# An extreme is one patient's, so it moves outward to a step of 1, 2 or 5 times a power of ten. The step is the largest
# that fits this often into the extreme, or into the range if that is smaller: 202 becomes 220.
_STEPS_IN_EXTREME = 5
# A relative step that moves a round number off its round value, and changes nothing else.
_NUDGE = 1e-9


def with_summaries(schema: Schema, table: SourceTable, groups: np.ndarray, features: pd.DataFrame) -> Schema:
    """The schema with what later tables are compared with: units, spreads, common levels and shares of missing values.

    `features` are those of the table's columns that have been read already.
    """
    columns = {name: column for name, column in schema.columns.items() if column.kind}
    unread = {name: column for name, column in columns.items() if name not in features}
    frame = pd.concat([features, read_features(table, unread)], axis=1)

    numeric = [name for name, column in columns.items() if column.kind == "number"]
    values = frame[numeric].to_numpy(dtype=float)  # (rows, numeric columns)
    figures = round_figures(values, groups)  # (5, numeric columns)
    for position, name in enumerate(numeric):
        spread = Spread(*figures[:, position].tolist())
        levels = _levels_if_two_valued(values[:, position], spread)
        columns[name] = replace(columns[name], spread=spread, levels=levels, written_unit=table.column(name).unit)

    missing_share = frame.isna().mean().round(2).to_dict()
    for name, column in columns.items():
        has_free_levels = column.kind == "category" and not column.is_tick
        levels = _common_levels(frame[name].array, groups) if has_free_levels else column.levels
        columns[name] = replace(column, levels=levels, gaps=missing_share[name])
    return replace(schema, columns=schema.columns | columns)


def _levels_if_two_valued(values: np.ndarray, spread: Spread) -> tuple[str, ...]:
    """The two values of a numeric column such as 0 and 1; nothing for any other column."""
    is_high = values == spread.high
    is_low_or_missing = (values == spread.low) | np.isnan(values)
    if spread.low < spread.high and is_high.any() and (is_high | is_low_or_missing).all():
        return number_text(spread.low), number_text(spread.high)
    return ()


def _common_levels(labels: pd.Categorical, groups: np.ndarray) -> tuple[str, ...]:
    # A missing value has the code -1, so it is counted as an extra first level and then dropped.
    common = is_common(labels.codes + 1, groups, len(labels.categories) + 1)[1:]
    return tuple(labels.categories[common])


def is_common(codes: np.ndarray, groups: np.ndarray, n_levels: int) -> np.ndarray:
    """For each level, whether enough patients have it for it to be named. `codes` gives each row's level, from 0."""
    # Each pair of a patient and a level becomes one number, so that it is counted once.
    pairs = pd.unique(groups * n_levels + codes)
    n_patients = np.bincount(pairs % n_levels, minlength=n_levels)
    return n_patients >= FEWEST_PATIENTS


def round_figures(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Summarise each column in figures so round that none is one patient's value.

    The minimum and the maximum move outward to a round figure, by at most a fifth of the range. One that is
    round already stays only if several patients share it.

    Parameters
    ----------
    values : float array of shape (rows, columns)
    groups : int array of shape (rows,)

    Returns
    -------
    float array of shape (5, columns)
        The minimum, 5th percentile, median, 95th percentile and maximum; zeros for a column with no value.
    """
    quantiles = np.nan_to_num(column_quantiles(values, _SPREAD_QUANTILES))
    minimum, usual_low, median, usual_high, maximum = quantiles  # each (columns,)
    width = np.where(maximum > minimum, maximum - minimum, np.abs(maximum))
    usual_width = np.where(usual_high > usual_low, usual_high - usual_low, width)

    # An extreme that is round already would stay somebody's value, so it is nudged outward before it is rounded.
    is_yes_no = (minimum == 0) & (maximum == 1)
    nudge_down = np.where(_is_private(minimum, values, groups) & ~is_yes_no, _NUDGE, 0.0)
    nudge_up = np.where(_is_private(maximum, values, groups) & ~is_yes_no, _NUDGE, 0.0)
    low = _rounded_extremes(minimum - nudge_down * np.abs(minimum), width, np.floor)
    high = _rounded_extremes(maximum + nudge_up * np.abs(maximum), width, np.ceil)

    # A column that only one or two patients have shows nothing but its rounded range.
    is_rare = _count_patients(~np.isnan(values), groups) < FEWEST_PATIENTS
    middle = np.where(is_rare, (low + high) / 2, _rounded(median, usual_width, _DIGITS_OF_MEDIAN, np.round))
    usual_low = np.where(is_rare, low, _rounded(usual_low, usual_width, _DIGITS_OF_USUAL_RANGE, np.floor))
    usual_high = np.where(is_rare, high, _rounded(usual_high, usual_width, _DIGITS_OF_USUAL_RANGE, np.ceil))
    return np.array([low, usual_low, middle, usual_high, high]) + 0.0  # Adding zero turns -0 into 0.


def _is_private(extremes: np.ndarray, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each column, whether its extreme value is that of only one or two patients. Zero says nothing of anyone."""
    return (extremes != 0) & (_count_patients(values == extremes, groups) < FEWEST_PATIENTS)


def _count_patients(is_marked: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each column of a mask of shape (rows, columns), the number of patients who have a marked row."""
    by_patient = np.argsort(groups, kind="stable")
    first_rows = np.flatnonzero(np.diff(groups[by_patient], prepend=-1))  # within `by_patient`
    if len(first_rows) == len(groups):
        return np.count_nonzero(is_marked, axis=0)  # Each row is a patient.
    patient_is_marked = np.logical_or.reduceat(is_marked[by_patient], first_rows)  # (patients, columns)
    return np.count_nonzero(patient_is_marked, axis=0)


def _rounded(
    values: np.ndarray, width: np.ndarray, digits: int, to_whole: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Round to this many significant digits of each value, or of its `width` where that is smaller."""
    size = np.minimum(np.abs(values), width).clip(1e-200)  # Zero has no logarithm.
    exponent_of_step = np.floor(np.log10(size)) + 1 - digits
    return _to_steps(values, np.ones_like(values), exponent_of_step, to_whole)


def _rounded_extremes(
    values: np.ndarray, width: np.ndarray, to_whole: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    largest_step = np.minimum(np.abs(values), width).clip(1e-200) / _STEPS_IN_EXTREME
    exponent = np.floor(np.log10(largest_step))
    leading = largest_step / 10**exponent
    return _to_steps(values, np.select([leading >= 5, leading >= 2], [5, 2], default=1), exponent, to_whole)


def _to_steps(
    values: np.ndarray, digit: np.ndarray, exponent_of_step: np.ndarray, to_whole: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Round to whole steps of `digit` times a power of ten."""
    # The step is kept as a fraction, since dividing 3 by 10 gives 0.3 and multiplying it by 0.1 does not.
    numerator = digit * 10 ** exponent_of_step.clip(0)
    denominator = 10 ** (-exponent_of_step).clip(0)
    # Without this rounding, floating-point error could carry a whole number of steps on to the next.
    n_steps = np.round(values / numerator * denominator, 12)
    return to_whole(n_steps) * numerator / denominator
