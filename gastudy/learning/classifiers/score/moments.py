"""The items on the training rows: how they vary together, and the risk that all of them together suggest."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import eigh

# The ridge penalties to choose from, in patients, (penalties, 1).
PENALTIES = np.geomspace(1, 10_000, 25)[:, None]
# No fit is taken to leave less than this share of the variance unexplained, or its log-likelihood would be infinite.
LEAST_UNEXPLAINED = 1e-4
# In single precision, a share of the rows below this may be only rounding error.
ROUNDING_ERROR = 1e-5


class SmoothedRisk(NamedTuple):
    """Each row's risk by a ridge regression, and the log of that regression's Bayes factor against no signal."""

    risk: np.ndarray
    log_bayes_factor: float


@dataclass(frozen=True)
class Moments:
    """The weighted means and covariances of the items, in single precision.

    Attributes
    ----------
    holds : array of shape (rows, items)
        1 where an item holds for a row, and else 0.
    sample_weight : array of shape (rows,)
        How much each row counts. These sum to 1.
    means : array of shape (items,)
    covariances : array of shape (items, items)
    """

    holds: np.ndarray
    sample_weight: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def of(cls, holds: np.ndarray, sample_weight: np.ndarray) -> Self:
        holds = holds.astype(np.float32)
        sample_weight = (sample_weight / sample_weight.sum()).astype(np.float32)
        means = sample_weight @ holds
        weighted = holds * np.sqrt(sample_weight)[:, None]
        return cls(holds, sample_weight, means, covariances=weighted.T @ weighted - np.outer(means, means))

    def implies(self) -> np.ndarray:
        """At [i, j], whether item j holds in every row where item i does."""
        # P(i and not j) = P(i) - P(i and j), and P(i and j) = cov(i, j) + P(i) P(j).
        share_with_i_but_not_j = self.means[:, None] * (1 - self.means) - self.covariances
        less_than_any_row = max(self.sample_weight.min() / 2, ROUNDING_ERROR)
        return share_with_i_but_not_j < less_than_any_row

    def smoothed(self, y_true: np.ndarray, n_patients: float) -> SmoothedRisk:
        """Linear ridge regression of the labels on all the items, with the penalty of greatest marginal likelihood.

        The fitted risks have less noise than the labels, so a card that is fitted to them overfits less.
        """
        mean, deviation = self._mean_and_deviation(y_true)
        # On the items' principal axes, the fit has a closed form for every penalty at once.
        eigenvalues, axes = eigh(self.covariances, driver="evd", check_finite=False)
        covariance_by_axis = self.covariances_with(y_true) @ axes
        penalised_variances = eigenvalues.clip(0) + PENALTIES / n_patients  # (penalties, axes)

        # For eigenvalues d, penalty λ and n patients, log BF = -½ [Σ log(1 + nd / λ) + n log(1 - explained)].
        explained = (covariance_by_axis**2 / penalised_variances).sum(axis=1)
        unexplained = (1 - explained).clip(LEAST_UNEXPLAINED)
        complexity = np.log(penalised_variances * n_patients / PENALTIES).sum(axis=1)
        log_bayes_factors = -(complexity + n_patients * np.log(unexplained)) / 2

        best = log_bayes_factors.argmax()
        slope_by_axis = (deviation * covariance_by_axis / penalised_variances[best]).astype(np.float32)
        slopes = axes @ slope_by_axis
        centred_risk = (self.holds @ slopes - self.means @ slopes).astype(float)
        return SmoothedRisk(mean + centred_risk, float(log_bayes_factors[best]))

    def covariances_with(self, values: np.ndarray) -> np.ndarray:
        """Each item's covariance with a value for each row, once those values are standardised."""
        mean, deviation = self._mean_and_deviation(values)
        weighted_z_scores = (self.sample_weight * (values - mean) / deviation).astype(np.float32)
        return weighted_z_scores @ self.holds

    def covariances_with_values_and_ranks(self, values: np.ndarray) -> np.ndarray:
        """The mean of `covariances_with` for the values and for their ranks.

        An AUC looks only at ranks, but ranks alone would magnify the stretches where the values hardly differ.
        """
        _, level_of_row = np.unique(values, return_inverse=True)
        weight_of_level = np.bincount(level_of_row, self.sample_weight)
        mid_ranks = weight_of_level.cumsum() - weight_of_level / 2
        return (self.covariances_with(values) + self.covariances_with(mid_ranks[level_of_row])) / 2

    def _mean_and_deviation(self, values: np.ndarray) -> tuple[float, float]:
        """The weighted mean, and the standard deviation, which is kept above 0 so that it can divide."""
        mean = float(np.average(values, weights=self.sample_weight))
        variance = self.sample_weight @ (values - mean) ** 2
        return mean, float(np.sqrt(variance)) + 1e-9
