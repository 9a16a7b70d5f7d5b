"""From follow-up to each patient's risk by the horizon, through a shrunken Cox regression for each kind of event.

It needs censoring to be independent only given the columns, and no weights. Follow-up past the horizon is not used.

References
----------
Prentice RL, Kalbfleisch JD, Peterson AV, et al. The analysis of failure times in the presence of competing risks.
Biometrics 1978;34(4):541-554.

Benichou J, Gail MH. Estimates of absolute cause-specific risk in cohort studies. Biometrics 1990;46(3):813-826.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from gastudy.learning.sample import Sample
from gastudy.learning.sparsity import hazard_variances
from gastudy.outcome.cox import CoxFit, PartialLikelihood, RiskSets, fit_cox
from gastudy.outcome.follow_up import FollowUp

# Effects may fade or grow, so the time up to the horizon is cut into periods, each with at least this many events.
MOST_PERIODS = 3
FEWEST_EVENTS_IN_PERIOD = 15
# The effects of this many of the strongest columns change separately between periods. The rest change by one factor.
MOST_CHANGING_ALONE = 5
# The prior variance of an effect's relative change in a period. It leaves room for an effect to vanish or to double.
CHANGE_VARIANCE = 0.5
# The cumulative incidence is summed over this many intervals. Within each, the causes' hazards keep a fixed ratio.
N_INTERVALS = 12
# No risk is nearer than this to 0 or 1, so that its log-odds are finite.
LEAST_RISK = 1e-6
# Newton's steps for the intercept, which starts almost right.
INTERCEPT_STEPS = 4


@dataclass(frozen=True)
class CauseHazard:
    """The hazard of one kind of event on the training rows: one fit, and the likelihood of each period's events."""

    fit: CoxFit
    periods: list[PartialLikelihood]

    @classmethod
    def of(cls, columns: np.ndarray, sample: Sample, follow_up: FollowUp, cause: int) -> Self:
        """Other kinds of event end a row's follow-up, as censoring does."""
        times = follow_up.times
        had_event = (follow_up.status == cause) & (times <= follow_up.horizon)
        risk_sets = RiskSets(times, had_event, sample.outcome.weights)
        without_columns = PartialLikelihood(risk_sets, np.zeros(len(times)))
        variances = hazard_variances(columns, sample, without_columns.martingale_residuals, had_event.mean())
        # The likelihood sums over rows and so overcounts a patient's repeated rows. Narrow the prior to match.
        fit = fit_cox(columns, risk_sets, variances * sample.inverse_design_effect)
        return cls(fit, _periods(fit, times, sample.inverse_design_effect))

    def cumulative(self, times: np.ndarray) -> np.ndarray:
        """Each row's cumulative hazard up to a time. The last axis of `times` is the rows', or of length 1."""
        by_period = [np.exp(period.scores) * period.cumulative_hazard(times) for period in self.periods]
        return np.sum(by_period, axis=0)


def _periods(fit: CoxFit, times: np.ndarray, inverse_design_effect: float) -> list[PartialLikelihood]:
    """Let the fit's effects differ between periods, while their mean over the events keeps its shrunken value."""
    risk_sets = fit.likelihood.risk_sets
    event_times = times[risk_sets.event_rows]
    n_periods = int(np.clip(len(event_times) * inverse_design_effect // FEWEST_EVENTS_IN_PERIOD, 1, MOST_PERIODS))
    ends = np.unique(np.quantile(event_times, np.arange(1, n_periods + 1) / n_periods, method="lower"))

    scores = fit.likelihood.scores
    terms = _changing_terms(fit)
    likelihoods = []
    for start, end in pairwise([-np.inf, *ends]):
        had_event_in_period = risk_sets.had_event & (times > start) & (times <= end)
        likelihoods.append(PartialLikelihood(RiskSets(times, had_event_in_period, risk_sets.weights), scores))
    gradients = [likelihood.gradient(terms) for likelihood in likelihoods]
    informations = [likelihood.information(terms) for likelihood in likelihoods]
    precision = np.eye(terms.shape[1]) / (CHANGE_VARIANCE * inverse_design_effect)
    # A change that all the periods share would only undo the shrinkage, so it is subtracted from each period's change.
    common_change = np.linalg.lstsq(np.sum(informations, axis=0), np.sum(gradients, axis=0))[0]

    periods = []
    for likelihood, gradient, information in zip(likelihoods, gradients, informations, strict=True):
        # One step of Newton's method.
        change = np.linalg.solve(information + precision, gradient - information @ common_change)
        periods.append(PartialLikelihood(likelihood.risk_sets, scores + terms @ change))
    return periods


def _changing_terms(fit: CoxFit) -> np.ndarray:
    """The score as a sum of terms, (rows, terms): those of the strongest columns, and then all the rest as one."""
    strongest = np.argsort(-np.abs(fit.coefficients), kind="stable")[:MOST_CHANGING_ALONE]
    own_terms = fit.x[:, strongest] * fit.coefficients[strongest]
    return np.column_stack([own_terms, fit.likelihood.scores - own_terms.sum(axis=1)])


class HorizonRisks(NamedTuple):
    """What the hazards say of each training row.

    Attributes
    ----------
    log_odds : array of shape (rows,)
        Of the event by the horizon, given the row's columns alone.
    completed : array of shape (rows,)
        The chance of the event given the row's follow-up too: 0 or 1, unless the row was censored before the horizon.
    """

    log_odds: np.ndarray
    completed: np.ndarray


def horizon_risks(event: CauseHazard, columns: np.ndarray, sample: Sample, follow_up: FollowUp) -> HorizonRisks:
    """The cumulative incidence of the event, which allows for any competing events."""
    competing = [CauseHazard.of(columns, sample, follow_up, cause) for cause in follow_up.competing_causes]
    hazards = [event, *competing]
    ending_times = follow_up.times[follow_up.had_event | follow_up.had_competing_event]
    ends = np.unique(np.quantile(ending_times, np.linspace(0, 1, N_INTERVALS + 1), method="lower"))
    edges = np.append(-np.inf, ends)[:, None]

    risks = _incidence(hazards, edges)
    risks_still_to_come = _incidence(hazards, np.maximum(edges, follow_up.times))
    completed = np.where(follow_up.censored, risks_still_to_come, follow_up.had_event)
    log_odds = logit(risks.clip(LEAST_RISK, 1 - LEAST_RISK))
    return HorizonRisks(_with_mean_risk(log_odds, completed, sample.sample_weight[0]), completed)


def _incidence(hazards: list[CauseHazard], edges: np.ndarray) -> np.ndarray:
    """The cumulative incidence of the cause `hazards[0]`, from the first to the last of `edges`, (edges, rows or 1).

    It is the sum over the intervals of S · (1 - exp(-H)) · H₀ / H. S is the chance of reaching the interval without
    any event, H is the interval's cumulative hazard of all causes, and H₀ is that of the first cause.
    """
    increments = np.diff([hazard.cumulative(edges) for hazard in hazards], axis=1)  # (kinds, intervals, rows)
    of_any_kind = increments.sum(axis=0)
    reaches_interval = np.exp(of_any_kind - of_any_kind.cumsum(axis=0))
    ends_in_interval = reaches_interval * -np.expm1(-of_any_kind)
    share_of_first_kind = increments[0] / of_any_kind.clip(1e-300)
    return (ends_in_interval * share_of_first_kind).sum(axis=0)


def _with_mean_risk(log_odds: np.ndarray, completed: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Shift the log-odds until they expect as many events as there were, which Cox's likelihood does not ensure."""
    for _ in range(INTERCEPT_STEPS):
        risks = expit(log_odds)
        step = weights @ (completed - risks) / (weights @ (risks * (1 - risks)))
        log_odds = log_odds + np.clip(step, -1, 1)
    return log_odds
