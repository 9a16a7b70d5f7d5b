"""Follow-up time, turned into "an event by the horizon" with weights that stand in for the patients lost before it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

# How a row's follow-up ended. predictions.csv holds these codes.
CENSORED, EVENT, COMPETING = 0, 1, 2
# The patients who reach the horizon stand in for all who were censored before it, so they must not be a handful.
FEWEST_AT_HORIZON = 10
# Nor may any one patient stand for many: this is the greatest inverse probability of censoring weight.
GREATEST_WEIGHT = 10


class HorizonShortfall(NamedTuple):
    """A horizon that the follow-up cannot support, the patients who reach it, and a shorter one that it can, if any."""

    horizon: float
    n_reached: int
    supported: float | None


@dataclass(frozen=True, eq=False)
class FollowUp:
    """How long some rows were followed, and how that ended.

    An event at the horizon is an event by it, and a patient censored at the horizon has reached it. Where an event
    and a censoring share a time, the event comes first, so that weighted shares are Kaplan and Meier's exactly.

    Attributes
    ----------
    times : float array of shape (rows,)
    status : int array of shape (rows,)
        `CENSORED`, `EVENT` or `COMPETING`, whether before or after the horizon.
    horizon : float
    """

    times: np.ndarray
    status: np.ndarray
    horizon: float

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these positions, or under this mask. Their weights are fitted afresh, on them alone."""
        return replace(self, times=self.times[rows], status=self.status[rows])

    @cached_property
    def censored(self) -> np.ndarray:
        """Which rows were censored before the horizon, so that their class is unknown."""
        return (self.status == CENSORED) & (self.times < self.horizon)

    @property
    def codes(self) -> np.ndarray:
        """1 for an event by the horizon, -1 for a row that was lost, else 0: a competing event rules the event out."""
        return np.where(self.censored, -1, (self.status == EVENT) & (self.times <= self.horizon))

    @cached_property
    def weights(self) -> np.ndarray:
        """One over the chance of still being followed when the row's class became known; 0 for a row that was lost."""
        step, lost, later = self._steps
        followed = np.cumprod(np.append(1, later[:-1] / (later + lost)[:-1]))
        return ~self.censored / followed[step]

    @property
    def tells_risk(self) -> bool:
        """Whether every lost row has a row followed for longer to stand in for it. If not, the risk is unknown."""
        return not self._steps[1][-1:].any()

    @property
    def median(self) -> float:
        """The median follow-up by reverse Kaplan-Meier; NaN if fewer than half would have been censored in the end."""
        times = np.unique(self.times)
        reverse = FollowUp(self.times, np.where(self.status == CENSORED, EVENT, CENSORED), np.inf)
        return float(next(iter(times[reverse.incidence(times) >= 0.5]), np.nan))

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
        return len(self.times) - np.searchsorted(np.sort(self.times), times)

    def incidence(self, times: np.ndarray) -> np.ndarray:
        """The risk of the event by each of these times, none past the horizon: Aalen and Johansen's estimate."""
        first_time = np.searchsorted(times, self.times)
        events = np.bincount(first_time, self.weights * (self.codes == 1), len(times) + 1)
        return events[:-1].cumsum() / len(self.times)

    def influence_through_weights(self, influence: np.ndarray) -> np.ndarray:
        """Given each row's influence on a weighted mean, return what it adds by helping to fit the weights.

        With this term, the variance of a weighted share is Greenwood's.
        """
        step, lost, later = self._steps
        per_row_at_risk = (influence.sum() - np.bincount(step, influence).cumsum()) / np.maximum(later + lost, 1)
        expected = per_row_at_risk * lost / np.maximum(later, 1)
        return self.censored * per_row_at_risk[step] - (expected.cumsum() - expected)[step]

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's place among the distinct times; and at each, the rows lost and the rows followed for longer."""
        step = np.unique(np.minimum(self.times, self.horizon), return_inverse=True)[1]
        return step, np.bincount(step, self.censored), len(step) - np.bincount(step).cumsum()
