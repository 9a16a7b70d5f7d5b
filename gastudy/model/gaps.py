"""Filling the gaps of training rows so that no model can tell where they were."""

import numpy as np


def drawn_in(X: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """X with each NaN replaced by a draw from its column's other values. A column with no value gets zeros.

    One value for all gaps would mark them, and a test that is ordered for the sick would predict by being there.
    """
    gaps = np.isnan(X)
    if not gaps.any():
        return X
    X = X.copy()
    for column in np.flatnonzero(gaps.any(axis=0)):
        values, missing = X[:, column], gaps[:, column]
        # Drawing without replacement, for as long as the values last, adds the least noise.
        values[missing] = np.resize(rng.permutation(values[~missing]), missing.sum())
    return X
