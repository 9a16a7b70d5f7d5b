"""Columns that hold the answer: relabelled copies of the target, and a few columns that all but determine it.

Among thousands of columns, or triples of them, some fit a small table by chance. So a finding counts only if it
describes the labels more briefly than chance would, once the search for it has been paid for.
"""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np

LOG_ODDS = math.log(1000)
_MOST_ERRORS = 0.02
_MOST_ERRORS_OF_GUESSING = 0.1
MOST_LEVELS = 30
_SHORTLIST = 16
MOST_ROWS = 2000
_MOST_CELLS = 2_000_000


class Giveaway(NamedTuple):
    """The positions of up to three columns, and the share of rows whose class they tell."""

    columns: tuple[int, ...]
    accuracy: float


def copies_of_target(values: np.ndarray, y: np.ndarray) -> list[int]:
    """The columns whose value follows from the labels alone: the target renamed, merged or, for several, combined."""
    labelled = (y >= 0).all(axis=1)
    if not labelled.any():
        return []
    patterns = np.zeros(np.count_nonzero(labelled), dtype=np.intp)
    for labels in y[labelled].T:
        patterns = np.unique(patterns * (labels.max() + 1) + labels, return_inverse=True)[1]
    n_patterns = patterns.max() + 1
    top = np.sort(values[np.flatnonzero(labelled)[:200]], axis=0)
    few_valued = np.count_nonzero(np.diff(top, axis=0) > 0, axis=0) < min(n_patterns, MOST_LEVELS)
    copies = []
    for position in np.flatnonzero(few_valued):
        column = values[labelled, position]
        known = ~np.isnan(column)
        # With a single value, being filled in is what the column says.
        if np.nanmax(column, initial=-np.inf) == np.nanmin(column, initial=np.inf):
            column, known = known.astype(float), np.ones_like(known)
        levels, codes = np.unique(column[known], return_inverse=True)
        if len(levels) < 2 or len(levels) > n_patterns or known.mean() < 0.5:
            continue
        counts = _cross_table(patterns[known], codes, len(levels))
        errors = len(codes) - counts.max(axis=1).sum()
        allowed = _MOST_ERRORS * (len(codes) - counts.sum(axis=0).max()) if y.shape[1] > 1 else 0
        if errors <= allowed and _beats_chance(counts, math.log(values.shape[1])):
            copies.append(int(position))
    return copies


def find_giveaway(values: np.ndarray, is_category: np.ndarray, y: np.ndarray, groups: np.ndarray) -> Giveaway | None:
    """The fewest columns, up to three, that tell the class of nearly every row. `y` is one target's codes."""
    # A patient's repeated records are not further evidence.
    rows = np.flatnonzero(y >= 0)
    rows = rows[np.unique(groups[rows] * (y.max() + 1) + y[rows], return_index=True)[1]]
    most = max(100, min(MOST_ROWS, _MOST_CELLS // values.shape[1]))
    if len(rows) > most:
        rows = np.random.default_rng(0).choice(rows, most, replace=False)
    classes, y = np.unique(y[rows], return_inverse=True)
    if len(classes) < 2:
        return None
    codes, cuts = _coarsen(values[rows], is_category, y)
    purity = [_purity(_cross_table(column, y, len(classes))) for column in codes.T]
    shortlist = sorted(np.argsort(purity)[::-1][:_SHORTLIST].tolist())
    allowed = min(_MOST_ERRORS * len(y), _MOST_ERRORS_OF_GUESSING * (len(y) - np.bincount(y).max()))
    for size in (1, 2, 3):
        found = []
        for columns in combinations(shortlist, size):
            cells = np.ravel_multi_index(tuple(codes[:, columns].T), codes[:, columns].max(axis=0) + 1)
            counts = _cross_table(cells, y, len(classes))
            errors = len(y) - counts.max(axis=1).sum()
            search = math.log(math.comb(values.shape[1], size)) + cuts[list(columns)].sum() * math.log(len(y))
            if errors <= allowed and _beats_chance(counts, search):
                found.append(Giveaway(columns, float(1 - errors / len(y))))
        if found:
            return max(found, key=lambda giveaway: giveaway.accuracy)
    return None


def _cross_table(cells: np.ndarray, outcomes: np.ndarray, n_outcomes: int) -> np.ndarray:
    """Counts of each outcome in each cell that has rows."""
    counts = np.bincount(cells * n_outcomes + outcomes, minlength=(cells.max() + 1) * n_outcomes)
    counts = counts.reshape(-1, n_outcomes)
    return counts[counts.any(axis=1)]


def _purity(counts: np.ndarray) -> float:
    """How often another row of the same cell has the same outcome."""
    return float(((counts * (counts - 1)).sum(axis=1) / np.maximum(counts.sum(axis=1) - 1, 1)).sum())


def _beats_chance(counts: np.ndarray, log_searched: float) -> bool:
    """Whether shuffled outcomes would hardly ever fit the cells this well, in any of the rules that were searched."""
    n_cells, n_outcomes = counts.shape
    rows, errors = counts.sum(), counts.sum() - counts.max(axis=1).sum()
    shuffles = math.lgamma(rows + 1) - sum(math.lgamma(count + 1) for count in counts.sum(axis=0))
    fitting = n_cells * math.log(n_outcomes) + math.log(math.comb(rows, errors)) + errors * math.log(n_outcomes - 1)
    return shuffles - fitting - log_searched > LOG_ODDS


def _coarsen(values: np.ndarray, is_category: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column as a few codes, 0 for missing, and how many cut points that took."""
    known = ~np.isnan(values)
    order = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, axis=0)
    rises = np.diff(ordered, axis=0) > 0
    ranks = np.zeros(values.shape, dtype=np.intp)
    np.put_along_axis(ranks, order[1:], np.cumsum(rises, axis=0), axis=0)
    as_it_is = ranks.max(axis=0) < np.where(is_category, MOST_LEVELS, 6)
    # A measurement is cut where it best parts the classes, taken in the order of their mean ranks.
    means = np.array([ranks[y == code].mean(axis=0) for code in range(y.max() + 1)])
    places = np.take_along_axis(means.argsort(axis=0).argsort(axis=0)[y], order, axis=0)
    present = ~np.isnan(ordered)
    below = np.arange(1, len(y))[:, None]
    above = np.maximum(known.sum(axis=0) - below, 1)
    bins = np.zeros(values.shape, dtype=np.intp)
    for place in range(y.max()):
        low = np.cumsum((places <= place) & present, axis=0)
        score = np.where(rises, low[:-1] ** 2 / below + (low[-1] - low[:-1]) ** 2 / above, -1)
        bins += values > np.take_along_axis(ordered, score.argmax(axis=0)[None], axis=0)
    return np.where(known, np.where(as_it_is, ranks, bins) + 1, 0), np.where(as_it_is, 0, y.max())
