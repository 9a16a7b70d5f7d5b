"""Statistics of features: how each differs between the classes, and how steadily a selector chooses them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr

# Added to each variance, so that a constant column still has degrees of freedom. Its square must not underflow.
_TINY_VARIANCE = np.finfo(float).eps ** 4


class _GroupMeans(NamedTuple):
    """The mean of each column over one of the two groups of rows that are compared."""

    means: np.ndarray  # (columns,)
    influence: np.ndarray  # (patients, columns); a column's squares add up to the variance of its mean
    degrees_of_freedom: np.ndarray  # (columns,)


def mean_differences(X: np.ndarray, in_class: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Compare each column's mean in a class with that in the other rows by Welch's test, clustered by patient.

    Parameters
    ----------
    X : ndarray of shape (rows, columns)
        NaN marks a missing value, which is left out.
    in_class : ndarray of bool, shape (rows,)
    groups : ndarray of shape (rows,)
        Each row's patient.

    Returns
    -------
    difference, p : ndarray of shape (columns,)
        The two-sided p is 1 where either side has fewer than two patients with a value.

    References
    ----------
    Welch BL (1947). The generalization of "Student's" problem when several different population variances are
    involved. Biometrika 34:28-35.
    """
    _, patient = np.unique(groups, return_inverse=True)
    rows_of_patient = csr_array((np.ones(len(X)), (patient, np.arange(len(X)))))  # (patients, rows)
    # Shifted by its maximum, so that a constant column is exactly zero and not rounding noise.
    shifted = X - np.fmax.reduce(X, axis=0)

    with np.errstate(divide="ignore", invalid="ignore"):
        inside = _group_means(shifted, in_class, rows_of_patient)
        outside = _group_means(shifted, ~in_class, rows_of_patient)
        difference = inside.means - outside.means
        standard_error = np.linalg.norm(inside.influence - outside.influence, axis=0)
        t_statistic = difference / standard_error
        degrees_of_freedom = _welch_degrees_of_freedom(inside, outside)

    p_value = 2 * stdtr(degrees_of_freedom, -np.abs(t_statistic))
    return difference, np.nan_to_num(p_value, nan=1.0)


def _group_means(X: np.ndarray, in_group: np.ndarray, rows_of_patient: csr_array) -> _GroupMeans:
    has_value = in_group[:, None] & ~np.isnan(X)  # (rows, columns)
    n_values = has_value.sum(axis=0)
    n_patients = np.count_nonzero(rows_of_patient @ has_value, axis=0)

    means = np.where(has_value, X, 0).sum(axis=0) / n_values
    row_influence = np.where(has_value, X - means, 0) / n_values
    bessel_correction = np.sqrt(n_patients / (n_patients - 1))
    return _GroupMeans(means, rows_of_patient @ row_influence * bessel_correction, n_patients - 1)


def _welch_degrees_of_freedom(first: _GroupMeans, second: _GroupMeans) -> np.ndarray:
    """Welch and Satterthwaite's (v₁ + v₂)² / (v₁² / df₁ + v₂² / df₂), for the variances v of the two means."""
    variances = np.square([first.influence, second.influence]).sum(axis=1) + _TINY_VARIANCE  # (2, columns)
    degrees_of_freedom = np.array([first.degrees_of_freedom, second.degrees_of_freedom])
    return variances.sum(axis=0) ** 2 / (variances**2 / degrees_of_freedom).sum(axis=0)


def nogueira_stability(frequencies: np.ndarray, n_selections: int) -> float:
    """Return Nogueira's Φ: 1 if every selection is the same, and about 0 if they are drawn at random.

    Parameters
    ----------
    frequencies : ndarray of shape (features,)
        The share of the selections that hold each feature, those never chosen included.
    n_selections : int
        Φ is NaN for fewer than two, and when all features or none are always chosen.

    References
    ----------
    Nogueira S, Sechidis K, Brown G (2018). On the stability of feature selection algorithms. Journal of Machine
    Learning Research 18(174):1-54.
    """
    mean_frequency = float(np.mean(frequencies))
    if n_selections < 2 or mean_frequency in (0.0, 1.0):
        return np.nan
    bessel_correction = n_selections / (n_selections - 1)
    variance = bessel_correction * float(np.mean(frequencies * (1 - frequencies)))
    variance_by_chance = mean_frequency * (1 - mean_frequency)
    return 1 - variance / variance_by_chance
