"""The items on the training rows: how they vary together, and the risk that all of them together suggest."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

# Ridge penalties, in patients.
PENALTIES = np.geomspace(1, 10_000, 25)[:, None]


@dataclass(frozen=True)
class Moments:
    """`holds` is (rows, items), each row counts by its entry in `shares`, and `means` is how often each item holds."""

    holds: np.ndarray
    shares: np.ndarray
    means: np.ndarray
    covariances: np.ndarray

    @classmethod
    def of(cls, holds: np.ndarray, weights: np.ndarray) -> Self:
        holds, shares = holds.astype(np.float32), (weights / weights.sum()).astype(np.float32)
        rooted, means = holds * np.sqrt(shares)[:, None], shares @ holds
        return cls(holds, shares, means, rooted.T @ rooted - np.outer(means, means))

    def implies(self) -> np.ndarray:
        """Whether item j holds in every row where item i does, at [i, j]."""
        return self.means[:, None] * (1 - self.means) - self.covariances < max(self.shares.min() / 2, 1e-5)

    def smoothed(self, y_true: np.ndarray, patients: float) -> tuple[np.ndarray, float]:
        """Each row's risk by ridge regression on all the items, and the log of its Bayes factor against no signal.

        The penalty is that of greatest marginal likelihood. A card that follows this risk has little noise to fit.
        """
        mean, spread, with_items = self._standardised(y_true)
        sizes, axes = eigh(self.covariances, driver="evd", check_finite=False)
        along, shrunk = with_items @ axes, sizes.clip(0) + PENALTIES / patients
        unexplained = (1 - (along**2 / shrunk).sum(axis=1)).clip(1e-4)
        evidence = -(np.log(shrunk * patients / PENALTIES).sum(axis=1) + patients * np.log(unexplained)) / 2
        weights = axes @ (spread * along / shrunk[evidence.argmax()]).astype(np.float32)
        return mean + (self.holds @ weights - self.means @ weights).astype(float), float(evidence.max())

    def with_values(self, values: np.ndarray) -> np.ndarray:
        """Each item's covariance with these values, standardised."""
        return self._standardised(values)[2]

    def with_risk(self, risk: np.ndarray) -> np.ndarray:
        """Half that for `risk`, and half for its ranks: an AUC looks only at those, but they magnify flat stretches."""
        place = np.unique(risk, return_inverse=True)[1]
        tied = np.bincount(place, self.shares)
        return (self.with_values(risk) + self.with_values((tied.cumsum() - tied / 2)[place])) / 2

    def _standardised(self, values: np.ndarray) -> tuple[float, float, np.ndarray]:
        mean = float(np.average(values, weights=self.shares))
        spread = float(np.sqrt(self.shares @ (values - mean) ** 2)) + 1e-9
        return mean, spread, (self.shares * (values - mean) / spread).astype(np.float32) @ self.holds
