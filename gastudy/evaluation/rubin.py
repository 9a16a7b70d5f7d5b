"""Rubin's rules: one estimate and its uncertainty from those of several imputations."""

from typing import NamedTuple

import numpy as np

# White, Royston and Wood's rule of thumb is an imputation for each per cent of incomplete rows. It is kept to these.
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
    within = np.square(errors).mean(axis=0)
    between = values.var(axis=0, ddof=1) * (1 + 1 / n_imputations)
    total = within + between
    share_from_missing = between / total
    observed_degrees = (complete_degrees + 1) / (complete_degrees + 3) * complete_degrees * (1 - share_from_missing)
    degrees = 1 / (share_from_missing**2 / (n_imputations - 1) + 1 / observed_degrees)
    return PooledEstimates(values.mean(axis=0), np.sqrt(total), degrees)
