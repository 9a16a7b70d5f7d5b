"""Columns that a result would rest on: one that tells far more than all others, or a level of one class only.

Either may be a true finding, or target leakage from something recorded after the diagnosis, such as its treatment.
Only the user knows, so the column stays, is named, and the study is also run without it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gastudy.data import thresholds
from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.description import DominantColumn, SuspectedLeakage
from gastudy.data.detection.features import as_matrix
from gastudy.data.detection.target_leakage import LOG_ODDS, MAX_SAMPLED_ROWS, count_distinct, find_leaking_columns
from gastudy.outcome.target import Target, ranked_classes

# The ridge regression inverts a matrix with a row and a column for each patient.
_MAX_ROWS_FOR_RIDGE = 500
# A warning stays readable with so many columns.
_MAX_COLUMNS_NAMED = 3
_CHANCE_AUC = 0.5
# Keeps a constant column, or a class without rows, from causing a division by zero.
_TINY = 1e-9


class SignsOfLeakage(NamedTuple):
    """Columns that all but determine a target and, for the other targets, columns that a result would rest on."""

    leaking: list[SuspectedLeakage]
    dominant: list[DominantColumn]


class _PureLevel(NamedTuple):
    """A value of the column at `position` that occurs in one class only."""

    position: int
    value: float
    class_code: int


def signs_of_leakage(cohort: Cohort) -> SignsOfLeakage:
    """Look for target leakage among a cohort's features."""
    values = as_matrix(cohort.features)
    is_category = np.array([dtype.kind != "f" for dtype in cohort.features.dtypes])
    signs = SignsOfLeakage(leaking=[], dominant=[])
    for target, labels in zip(cohort.targets, cohort.y.T, strict=True):
        leak = find_leaking_columns(values, is_category, labels, cohort.groups)
        if leak is not None:
            names = cohort.features.columns[list(leak.columns)].tolist()
            signs.leaking.append(SuspectedLeakage(target=target.name, columns=names, accuracy=leak.accuracy))
        else:
            signs.dominant.extend(_dominant_columns(cohort, values, is_category, target, labels))
    return signs


def _dominant_columns(
    cohort: Cohort, values: np.ndarray, is_category: np.ndarray, target: Target, labels: np.ndarray
) -> list[DominantColumn]:
    """The columns with the largest levels of one class only or, failing that, one that outweighs all others."""
    names = cohort.features.columns
    rows = _sample_of_patients(labels, cohort.groups)
    if len(np.unique(labels[rows])) < 2:
        return []

    found: list[DominantColumn] = []
    for position, value, class_code in _pure_levels(values[rows], labels[rows]):
        # The search saw a sample of the rows; what is said must hold for all.
        has_level = (values[:, position] == value) & (labels >= 0)
        if not (labels[has_level] == class_code).all():
            continue
        column = cohort.features.iloc[:, position]
        found.append(
            {
                "target": target.name,
                "column": names[position],
                "level": column.cat.categories[int(value)] if is_category[position] else f"{value:g}",
                "class": target.classes[class_code],
                "patients": len(np.unique(cohort.groups[has_level])),
            }
        )
    if found:
        found.sort(key=lambda entry: entry["patients"], reverse=True)
        return found[:_MAX_COLUMNS_NAMED]

    strongest = _column_that_outweighs_the_rest(values[rows], is_category, labels[rows])
    if strongest is None:
        return []
    return [{"target": target.name, "column": names[strongest]}]


def _sample_of_patients(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """One labelled row of each patient, in random order, since repeated records are not further evidence."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))
    _, firsts = np.unique(groups[rows], return_index=True)
    return rows[np.sort(firsts)][:MAX_SAMPLED_ROWS]


def _pure_levels(values: np.ndarray, labels: np.ndarray) -> Iterator[_PureLevel]:
    """Each column's largest level that occurs in one class only, if it is common there and beyond chance."""
    n_distinct = count_distinct(values)
    few_valued = np.flatnonzero((n_distinct > 1) & (n_distinct <= thresholds.MAX_LEVELS_TO_CROSS_TABULATE))
    class_sizes = np.bincount(labels)
    for position in few_valued:
        is_known = ~np.isnan(values[:, position])
        levels, codes = np.unique(values[is_known, position], return_inverse=True)
        cells = codes * len(class_sizes) + labels[is_known]
        counts = np.bincount(cells, minlength=len(levels) * len(class_sizes)).reshape(len(levels), len(class_sizes))

        pure_counts = np.where(counts == counts.sum(axis=1, keepdims=True), counts, 0)
        level, class_code = np.unravel_index(np.argmax(pure_counts), pure_counts.shape)
        n_rows = int(pure_counts[level, class_code])
        if n_rows == 0 or n_rows < thresholds.MIN_SHARE_OF_CLASS_IN_PURE_LEVEL * class_sizes[class_code]:
            continue
        # By chance, so many rows would all be of this class with probability prevalence ** n_rows.
        prevalence = counts[:, class_code].sum() / counts.sum()
        if -n_rows * math.log(prevalence) > LOG_ODDS + math.log(len(few_valued)):
            yield _PureLevel(int(position), float(levels[level]), int(class_code))


def _column_that_outweighs_the_rest(values: np.ndarray, is_category: np.ndarray, labels: np.ndarray) -> int | None:
    """The position of the strongest column, if all the others together gain much less AUC over chance."""
    n_rows, n_columns = values.shape
    y_true = _class_indicators(labels)
    # A missing value takes the middle rank.
    ranks = pd.DataFrame(values).rank(pct=True).fillna(0.5).to_numpy()
    gains = np.abs(_auc_gains(ranks, y_true))  # (columns, classes)
    for position in np.flatnonzero(is_category):
        gains[position] = _auc_gains_of_scores(_class_shares_of_levels(values[:, position], y_true), y_true)
    best = int(np.argmax(gains.mean(axis=1)))
    best_gain = gains[best].mean()

    # The standard error of an AUC under chance, for the smallest class.
    n_cases = y_true.sum(axis=0).min()
    standard_error = math.sqrt(n_rows / (12 * n_cases * (n_rows - n_cases)))
    # The column was chosen among all, and the order of a category's levels was fitted too.
    n_fitted_levels = len(np.unique(values[:, best])) if is_category[best] else 0
    critical_z = math.sqrt(2 * (LOG_ODDS + math.log(n_columns) + n_fitted_levels))
    needed_gain = max(thresholds.MIN_AUC_OF_DOMINANT_COLUMN - _CHANCE_AUC, standard_error * critical_z)
    if best_gain < needed_gain or n_columns == 1:
        return None

    others = np.delete(np.arange(n_columns), best)
    sampled_y_true = y_true[:_MAX_ROWS_FOR_RIDGE]
    scores = _leave_one_out_ridge(ranks[:_MAX_ROWS_FOR_RIDGE, others], sampled_y_true)
    gain_of_others = _auc_gains_of_scores(scores, sampled_y_true).mean()
    return best if gain_of_others < thresholds.MAX_RELATIVE_GAIN_OF_OTHERS * best_gain else None


def _class_indicators(labels: np.ndarray) -> np.ndarray:
    """Zeros and ones of shape (rows, classes), for those classes that occur and have an AUC of their own."""
    occurring = np.unique(labels)
    classes = occurring[list(ranked_classes(len(occurring)))]
    return (labels[:, None] == classes).astype(float)


def _class_shares_of_levels(column: np.ndarray, y_true: np.ndarray) -> np.ndarray:
    """A category as scores of shape (rows, classes): the share of each class in the row's level."""
    # Levels count from 1, and 0 is missing.
    codes = np.nan_to_num(column, nan=-1).astype(int) + 1
    class_counts = np.array([np.bincount(codes, weights=indicator) for indicator in y_true.T]).T  # (levels, classes)
    level_sizes = np.bincount(codes)
    shares = class_counts[codes] / level_sizes[codes, None]
    # No model may learn from a value's being missing, so such rows take the middle score.
    is_missing = codes == 0
    shares[is_missing] = 0 if is_missing.all() else np.median(shares[~is_missing], axis=0)
    return shares


def _auc_gains(ranks: np.ndarray, y_true: np.ndarray) -> np.ndarray:
    """AUC minus a half, of shape (columns, classes), from ranks between 0 and 1: the Mann-Whitney statistic."""
    prevalence = y_true.mean(axis=0)
    centred_rank_sums = (ranks - ranks.mean(axis=0)).T @ y_true
    return centred_rank_sums / np.maximum(len(ranks) * prevalence * (1 - prevalence), _TINY)


def _auc_gains_of_scores(scores: np.ndarray, y_true: np.ndarray) -> np.ndarray:
    """AUC minus a half, of shape (classes,), where `scores` has a column for each class."""
    ranks = pd.DataFrame(scores).rank(pct=True).to_numpy()
    return np.diag(_auc_gains(ranks, y_true))


def _leave_one_out_ridge(ranks: np.ndarray, y_true: np.ndarray) -> np.ndarray:
    """Scores of shape (rows, classes), each from a ridge regression on all other rows, in closed form."""
    n_rows, n_columns = ranks.shape
    standardised = (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), _TINY)
    # The dual form, with a penalty of one for each column.
    inverse = np.linalg.inv(standardised @ standardised.T + n_columns * np.eye(n_rows))  # (rows, rows)
    centred_targets = y_true - y_true.mean(axis=0)
    residuals = inverse @ centred_targets / np.diag(inverse)[:, None]
    return centred_targets - residuals
