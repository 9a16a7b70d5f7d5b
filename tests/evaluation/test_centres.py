from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from scipy.stats import t
from sklearn.metrics import roc_auc_score

from gastudy.evaluation.calibration import calibration_slope
from gastudy.evaluation.comparisons import paired_difference
from gastudy.evaluation.metrics import auc_estimate, observed_expected
from gastudy.evaluation.pooling import pool, random_effects


@pytest.fixture
def left_out(one_test_set):
    """Centres of these sizes, in which a marker separates the classes by these shifts."""

    def build(sizes, shifts):
        centre = np.repeat(np.arange(len(sizes)), sizes)
        actual = np.arange(len(centre)) % 2
        risk = expit(np.random.default_rng(0).normal(actual * np.array(shifts)[centre]))
        return replace(one_test_set(actual, risk, scheme="cv"), fit=centre, centre=centre)

    return build


def test_pooling_is_metafors():
    # From predict(rma(method="PM", test="knha")) of metafor 4.8.0.
    pooled = random_effects(np.array([0.9, 1.6, 1.1, 2.2, 0.7]), np.array([0.04, 0.09, 0.02, 0.16, 0.05]))
    assert (pooled.value, *pooled.interval) == approx((1.2354095684, 0.5312188146, 1.9396003222))
    assert pooled.prediction == approx((-0.3369016927, 2.8077208294))


@pytest.mark.parametrize("metric", [auc_estimate, calibration_slope, observed_expected])
def test_like_centres_pool_to_their_common_value(event_of, left_out, metric):
    centre = metric(event_of(left_out([200], [1])))
    pooled = pool([centre] * 8)
    assert pooled.value == approx(centre.value)
    assert centre.interval()[0] < pooled.interval[0] < pooled.value < pooled.interval[1] < centre.interval()[1]
    assert np.isnan(pool([centre] * 2).prediction).all() and np.isnan(pool([centre]).value)


def test_large_unlike_centres_are_as_uncertain_as_a_sample_of_their_aucs(left_out):
    held_out = left_out([2000] * 6, [0.6, 0.8, 1, 1, 1.2, 1.5])
    aucs = [
        roc_auc_score(held_out.actual[held_out.fit == c], held_out.probabilities[held_out.fit == c, 1])
        for c in range(6)
    ]
    expected = t.interval(0.95, 5, np.mean(aucs), np.std(aucs, ddof=1) / np.sqrt(6))
    assert auc_estimate(held_out).interval() == approx(expected, abs=0.01)

    steady = auc_estimate(left_out([2000] * 6, [0.8] * 6))
    assert paired_difference(auc_estimate(held_out), steady).p > 0.05


def test_a_tiny_centre_has_a_tiny_weight(left_out):
    with_tiny, without = (auc_estimate(left_out([400] * 3 + tiny, [1, 1, 1, -9])).value for tiny in ([2], []))
    assert 0 < without - with_tiny < 0.002
