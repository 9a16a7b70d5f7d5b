import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from gastudy.learning.linear import ridge
from gastudy.learning.sample import Sample
from gastudy.outcome.outcome import Outcome


@pytest.mark.parametrize(("columns", "n_classes"), [(5, 2), (5, 3), (150, 2), (150, 4)])
def test_every_fit_of_a_batch_is_scikit_learns(columns, n_classes):
    rng = np.random.default_rng(0)
    y, weights = np.arange(80) % n_classes, rng.uniform(0.2, 3, 80)
    X = rng.normal(1, 1, (80, columns)) + rng.normal(size=(80, 1)) + y[:, None] * rng.normal(0, 0.5, columns)
    X[:, 0] = X[:, 1]
    penalties, trains_on, variances = np.array([0.3, 20]), rng.random((2, 80)) < 0.7, rng.uniform(0.1, 2, (2, columns))
    fits = ridge(X, Sample(X, Outcome(y[:, None], weights), np.arange(80), {}), penalties, trains_on, variances)
    for by_penalty, rows, widths in zip(fits, trains_on, np.sqrt(variances), strict=True):
        for found, penalty in zip(by_penalty, penalties, strict=True):
            reference = LogisticRegression(C=1 / penalty, tol=1e-10, max_iter=2000)
            reference.fit((X * widths)[rows], y[rows], weights[rows])
            np.testing.assert_allclose(found[:, :-1], reference.coef_ * widths, atol=1e-3)
            centred = found[:, -1] - (n_classes > 2) * found[:, -1].mean()
            np.testing.assert_allclose(centred, reference.intercept_, atol=1e-3)


def test_each_of_several_labels_is_fitted_on_the_rows_that_have_it():
    rng = np.random.default_rng(0)
    X, labels = rng.normal(size=(90, 4)), rng.integers(-1, 2, (90, 2))
    fits = ridge(X, Sample(X, Outcome(labels), np.arange(90), {}), np.ones(1))[0, 0]
    for found, y in zip(fits, labels.T, strict=True):
        reference = LogisticRegression(tol=1e-10).fit(X[y >= 0], y[y >= 0])
        np.testing.assert_allclose(found, np.r_[reference.coef_[0], reference.intercept_], atol=1e-4)
