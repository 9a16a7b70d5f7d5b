"""The points card and the equation, against sums worked by hand."""

import json

import numpy as np
import pytest
from scipy.special import expit

from gastudy.model.predictors import Equation, Recalibrated
from gastudy.model.saved_predictors import predictor_from_dict

SCORE = {"kind": "score", "cuts": [[50.0, 70.0], [1.0]], "points": [[0, 1, 3], [2, 0]], "intercept": -2.0, "slope": 0.5}
EQUATION = {"kind": "equation", "weights": [[0.1], [-1.0]], "intercepts": [-3.0], "floors": [0.0, 0.5], "splines": []}
ROWS = np.array([[49.9, 8], [50, 0], [70, 1]])


@pytest.mark.parametrize(
    ("saved", "log_odds"), [(SCORE, [-2, -2 + 0.5 * 3, -2 + 0.5 * 3]), (EQUATION, [4.99 - 3 - 3, 5 + 1 - 3, 7 - 3])]
)
def test_risks_are_those_worked_by_hand_and_survive_json(saved, log_odds):
    predictor = predictor_from_dict(saved)
    np.testing.assert_allclose(predictor.predict_proba(ROWS)[:, 1], expit(log_odds))
    assert json.loads(json.dumps(predictor.to_dict())) == saved


@pytest.mark.parametrize("damaged", [SCORE | {"points": [[0, 1], [2, 0]]}, EQUATION | {"floors": [0, 1, 2]}])
def test_parts_that_do_not_fit_together_are_refused(damaged):
    with pytest.raises(ValueError, match=r"missing|shape"):
        predictor_from_dict(damaged)


def test_a_recalibrated_equation_is_the_equation_with_its_line_multiplied_in():
    X = np.random.default_rng(0).normal(size=(20, 2))
    weights = np.array([[0.5], [-1.0]])
    recalibrated = Recalibrated(Equation(weights, np.array([0.2]), np.zeros(2)), intercept=-1, slope=0.5)
    expected = Equation(0.5 * weights, np.array([-0.9]), np.zeros(2)).predict_proba(X)
    assert predictor_from_dict(recalibrated.to_dict()).predict_proba(X) == pytest.approx(expected)
