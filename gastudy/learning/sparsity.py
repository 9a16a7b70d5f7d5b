"""Whether a few columns carry the signal or many share it, as a prior variance for each column's weight.

In a linear model of the outcome, every weight has a small background variance, and a few have a large one as well. The
marginal likelihood of that mixture is a closed form. It is averaged over the background's strength and over the large
effects that a forward search meets.
"""

import numpy as np

from gastudy.learning.regularisation import principal_axes
from gastudy.learning.sample import Sample

# Variances are multiples of the noise's. The backgrounds are totals over all the columns.
BACKGROUNDS = np.array([0, 0.01, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 2, 6])
LARGE_VARIANCE, MOST_LARGE = 0.1, 12
# The prior odds on each further large effect, whichever column has it.
FURTHER_ODDS = 0.5
# A column's share of the background is this, plus the chi-square of its own association with the outcome.
EVEN_SHARE = 1
# The rows that set the variances are then fitted, so the variances are cut. A heuristic, from the development tables.
CAUTION = 0.5
# Models this far below the best, in log-probability, end the forward search.
NEGLIGIBLE = 5


def weight_variances(scaled: np.ndarray, sample: Sample) -> np.ndarray:
    """For a logistic regression of a sample's one target on these standardised columns."""
    columns, contrasts = sample.centred(scaled), sample.contrasts
    if not contrasts.size:
        return np.zeros(scaled.shape[1])
    patients = len(sample) * sample.inverse_design_effect
    columns, contrasts = columns * np.sqrt(patients), contrasts * np.sqrt(patients)
    background, is_large, unexplained = _posterior(columns, contrasts, patients)
    relevance = EVEN_SHARE + np.square(contrasts.T @ columns).mean(axis=0) / patients
    variances = CAUTION * (background * relevance / relevance.sum() + LARGE_VARIANCE * is_large)
    # As in discriminant analysis, a weight on the log-odds is the linear weight over the noise's variance.
    return variances / (unexplained * (sample.shares * (1 - sample.shares)).mean())


def _posterior(columns: np.ndarray, contrasts: np.ndarray, patients: float) -> tuple[float, np.ndarray, float]:
    """The mean background, each column's chance of a large effect, and the share of the variance that is noise.

    Arrays run over the backgrounds first. With K a background's covariance between rows, `cross` is YᵀK⁻¹X, `squares`
    the diagonal of XᵀK⁻¹X and `residual` the trace of YᵀK⁻¹Y. A large effect changes each by a Cholesky update.
    """
    width, n_contrasts, each = columns.shape[1], contrasts.shape[1], np.arange(len(BACKGROUNDS))
    sizes, axes = _principal_components(columns)
    on_axes, variance = contrasts.T @ columns @ axes, BACKGROUNDS[:, None] / width
    shrink = 1 / (1 + variance * sizes)
    cross, squares = (shrink[:, None] * on_axes) @ axes.T, (shrink * sizes) @ np.square(axes).T
    residual = patients * n_contrasts - (variance * shrink) @ np.square(on_axes).sum(axis=0)
    log_determinant, log_prior = -np.log(shrink).sum(axis=1), 0.0

    def log_likelihood(log_determinant: np.ndarray, residual: np.ndarray) -> np.ndarray:
        return -n_contrasts / 2 * (log_determinant + (patients - 1) * np.log(residual.clip(1e-9)))

    taken, factor = np.zeros((len(each), width), dtype=bool), np.empty((len(each), 0, width))
    evidence, large, residuals = [log_likelihood(log_determinant, residual)], [np.zeros(taken.shape)], [residual]
    for count in range(min(MOST_LARGE, width)):
        pivots = squares.clip(0) + 1 / LARGE_VARIANCE
        after = residual[:, None] - np.square(cross).sum(axis=1) / pivots
        determinants = log_determinant[:, None] + np.log(LARGE_VARIANCE * pivots)
        log_prior += np.log(FURTHER_ODDS * (count + 1) / (width - count))
        options = np.where(taken, -np.inf, log_likelihood(determinants, after) + log_prior)
        best = options.argmax(axis=1)
        odds = np.exp(options - options[each, best, None])
        residual, log_determinant = after[each, best], determinants[each, best]
        evidence.append(options[each, best] + np.log(odds.sum(axis=1)))
        large.append(taken + odds / odds.sum(axis=1, keepdims=True))
        residuals.append(residual)
        if evidence[-1].max() < np.max(evidence) - NEGLIGIBLE:
            break
        root = np.sqrt(pivots[each, best, None])
        row = ((axes[best] * shrink * sizes) @ axes.T - (factor[each, :, best, None] * factor).sum(axis=1)) / root
        cross = cross - (cross[each, :, best] / root)[:, :, None] * row[:, None]
        squares, factor, taken[each, best] = squares - row * row, np.concatenate([factor, row[:, None]], axis=1), True
    chances = np.exp(evidence - np.max(evidence))
    chances /= chances.sum()
    unexplained = float((chances * residuals).sum()) / (patients * n_contrasts)
    return float(chances.sum(axis=0) @ BACKGROUNDS), np.tensordot(chances, large), max(unexplained, 0.01)


def _principal_components(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sums of squares along the principal axes, and those axes, (columns, axes)."""
    axes = principal_axes(columns.T[None])[0].T
    return np.square(columns @ axes).sum(axis=0), axes
