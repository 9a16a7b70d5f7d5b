"""What is stored about a column's values: round figures and common levels, and nothing that is one patient's."""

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


def measured(schema: Schema, table: SourceTable, groups: np.ndarray, features: pd.DataFrame) -> Schema:
    """The schema with what later tables are compared with: each column's unit, spread, common levels and gaps."""
    read = {name: column for name, column in schema.columns.items() if column.kind}
    others = read_features(table, {name: column for name, column in read.items() if name not in features})
    frame = pd.concat([features, others], axis=1)
    gaps = frame.isna().mean().round(2).to_dict()
    numeric = [name for name, column in read.items() if column.kind == "number"]
    values = frame[numeric].to_numpy(dtype=float)
    for name, numbers, figures in zip(numeric, values.T, round_figures(values, groups).T.tolist(), strict=True):
        spread = Spread(*figures)
        is_high = numbers == spread.high
        two_valued = is_high.any() and (is_high | (numbers == spread.low) | np.isnan(numbers)).all()
        levels = (number_text(spread.low), number_text(spread.high)) if two_valued and spread.low < spread.high else ()
        read[name] = replace(read[name], spread=spread, levels=levels, written_unit=table.column(name).unit)
    for name in read.keys() - numeric:
        if not read[name].is_tick:
            labels = frame[name].array
            common = labels.categories[is_common(labels.codes + 1, groups, len(labels.categories) + 1)[1:]]
            read[name] = replace(read[name], levels=tuple(common))
    return replace(schema, columns=schema.columns | {name: replace(read[name], gaps=gaps[name]) for name in read})


def is_common(codes: np.ndarray, groups: np.ndarray, n_levels: int) -> np.ndarray:
    """Whether enough patients have each level for it to be named."""
    return np.bincount(np.unique(groups * n_levels + codes) % n_levels, minlength=n_levels) >= FEWEST_PATIENTS


def round_figures(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each column, in rows: its range's start, 5th percentile, median, 95th percentile and its range's end.

    The ends move outward to one significant digit, or less far if the range is narrow, unless several patients share
    them. The median keeps three digits of the range, and a column with no value gets zeros.
    """
    low, usual_low, middle, usual_high, high = np.nan_to_num(column_quantiles(values, (0, 0.05, 0.5, 0.95, 1)))
    ends = np.array([low, high])
    is_shared = np.array([_patients_with(values == end, groups) >= FEWEST_PATIENTS for end in ends])
    width = np.where(high > low, high - low, np.abs(high))
    # An end that is round already would stay somebody's value. Zero, and the 1 of a yes, say nothing.
    nudged = (ends != 0) & ~is_shared & ~((low == 0) & (high == 1))
    low, high = ends + nudged * np.array([[-1e-9], [1e-9]]) * np.abs(ends)
    usual = np.where(usual_high > usual_low, usual_high - usual_low, width)
    few = _patients_with(~np.isnan(values), groups) < FEWEST_PATIENTS
    low, high = _rounded(low, width, 1, np.floor), _rounded(high, width, 1, np.ceil)
    middle = np.where(few, (low + high) / 2, _rounded(middle, usual, 3, np.round))
    usual_low = np.where(few, low, _rounded(usual_low, usual, 2, np.floor))
    usual_high = np.where(few, high, _rounded(usual_high, usual, 2, np.ceil))
    return np.array([low, usual_low, middle, usual_high, high]) + 0.0


def _patients_with(marks: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each column, the number of patients who have a marked row."""
    order = np.argsort(groups, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return (marks if len(starts) == len(groups) else np.logical_or.reduceat(marks[order], starts)).sum(axis=0)


def _rounded(values: np.ndarray, width: np.ndarray, digits: int, how: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """To this many digits of each value, or of `width` where that is smaller."""
    power = np.floor(np.log10(np.minimum(np.abs(values), width).clip(1e-200))) + 1 - digits
    # Dividing by 10 gives 0.3, where multiplying by 0.1 would not.
    up, down = 10 ** power.clip(0), 10 ** (-power).clip(0)
    return how(np.round(values / up * down, 12)) * up / down
