"""Logistic regression by Newton's method in full precision, for the few coefficients of an equation or a risk table."""

from dataclasses import dataclass
from typing import Self

import numpy as np

# Too small to move a coefficient that the data determine, and enough to keep the others finite.
NO_PENALTY = 1e-8
MOST_STEPS = 100


@dataclass(frozen=True)
class Likelihood:
    """A fit at its maximum. The first class is the reference, and the last term is the intercept.

    Attributes
    ----------
    coefficients : array of shape (further classes, terms)
    covariance : array
        The inverse of the information, for the flattened coefficients.
    design, residuals : arrays of shape (rows, terms) and (rows, further classes)
    """

    coefficients: np.ndarray
    covariance: np.ndarray
    design: np.ndarray
    residuals: np.ndarray

    @classmethod
    def maximise(cls, scaled: np.ndarray, y_true: np.ndarray, weights: np.ndarray, penalty: float = NO_PENALTY) -> Self:
        """`y_true`, (rows, further classes), may hold probabilities. `penalty` is the slopes' prior precision."""
        design = np.column_stack([scaled, np.ones(len(scaled))])
        n_outputs = y_true.shape[1]
        precision = np.tile(np.append(np.full(scaled.shape[1], penalty), NO_PENALTY), n_outputs)

        def at(flat: np.ndarray) -> tuple[float, np.ndarray]:
            log_odds = design @ flat.reshape(n_outputs, -1).T
            log_total = np.logaddexp.reduce(log_odds, axis=1, initial=0)
            loss = weights @ (log_total - (y_true * log_odds).sum(axis=1)) + 0.5 * precision @ flat**2
            return loss, np.exp(log_odds - log_total[:, None])

        flat = np.zeros(len(precision))
        loss, fitted = at(flat)
        for _ in range(MOST_STEPS):
            residuals = (y_true - fitted) * weights[:, None]
            curvature = weights[:, None, None] * fitted[:, :, None] * (np.eye(n_outputs) - fitted[:, None])
            information = np.block([[(design.T * one) @ design for one in line] for line in curvature.T])
            covariance = np.linalg.inv(information + np.diag(precision))
            step = covariance @ ((residuals.T @ design).ravel() - precision * flat)
            if np.abs(step).max() < 1e-8:
                break
            while (tried := at(flat + step))[0] > loss + 1e-9:
                step /= 2
            flat, (loss, fitted) = flat + step, tried
        return cls(flat.reshape(n_outputs, -1), covariance, design, residuals)

    def sandwich(self, groups: np.ndarray) -> np.ndarray:
        """The covariance that holds for weighted rows and for several rows of a patient (Liang and Zeger 1986)."""
        scores = (self.residuals[:, :, None] * self.design[:, None]).reshape(len(groups), -1)
        patients, patient = np.unique(groups, return_inverse=True)
        summed = np.zeros((len(patients), scores.shape[1]))
        np.add.at(summed, patient, scores)
        influence = summed @ self.covariance
        # The small-sample factor of Stata and statsmodels.
        rows, terms = scores.shape
        return influence.T @ influence * len(patients) / max(len(patients) - 1, 1) * (rows - 1) / max(rows - terms, 1)
