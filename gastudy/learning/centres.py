"""Regression within centres, which compares each patient only with those of the same centre.

Centres differ in risk, in their patients and in their assays. Pooled, a measurement that merely differs between them
seems to predict the outcome.

References
----------
Abo-Zaid G et al. (2013). Individual participant data meta-analyses should not ignore clustering. J Clin Epidemiol
66:865-873.

Breslow N (1981). Odds ratio estimators when the data are sparse. Biometrika 68:73-84.

Zhou B, Latouche A, Rocha V, Fine J (2011). Competing risks regression for stratified data. Biometrics 67:661-670.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from gastudy.learning.likelihood import Likelihood
from gastudy.learning.sample import Sample
from gastudy.outcome.cox import RiskSets


def centred_within(design: np.ndarray, centres: Sequence[np.ndarray]) -> np.ndarray:
    """Each term less its mean in the row's centre. It is exactly 0 where it does not vary, and in any other rows."""
    centred = np.zeros_like(design)
    for rows in centres:
        own = design[rows]
        centred[rows] = np.where(np.ptp(own, axis=0) > 0, own - own.mean(axis=0), 0)
    return centred


@dataclass(frozen=True)
class CentreIntercepts:
    """The slopes of a logistic regression that has an intercept for each centre, as a `Maximum` with an intercept of 0.

    Attributes
    ----------
    fit : Likelihood
        Of the terms, and then of the centres' indicators.
    varies : bool array of shape (terms,)
        The terms that vary within a centre. The others have no estimate.
    """

    fit: Likelihood
    varies: np.ndarray

    @classmethod
    def maximise(
        cls,
        centred: np.ndarray,
        sample: Sample,
        centres: Sequence[np.ndarray],
        logistic: Callable[[np.ndarray, Sample], Likelihood],
    ) -> Self:
        """Fit by `logistic`, corrected for small centres. `centres` holds the rows of each.

        An intercept for only m patients inflates the slopes and their tests by about m / (m - 1). Stretching the terms
        by that factor, and dividing the weights by it, gives the conditional likelihood's score and information at
        slopes of 0, and for pairs that likelihood itself. In a large centre it changes next to nothing.
        """
        stretched = centred.copy()
        weights = np.zeros(len(sample))
        indicators = np.zeros((len(sample), len(centres)))
        for centre, rows in enumerate(centres):
            n_patients = len(np.unique(sample.groups[rows]))
            inflation = n_patients / max(n_patients - 1, 1)
            stretched[rows] *= inflation
            weights[rows] = sample.sample_weight[0, rows] / inflation
            indicators[rows, centre] = 1
        weighted = replace(sample, outcome=replace(sample.outcome, weights=weights))
        return cls(logistic(np.hstack([stretched, indicators[:, 1:]]), weighted), np.asarray(centred.any(axis=0)))

    @property
    def coefficients(self) -> np.ndarray:
        return self.fit.coefficients @ self._slopes_of_one_output.T

    @property
    def covariance(self) -> np.ndarray:
        return self._of_slopes(self.fit.covariance)

    @property
    def log_likelihood(self) -> float:
        return self.fit.log_likelihood

    def sandwich(self, groups: np.ndarray) -> np.ndarray:
        return self._of_slopes(self.fit.sandwich(groups))

    @property
    def _slopes_of_one_output(self) -> np.ndarray:
        """The matrix that picks the estimated slopes from all that was fitted, (terms + 1, fitted terms)."""
        is_kept = np.append(self.varies, False)
        return np.eye(len(is_kept), self.fit.coefficients.shape[1]) * is_kept[:, None]

    def _of_slopes(self, covariance: np.ndarray) -> np.ndarray:
        picks = np.kron(np.eye(len(self.fit.coefficients)), self._slopes_of_one_output)
        return picks @ covariance @ picks.T


class StratifiedRiskSets(RiskSets):
    """Risk sets in which an event is compared only with the rows of its own stratum. They give no baseline hazard.

    `strata` holds the rows of each, and its own risk sets. Every event must be in one.
    """

    def __init__(
        self,
        times: np.ndarray,
        had_event: np.ndarray,
        weights: np.ndarray,
        strata: Sequence[tuple[np.ndarray, RiskSets]],
    ) -> None:
        self._strata = strata
        super().__init__(times, had_event, weights)

    @cached_property
    def _events_by_stratum(self) -> list[np.ndarray]:
        """The places of each stratum's events among all events."""
        place_of_row = np.zeros(len(self.weights), dtype=int)
        place_of_row[self.event_rows] = np.arange(len(self.event_rows))
        return [place_of_row[rows[own.event_rows]] for rows, own in self._strata]

    def mean_of_tied(self, of_events: np.ndarray) -> np.ndarray:
        means = np.zeros(of_events.shape)
        for (_, own), events in zip(self._strata, self._events_by_stratum, strict=True):
            means[events] = own.mean_of_tied(of_events[events])
        return means

    def sum_at_risk(self, of_rows: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(self.event_rows), *of_rows.shape[1:]))
        for (rows, own), events in zip(self._strata, self._events_by_stratum, strict=True):
            sums[events] = own.sum_at_risk(of_rows[rows])
        return sums

    def sum_while_at_risk(self, of_events: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(self.weights), *of_events.shape[1:]))
        for (rows, own), events in zip(self._strata, self._events_by_stratum, strict=True):
            sums[rows] = own.sum_while_at_risk(of_events[events])
        return sums
