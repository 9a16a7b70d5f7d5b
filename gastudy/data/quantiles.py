"""Quantiles of columns with gaps."""

from collections.abc import Sequence

import numpy as np


def column_quantiles(values: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """`np.nanquantile(values, shares, axis=0)` by one sort; numpy's own loops over what may be thousands of columns.

    A column with no value gives NaN.
    """
    ordered = values.T.copy() if len(values) else np.full((values.shape[1], 1), np.nan)
    ordered.sort()
    places = np.multiply.outer(shares, np.maximum((~np.isnan(ordered)).sum(axis=1) - 1, 0))
    below, columns = places.astype(int), np.arange(len(ordered))
    part = places - below
    return ordered[columns, below] * (1 - part) + ordered[columns, below + (part > 0)] * part
