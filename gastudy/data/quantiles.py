"""Quantiles of columns with missing values."""

from collections.abc import Sequence

import numpy as np


def column_quantiles(values: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """The quantiles of each column, interpolated linearly between its known values.

    This is `np.nanquantile(values, shares, axis=0)` by one sort. numpy's own loops over the columns, of which there may
    be thousands.

    Parameters
    ----------
    values : float array of shape (rows, columns)
        NaN means missing.
    shares : sequence of float
        Each from 0 to 1.

    Returns
    -------
    float array of shape (shares, columns)
        NaN for a column with no value.

    References
    ----------
    Hyndman RJ, Fan Y (1996). Sample quantiles in statistical packages. The American Statistician 50(4), 361-365.
    This is their definition 7.
    """
    n_rows, n_columns = values.shape
    ordered = values.T.copy() if n_rows else np.full((n_columns, 1), np.nan)  # (columns, rows)
    ordered.sort()  # NaN goes last.
    n_known = np.count_nonzero(~np.isnan(ordered), axis=1)
    last_rank = np.maximum(n_known - 1, 0)  # (columns,)

    ranks = np.multiply.outer(shares, last_rank)  # (shares, columns), and seldom whole
    rank_below = ranks.astype(int)
    rank_above = np.ceil(ranks).astype(int)
    weight_above = ranks - rank_below
    columns = np.arange(n_columns)
    return ordered[columns, rank_below] * (1 - weight_above) + ordered[columns, rank_above] * weight_above
