"""Fine and Gray's risk sets, with which Cox's partial likelihood models the cumulative incidence itself.

References
----------
Fine JP, Gray RJ (1999). A proportional hazards model for the subdistribution of a competing risk. Journal of the
American Statistical Association 94:496-509.
"""

from typing import NamedTuple

import numpy as np

from gastudy.outcome.censoring import censoring_strata
from gastudy.outcome.cox import RiskSets, scale_rows
from gastudy.outcome.follow_up import FollowUp


def strata_for_weights(values: np.ndarray, follow_up: FollowUp) -> np.ndarray:
    """Each row's stratum of censoring, given its columns. Only competing events need strata; without, all get 0."""
    if not follow_up.had_competing_event.any():
        return np.zeros(len(values), dtype=int)
    return censoring_strata(values, follow_up.times, follow_up.censored)


class _Staying(NamedTuple):
    """One stratum's rows with a competing event, earliest first, and its chances of being still uncensored."""

    rows: np.ndarray
    uncensored_at_own_time: np.ndarray  # (rows,)
    uncensored_at_event: np.ndarray  # (events,)
    n_before_event: np.ndarray  # (events,): how many of the rows had ended by then
    first_later_event: np.ndarray  # (rows,)


class SubdistributionRiskSets(RiskSets):
    """A row with a competing event stays at risk, weighted by the chance that it would not have been censored since.

    At time t, a row whose competing event came at time s has the weight G(t) / G(s), where G is the chance of being
    uncensored. Running sums of 1 / G(s) therefore serve every event at once.

    Parameters
    ----------
    follow_up : FollowUp
        Whatever came after its horizon is ignored.
    strata : int array of shape (rows,)
        Each has its own Kaplan-Meier estimate of censoring.
    weights : float array of shape (rows,), optional
    """

    def __init__(self, follow_up: FollowUp, strata: np.ndarray, weights: np.ndarray | None = None) -> None:
        times = follow_up.times
        super().__init__(times, follow_up.had_event, weights)
        event_times = times[self.event_rows]
        self._staying = []
        for stratum in np.unique(strata[follow_up.had_competing_event]):
            is_own = strata == stratum
            rows = np.flatnonzero(is_own & follow_up.had_competing_event)
            rows = rows[np.argsort(times[rows], kind="stable")]
            steps, uncensored = _censoring_curve(times[is_own], follow_up.censored[is_own])
            self._staying.append(
                _Staying(
                    rows=rows,
                    uncensored_at_own_time=uncensored[steps.searchsorted(times[rows])],
                    uncensored_at_event=uncensored[steps.searchsorted(event_times)],
                    n_before_event=times[rows].searchsorted(event_times),
                    first_later_event=event_times.searchsorted(times[rows], side="right"),
                )
            )

    def sum_at_risk(self, of_rows: np.ndarray) -> np.ndarray:
        sums = super().sum_at_risk(of_rows)
        for staying in self._staying:
            running = _running_sums(scale_rows(of_rows[staying.rows], 1 / staying.uncensored_at_own_time))
            sums += scale_rows(running[staying.n_before_event], staying.uncensored_at_event)
        return sums

    def sum_while_at_risk(self, of_events: np.ndarray) -> np.ndarray:
        sums = super().sum_while_at_risk(of_events)
        for staying in self._staying:
            running = _running_sums(scale_rows(of_events, staying.uncensored_at_event))
            of_later_events = running[-1] - running[staying.first_later_event]
            sums[staying.rows] += scale_rows(of_later_events, 1 / staying.uncensored_at_own_time)
        return sums


def _censoring_curve(times: np.ndarray, is_censored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The times of censoring, and the chance of being uncensored before each and after the last.

    An event comes before a censoring at the same time.
    """
    steps, n_censored = np.unique(times[is_censored], return_counts=True)
    n_followed_longer = len(times) - np.sort(times).searchsorted(steps, side="right")
    return steps, np.cumprod(np.append(1, n_followed_longer / (n_followed_longer + n_censored)))


def _running_sums(array: np.ndarray) -> np.ndarray:
    """The sums of the first 0, 1, 2, ... entries along the first axis."""
    return np.concatenate([np.zeros((1, *array.shape[1:])), array.cumsum(axis=0)])
