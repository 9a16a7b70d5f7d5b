"""The yes-or-no items that a score may give points for: a value at or above a round cut, or a category's level."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np

from gastudy.data.small_groups import FEWEST_PATIENTS
from gastudy.learning.panels import PanelRules
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Score
from gastudy.model.scaling import asinh_standardised

# Only so many features offer items, since a longer list gave no better cards on public tables.
MOST_FEATURES = 40
# Heuristic: a measurement offers one cut for about this many rows, within these limits.
ROWS_PER_CUT = 100
FEWEST_CUTS = 8
MOST_CUTS = 12
# No cut is sought in this share of a measurement's values at either end.
TAIL = 0.04
# A category's reference level has no column of its own: it is the rows that have 0 in all the others.
REFERENCE_LEVEL = -1


@dataclass(frozen=True)
class Items:
    """The candidate items. Item i holds where `X[:, column[i]] >= cut[i]`.

    Attributes
    ----------
    feature : int array of shape (items,)
        The position of each item's feature in `blocks`.
    column : int array of shape (items,)
        Its column of X, or `REFERENCE_LEVEL`.
    cut : array of shape (items,)
        For a category's level, 1.
    blocks : list of lists of int
        The columns of X that make up each feature.
    """

    feature: np.ndarray
    column: np.ndarray
    cut: np.ndarray
    blocks: list[list[int]]

    @classmethod
    def of(cls, sample: Sample, rules: PanelRules) -> Self:
        """The items of the shortlisted features. Every band that they can form holds at least three patients."""
        blocks = list(sample.blocks.values())
        numeric_columns: list[int] = []
        level_features: list[int] = []
        level_columns: list[int] = []
        for feature in _shortlist(sample, rules).tolist():
            if _is_one_hot(sample.X[:, blocks[feature]]):
                levels = _levels(sample, blocks[feature])
                level_columns += levels
                level_features += [feature] * len(levels)
            else:
                numeric_columns += blocks[feature]

        cut_columns, cuts = _cuts(sample, np.array(numeric_columns, dtype=int))
        return cls(
            feature=np.array([*sample.feature_of_column[cut_columns], *level_features], dtype=int),
            column=np.array([*cut_columns, *level_columns], dtype=int),
            cut=np.concatenate([cuts, np.ones(len(level_columns))]),
            blocks=blocks,
        )

    def __len__(self) -> int:
        return len(self.cut)

    def hold_for(self, X: np.ndarray) -> np.ndarray:
        """Which items hold for each row, (rows, items)."""
        holds = X[:, self.column] >= self.cut
        for item in np.flatnonzero(self.column == REFERENCE_LEVEL).tolist():
            holds[:, item] = ~X[:, self._block_of(item)].any(axis=1)
        return holds

    def card(self, chosen: np.ndarray, points: np.ndarray, X: np.ndarray) -> Score:
        """The chosen items as bands, with each feature's lowest band among the rows of X at 0. It has no risks yet."""
        # A column without an item has no cut, and one band of 0 points.
        n_columns = X.shape[1]
        cuts = [np.empty(0)] * n_columns
        band_points = [np.zeros(1, dtype=int)] * n_columns
        for column, rise_by_cut in self._rises(chosen, points).items():
            cuts[column] = np.array(sorted(cut for cut, rise in rise_by_cut.items() if rise != 0))
            rises = [rise_by_cut[cut] for cut in cuts[column]]
            band_points[column] = np.cumsum([0, *rises])

        # A feature's points are the sum over its columns, so shifting those of its first column shifts them all.
        unshifted = Score(cuts, band_points, intercept=0.0, slope=0.0)
        shifted_points = list(band_points)
        for feature in np.unique(self.feature[chosen]):
            block = self.blocks[feature]
            fewest_points = unshifted.of_columns(np.array(block)).totals(X[:, block]).min()
            shifted_points[block[0]] = band_points[block[0]] - fewest_points
        return Score(cuts, shifted_points, intercept=0.0, slope=0.0)

    def _rises(self, chosen: np.ndarray, points: np.ndarray) -> dict[int, Counter[float]]:
        """By column and then by cut, how far the points rise there."""
        rises: defaultdict[int, Counter[float]] = defaultdict(Counter)
        for item, item_points in zip(chosen.tolist(), points.tolist(), strict=True):
            cut = self.cut[item]
            if self.column[item] == REFERENCE_LEVEL:
                # Points for the reference level are points taken from every other.
                for column in self._block_of(item):
                    rises[column][cut] -= item_points
            else:
                rises[self.column[item]][cut] += item_points
        return rises

    def _block_of(self, item: int) -> list[int]:
        return self.blocks[self.feature[item]]


def _shortlist(sample: Sample, rules: PanelRules) -> np.ndarray:
    """The affordable features most associated with the outcome, and those most associated for their price."""
    forced_panel = rules.always[None]
    extra_cost = rules.further_cost(forced_panel)[0]  # (features,)
    affordable = np.flatnonzero(rules.cost(forced_panel) + extra_cost <= rules.budget)
    if len(affordable) <= MOST_FEATURES:
        return affordable

    # A feature's strength is the largest squared covariance of one of its columns with the outcome.
    scaled, _, _ = asinh_standardised(sample.X)
    residuals = (sample.y_true - sample.shares) * sample.sample_weight
    strength_by_column = np.square(residuals @ scaled)[0]
    strength = np.zeros(len(extra_cost))
    np.maximum.at(strength, sample.feature_of_column, strength_by_column)

    def best_by(merit: np.ndarray) -> np.ndarray:
        best_first = np.argsort(-merit[affordable], kind="stable")
        return affordable[best_first[:MOST_FEATURES]]

    shortlist = np.union1d(best_by(strength), np.flatnonzero(rules.always))
    if extra_cost.any():
        # Every price is raised by a tenth of the mean, so that a free feature is not infinitely good value.
        strength_for_price = strength / (extra_cost + extra_cost.mean() / 10)
        shortlist = np.union1d(shortlist, best_by(strength_for_price))
    return shortlist


def _is_one_hot(columns: np.ndarray) -> bool:
    """Whether a feature's columns are several of 0 and 1, with at most one 1 in a row."""
    if columns.shape[1] == 1:
        return False
    holds_indicators = ((columns == 0) | (columns == 1)).all()
    return bool(holds_indicators and columns.sum(axis=1).max() <= 1)


def _cuts(sample: Sample, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The column and the value of each cut: the roundest number in each of a column's quantile bins.

    Cuts come column by column, in rising order.
    """
    edges = _bin_edges(sample.X[:, columns])
    position, bin_number = np.nonzero(np.diff(edges) > 0)
    column = columns[position]
    cut = roundest(edges[position, bin_number], edges[position, bin_number + 1])

    # A cut needs enough patients below it, and in its band: from it up to the column's next cut.
    reaches = sample.X[:, column] >= cut  # (rows, cuts)
    has_next_cut = column[:-1] == column[1:]
    reaches_next = np.zeros_like(reaches)
    reaches_next[:, :-1] = reaches[:, 1:] & has_next_cut
    n_in_band = _count_patients(reaches & ~reaches_next, sample)
    n_below = _count_patients(~reaches, sample)
    is_kept = (n_in_band >= FEWEST_PATIENTS) & (n_below >= FEWEST_PATIENTS)
    return column[is_kept], cut[is_kept]


def _bin_edges(values: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles of each column between its tails, (columns, bins + 1)."""
    n_rows = len(values)
    n_bins = np.clip(n_rows // ROWS_PER_CUT, FEWEST_CUTS, MOST_CUTS)
    quantile_levels = np.linspace(TAIL, 1 - TAIL, n_bins + 1)
    ranks = np.rint(quantile_levels * (n_rows - 1)).astype(int)
    ordered = np.sort(values.T)  # (columns, rows)
    edges = ordered[:, ranks]

    # A finding that few patients have lies wholly in a tail. So an outer bin without width reaches to the extreme.
    edges[:, 0] = np.where(edges[:, 0] == edges[:, 1], ordered[:, 0], edges[:, 0])
    edges[:, -1] = np.where(edges[:, -1] == edges[:, -2], ordered[:, -1], edges[:, -1])
    return edges


def roundest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The roundest number above `low` and up to `high`; of several, the one nearest the middle."""
    # For 62 to 71, the unit is 1, and the multiples of 1, 5 and 10 nearest the middle are 67, 65 and 70: so 70.
    # The unit is the power of ten just below the range's width. A unit below 1 is applied by dividing, because
    # 3 / 10 gives exactly the float 0.3, and 3 * 0.1 does not.
    exponent = np.floor(np.log10(high - low))
    multiplier = 10 ** exponent.clip(min=0)
    divisor = 10 ** (-exponent).clip(min=0)
    middle_in_units = (low + high) / 2 * divisor / multiplier

    found = high
    for units in (1, 5, 10):
        nearest_in_units = np.floor(middle_in_units / units + 0.5) * units
        nearest = nearest_in_units * multiplier / divisor
        is_in_range = (low < nearest) & (nearest <= high)
        found = np.where(is_in_range, nearest, found)
    return found + 0.0  # This turns -0.0 into 0.0.


def _levels(sample: Sample, block: list[int]) -> list[int]:
    """The columns of a category's levels that may get points of their own, and `REFERENCE_LEVEL` if that may."""
    one_hot = sample.X[:, block] > 0
    is_level = np.column_stack([one_hot, ~one_hot.any(axis=1)])  # (rows, levels), with the reference last
    n_patients = _count_patients(is_level, sample)
    gets_item = n_patients >= FEWEST_PATIENTS

    # All levels without an item share one band, which needs enough patients too. If it has too few, the rarest level
    # that has an item loses its item and joins that band.
    has_no_item = ~is_level[:, gets_item].any(axis=1)
    (n_without_item,) = _count_patients(np.reshape(has_no_item, (-1, 1)), sample)
    if 0 < n_without_item < FEWEST_PATIENTS:
        next_rarest = np.where(gets_item, n_patients, np.inf).argmin()
        gets_item[next_rarest] = False
    return np.array([*block, REFERENCE_LEVEL])[gets_item].tolist()


def _count_patients(is_marked: np.ndarray, sample: Sample) -> np.ndarray:
    """For each column of a (rows, n) mask, how many patients have a row that it marks."""
    if sample.repeats_patients:
        by_patient = np.argsort(sample.groups, kind="stable")
        _, first_rows = np.unique(sample.groups[by_patient], return_index=True)
        is_marked = np.logical_or.reduceat(is_marked[by_patient], first_rows)  # (patients, n)
    return np.count_nonzero(is_marked, axis=0)
