"""Rubin's rules: one estimate and its uncertainty from those of several imputations."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

# White, Royston and Wood advise one imputation for each per cent of incomplete rows. It is kept within these limits.
FEWEST_IMPUTATIONS = 20
MOST_IMPUTATIONS = 100


class PooledEstimates(NamedTuple):
    """Estimates with their standard errors, and the degrees of freedom of the t distribution for each."""

    values: np.ndarray
    errors: np.ndarray
    degrees_of_freedom: np.ndarray


def imputations_needed(share_incomplete: float) -> int:
    """A round number of imputations for this share of incomplete rows.

    References
    ----------
    White IR, Royston P, Wood AM (2011). Multiple imputation using chained equations: issues and guidance for practice.
    Stat Med 30:377-399.
    """
    return int(np.clip(10 * np.ceil(10 * share_incomplete), FEWEST_IMPUTATIONS, MOST_IMPUTATIONS))


def pooled_by_rubins_rules(values: np.ndarray, errors: np.ndarray, complete_degrees: float) -> PooledEstimates:
    """Pool along the first axis, which has an entry for each imputation. A single one is a fit to complete data.

    Parameters
    ----------
    values, errors : ndarray of shape (imputations, ...)
    complete_degrees : float
        The degrees of freedom that complete data would have: patients less coefficients.

    References
    ----------
    Rubin DB (1987). Multiple Imputation for Nonresponse in Surveys. Wiley.
    Barnard J, Rubin DB (1999). Small-sample degrees of freedom with multiple imputation. Biometrika 86:948-955.
    """
    n_imputations = len(values)
    if n_imputations == 1:
        return PooledEstimates(values[0], errors[0], np.full(errors[0].shape, np.inf))
    # The total variance is T = W + (1 + 1 / m) B, within and between the m imputations.
    within = np.square(errors).mean(axis=0)
    between = values.var(axis=0, ddof=1) * (1 + 1 / n_imputations)
    total = within + between
    share_from_missing = between / total
    # Barnard and Rubin: 1 / df = λ² / (m - 1) + 1 / observed df, where λ is the share of T due to missing values.
    observed_degrees = (complete_degrees + 1) / (complete_degrees + 3) * complete_degrees * (1 - share_from_missing)
    degrees = 1 / (share_from_missing**2 / (n_imputations - 1) + 1 / observed_degrees)
    return PooledEstimates(values.mean(axis=0), np.sqrt(total), degrees)


class JointTest(NamedTuple):
    """An F test. With infinite `denominator_degrees`, it is the chi-square test of `statistic * degrees`."""

    statistic: float
    degrees: int
    denominator_degrees: float
    p: float


def pooled_joint_test(values: np.ndarray, covariances: np.ndarray, complete_degrees: float = np.inf) -> JointTest:
    """Wald's test that several coefficients are all 0, pooled over imputations by the D1 statistic.

    Parameters
    ----------
    values : ndarray of shape (imputations, coefficients)
        A single imputation is a fit to complete data, and gets the plain chi-square test.
    covariances : ndarray of shape (imputations, coefficients, coefficients)
        Sandwich covariances make it a clustered test.
    complete_degrees : float
        Patients less coefficients. The pooled test is given no more degrees of freedom than that.

    References
    ----------
    Li KH, Raghunathan TE, Rubin DB (1991). Large-sample significance levels from multiply imputed data using
    moment-based statistics and an F reference distribution. J Am Stat Assoc 86:1065-1073.
    """
    n_imputations, n_tested = values.shape
    mean = values.mean(axis=0)
    within = covariances.mean(axis=0)
    # Inverted as correlations, or a coefficient in small units would be taken for rounding error.
    scales = np.sqrt(np.outer(within.diagonal(), within.diagonal()))
    precision = np.linalg.pinv(within / scales, hermitian=True) / scales
    wald = float(mean @ precision @ mean)
    deviations = values - mean
    between = deviations.T @ deviations / max(n_imputations - 1, 1)
    # The mean relative increase in variance that the missing values cause.
    increase = float((1 + 1 / n_imputations) * np.trace(between @ precision) / n_tested)
    if increase <= 0:
        return JointTest(wald / n_tested, n_tested, np.inf, float(chdtrc(n_tested, wald)))

    statistic = wald / (n_tested * (1 + increase))
    between_degrees = n_tested * (n_imputations - 1)
    if between_degrees > 4:
        degrees = 4 + (between_degrees - 4) * (1 + (1 - 2 / between_degrees) / increase) ** 2
    else:
        degrees = between_degrees * (1 + 1 / n_tested) * (1 + 1 / increase) ** 2 / 2
    degrees = min(degrees, complete_degrees)
    return JointTest(statistic, n_tested, degrees, float(fdtrc(n_tested, degrees, statistic)))
