"""The C-index up to a horizon: of two patients, how often the one who has the event first has the higher risk."""

from typing import NamedTuple

import numpy as np

from gastudy.outcome.follow_up import CENSORED, FollowUp

# The work grows as event times by rows. Past this many cells, neighbouring event times count as tied.
_MOST_CELLS = 200_000
# At least this many event times are kept. Pairs of two cases at a merged time are lost: about 1% of such pairs.
_FEWEST_STEPS = 100


class Pairs(NamedTuple):
    """For each row, the weight of the pairs that it is in, and of those that are concordant. Tied risks count half."""

    concordant: np.ndarray
    comparable: np.ndarray


def weighted_pairs(risk: np.ndarray, follow_up: FollowUp, rows: np.ndarray) -> Pairs:
    """Pair each case among `rows` with every row that was followed for longer, or had an earlier competing event.

    A pair counts by one over the chance that both were uncensored for long enough to tell.

    References
    ----------
    Uno H, Cai T, Pencina MJ, D'Agostino RB, Wei LJ (2011). On the C-statistics for evaluating overall adequacy of risk
    prediction procedures with censored survival data. Statistics in Medicine 30:1105-1117.

    Gerds TA, Kattan MW, Schumacher M, Yu C (2013). Estimating a time-dependent concordance index for survival
    prediction models with covariate dependent censoring. Statistics in Medicine 32:2173-2184.

    Wolbers M, Blanche P, Koller MT, Witteman JCM, Gerds TA (2014). Concordance for prognostic models with competing
    risks. Biostatistics 15:526-539.
    """
    order = np.argsort(risk[rows], kind="stable")
    rising = rows[order]
    times = follow_up.times[rising]
    own_weights = follow_up.weights[rising]
    cases = np.flatnonzero(follow_up.had_event[rising])

    # Both matrices have shape (steps, rows), with the rows in rising order of risk.
    step_times = _step_times(times[cases], len(rows))
    case_weights = np.zeros((len(step_times), len(rows)))
    case_weights[np.searchsorted(step_times, times[cases]), cases] = own_weights[cases]
    time = step_times[:, None]
    outlasts = np.where(follow_up.status[rising] == CENSORED, times >= time, times > time)
    weights_once_ended = np.where(follow_up.had_competing_event[rising], own_weights, 0.0)
    partner_weights = np.where(outlasts, follow_up.weights_at(time, rising), weights_once_ended)

    all_cases = case_weights.sum(axis=1, keepdims=True)
    all_partners = partner_weights.sum(axis=1, keepdims=True)
    partners_below = _weight_below(partner_weights, risk[rising])
    cases_above = all_cases - _weight_below(case_weights, risk[rising])
    concordant = (case_weights * partners_below + partner_weights * cases_above).sum(axis=0)
    comparable = (case_weights * all_partners + partner_weights * all_cases).sum(axis=0)
    as_given = np.argsort(order)  # This undoes the sort by risk.
    return Pairs(concordant[as_given], comparable[as_given])


def _step_times(event_times: np.ndarray, n_rows: int) -> np.ndarray:
    """The distinct times of events or, if they are too many, evenly spaced quantiles that end with the last."""
    distinct = np.unique(event_times)
    most_steps = max(_MOST_CELLS // n_rows, _FEWEST_STEPS)
    if len(distinct) <= most_steps:
        return distinct
    return np.unique(np.quantile(event_times, np.linspace(0, 1, most_steps + 1)[1:], method="higher"))


def _weight_below(weights: np.ndarray, rising_risk: np.ndarray) -> np.ndarray:
    """At each step, the weight of the rows with a lower risk than each row's, and half of those with the same."""
    running = np.pad(weights.cumsum(axis=1), ((0, 0), (1, 0)))
    first_tied = np.searchsorted(rising_risk, rising_risk, side="left")
    after_tied = np.searchsorted(rising_risk, rising_risk, side="right")
    return (running[:, first_tied] + running[:, after_tied]) / 2
