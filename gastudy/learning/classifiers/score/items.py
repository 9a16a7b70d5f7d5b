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
ROWS_PER_CUT, FEWEST_CUTS, MOST_CUTS = 100, 8, 12
# No cut is sought in the outer shares of a measurement's values.
TAIL = 0.04


@dataclass(frozen=True)
class Items:
    """Item i holds where `X[:, column[i]] >= cut[i]`; a column of -1 stands for its feature's reference level.

    `feature` is a place in `blocks`.
    """

    feature: np.ndarray
    column: np.ndarray
    cut: np.ndarray
    blocks: list[list[int]]

    @classmethod
    def of(cls, sample: Sample, rules: PanelRules) -> Self:
        """The items of the most telling features. Whichever are chosen, they set no fewer than three patients apart."""
        blocks, features = list(sample.blocks.values()), _shortlist(sample, rules)
        categories = [feature for feature in features.tolist() if _is_category(sample.X[:, blocks[feature]])]
        numbers = np.array([c for f in features.tolist() if f not in categories for c in blocks[f]], dtype=int)
        column, cut = _cuts(sample, numbers)
        levels = [(f, level, 1.0) for f in categories for level in _levels(sample, blocks[f])]
        listed = np.vstack([np.c_[sample.feature_of_column[column], column, cut], *levels])
        return cls(listed[:, 0].astype(int), listed[:, 1].astype(int), listed[:, 2], blocks)

    def __len__(self) -> int:
        return len(self.cut)

    def hold_for(self, X: np.ndarray) -> np.ndarray:
        """Which items hold for each row, (rows, items)."""
        holds = X[:, self.column] >= self.cut
        for item in np.flatnonzero(self.column < 0):
            holds[:, item] = ~X[:, self.blocks[self.feature[item]]].any(axis=1)
        return holds

    def card(self, chosen: np.ndarray, points: np.ndarray, X: np.ndarray) -> Score:
        """The chosen items as bands, with each feature's lowest band among the rows of X at 0. It has no risks yet."""
        rises: defaultdict[int, Counter] = defaultdict(Counter)
        for item, worth in zip(chosen.tolist(), points.tolist(), strict=True):
            # Points for the reference level are points taken from every other.
            is_reference = self.column[item] < 0
            for column in self.blocks[self.feature[item]] if is_reference else [self.column[item]]:
                rises[column][self.cut[item]] += -worth if is_reference else worth
        cuts, bands = [np.empty(0)] * X.shape[1], [np.zeros(1, dtype=int)] * X.shape[1]
        for column, rise in rises.items():
            cuts[column] = np.array(sorted(cut for cut in rise if rise[cut]))
            bands[column] = np.cumsum([0, *(rise[cut] for cut in cuts[column])])
        card = Score(cuts, bands, 0.0, 0.0)
        for block in (self.blocks[feature] for feature in set(self.feature[chosen].tolist())):
            bands[block[0]] = bands[block[0]] - card.of_columns(np.array(block)).totals(X[:, block]).min()
        return card


def _shortlist(sample: Sample, rules: PanelRules) -> np.ndarray:
    """The affordable features that tell most alone, and those that tell most for their price."""
    further = rules.further_cost(rules.always[None])[0]
    affordable = np.flatnonzero(rules.cost(rules.always[None]) + further <= rules.budget)
    if len(affordable) <= MOST_FEATURES:
        return affordable
    residuals = (sample.y_true - sample.shares) * sample.sample_weight
    telling = np.zeros(len(further))
    np.maximum.at(telling, sample.feature_of_column, np.square(residuals @ asinh_standardised(sample.X)[0])[0])
    merits = [telling, telling / (further + further.mean() / 10)] if further.any() else [telling]
    best = [affordable[np.argsort(-merit[affordable], kind="stable")[:MOST_FEATURES]] for merit in merits]
    return np.union1d(best, np.flatnonzero(rules.always))


def roundest(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The roundest number above `low` and up to `high`; of several, the one nearest the middle."""
    exponent = np.floor(np.log10(high - low))
    # Dividing by a power of ten gives the very float that the printed number is read as.
    times, over = 10 ** exponent.clip(min=0), 10 ** (-exponent).clip(min=0)
    found = high
    for step in (1, 5, 10):
        nearest = np.floor((low + high) / 2 * over / times / step + 0.5) * step * times / over
        found = np.where((low < nearest) & (nearest <= high), nearest, found)
    return found + 0.0


def _is_category(block: np.ndarray) -> bool:
    return block.shape[1] > 1 and bool(((block == 0) | (block == 1)).all() and block.sum(axis=1).max() <= 1)


def _cuts(sample: Sample, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's values fall into equal shares, and each share offers its roundest number."""
    ordered = np.sort(sample.X[:, columns].T)
    shares = np.linspace(TAIL, 1 - TAIL, np.clip(len(sample) // ROWS_PER_CUT, FEWEST_CUTS, MOST_CUTS) + 1)
    edges = ordered[:, np.rint(shares * (len(sample) - 1)).astype(int)]
    # A finding that few patients have lies wholly in a tail.
    for end, inner in ((0, 1), (-1, -2)):
        edges[:, end] = np.where(edges[:, end] == edges[:, inner], ordered[:, end], edges[:, end])
    place, share = np.nonzero(np.diff(edges) > 0)
    column, cut = columns[place], roundest(edges[place, share], edges[place, share + 1])
    above = sample.X[:, column] >= cut
    band = above.copy()
    band[:, :-1] &= ~(above[:, 1:] & (column[:-1] == column[1:]))
    enough = np.minimum(_patients(band, sample), _patients(~above, sample)) >= FEWEST_PATIENTS
    return column[enough], cut[enough]


def _levels(sample: Sample, block: list[int]) -> list[int]:
    """The columns of a category's levels that may get points of their own, with -1 for the reference."""
    is_level = np.c_[sample.X[:, block] > 0, ~sample.X[:, block].any(axis=1)]
    patients = _patients(is_level, sample)
    is_rare = patients < FEWEST_PATIENTS
    # The levels without an item are scored alike, so together they too must be enough.
    if 0 < _patients(is_level[:, is_rare].any(axis=1, keepdims=True), sample)[0] < FEWEST_PATIENTS:
        is_rare[np.where(is_rare, np.inf, patients).argmin()] = True
    return np.array([*block, -1])[~is_rare].tolist()


def _patients(holds: np.ndarray, sample: Sample) -> np.ndarray:
    """For each column of `holds`, the patients with a row in it."""
    if sample.inverse_design_effect < 1:
        order = np.argsort(sample.groups, kind="stable")
        holds = np.logical_or.reduceat(holds[order], np.unique(sample.groups[order], return_index=True)[1])
    return holds.sum(axis=0)
