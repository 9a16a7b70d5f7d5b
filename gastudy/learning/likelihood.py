"""Logistic regression by Newton's method in full precision, for the few coefficients of an equation or a risk table."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Too small to move a coefficient that the data determine, and enough to keep the others finite.
NO_PENALTY = 1e-8
# Newton's method has converged when no coefficient would move by this much. It seldom needs ten steps.
NEGLIGIBLE_STEP = 1e-8
MOST_STEPS = 100
# A rise of the loss this small is rounding, and no sign that a step overshot.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Likelihood:
    """A multinomial logistic regression at the maximum of its likelihood.

    The first class is the reference, and has no coefficients. The last term is the intercept.

    Attributes
    ----------
    coefficients : array of shape (classes - 1, terms)
    covariance : array
        The inverse of the information matrix, for the flattened coefficients.
    design : array of shape (rows, terms)
    residuals : array of shape (rows, classes - 1)
        Observed minus fitted, times the row's weight.
    log_likelihood : float
        Less any penalty.
    """

    coefficients: np.ndarray
    covariance: np.ndarray
    design: np.ndarray
    residuals: np.ndarray
    log_likelihood: float

    @classmethod
    def maximise(
        cls,
        scaled: np.ndarray,
        y_true: np.ndarray,
        weights: np.ndarray,
        penalty: float = NO_PENALTY,
        offset: np.ndarray | float = 0.0,
    ) -> Self:
        """Fit by Newton's method, halving any step that would raise the loss.

        Parameters
        ----------
        scaled : array of shape (rows, columns)
        y_true : array of shape (rows, classes - 1)
            Class indicators, or probabilities.
        weights : array of shape (rows,)
        penalty : float
            The precision of a normal prior on each slope.
        offset : array like `y_true`, optional
            A known part of the log-odds.
        """
        n_rows, n_columns = scaled.shape
        n_outputs = y_true.shape[1]
        design = np.column_stack([scaled, np.ones(n_rows)])
        precision_by_term = np.append(np.full(n_columns, penalty), NO_PENALTY)
        precision = np.tile(precision_by_term, n_outputs)

        def loss_and_probabilities(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            log_odds = design @ coefficients.reshape(n_outputs, -1).T + offset  # (rows, classes - 1)
            # The reference class has log-odds of 0, which `initial` brings into the sum.
            log_total = np.logaddexp.reduce(log_odds, axis=1, initial=0)
            row_losses = log_total - (y_true * log_odds).sum(axis=1)
            loss = weights @ row_losses + 0.5 * precision @ coefficients**2
            return loss, np.exp(log_odds - log_total[:, None])

        coefficients = np.zeros(len(precision))
        loss, probabilities = loss_and_probabilities(coefficients)
        for _ in range(MOST_STEPS):
            residuals = (y_true - probabilities) * weights[:, None]
            score = (residuals.T @ design).ravel() - precision * coefficients
            covariance = np.linalg.inv(_information(design, probabilities, weights) + np.diag(precision))
            step = covariance @ score
            if np.abs(step).max() < NEGLIGIBLE_STEP:
                break
            new_loss, probabilities = loss_and_probabilities(coefficients + step)
            while new_loss > loss + ROUNDING:
                step /= 2
                new_loss, probabilities = loss_and_probabilities(coefficients + step)
            coefficients = coefficients + step
            loss = new_loss
        return cls(coefficients.reshape(n_outputs, -1), covariance, design, residuals, -float(loss))

    def sandwich(self, groups: np.ndarray) -> np.ndarray:
        """The cluster-robust covariance, which holds for weighted rows and for several rows of a patient.

        References
        ----------
        Liang KY, Zeger SL. Longitudinal data analysis using generalized linear models. Biometrika 1986;73(1):13-22.
        """
        n_rows = len(groups)
        n_coefficients = self.coefficients.size
        row_scores = (self.residuals[:, :, None] * self.design[:, None]).reshape(n_rows, n_coefficients)

        patients, patient_of_row = np.unique(groups, return_inverse=True)
        n_patients = len(patients)
        patient_scores = np.zeros((n_patients, n_coefficients))
        np.add.at(patient_scores, patient_of_row, row_scores)

        influence = patient_scores @ self.covariance
        uncorrected = influence.T @ influence
        # The small-sample factor of Stata and statsmodels.
        return uncorrected * n_patients / max(n_patients - 1, 1) * (n_rows - 1) / max(n_rows - n_coefficients, 1)


def _information(design: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Fisher's information. Its block for classes j and k is Xᵀ diag(w · pₖ · (δⱼₖ - pⱼ)) X."""
    n_outputs = probabilities.shape[1]
    weighted = weights[:, None, None] * probabilities[:, :, None]
    curvature = weighted * (np.eye(n_outputs) - probabilities[:, None])  # (rows, outputs, outputs)
    blocks = []
    for output in range(n_outputs):
        blocks.append([(design.T * curvature[:, other, output]) @ design for other in range(n_outputs)])
    return np.block(blocks)
