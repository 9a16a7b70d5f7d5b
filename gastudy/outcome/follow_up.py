"""Follow-up time, turned into "an event by the horizon" by inverse probability of censoring weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from gastudy.outcome.censoring import N_PERIODS, CensoringPredictors, CensoringScores
from gastudy.outcome.cox import PartialLikelihood, RiskSets
from gastudy.outcome.target import Event

# The status at the end of a row's follow-up. predictions.csv holds these codes.
CENSORED = 0
EVENT = 1
COMPETING = 2

# No patient stands for more than this many through a model of censoring, which is least sure of its extremes.
TRUNCATED_WEIGHT = 30
# The columns of predictions.csv that hold the scores of the model of censoring.
_SCORE_COLUMNS = [f"follow_up_censoring_{period + 1}" for period in range(N_PERIODS)]


class _CensoringTable:
    """The life table of the censorings in one period. Its steps are all the distinct times up to the horizon.

    An event comes before a censoring at the same time, so the rows at risk are the censored and those followed longer.
    """

    def __init__(self, step_of_row: np.ndarray, is_censored: np.ndarray, scores: np.ndarray) -> None:
        self._step_of_row = step_of_row
        self._is_censored = is_censored
        self.hazards = np.exp(scores)  # (rows,)
        # The arrays below have an entry for each step. `_censored` and `_followed_longer` are sums of relative hazards.
        self._n_censored = np.bincount(step_of_row, weights=is_censored)
        self._censored = np.bincount(step_of_row, weights=np.where(is_censored, self.hazards, 0.0))
        self._followed_longer = _sum_of_later_steps(step_of_row, self.hazards)

    @cached_property
    def hazard_before_step(self) -> np.ndarray:
        """The baseline cumulative hazard of censoring before each step, as Kalbfleisch and Prentice estimate it.

        A step adds log(1 + C / L) * n / C, where its n censored rows have relative hazards that sum to C, and the rows
        followed longer have relative hazards that sum to L. If every relative hazard is 1, this is Kaplan and Meier's.
        """
        minus_log_passing = np.log1p(_ratio(self._censored, self._followed_longer))
        increments = minus_log_passing * _ratio(self._n_censored, self._censored)
        return np.append(0, increments.cumsum())

    def influence_through_weights(self, influence: np.ndarray) -> np.ndarray:
        """This period's part in `FollowUp.influence_through_weights`."""
        influence_of_later_rows = _sum_of_later_steps(self._step_of_row, influence * self.hazards)
        gain_at_step = _ratio(influence_of_later_rows, self._followed_longer + self._censored)
        gain = np.where(self._is_censored, gain_at_step[self._step_of_row], 0.0)

        expected_at_step = gain_at_step * _ratio(self._n_censored, self._followed_longer)
        expected_before_step = expected_at_step.cumsum() - expected_at_step
        return gain - self.hazards * expected_before_step[self._step_of_row]


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide, with 0 where there is nothing to divide by."""
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator > 0)


def _sum_of_later_steps(step_of_row: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each step, the sum of a value over the rows that outlast it."""
    from_step_on = np.bincount(step_of_row, weights=values)[::-1].cumsum()[::-1]
    return np.append(from_step_on[1:], 0)[: len(from_step_on)]


@dataclass(frozen=True, eq=False)
class FollowUp:
    """How long some rows were followed, and how that ended, read at one horizon.

    An event at the horizon is an event by it, and a patient censored at the horizon has reached it. Where an event
    and a censoring share a time, the event comes first, so that weighted shares are Kaplan and Meier's exactly.

    Attributes
    ----------
    times : float array of shape (rows,)
    status : int array of shape (rows,)
        `CENSORED`, `EVENT` or `COMPETING`, whether before or after the horizon.
    horizon : float
        The times and the status do not depend on it, so `at_horizon` can read them at another.
    predictors : CensoringPredictors, optional
        What censoring may depend on. Its model is fitted on these rows alone, when weights are first needed.
    fixed_scores : CensoringScores, optional
        The scores of such a model, fitted already. With neither, the weights are Kaplan and Meier's.

    References
    ----------
    Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. Journal of the American
    Statistical Association 53:457-481.

    Aalen OO, Johansen S (1978). An empirical transition matrix for non-homogeneous Markov chains based on censored
    observations. Scandinavian Journal of Statistics 5:141-150.

    Kalbfleisch JD, Prentice RL (1973). Marginal likelihoods based on Cox's regression and life model. Biometrika
    60:267-278.

    Satten GA, Datta S (2001). The Kaplan-Meier estimator as an inverse-probability-of-censoring weighted average. The
    American Statistician 55:207-210.
    """

    times: np.ndarray
    status: np.ndarray
    horizon: float
    predictors: CensoringPredictors | None = None
    fixed_scores: CensoringScores | None = None

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions, or under this mask. Their weights are fitted afresh, on them alone."""
        return replace(
            self,
            times=self.times[rows],
            status=self.status[rows],
            predictors=None if self.predictors is None else self.predictors.take(rows),
            fixed_scores=None if self.fixed_scores is None else self.fixed_scores.take(rows),
        )

    def as_far_as_known(self) -> Self:
        """The same follow-up. If the risk by the horizon is unknown, the horizon moves back to the longest time."""
        return self if self.tells_risk else self.at_horizon(self.times.max())

    def for_scoring(self) -> Self:
        """Fix the model of censoring. Any rows, at any horizon up to this one, then refit only its baseline hazard."""
        return replace(self, predictors=None, fixed_scores=self.censoring_scores)

    def at_horizon(self, horizon: float) -> Self:
        """The same follow-up, with the classes and the weights of another horizon."""
        return replace(self, horizon=horizon)

    def to_columns(self) -> dict[str, ArrayLike]:
        """The columns that hold the follow-up in predictions.csv. `follow_up_from_columns` reads them back."""
        return {
            "follow_up_time": self.times,
            "follow_up_status": self.status,
            "follow_up_horizon": self.horizon,
            **dict(zip(_SCORE_COLUMNS, self.censoring_scores.by_period.T, strict=True)),
        }

    @cached_property
    def censored(self) -> np.ndarray:
        """Which rows were censored before the horizon, so that their class is unknown."""
        return (self.status == CENSORED) & (self.times < self.horizon)

    @property
    def had_event(self) -> np.ndarray:
        """Which rows had the event by the horizon."""
        return (self.status == EVENT) & (self.times <= self.horizon)

    @property
    def had_competing_event(self) -> np.ndarray:
        """Which rows had a competing event by the horizon. That rules the event out."""
        return (self.status == COMPETING) & (self.times <= self.horizon)

    @property
    def competing_causes(self) -> list[int]:
        """The status of each kind of competing event that came by the horizon."""
        return np.unique(self.status[self.had_competing_event]).tolist()

    @property
    def event_times(self) -> np.ndarray:
        """When the events came, before the horizon or after it."""
        return self.times[self.status == EVENT]

    @property
    def codes(self) -> np.ndarray:
        """Each row's class: 1 for an event by the horizon, 0 for none, and -1 if it was censored before then."""
        return np.where(self.censored, -1, self.had_event.astype(int))

    @cached_property
    def censoring_scores(self) -> CensoringScores:
        """Each row's log relative hazard of being censored before the horizon."""
        if self.fixed_scores is not None:
            return self.fixed_scores
        if self.predictors is None:
            return CensoringScores.all_alike(len(self.times), self.horizon)
        values = self.predictors.known_at_start(self.times, self.status == CENSORED)
        return CensoringScores.fit(values, self.times, self.censored, self.horizon)

    @cached_property
    def weights(self) -> np.ndarray:
        """One over the chance of being uncensored when the row's class became known; 0 for a censored row."""
        return np.where(self.censored, 0.0, self.weights_at(np.minimum(self.times, self.horizon)))

    def weights_at(self, times: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """One over each row's chance of being uncensored just before a time. The last axis of `times` is the rows'."""
        step_times, _ = self._steps
        steps = np.searchsorted(step_times, times)
        log_weights = np.sum([table.hazards[rows] * table.hazard_before_step[steps] for table in self._tables], axis=0)
        if self.censoring_scores.by_period.any():
            log_weights = np.minimum(log_weights, np.log(TRUNCATED_WEIGHT))
        return np.exp(log_weights)

    @property
    def tells_risk(self) -> bool:
        """Whether every censored row has a row followed for longer to stand in for it. If not, the risk is unknown."""
        is_last = self.times == self.times.max(initial=0)
        return not self.censored[is_last].any()

    @property
    def scoring_weights(self) -> np.ndarray:
        """`weights`, or all zeros if the risk by the horizon is unknown, which leaves every metric undefined."""
        return self.weights if self.tells_risk else np.zeros(len(self.times))

    @property
    def median(self) -> float:
        """The median follow-up by reverse Kaplan-Meier; NaN if fewer than half would have been censored in the end."""
        reversed_status = np.where(self.status == CENSORED, EVENT, CENSORED)
        censoring = FollowUp(self.times, reversed_status, horizon=np.inf)
        times = np.unique(self.times)
        half_are_censored = censoring.incidence(times) >= 0.5
        if not half_are_censored.any():
            return np.nan
        return float(times[half_are_censored][0])

    def imputation_columns(self) -> tuple[np.ndarray, np.ndarray]:
        """As `Outcome.imputation_columns`: for each kind of event, its indicator and Nelson and Aalen's hazard.

        References
        ----------
        White IR, Royston P (2009). Imputing missing covariate values for the Cox model. Statistics in Medicine
        28:1982-1998.
        """
        columns = []
        n_levels = []
        for cause in np.unique(self.status[self.status != CENSORED]):
            had_event = self.status == cause
            without_columns = PartialLikelihood(
                RiskSets(self.times, had_event, ties="breslow"), np.zeros(len(had_event))
            )
            columns += [had_event, without_columns.cumulative_hazard(self.times)]
            n_levels += [2, 0]
        return np.reshape(columns, (-1, len(self.times))).T, np.array(n_levels, dtype=int)

    def at_risk(self, times: np.ndarray) -> np.ndarray:
        """How many rows were still followed at each of these times."""
        ended_before = np.searchsorted(np.sort(self.times), times)
        return len(self.times) - ended_before

    def incidence(self, times: np.ndarray) -> np.ndarray:
        """Aalen and Johansen's cumulative incidence of the event at these rising times, none past the horizon."""
        weights = self.as_far_as_known().weights
        event_weights = np.where(self.had_event, weights, 0.0)
        # A row goes to the first of `times` that is not before its own, or to one more bin if they all are.
        bin_of_row = np.searchsorted(times, self.times)
        events_in_bin = np.bincount(bin_of_row, weights=event_weights, minlength=len(times) + 1)
        return events_in_bin[:-1].cumsum() / weights.sum()

    def influence_through_weights(self, influence: np.ndarray) -> np.ndarray:
        """Given each row's influence on a weighted mean, return what it adds by helping to fit the weights.

        A censored row gains the mean influence of the rows at risk that stand in for it. Every row loses what it could
        have expected to gain so, at the steps that it outlasted. With this term, a share has Greenwood's variance.
        The scores of a model of censoring are taken as known, which errs towards wide intervals.
        """
        return np.sum([table.influence_through_weights(influence) for table in self._tables], axis=0)

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct times up to the horizon, and each row's place among them."""
        return np.unique(np.minimum(self.times, self.horizon), return_inverse=True)

    @cached_property
    def _tables(self) -> list[_CensoringTable]:
        _, step_of_row = self._steps
        period_of_row = self.censoring_scores.period_of(self.times)
        return [
            _CensoringTable(step_of_row, self.censored & (period_of_row == period), scores)
            for period, scores in enumerate(self.censoring_scores.by_period.T)
        ]


class Uncensored:
    """Stands in for the `FollowUp` of an outcome that has none, so that scoring need not ask. Every row counts once."""

    horizon = None
    scoring_weights = 1.0
    event_times = np.empty(0)

    def take(self, rows: np.ndarray) -> Self:
        return self

    def for_scoring(self) -> Self:
        return self

    def to_columns(self) -> dict[str, ArrayLike]:
        return {}

    def influence_through_weights(self, influence: np.ndarray) -> float:
        return 0.0


UNCENSORED = Uncensored()


def follow_up_from_columns(columns: Mapping[str, ArrayLike]) -> FollowUp | Uncensored:
    """Read the follow-up from lines of predictions.csv, if they have any. Before format 3, censoring had no model."""
    if "follow_up_time" not in columns:
        return UNCENSORED
    horizon = np.asarray(columns["follow_up_horizon"], dtype=float)[0]
    scores = None
    if _SCORE_COLUMNS[0] in columns:
        scores = CensoringScores(np.array([columns[name] for name in _SCORE_COLUMNS], dtype=float).T, horizon)
    return FollowUp(
        times=np.asarray(columns["follow_up_time"], dtype=float),
        status=np.asarray(columns["follow_up_status"], dtype=int),
        horizon=horizon,
        fixed_scores=scores,
    )


def observe(
    event: Event, codes: np.ndarray, follow_up: FollowUp | Uncensored
) -> tuple[np.ndarray, FollowUp | Uncensored]:
    """Return whether an event happened to each row, and the follow-up that weights the rows for it.

    `codes` are the rows' classes as they were recorded. An event with another horizon is read from the times instead.
    """
    if isinstance(follow_up, Uncensored) or event.horizon is None or event.horizon == follow_up.horizon:
        return codes == event.code, follow_up
    at_own_horizon = follow_up.at_horizon(event.horizon)
    return at_own_horizon.codes == event.code, at_own_horizon
