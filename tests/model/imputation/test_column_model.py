"""The model of the columns, against closed forms and planted distributions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from gastudy.model.imputation.column_model import CodedColumns, fixed_percentiles
from gastudy.model.imputation.joint_normal import JointNormal
from gastudy.model.imputation.training_imputer import FOR_INFERENCE, TrainingImputer
from gastudy.outcome.outcome import Outcome

COVARIANCE = np.array([[1, 0.7, 0.3], [0.7, 2, -0.4], [0.3, -0.4, 1]])


def imputer_of(values, n_levels=None, y=None):
    rows, columns = values.shape
    y = np.arange(rows) % 2 if y is None else y
    coded = CodedColumns(values, np.zeros(columns, dtype=int) if n_levels is None else np.array(n_levels))
    return TrainingImputer.fit(coded, Outcome(y[:, None]), np.arange(rows), FOR_INFERENCE)


def test_em_gives_andersons_estimates_where_one_column_is_missing_by_another():
    x, y = np.random.default_rng(0).multivariate_normal([1, -2], COVARIANCE[:2, :2], 300).T
    known = x < 1.3
    normal = JointNormal.fit(np.c_[x, np.where(known, y, np.nan)], np.ones(300), prior_rows=0, tolerance=1e-9)
    slope, intercept = np.polyfit(x[known], y[known], 1)
    residual = np.var(y[known] - slope * x[known])
    assert normal.mean == pytest.approx([x.mean(), intercept + slope * x.mean()], abs=1e-4)
    assert normal.covariance[1] == pytest.approx([slope * x.var(), residual + slope**2 * x.var()], abs=1e-4)


def test_draws_have_the_conditional_mean_and_covariance():
    rows = np.array([[1.5, np.nan, np.nan], [np.nan, 0.5, 2.0]])
    percentiles = np.random.default_rng(0).random((1, 3, 40_000))
    first, second = JointNormal(np.zeros(3), COVARIANCE).draw(rows, np.zeros(3, dtype=int), percentiles)
    with_first = COVARIANCE[1:, 0]
    assert first.mean(axis=1) == pytest.approx([1.5, *(1.5 * with_first)], abs=0.02)
    assert np.cov(first[1:]) == pytest.approx(COVARIANCE[1:, 1:] - np.outer(with_first, with_first), abs=0.03)
    assert second[0].mean() == pytest.approx(with_first @ np.linalg.solve(COVARIANCE[1:, 1:], [0.5, 2]), abs=0.02)


def test_a_level_is_drawn_with_the_probability_of_linear_discriminant_analysis():
    rng = np.random.default_rng(0)
    level = rng.choice(3, 500, p=[0.5, 0.3, 0.2])
    X = rng.normal(size=(500, 2)) + np.array([[0, 0], [2, 0], [1, -2]])[level]
    normal = JointNormal.fit(np.c_[X, level == 1, level == 2], np.ones(500), prior_rows=0, tolerance=1e-9)
    percentiles = np.tile((np.arange(2000) + 0.5) / 2000, (1, 4, 1))
    drawn = normal.draw(np.c_[X[:20], np.full((20, 2), np.nan)], np.array([0, 0, 2, 0]), percentiles)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(X, level).predict_proba(X[:20])
    np.testing.assert_allclose(drawn[:, 2:].mean(axis=2), expected[:, 1:], atol=1e-3)


def test_imputed_values_look_like_measured_ones_and_follow_their_row():
    rng = np.random.default_rng(0)
    illness = rng.normal(size=4000)
    truth = np.column_stack(
        [
            illness,
            np.exp(illness + 0.5 * rng.normal(size=4000)).round(1),
            rng.poisson(np.exp(0.5 * illness - 0.7)),
            10 * (rng.random(4000) < expit(illness - 1)),
            np.digitize(illness + rng.normal(size=4000), [-1, 1]),
        ]
    )
    for column in range(1, 5):
        values = truth.copy()
        values[::2, column] = np.nan
        drawn, hidden = imputer_of(values, [0, 0, 0, 0, 3]).imputed(rng)[::2, column], truth[::2, column]
        assert (drawn == drawn.round(1 if column == 1 else 0)).all()
        for cut in np.quantile(hidden, [0.1, 0.5, 0.9]):
            assert np.mean(drawn <= cut) == pytest.approx(np.mean(hidden <= cut), abs=0.04)
        correlations = [np.corrcoef(np.log1p(own), illness[::2])[0, 1] for own in (drawn, hidden)]
        assert correlations[0] == pytest.approx(correlations[1], abs=0.08)


def test_a_wide_table_keeps_correlated_columns_together():
    rng = np.random.default_rng(0)
    truth = np.tile(rng.normal(size=(200, 100)), 2) + 0.2 * rng.normal(size=(200, 200))
    is_missing = rng.random(truth.shape) < 0.05
    imputer = imputer_of(np.where(is_missing, np.nan, truth))
    assert max(len(block.columns) for block in imputer.model.blocks) == 51
    assert np.corrcoef(imputer.imputed(rng)[is_missing], truth[is_missing])[0, 1] > 0.7


CELLS = st.sampled_from([np.nan, np.nan, 0, 1, -2.5, 1e-9, 1e12]) | st.floats(-1e3, 1e3)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(CELLS, CELLS, st.sampled_from([np.nan, 0, 1, 2])), min_size=2, max_size=25))
def test_any_table_is_completed_row_by_row_and_keeps_its_known_values(rows):
    values = np.array(rows, dtype=float)
    imputer = imputer_of(values, [0, 0, 3])
    model = imputer.without_outcome([2, 0, 1])
    completed = model.completions(values[:, [2, 0, 1]])[:, :, [1, 2, 0]]
    for one in (imputer.imputed(np.random.default_rng(0)), *completed.transpose(1, 0, 2)):
        assert np.isfinite(one).all() and np.isin(one[:, 2], [0, 1, 2]).all()
        assert (one == values)[~np.isnan(values)].all()
    alone = model.completions(values[-1:, [2, 0, 1]])[0][:, [1, 2, 0]]
    np.testing.assert_allclose(alone, completed[-1], rtol=1e-6, atol=1e-6)


def test_the_model_holds_no_patients_extreme_or_exact_value():
    values = np.random.default_rng(0).lognormal(3, 1, (60, 2))
    for column, marginal in zip(values.T, imputer_of(values).without_outcome([0, 1]).marginals, strict=True):
        assert len(marginal.values) <= 12 and not np.isin(marginal.values, column).any()
        assert np.sort(column)[1] < marginal.values[0] and marginal.values[-1] < np.sort(column)[-2]


def test_the_draws_of_saved_models_never_change():
    assert (fixed_percentiles(9)[:2] == fixed_percentiles(2)).all()
    assert (np.sort(fixed_percentiles(3)) == (np.arange(60) + 0.5) / 60).all()
    assert (60 * fixed_percentiles(2)[:, :4]).astype(int).tolist() == [[16, 45, 15, 35], [15, 37, 27, 50]]
