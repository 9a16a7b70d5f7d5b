"""Fit a model's earlier risks to when its training rows had their events."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from gastudy.model.earlier_risks import RISK_MARGIN, EarlierRisks, HazardShare, cumulative_hazards
from gastudy.outcome.follow_up import FollowUp

# The prior variance of the intercept only keeps it finite, where two horizons have no event between them.
INTERCEPT_VARIANCE = 25.0
# The slope's prior variance keeps it near 0, which is proportional hazards, until the events show otherwise.
SLOPE_VARIANCE = 1.0
# Below a slope of -1, a higher risk by one horizon could mean a lower risk by an earlier one.
SLOPE_LIMITS = (-0.9, 3.0)
# The fitted chance that an event came early stays this far from 0 and 1.
CHANCE_MARGIN = 1e-12


def fit_earlier_risks(longest: np.ndarray, follow_up: FollowUp, horizons: Sequence[float]) -> EarlierRisks:
    """Fit a `HazardShare` for each of the earlier `horizons`, which rise. `longest` is the risk by the longest horizon.

    With horizons of 1 and 5 years, take the rows with an event by 5 years, and fit the chance that it came by 1 year,
    with censoring weights. If the 5-year risks are calibrated, the 1-year risks then are too.
    """
    shares: list[HazardShare] = []
    hazards = cumulative_hazards(longest)
    is_case = follow_up.had_event
    for horizon in reversed(horizons):
        came_early = follow_up.times <= horizon
        share = _fitted_share(horizon, hazards[is_case], came_early[is_case], follow_up.weights[is_case])
        shares.insert(0, share)
        hazards = share.of(hazards)
        is_case = is_case & came_early
    return EarlierRisks(tuple(shares))


def _fitted_share(horizon: float, hazards: np.ndarray, came_early: np.ndarray, weights: np.ndarray) -> HazardShare:
    if len(hazards) == 0:
        # No event came even by the next horizon, whose share is therefore all but nothing.
        return HazardShare(horizon, intercept=0.0, slope=0.0)
    hazards = hazards.clip(RISK_MARGIN)
    centre = np.log(hazards).mean()
    weights = weights / weights.mean()

    def share_at(parameters: np.ndarray) -> HazardShare:
        at_centre, slope = parameters.tolist()
        return HazardShare(horizon, float(at_centre - slope * centre), slope)

    def loss(parameters: np.ndarray) -> float:
        # P(event by this horizon | event by the next) = (1 - exp(-earlier hazard)) / (1 - exp(-later hazard)).
        chances = np.expm1(-share_at(parameters).of(hazards)) / np.expm1(-hazards)
        likelihoods = np.where(came_early, chances, 1 - chances).clip(CHANCE_MARGIN)
        penalty = (parameters**2 / [INTERCEPT_VARIANCE, SLOPE_VARIANCE]).sum() / 2
        return penalty - weights @ np.log(likelihoods)

    return share_at(minimize(loss, np.zeros(2), method="L-BFGS-B", bounds=[(None, None), SLOPE_LIMITS]).x)
