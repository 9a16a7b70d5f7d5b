"""Whether a measurement, taken alone, is higher or lower in a class than in the other rows."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr


def mean_differences(X: np.ndarray, in_class: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare each column's mean in a class with that in the other rows by Welch's test, counting patients.

    Parameters
    ----------
    X : ndarray of shape (rows, columns)
        NaN marks a missing value, which is left out.
    in_class : ndarray of bool, shape (rows,)
    groups : ndarray of shape (rows,)

    Returns
    -------
    difference, p : ndarray of shape (columns,)
        The two-sided p is 1 where either side has fewer than two patients with a value.
    """
    _, patient = np.unique(groups, return_inverse=True)
    rows_of_patient = csr_array((np.ones(len(X)), (patient, np.arange(len(X)))))
    # Centred, so that a constant column is exactly zero and not rounding noise.
    X = X - np.fmax.reduce(X, axis=0)
    means, influences, freedoms = [], [], []
    with np.errstate(divide="ignore", invalid="ignore"):
        for side in (in_class, ~in_class):
            known = side[:, None] & ~np.isnan(X)
            patients = np.count_nonzero(rows_of_patient @ known, axis=0)
            means.append(np.where(known, X, 0).sum(axis=0) / known.sum(axis=0))
            deviations = np.where(known, X - means[-1], 0) / known.sum(axis=0)
            influences.append(rows_of_patient @ deviations * np.sqrt(patients / (patients - 1)))
            freedoms.append(patients - 1)
        difference = means[0] - means[1]
        t = difference / np.linalg.norm(influences[0] - influences[1], axis=0)
        variances = np.square(influences).sum(axis=1) + np.finfo(float).eps ** 4
        freedom = variances.sum(axis=0) ** 2 / (variances**2 / freedoms).sum(axis=0)
    return difference, np.nan_to_num(2 * stdtr(freedom, -np.abs(t)), nan=1.0)
