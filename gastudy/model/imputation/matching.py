"""Predictive mean matching: a training row's missing value is redrawn from measured patients who are like it.

The column model takes every relation to be linear on its latent scale. Where one is not, as for an uncommon finding, a
skewed marker or a U-shaped risk, its draws would bias the ratios. Here it only says which patients are alike.

References
----------
Morris TP, White IR, Royston P (2014). Tuning multiple imputation by predictive mean matching and local residual draws.
BMC Med Res Methodol 14:75.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

# A row draws among its nearest donors: as many as the square root of their number, within these limits.
FEWEST_DONORS = 3
MOST_DONORS = 10
# Equal predictions are moved apart by up to this much, so that the same few of many equal donors do not serve everyone.
TIE_BREAK = 1e-6


class MatchedColumn(NamedTuple):
    """One column of the training rows.

    Attributes
    ----------
    latent : ndarray of shape (rows, latent columns)
    predicted : ndarray like `latent`
        What the rest of each row, with its outcome, says of `latent`.
    is_missing : bool array of shape (rows,)
    """

    latent: np.ndarray
    predicted: np.ndarray
    is_missing: np.ndarray


def rows_to_copy(
    column: MatchedColumn, strata: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each row that lacks the value, a measured row whose value it is to take.

    That is the value nearest to the row's own prediction plus a donor's residual. Donors come from the row's stratum,
    which is its outcome, and are drawn in proportion to their `weights`.
    """
    latent, predicted, is_missing = column
    predicted = predicted + TIE_BREAK * rng.random(predicted.shape)
    wanted = predicted.copy()
    for recipients, donors in _by_stratum(is_missing, strata):
        n_nearest = int(np.clip(np.sqrt(len(donors)), FEWEST_DONORS, MOST_DONORS))
        nearest = donors[_nearest(predicted[donors], predicted[recipients], min(n_nearest, len(donors)))]
        # The largest of weights over exponential draws is each one's with a chance in proportion to its weight.
        choice = (weights[nearest] / rng.standard_exponential(nearest.shape)).argmax(axis=1)
        donor = nearest[np.arange(len(nearest)), choice]
        wanted[recipients] += latent[donor] - predicted[donor]

    measured = np.flatnonzero(~is_missing)
    distinct, first_rows = np.unique(latent[measured], axis=0, return_index=True)
    return measured[first_rows[_nearest(distinct, wanted[is_missing], 1)[:, 0]]]


def _by_stratum(is_missing: np.ndarray, strata: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The rows that lack the value, and their donors. A stratum with too few of its own may use any."""
    for stratum in np.unique(strata[is_missing]):
        is_inside = strata == stratum
        donors = np.flatnonzero(is_inside & ~is_missing)
        if len(donors) < FEWEST_DONORS:
            donors = np.flatnonzero(~is_missing)
        yield np.flatnonzero(is_inside & is_missing), donors


def _nearest(points: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """The places of each query's nearest points, (queries, count)."""
    # Imported here, since it is slow to load and using a saved model never needs it.
    from scipy.spatial import KDTree

    tree = KDTree(points, balanced_tree=False)
    _, places = tree.query(queries, k=count)
    return places.reshape(len(queries), count)
