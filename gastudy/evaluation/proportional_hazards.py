"""Whether the effects of a Cox regression change with time, by the score test of R's `cox.zph`."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from gastudy.evaluation.rubin import JointTest, pooled_joint_test
from gastudy.outcome.cox import CoxFit

# Information below this, on standardised columns, is rounding error, as when all the events come at one time.
LEAST_INFORMATION = 1e-8


class TimeTrends(NamedTuple):
    """The score and the information for adding each column's product with time, given the columns themselves.

    Time is measured as one minus Kaplan and Meier's estimate, so that a few late events do not decide.

    References
    ----------
    Grambsch PM, Therneau TM (1994). Proportional hazards tests and diagnostics based on weighted residuals. Biometrika
    81:515-526.
    """

    score: np.ndarray
    information: np.ndarray

    @classmethod
    def of(cls, fit: CoxFit, times: np.ndarray) -> Self:
        """For a fit without a penalty, on centred columns."""
        likelihood = fit.likelihood
        risk_sets = likelihood.risk_sets
        n_at_risk = len(times) - np.sort(times).searchsorted(risk_sets.step_times)
        survival = np.cumprod(1 - np.bincount(risk_sets.step_of_event) / n_at_risk)
        elapsed = 1 - np.append(1, survival)[risk_sets.step_of_event]
        elapsed -= elapsed.mean()

        score = (risk_sets.weights[risk_sets.event_rows] * elapsed) @ likelihood.schoenfeld_residuals(fit.x)
        with_columns = likelihood.information_by_time(fit.x, elapsed)
        alone = likelihood.information_by_time(fit.x, elapsed**2)
        # The trends' information given the fitted effects β is the Schur complement I_tt - I_tβ I_ββ⁻¹ I_βt.
        return cls(score, alone - with_columns @ fit.covariance @ with_columns)


def trend_test(trends: Sequence[TimeTrends], columns: np.ndarray) -> JointTest | None:
    """The test that these columns' effects are constant, pooled over imputations; None if the events cannot tell."""
    informations = np.array([trend.information[np.ix_(columns, columns)] for trend in trends])
    if np.linalg.eigvalsh(informations).min() < LEAST_INFORMATION:
        return None
    covariances = np.linalg.inv(informations)
    # One step of Newton's method from no trend. Its Wald test is the score test.
    slopes = [covariance @ trend.score[columns] for covariance, trend in zip(covariances, trends, strict=True)]
    return pooled_joint_test(np.array(slopes), covariances)
