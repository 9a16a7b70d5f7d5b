import numpy as np
import pytest
from pytest import approx
from scipy.stats import CensoredData, ecdf

from gastudy.outcome.follow_up import CENSORED, COMPETING, EVENT, FollowUp
from gastudy.outcome.outcome import Outcome


def test_who_counts_as_having_reached_the_horizon():
    times = np.array([2.0, 3, 3, 4, 5, 5, 9, 9])
    status = np.array([EVENT, CENSORED, EVENT, COMPETING, CENSORED, EVENT, EVENT, CENSORED])
    follow_up = FollowUp(times, status, horizon=5)
    assert follow_up.codes.tolist() == [1, -1, 1, 0, 0, 1, 0, 0]
    assert follow_up.weights == approx([1, 0, 1, 1.2, 1.2, 1.2, 1.2, 1.2])


@pytest.mark.parametrize("seed", range(5))
def test_the_weighted_share_is_kaplan_meiers_with_greenwoods_variance(seed):
    rng = np.random.default_rng(seed)
    times, status = rng.integers(0, 12, 80).astype(float), rng.integers(0, 2, 80)
    follow_up = FollowUp(times, status, horizon=8)
    survival = ecdf(CensoredData.right_censored(times, status == CENSORED)).sf
    shares = follow_up.weights / follow_up.weights.sum()
    risk = shares @ (follow_up.codes == 1)
    assert risk == approx(1 - survival.evaluate(8))

    influence = shares * ((follow_up.codes == 1) - risk)
    error = np.linalg.norm(influence + follow_up.influence_through_weights(influence))
    assert 1 - risk + 1.959964 * error == approx(survival.confidence_interval().high.evaluate(8))


def test_the_risk_is_unknown_if_the_longest_follow_up_was_censored():
    follow_up = FollowUp(np.array([1.0, 2, 3]), np.array([CENSORED, EVENT, CENSORED]), horizon=5)
    assert not follow_up.tells_risk
    assert follow_up.take(np.arange(2)).tells_risk


def test_training_weights_come_from_the_training_rows_alone():
    times, status = np.array([1.0, 2, 6, 7, 3, 4]), np.array([EVENT, CENSORED, CENSORED, EVENT, CENSORED, CENSORED])
    training = Outcome.by_horizon(FollowUp(times, status, horizon=5)).take(np.arange(4)).for_training()
    assert training.weights == approx([0.75, 0, 1.125, 1.125])
