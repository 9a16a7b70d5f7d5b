"""Target leakage: relabelled copies of the target, and a few columns that all but determine it.

Among thousands of columns, or triples of them, some fit a small table by chance. So a finding counts only if it
describes the labels more briefly than chance would, once the search for it has been paid for.

References
----------
Kaufman, Rosset, Perlich and Stitelman (2012). Leakage in data mining: formulation, detection, and avoidance. ACM
Transactions on Knowledge Discovery from Data 6(4).

Rissanen (1978). Modeling by shortest data description. Automatica 14(5).
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gastudy.data import thresholds

LOG_ODDS = math.log(thresholds.LEAKAGE_ODDS)

# For speed, the search reads a sample of the rows, which is smaller in a wide table.
MAX_SAMPLED_ROWS = 2000
_MIN_SAMPLED_ROWS = 100
_MAX_SAMPLED_CELLS = 2_000_000
# It combines up to so many of the columns that tell most on their own.
_MAX_COLUMNS_IN_LEAK = 3
_SHORTLIST_LENGTH = 16
# So many rows show of most columns that they have too many values to be a copy of the target.
_ROWS_FOR_FIRST_LOOK = 200


class LeakingColumns(NamedTuple):
    """The positions of up to three columns, and the share of rows whose class they tell."""

    columns: tuple[int, ...]
    accuracy: float


def copies_of_target(values: np.ndarray, y: np.ndarray) -> list[int]:
    """The columns whose value follows from the labels alone: the target renamed, merged or, for several, combined.

    `values` has shape (rows, columns), with categories as codes and NaN for missing. `y` has shape (rows, targets).
    """
    labelled = np.flatnonzero((y >= 0).all(axis=1))
    if not len(labelled):
        return []
    patterns = _label_patterns(y[labelled])
    n_patterns = patterns.max() + 1
    # A column that sums several targets up may be typed by hand, with slips. A copy of one target must be exact.
    error_share = thresholds.MAX_ERROR_SHARE_OF_LEAK if y.shape[1] > 1 else 0
    log_n_searched = math.log(values.shape[1])

    n_distinct = count_distinct(values[labelled[:_ROWS_FOR_FIRST_LOOK]])
    few_valued = np.flatnonzero(n_distinct <= min(n_patterns, thresholds.MAX_LEVELS_TO_CROSS_TABULATE))
    copies = []
    for position in few_valued:
        column = _with_ticks_as_yes_or_no(values[labelled, position])
        is_known = ~np.isnan(column)
        levels, codes = np.unique(column[is_known], return_inverse=True)
        if not 2 <= len(levels) <= n_patterns or is_known.mean() < thresholds.MIN_KNOWN_SHARE_OF_TARGET_COPY:
            continue
        counts = _contingency_table(patterns[is_known], codes, len(levels))
        errors_of_guessing = len(codes) - counts.sum(axis=0).max()
        if _n_errors(counts) <= error_share * errors_of_guessing and _beats_chance(counts, log_n_searched):
            copies.append(int(position))
    return copies


def find_leaking_columns(
    values: np.ndarray, is_category: np.ndarray, labels: np.ndarray, groups: np.ndarray
) -> LeakingColumns | None:
    """The fewest columns, up to three, that tell the class of nearly every row.

    Parameters
    ----------
    values : array of shape (rows, columns)
        With categories as codes and NaN for missing.
    is_category : bool array of shape (columns,)
    labels : int array of shape (rows,)
        One target's class codes, -1 where unknown.
    groups : int array of shape (rows,)
        Each row's patient.
    """
    n_columns = values.shape[1]
    rows = _sample_rows(labels, groups, n_columns)
    classes, labels = np.unique(labels[rows], return_inverse=True)
    if len(classes) < 2:
        return None
    codes, n_cuts = _discretise(values[rows], is_category, labels)

    purity = [_purity(_contingency_table(column, labels, len(classes))) for column in codes.T]
    purest_first = np.argsort(purity)[::-1]
    shortlist = sorted(purest_first[:_SHORTLIST_LENGTH].tolist())

    errors_of_guessing = len(rows) - np.bincount(labels).max()
    allowed_errors = min(
        thresholds.MAX_ERROR_SHARE_OF_LEAK * len(rows), thresholds.MAX_ERRORS_RELATIVE_TO_GUESSING * errors_of_guessing
    )
    for size in range(1, _MAX_COLUMNS_IN_LEAK + 1):
        leaks = []
        for columns in combinations(shortlist, size):
            counts = _contingency_table(_joint_codes(codes[:, columns]), labels, len(classes))
            n_errors = _n_errors(counts)
            # The search chose these columns among all, and each cut point among the rows.
            log_n_searched = math.log(math.comb(n_columns, size)) + n_cuts[list(columns)].sum() * math.log(len(rows))
            if n_errors <= allowed_errors and _beats_chance(counts, log_n_searched):
                leaks.append(LeakingColumns(columns, accuracy=float(1 - n_errors / len(rows))))
        if leaks:
            return max(leaks, key=lambda leak: leak.accuracy)
    return None


def count_distinct(values: np.ndarray) -> np.ndarray:
    """The number of different known values in each column, or 1 if it has none."""
    rises = np.diff(np.sort(values, axis=0), axis=0) > 0
    return 1 + np.count_nonzero(rises, axis=0)


def _label_patterns(y: np.ndarray) -> np.ndarray:
    """A code from 0 up for each row's combination of labels."""
    patterns = np.zeros(len(y), dtype=np.intp)
    for labels in y.T:
        # Renumbering after each target keeps the codes from overflowing.
        _, patterns = np.unique(patterns * (labels.max() + 1) + labels, return_inverse=True)
    return patterns


def _with_ticks_as_yes_or_no(column: np.ndarray) -> np.ndarray:
    """The column or, if it has a single value, 1 where it is filled in and 0 elsewhere, which is all that it says."""
    if np.nanmax(column, initial=-np.inf) == np.nanmin(column, initial=np.inf):
        return np.where(np.isnan(column), 0.0, 1.0)
    return column


def _sample_rows(labels: np.ndarray, groups: np.ndarray, n_columns: int) -> np.ndarray:
    """Labelled rows, one for each patient and class, since repeated records are not further evidence."""
    rows = np.flatnonzero(labels >= 0)
    patient_and_class = groups[rows] * (labels.max() + 1) + labels[rows]
    _, firsts = np.unique(patient_and_class, return_index=True)
    rows = rows[firsts]
    most = max(_MIN_SAMPLED_ROWS, min(MAX_SAMPLED_ROWS, _MAX_SAMPLED_CELLS // n_columns))
    if len(rows) > most:
        return np.random.default_rng(0).choice(rows, most, replace=False)
    return rows


def _joint_codes(codes: np.ndarray) -> np.ndarray:
    """One code for each row's combination of codes, from an array of shape (rows, columns)."""
    return np.ravel_multi_index(tuple(codes.T), codes.max(axis=0) + 1)


def _contingency_table(cells: np.ndarray, outcomes: np.ndarray, n_outcomes: int) -> np.ndarray:
    """Counts of shape (cells that have rows, outcomes), from each row's cell and outcome."""
    n_cells = cells.max() + 1
    counts = np.bincount(cells * n_outcomes + outcomes, minlength=n_cells * n_outcomes).reshape(n_cells, n_outcomes)
    return counts[counts.any(axis=1)]


def _n_errors(counts: np.ndarray) -> int:
    """The number of rows whose outcome is not the commonest of their cell."""
    return counts.sum() - counts.max(axis=1).sum()


def _purity(counts: np.ndarray) -> float:
    """The expected number of rows whose outcome is that of another row drawn from their cell."""
    agreeing_pairs = (counts * (counts - 1)).sum(axis=1)
    other_rows = np.maximum(counts.sum(axis=1) - 1, 1)
    return float((agreeing_pairs / other_rows).sum())


def _beats_chance(counts: np.ndarray, log_n_searched: float) -> bool:
    """Whether shuffled outcomes would hardly ever fit the cells this well, in any of the rules that were searched."""
    n_cells, n_outcomes = counts.shape
    n_rows = counts.sum()
    n_errors = _n_errors(counts)
    # The ways to arrange the outcomes over the rows: a multinomial coefficient.
    log_n_shuffles = math.lgamma(n_rows + 1) - sum(math.lgamma(total + 1) for total in counts.sum(axis=0))
    # Those that fit as well: an outcome for each cell, the rows that are errors, and another outcome for each of these.
    log_n_fitting = (
        n_cells * math.log(n_outcomes) + math.log(math.comb(n_rows, n_errors)) + n_errors * math.log(n_outcomes - 1)
    )
    return log_n_shuffles - log_n_fitting - log_n_searched > LOG_ODDS


def _discretise(values: np.ndarray, is_category: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn each column into a few codes: a code a value if it has few, and otherwise a band a class.

    Returns
    -------
    codes : int array of shape (rows, columns)
        From 1 up, and 0 for missing.
    n_cuts : int array of shape (columns,)
        The number of cut points that were fitted to the labels.
    """
    # Every array here has a column for each of the table's. Missing values sort last.
    order = np.argsort(values, axis=0)
    sorted_values = np.take_along_axis(values, order, axis=0)
    rises = np.diff(sorted_values, axis=0) > 0
    dense_ranks = np.zeros(values.shape, dtype=np.intp)
    np.put_along_axis(dense_ranks, order[1:], np.cumsum(rises, axis=0), axis=0)

    # Each column puts the classes in the order of their mean ranks, and is cut between each class and the next.
    n_cuts = labels.max()
    mean_ranks = np.array([dense_ranks[labels == code].mean(axis=0) for code in range(n_cuts + 1)])
    class_places = mean_ranks.argsort(axis=0).argsort(axis=0)  # (classes, columns)
    sorted_places = np.take_along_axis(class_places[labels], order, axis=0)  # (rows, columns)
    bands = np.zeros(values.shape, dtype=np.intp)
    for place in range(n_cuts):
        cuts = _best_cuts(sorted_values, rises, is_lower_class=sorted_places <= place)
        bands += np.where(values > cuts, 1, 0)

    most_values = np.where(is_category, thresholds.MAX_LEVELS_TO_CROSS_TABULATE, thresholds.MAX_VALUES_OF_GRADE)
    has_few_values = dense_ranks.max(axis=0) < most_values
    codes = 1 + np.where(has_few_values, dense_ranks, bands)
    return np.where(np.isnan(values), 0, codes), np.where(has_few_values, 0, n_cuts)


def _best_cuts(sorted_values: np.ndarray, rises: np.ndarray, is_lower_class: np.ndarray) -> np.ndarray:
    """For each column, the value after which a cut parts the lower classes from the rest with least Gini impurity.

    `rises` has a row for each place between two sorted rows. It marks the changes of value, where a cut can be made.
    """
    is_known = ~np.isnan(sorted_values)
    n_below = np.arange(1, len(sorted_values))[:, None]
    n_above = np.maximum(is_known.sum(axis=0) - n_below, 1)
    running_count = np.cumsum(is_lower_class & is_known, axis=0)
    lower_class_below = running_count[:-1]
    lower_class_above = running_count[-1] - lower_class_below
    purity = lower_class_below**2 / n_below + lower_class_above**2 / n_above  # (rows - 1, columns)
    best_places = np.where(rises, purity, -1).argmax(axis=0)
    return sorted_values[best_places, np.arange(sorted_values.shape[1])]
