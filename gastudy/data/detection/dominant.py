"""Columns that a result would rest on: one that tells far more than all others, or a level of one class only.

Either may be a true finding or something recorded after the diagnosis, such as its treatment. Only the user knows,
so the column stays, is named, and the study is also run without it.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.detection.features import as_matrix
from gastudy.data.detection.giveaways import LOG_ODDS, MOST_LEVELS, MOST_ROWS, find_giveaway
from gastudy.outcome.target import Target

_MOST_ROWS_FOR_THE_REST = 500
_MOST_NAMED = 3
# Heuristics: a level matters if it holds this share of its class, and a column alone if it has this AUC.
_SHARE_OF_CLASS = 0.2
_STRONG_AUC = 0.75


def warning_signs(cohort: Cohort) -> dict[str, list[Any]]:
    """The `giveaways` and the `dominant` columns of each target, as a cohort's description holds them."""
    values, names = as_matrix(cohort.features), cohort.features.columns
    is_category = np.array([dtype.kind != "f" for dtype in cohort.features.dtypes])
    signs: dict[str, list[dict[str, Any]]] = {"giveaways": [], "dominant": []}
    for target, labels in zip(cohort.targets, cohort.y.T, strict=True):
        if found := find_giveaway(values, is_category, labels, cohort.groups):
            columns = names[list(found.columns)].tolist()
            signs["giveaways"].append({"target": target.name, "columns": columns, "accuracy": found.accuracy})
            continue
        signs["dominant"] += [
            {"target": target.name, **entry} for entry in _dominant(cohort, values, is_category, target, labels)
        ]
    return signs


def _dominant(
    cohort: Cohort, values: np.ndarray, is_category: np.ndarray, target: Target, labels: np.ndarray
) -> list[dict[str, Any]]:
    rows = _one_row_each(labels, cohort.groups)
    x, y, names = values[rows], labels[rows], cohort.features.columns
    if len(np.unique(y)) < 2:
        return []
    found = []
    for position, value, code in _pure_levels(x, y):
        # The search saw a sample of the rows; what is said must hold for all.
        having = (values[:, position] == value) & (labels >= 0)
        if (labels[having] == code).all():
            column = cohort.features.iloc[:, position]
            level = column.cat.categories[int(value)] if is_category[position] else f"{value:g}"
            count = len(np.unique(cohort.groups[having]))
            found.append({"column": names[position], "level": level, "class": target.classes[code], "patients": count})
    if not found and (lone := _lone_column(x, is_category, y)) is not None:
        return [{"column": names[lone]}]
    return sorted(found, key=lambda entry: -entry["patients"])[:_MOST_NAMED]


def _one_row_each(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A patient's repeated records are not further evidence."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))
    return rows[np.sort(np.unique(groups[rows], return_index=True)[1])][:MOST_ROWS]


def _pure_levels(x: np.ndarray, y: np.ndarray) -> Iterator[tuple[int, float, int]]:
    """Columns with a common value in one class only, beyond chance: the position, the value and the class."""
    n_values = 1 + np.count_nonzero(np.diff(np.sort(x, axis=0), axis=0) > 0, axis=0)
    few = np.flatnonzero((n_values > 1) & (n_values <= MOST_LEVELS))
    sizes = np.bincount(y)
    for position in few:
        known = ~np.isnan(x[:, position])
        levels, codes = np.unique(x[known, position], return_inverse=True)
        counts = np.bincount(codes * len(sizes) + y[known], minlength=len(levels) * len(sizes)).reshape(-1, len(sizes))
        pure = counts * (counts == counts.sum(axis=1, keepdims=True))
        level, code = np.unravel_index(np.argmax(pure), pure.shape)
        count, share = int(pure[level, code]), counts[:, code].sum() / counts.sum()
        if count >= _SHARE_OF_CLASS * sizes[code] > 0 and -count * math.log(share) > LOG_ODDS + math.log(len(few)):
            yield int(position), float(levels[level]), int(code)


def _lone_column(x: np.ndarray, is_category: np.ndarray, y: np.ndarray) -> int | None:
    """The strongest column, if all the others together gain under half as much over chance."""
    classes = np.unique(y)
    classes = classes[1:] if len(classes) == 2 else classes
    y_true = (y[:, None] == classes).astype(float)
    ranks = pd.DataFrame(x).rank(pct=True).fillna(0.5).to_numpy()
    gains = np.abs(_gain(ranks, y_true))
    for position in np.flatnonzero(is_category):
        # A category ranks by each level's share of the class.
        codes = np.nan_to_num(x[:, position], nan=-1).astype(int) + 1
        totals = np.array([np.bincount(codes, column) for column in y_true.T]).T
        shares = totals[codes] / np.bincount(codes)[codes, None]
        # No model may learn from a gap.
        shares[codes == 0] = np.median(shares[codes > 0], axis=0) if codes.any() else 0
        gains[position] = np.diag(_gain(pd.DataFrame(shares).rank(pct=True).to_numpy(), y_true))
    best = int(np.argmax(gains.mean(axis=1)))
    gain, cases = gains[best].mean(), y_true.sum(axis=0).min()
    error = math.sqrt(len(y) / (12 * cases * (len(y) - cases)))
    # The order of a category's levels was fitted too.
    n_levels = len(np.unique(x[:, best])) if is_category[best] else 0
    if gain < max(_STRONG_AUC - 0.5, error * math.sqrt(2 * (LOG_ODDS + math.log(x.shape[1]) + n_levels))):
        return None
    rows = slice(_MOST_ROWS_FOR_THE_REST)
    others = np.delete(np.arange(x.shape[1]), best)
    return best if len(others) and _gain_of_all(ranks[rows, others], y_true[rows]) < gain / 2 else None


def _gain(ranks: np.ndarray, y_true: np.ndarray) -> np.ndarray:
    """AUC minus a half, (columns, classes), from ranks between 0 and 1."""
    share = y_true.mean(axis=0)
    return (ranks - ranks.mean(axis=0)).T @ y_true / np.maximum(len(ranks) * share * (1 - share), 1e-9)


def _gain_of_all(ranks: np.ndarray, y_true: np.ndarray) -> float:
    """The same for ridge regression on all these columns, with each row left out in turn."""
    centred = (ranks - ranks.mean(axis=0)) / np.maximum(ranks.std(axis=0), 1e-9)
    inverse = np.linalg.inv(centred @ centred.T + ranks.shape[1] * np.eye(len(ranks)))
    aims = y_true - y_true.mean(axis=0)
    left_out = aims - inverse @ aims / np.diag(inverse)[:, None]
    return float(np.diag(_gain(pd.DataFrame(left_out).rank(pct=True).to_numpy(), y_true)).mean())
