"""A closed-form screen for pairs of columns that matter together, used to seed the searches."""

import numpy as np

# Pairs grow with the square of the columns, so a wide table offers only its most promising ones.
MAX_COLUMNS = 400


def promising_pairs(scaled: np.ndarray, residuals: np.ndarray, count: int) -> np.ndarray:
    """The `count` column pairs whose product best explains the residuals, (outputs, rows); best first.

    A column may pair with itself, which finds outcomes that rise at both of its ends.
    """
    columns = np.argsort(-np.square(residuals @ scaled).sum(axis=0), kind="stable")[:MAX_COLUMNS]
    values = scaled[:, columns].astype(np.float32)
    squares = values * values
    evidence = np.zeros((len(columns), len(columns)), dtype=np.float32)
    for residual in residuals.astype(np.float32):
        # A squared z-score with a sandwich variance, so that a few extreme rows cannot make a pair.
        evidence += np.square((values.T * residual) @ values) / ((squares.T * residual**2) @ squares + 1e-6)
    first, second = np.triu_indices(len(columns))
    best = np.argsort(-evidence[first, second], kind="stable")[:count]
    return columns[np.c_[first[best], second[best]]]
