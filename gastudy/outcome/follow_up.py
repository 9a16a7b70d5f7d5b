"""Follow-up time, turned into "an event by the horizon" by inverse probability of censoring weights."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from gastudy.outcome.target import Event

# The status at the end of a row's follow-up. predictions.csv holds these codes.
CENSORED = 0
EVENT = 1
COMPETING = 2

# The patients who reach the horizon stand in for all who were censored before it, so they must not be a handful.
FEWEST_AT_HORIZON = 10
# Nor may any one patient stand for many: this is the greatest inverse probability of censoring weight.
GREATEST_WEIGHT = 10


class HorizonShortfall(NamedTuple):
    """A horizon that the follow-up cannot support, the patients who reach it, and a shorter one that it can, if any."""

    horizon: float
    n_reached: int
    supported: float | None


class _CensoringTable(NamedTuple):
    """The life table of censoring, with a step for each distinct time up to the horizon."""

    step_of_row: np.ndarray  # (rows,)
    n_censored: np.ndarray  # (steps,): the rows censored at that time, before the horizon
    n_followed_longer: np.ndarray  # (steps,)

    @property
    def n_at_risk(self) -> np.ndarray:
        """The rows that could be censored at each step. An event comes before a censoring at the same time."""
        return self.n_followed_longer + self.n_censored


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

    References
    ----------
    Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete observations. Journal of the American
    Statistical Association 53:457-481.

    Aalen OO, Johansen S (1978). An empirical transition matrix for non-homogeneous Markov chains based on censored
    observations. Scandinavian Journal of Statistics 5:141-150.

    Satten GA, Datta S (2001). The Kaplan-Meier estimator as an inverse-probability-of-censoring weighted average. The
    American Statistician 55:207-210.
    """

    times: np.ndarray
    status: np.ndarray
    horizon: float

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions, or under this mask. Their weights are fitted afresh, on them alone."""
        return replace(self, times=self.times[rows], status=self.status[rows])

    def at_horizon(self, horizon: float) -> Self:
        """The same follow-up, with the classes and the weights of another horizon."""
        return replace(self, horizon=horizon)

    def to_columns(self) -> dict[str, ArrayLike]:
        """The columns that hold the follow-up in predictions.csv. `follow_up_from_columns` reads them back."""
        return {"follow_up_time": self.times, "follow_up_status": self.status, "follow_up_horizon": self.horizon}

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
    def codes(self) -> np.ndarray:
        """Each row's class: 1 for an event by the horizon, 0 for none, and -1 if it was censored before then."""
        return np.where(self.censored, -1, self.had_event.astype(int))

    @cached_property
    def weights(self) -> np.ndarray:
        """One over the chance of being uncensored when the row's class became known; 0 for a censored row."""
        table = self._censoring_table
        passes_step = table.n_followed_longer[:-1] / table.n_at_risk[:-1]
        reaches_step = np.cumprod(np.append(1, passes_step))  # Kaplan and Meier's estimate, of censoring
        return np.where(self.censored, 0.0, 1 / reaches_step[table.step_of_row])

    @property
    def tells_risk(self) -> bool:
        """Whether every censored row has a row followed for longer to stand in for it. If not, the risk is unknown."""
        censored_at_last_step = self._censoring_table.n_censored[-1:]
        return not censored_at_last_step.any()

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

    def shortfall(self, patients: np.ndarray) -> HorizonShortfall | None:
        """Given each row's patient, how the follow-up falls short of the horizon; None if it is long enough."""
        last_seen = np.zeros(patients.max() + 1)
        np.maximum.at(last_seen, patients, self.times)
        n_reached = int((last_seen >= self.horizon).sum())
        if n_reached >= FEWEST_AT_HORIZON and self.weights.max() <= GREATEST_WEIGHT:
            return None

        reached_by_enough = np.sort(last_seen)[-FEWEST_AT_HORIZON:].min()
        class_known_at = np.minimum(self.times, self.horizon)
        first_too_heavy = class_known_at[self.weights > GREATEST_WEIGHT].min(initial=np.inf)
        last_light_enough = self.times[~self.censored & (self.times < first_too_heavy)].max(initial=0)
        longest = min(reached_by_enough, last_light_enough)
        return HorizonShortfall(self.horizon, n_reached, longest if 0 < longest < self.horizon else None)

    def at_risk(self, times: np.ndarray) -> np.ndarray:
        """How many rows were still followed at each of these times."""
        ended_before = np.searchsorted(np.sort(self.times), times)
        return len(self.times) - ended_before

    def incidence(self, times: np.ndarray) -> np.ndarray:
        """Aalen and Johansen's cumulative incidence of the event at these rising times, none past the horizon."""
        event_weights = np.where(self.had_event, self.weights, 0.0)
        # A row goes to the first of `times` that is not before its own, or to one more bin if they all are.
        bin_of_row = np.searchsorted(times, self.times)
        events_in_bin = np.bincount(bin_of_row, weights=event_weights, minlength=len(times) + 1)
        return events_in_bin[:-1].cumsum() / len(self.times)

    def influence_through_weights(self, influence: np.ndarray) -> np.ndarray:
        """Given each row's influence on a weighted mean, return what it adds by helping to fit the weights.

        A censored row gains the mean influence of the rows at risk that stand in for it. Every row loses what it could
        have expected to gain so, at the steps that it outlasted. With this term, a share has Greenwood's variance.
        """
        table = self._censoring_table
        influence_up_to_step = np.bincount(table.step_of_row, weights=influence).cumsum()
        influence_of_later_rows = influence.sum() - influence_up_to_step
        gain_at_step = influence_of_later_rows / np.maximum(table.n_at_risk, 1)
        gain = np.where(self.censored, gain_at_step[table.step_of_row], 0.0)

        expected_at_step = gain_at_step * table.n_censored / np.maximum(table.n_followed_longer, 1)
        expected_before_step = expected_at_step.cumsum() - expected_at_step
        return gain - expected_before_step[table.step_of_row]

    @cached_property
    def _censoring_table(self) -> _CensoringTable:
        _, step_of_row = np.unique(np.minimum(self.times, self.horizon), return_inverse=True)
        ended_by_step = np.bincount(step_of_row).cumsum()
        return _CensoringTable(
            step_of_row=step_of_row,
            n_censored=np.bincount(step_of_row, weights=self.censored),
            n_followed_longer=len(step_of_row) - ended_by_step,
        )


class Uncensored:
    """Stands in for the `FollowUp` of an outcome that has none, so that scoring need not ask. Every row counts once."""

    horizon = None
    scoring_weights = 1.0

    def take(self, rows: np.ndarray) -> Self:
        return self

    def to_columns(self) -> dict[str, ArrayLike]:
        return {}

    def influence_through_weights(self, influence: np.ndarray) -> float:
        return 0.0


UNCENSORED = Uncensored()


def follow_up_from_columns(columns: Mapping[str, ArrayLike]) -> FollowUp | Uncensored:
    """Read the follow-up from lines of predictions.csv, if they have any."""
    if "follow_up_time" not in columns:
        return UNCENSORED
    return FollowUp(
        times=np.asarray(columns["follow_up_time"], dtype=float),
        status=np.asarray(columns["follow_up_status"], dtype=int),
        horizon=np.asarray(columns["follow_up_horizon"], dtype=float)[0],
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
