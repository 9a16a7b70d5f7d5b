"""Whether the follow-up is long enough for a horizon, for all the patients and for each kind of patient.

A kind is the patients with one level of a column, with a blank in it, or beyond some value of it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from gastudy.outcome.censoring import CensoringPredictors, Term
from gastudy.outcome.follow_up import FollowUp

# The patients who reach the horizon stand in for all who were censored before it, so they must not be a handful.
FEWEST_AT_HORIZON = 10
# Nor may any one patient stand for many: this is the greatest of Kaplan and Meier's weights.
GREATEST_WEIGHT = 10
# If fewer patients of a kind reach the horizon, too few are left to stand in for the censored of that kind.
FEWEST_OF_A_KIND = 3
# A kind is at least this share of the rows, if it is a level or a blank.
_SMALLEST_LEVEL = 0.02
# If a number drifts during enrolment, its most extreme values always have short follow-up. In a tail smaller than
# this share, the patients with neighbouring values stand in well.
_SMALLEST_TAIL = 0.1
# The chance of refusing a table whose censoring has nothing to do with its columns is at most this.
_SIGNIFICANCE_LEVEL = 0.001
# In the search for a horizon that works, each try is at most this share of the last.
_SHORTENING = 0.98
_MOST_TRIES = 100


class UnfollowedKind(NamedTuple):
    """The rows whose value of a term lies above or below a limit, and who all but never reach the horizon.

    If `is_joint`, several terms together mark the rows out, and this is the one that tells most.
    """

    term: Term
    is_above: bool
    limit: float
    mask: np.ndarray
    is_joint: bool = False

    def in_words(self) -> str:
        """A clause that can follow "the patients"."""
        if self.is_joint:
            return f"whom '{self.term.column}' and other columns together mark out"
        if self.term.is_blank:
            value = "blank" if self.is_above else "filled in"
        elif self.term.level is not None:
            value = f"'{self.term.level}'" if self.is_above else f"not '{self.term.level}'"
        else:
            value = f"above {self.limit:g}" if self.is_above else f"below {self.limit:g}"
        return f"whose '{self.term.column}' is {value}"


class HorizonShortfall(NamedTuple):
    """A horizon that the follow-up cannot support.

    Attributes
    ----------
    horizon : float
    n_reached : int
        The patients who reach it.
    supported : float or None
        A shorter one that it can support, if any.
    kind : UnfollowedKind or None
        Given if the follow-up falls short for this kind of patient alone.
    """

    horizon: float
    n_reached: int
    supported: float | None
    kind: UnfollowedKind | None = None


def horizon_shortfall(follow_up: FollowUp, patients: np.ndarray) -> HorizonShortfall | None:
    """Given each row's patient, how the follow-up falls short of the horizon; None if it is long enough."""
    shortfall = _first_shortfall(follow_up, patients)
    if shortfall is None:
        return None
    # A shorter horizon may still be too long for a narrower kind, or for another.
    remaining = shortfall
    for _ in range(_MOST_TRIES):
        if remaining.supported is None:
            break
        shorter = _rounded_down(min(remaining.supported, _SHORTENING * remaining.horizon))
        found = _first_shortfall(follow_up.at_horizon(shorter), patients)
        if found is None:
            return shortfall._replace(supported=shorter)
        remaining = found
    return shortfall._replace(supported=None)


def _rounded_down(time: float) -> float:
    """To three significant digits, so that the horizon that is printed is the one that was tried."""
    unit = 10 ** (math.floor(math.log10(time)) - 2)
    return float(f"{math.floor(time / unit) * unit:.3g}")


def _first_shortfall(follow_up: FollowUp, patients: np.ndarray) -> HorizonShortfall | None:
    # Without predictors of censoring, the weights are Kaplan and Meier's.
    unadjusted = FollowUp(follow_up.times, follow_up.status, follow_up.horizon)
    n_reached = len(np.unique(patients[unadjusted.times >= unadjusted.horizon]))
    if n_reached < FEWEST_AT_HORIZON or unadjusted.weights.max() > GREATEST_WEIGHT:
        return HorizonShortfall(unadjusted.horizon, n_reached, _longest_supported(unadjusted, patients))
    if follow_up.predictors is None or not unadjusted.censored.any():
        return None

    terms = follow_up.predictors.terms
    candidates = [
        *_kinds_beyond_those_followed(unadjusted, terms, follow_up.predictors.values),
        *_kinds_likeliest_censored(follow_up, follow_up.predictors),
    ]
    # Bonferroni's correction, for the two ends of each term and for the joint kind.
    level = _SIGNIFICANCE_LEVEL / (2 * len(terms) + 1)
    kinds = [kind for kind in candidates if _chance_of_so_few(unadjusted, kind.mask, patients) < level]
    if not kinds:
        return None
    # Prefer the kind that is simplest to state: one column to several, then the larger, then "is new" to "is not old".
    kind = max(kinds, key=lambda kind: (not kind.is_joint, kind.mask.sum(), kind.is_above))
    supported = _longest_supported(unadjusted.take(kind.mask), patients[kind.mask])
    return HorizonShortfall(unadjusted.horizon, n_reached, supported, kind)


def _longest_supported(unadjusted: FollowUp, patients: np.ndarray) -> float | None:
    """The longest shorter horizon that enough of these patients reach, with light enough weights."""
    last_seen = np.zeros(patients.max() + 1)
    np.maximum.at(last_seen, patients, unadjusted.times)
    reached_by_enough = np.sort(last_seen)[-FEWEST_AT_HORIZON:].min()
    times = unadjusted.times[unadjusted.times < unadjusted.horizon]
    last_light_enough = times[
        unadjusted.weights_at(times, unadjusted.times < unadjusted.horizon) <= GREATEST_WEIGHT
    ].max(initial=0)
    longest = min(reached_by_enough, last_light_enough)
    return float(longest) if longest > 0 else None


def _kinds_beyond_those_followed(
    unadjusted: FollowUp, terms: tuple[Term, ...], values: np.ndarray
) -> Iterator[UnfollowedKind]:
    """For each term, the rows beyond the values of nearly all rows that reach the horizon, at either end.

    If the third latest year of surgery among those that reach the horizon is 2018, one kind is "above 2018".
    """
    has_reached = unadjusted.times >= unadjusted.horizon
    is_number = [term.level is None and not term.is_blank for term in terms]
    smallest_shares = np.where(is_number, _SMALLEST_TAIL, _SMALLEST_LEVEL)
    for is_above, sign in ((True, 1), (False, -1)):
        signed = np.nan_to_num(sign * values, nan=-np.inf)
        limits = np.partition(signed[has_reached], -FEWEST_OF_A_KIND, axis=0)[-FEWEST_OF_A_KIND]
        is_beyond = signed > limits  # (rows, terms)
        is_large = is_beyond.mean(axis=0) >= smallest_shares
        has_many_censored = is_beyond[unadjusted.censored].sum(axis=0) >= FEWEST_AT_HORIZON
        # A number that those who reach the horizon all lack has no limit. Its blanks are a term of their own.
        for position in np.flatnonzero(is_large & has_many_censored & np.isfinite(limits)):
            yield UnfollowedKind(terms[position], is_above, sign * float(limits[position]), is_beyond[:, position])


def _kinds_likeliest_censored(follow_up: FollowUp, predictors: CensoringPredictors) -> Iterator[UnfollowedKind]:
    """The rows that the model of censoring puts above all but a few that reach the horizon, if they are many."""
    scores = follow_up.censoring_scores.by_period.sum(axis=1)
    limit = np.sort(scores[follow_up.times >= follow_up.horizon])[-FEWEST_OF_A_KIND]
    is_beyond = scores > limit
    if is_beyond.mean() >= _SMALLEST_TAIL:
        with np.errstate(invalid="ignore", divide="ignore"):  # A constant term has no correlation.
            correlations = pd.DataFrame(predictors.values).corrwith(pd.Series(scores))
        term = predictors.terms[int(correlations.abs().idxmax())]
        yield UnfollowedKind(term, is_above=True, limit=limit, mask=is_beyond, is_joint=True)


def _chance_of_so_few(unadjusted: FollowUp, mask: np.ndarray, patients: np.ndarray) -> float:
    """The chance that so few of a kind would reach the horizon, were they censored as the others are.

    The count is taken as Poisson, with the mean: patients * share without an event * share uncensored. So the chance
    is high for a kind whose patients nearly all have their event before the horizon, and whose risk is thus known.
    """
    kind = unadjusted.take(mask)
    has_ended = kind.had_event | kind.had_competing_event
    share_event_free = 1 - kind.weights[has_ended].sum() / len(kind.times)
    share_uncensored = 1 / unadjusted.take(~mask).weights.max()
    expected = len(np.unique(patients[mask])) * share_event_free * share_uncensored
    # Poisson's distribution, written out since `init` must not wait for scipy.
    mean = max(expected, 0)
    return math.exp(-mean) * sum(mean**count / math.factorial(count) for count in range(FEWEST_OF_A_KIND))
