"""Whether a few columns carry the signal or many share it, as a prior variance for each column's weight.

This is a spike-and-slab model. In a linear regression of the outcome, every weight has a small *background* variance,
and a few *large effects* have a large one as well. The marginal likelihood of that mixture is a closed form. It is
averaged over the background's strength, and over the sets of large effects that a forward search meets.

References
----------
George EI, McCulloch RE. Variable selection via Gibbs sampling. Journal of the American Statistical Association
1993;88(423):881-889.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from gastudy.learning.regularisation import principal_axes
from gastudy.learning.sample import Sample

# Variances are multiples of the noise's. The backgrounds are totals over all the columns.
BACKGROUNDS = np.array([0, 0.01, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 2, 6])
LARGE_VARIANCE = 0.1
# A signal that needs more large effects than this is left to the background.
MOST_LARGE = 12
# The prior odds on each further large effect, whichever column has it.
FURTHER_ODDS = 0.5
# A column's share of the background is this, plus the chi-square of its own association with the outcome.
EVEN_SHARE = 1
# The same rows set the variances and fit the weights, so multiply the variances by this. Set on the development tables.
CAUTION = 0.5
# Models this far below the best, in log-probability, end the forward search.
NEGLIGIBLE = 5
# The variances are divided by the share of noise, so a perfect fit must not bring that to zero.
LEAST_UNEXPLAINED = 0.01
# There is a model for each background. `array[EACH_MODEL, columns]` picks each model's entry for its own column.
EACH_MODEL = np.arange(len(BACKGROUNDS))


class SparsityPosterior(NamedTuple):
    """The mean background, each column's probability of a large effect, and the share of the variance that is noise."""

    background: float
    probability_large: np.ndarray
    unexplained: float


class _Extensions(NamedTuple):
    """What each model would become if each column got a large effect. All are (backgrounds, columns)."""

    pivots: np.ndarray
    log_determinants: np.ndarray
    residuals: np.ndarray
    log_likelihoods: np.ndarray


def weight_variances(scaled: np.ndarray, sample: Sample) -> np.ndarray:
    """The prior variances, (columns,), for a logistic regression of a sample's one target on standardised columns."""
    if sample.contrasts.size == 0:
        return np.zeros(scaled.shape[1])
    outcome_variance = (sample.shares * (1 - sample.shares)).mean()
    return _variances(scaled, sample, sample.contrasts, outcome_variance)


def hazard_variances(scaled: np.ndarray, sample: Sample, residuals: np.ndarray, event_share: float) -> np.ndarray:
    """The prior variances, (columns,), for a Cox regression, from the martingale residuals of the null model."""
    contrasts = orth(sample.centred(residuals[:, None]))
    if contrasts.size == 0:
        return np.zeros(scaled.shape[1])
    # A count of events has its mean as its variance.
    return _variances(scaled, sample, contrasts, event_share)


def _variances(scaled: np.ndarray, sample: Sample, unit_contrasts: np.ndarray, outcome_variance: float) -> np.ndarray:
    # Scaled so that sums of squares are those of as many independent rows as there are patients.
    n_patients = len(sample) * sample.inverse_design_effect
    columns = sample.centred(scaled) * np.sqrt(n_patients)
    contrasts = unit_contrasts * np.sqrt(n_patients)
    posterior = _posterior(columns, contrasts, n_patients)

    chi_squares = np.square(contrasts.T @ columns).mean(axis=0) / n_patients
    relevance = EVEN_SHARE + chi_squares
    background = posterior.background * relevance / relevance.sum()
    variances = CAUTION * (background + LARGE_VARIANCE * posterior.probability_large)
    # As in discriminant analysis, a weight on the log-odds is the linear weight over the noise's variance.
    return variances / (posterior.unexplained * outcome_variance)


def _posterior(columns: np.ndarray, contrasts: np.ndarray, n_patients: float) -> SparsityPosterior:
    """Average over the backgrounds, and over the number of large effects."""
    n_columns = columns.shape[1]
    models = _MixtureModels(columns, contrasts, n_patients)
    # Each list has an entry for 0, 1, 2... large effects, which is an array over the backgrounds.
    log_evidence = [models.log_likelihood(models.log_determinant, models.residual)]
    probability_large = [np.zeros(models.is_large.shape)]
    residuals = [models.residual]

    log_prior = 0.0
    for n_large in range(min(MOST_LARGE, n_columns)):
        # The C(p, k) sets of k large effects share a prior evenly, and C(p, k) / C(p, k + 1) = (k + 1) / (p - k).
        log_prior += np.log(FURTHER_ODDS * (n_large + 1) / (n_columns - n_large))
        extensions = models.extensions()
        log_posteriors = extensions.log_likelihoods + log_prior  # (backgrounds, columns)

        # The evidence sums over every column that could come next, but the search goes on from the best alone.
        best = log_posteriors.argmax(axis=1)
        highest = log_posteriors[EACH_MODEL, best]
        odds = np.exp(log_posteriors - highest[:, None])
        log_evidence.append(highest + np.log(odds.sum(axis=1)))
        probability_next = odds / odds.sum(axis=1, keepdims=True)
        probability_large.append(np.where(models.is_large, 1, probability_next))
        residuals.append(extensions.residuals[EACH_MODEL, best])
        if log_evidence[-1].max() < np.max(log_evidence) - NEGLIGIBLE:
            break
        models.add_large_effect(best, extensions)

    probabilities = np.exp(log_evidence - np.max(log_evidence))  # (sizes, backgrounds)
    probabilities /= probabilities.sum()
    unexplained = float((probabilities * residuals).sum()) / (n_patients * contrasts.shape[1])
    return SparsityPosterior(
        background=float(probabilities.sum(axis=0) @ BACKGROUNDS),
        probability_large=np.tensordot(probabilities, probability_large),
        unexplained=max(unexplained, LEAST_UNEXPLAINED),
    )


class _MixtureModels:
    """A linear model for each of `BACKGROUNDS`, to which large effects are added one at a time.

    X is the columns, Y the contrasts, and K a model's covariance between rows: I + X diag(variances) Xᵀ. K is never
    built. The attributes start from a closed form on the principal axes, and a large effect updates them by rank one.

    Attributes
    ----------
    is_large : bool array of shape (backgrounds, columns)
    cross : array of shape (backgrounds, contrasts, columns)
        YᵀK⁻¹X.
    squares : array of shape (backgrounds, columns)
        The diagonal of XᵀK⁻¹X.
    residual, log_determinant : arrays of shape (backgrounds,)
        The trace of YᵀK⁻¹Y, and log |K|.
    factor : array of shape (backgrounds, large effects, columns)
        The Cholesky factor of what the large effects have taken out of XᵀK⁻¹X.
    """

    def __init__(self, columns: np.ndarray, contrasts: np.ndarray, n_patients: float) -> None:
        n_columns = columns.shape[1]
        self.n_patients = n_patients
        self.n_contrasts = contrasts.shape[1]
        self.axes = principal_axes(columns.T[None])[0].T  # (columns, axes)
        self.eigenvalues = np.square(columns @ self.axes).sum(axis=0)

        weight_variance = BACKGROUNDS[:, None] / n_columns
        self.shrinkage = 1 / (1 + weight_variance * self.eigenvalues)  # K⁻¹ on the axes: (backgrounds, axes)
        cross_on_axes = contrasts.T @ columns @ self.axes  # (contrasts, axes)
        explained = (weight_variance * self.shrinkage) @ np.square(cross_on_axes).sum(axis=0)

        self.is_large = np.zeros((len(BACKGROUNDS), n_columns), dtype=bool)
        self.cross = (self.shrinkage[:, None] * cross_on_axes) @ self.axes.T
        self.squares = (self.shrinkage * self.eigenvalues) @ np.square(self.axes).T
        self.residual = n_patients * self.n_contrasts - explained
        self.log_determinant = -np.log(self.shrinkage).sum(axis=1)
        self.factor = np.empty((len(BACKGROUNDS), 0, n_columns))

    def log_likelihood(self, log_determinant: np.ndarray, residual: np.ndarray) -> np.ndarray:
        """The log marginal likelihood up to a constant, with the noise's variance integrated out."""
        return -self.n_contrasts / 2 * (log_determinant + (self.n_patients - 1) * np.log(residual.clip(1e-9)))

    def extensions(self) -> _Extensions:
        """A column that has a large effect already gets a log-likelihood of -inf."""
        pivots = self.squares.clip(0) + 1 / LARGE_VARIANCE
        log_determinants = self.log_determinant[:, None] + np.log(LARGE_VARIANCE * pivots)
        residuals = self.residual[:, None] - np.square(self.cross).sum(axis=1) / pivots
        log_likelihoods = np.where(self.is_large, -np.inf, self.log_likelihood(log_determinants, residuals))
        return _Extensions(pivots, log_determinants, residuals, log_likelihoods)

    def add_large_effect(self, column: np.ndarray, extensions: _Extensions) -> None:
        """Give each model a large effect on its own entry of `column`, (backgrounds,)."""
        self.is_large[EACH_MODEL, column] = True
        self.log_determinant = extensions.log_determinants[EACH_MODEL, column]
        self.residual = extensions.residuals[EACH_MODEL, column]

        # The column's row of XᵀK⁻¹X, (backgrounds, columns): that of the background, less the earlier large effects.
        of_background = (self.axes[column] * self.shrinkage * self.eigenvalues) @ self.axes.T
        of_earlier_effects = (self.factor[EACH_MODEL, :, column, None] * self.factor).sum(axis=1)
        root_pivot = np.sqrt(extensions.pivots[EACH_MODEL, column, None])
        factor_row = (of_background - of_earlier_effects) / root_pivot

        column_cross = self.cross[EACH_MODEL, :, column] / root_pivot  # (backgrounds, contrasts)
        self.cross = self.cross - column_cross[:, :, None] * factor_row[:, None]
        self.squares = self.squares - factor_row * factor_row
        self.factor = np.concatenate([self.factor, factor_row[:, None]], axis=1)
