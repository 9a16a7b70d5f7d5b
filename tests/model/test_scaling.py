import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from gastudy import BackpropClassifier, HyperplaneClassifier
from gastudy.learning.classifiers.baselines import Lasso, Logistic
from gastudy.model.scaling import AsinhTransform, asinh_standardised


@pytest.mark.parametrize("model", [Logistic, Lasso, BackpropClassifier, HyperplaneClassifier])
def test_log_normal_values_do_as_well_as_their_logarithms(model):
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(4400, 6))
    X, y = np.exp(1.5 * logs + 3), rng.logistic(size=4400) < logs[:, :4] @ [1, 1, -0.7, 0.7]
    on_logs = LogisticRegression().fit(logs[:400], y[:400]).predict_proba(logs[400:])
    ours = model(random_state=0).fit(X[:400], y[:400]).predict_proba(X[400:])
    assert roc_auc_score(y[400:], ours[:, 1]) > roc_auc_score(y[400:], on_logs[:, 1]) - 0.01


def test_only_skewed_and_long_tailed_columns_are_bent():
    rng = np.random.default_rng(0)
    plain = [rng.normal(140, 4, 500), rng.uniform(20, 90, 500), rng.random(500) < 0.02, np.full(500, 0.1)]
    typing_error = np.r_[1700, rng.normal(170, 9, 499)]
    X = np.column_stack([*plain, rng.lognormal(2, 1, 500), rng.standard_t(2, 500), typing_error])
    asinh = AsinhTransform.fit(X)
    assert (asinh.transform(X)[:, :4] == X[:, :4]).all()
    assert asinh.centre[4] == 0
    assert np.corrcoef(asinh.transform(X)[:, 4], np.log(X[:, 4]))[0, 1] > 0.999
    assert (np.abs(asinh_standardised(X)[0][:, 5:]).max(axis=0) < 7).all()
    assert [float(f"{width:.2g}") for width in 1 / asinh.gain[4:]] == pytest.approx(1 / asinh.gain[4:])


@pytest.mark.parametrize("zeros", [0, 0.6])
def test_values_below_the_training_range_stay_in_order_and_zero_stays_near(zeros):
    rng = np.random.default_rng(0)
    _, rescale, asinh = asinh_standardised(rng.lognormal(3, 1, (300, 1)) * (rng.random((300, 1)) >= zeros))
    scaled = rescale.transform(asinh.transform(np.array([[-50], [-1], [0], [1e-3], [1], [20]])))[:, 0]
    assert (np.diff(scaled) > 0).all()
    assert scaled[2] > -4
