"""The pinned values are those of R's survival package, on a table with many tied times and unequal weights."""

import numpy as np
import pytest

from gastudy.outcome.cox import PartialLikelihood, RiskSets, fit_cox

ROW = np.arange(60)
X = np.column_stack([np.sin(ROW * 1.7), ROW % 3 == 0, np.cos(ROW * 0.37) * 2 + 5])
TIMES = 1 + np.floor((ROW * 37) % 23 * np.exp(-0.5 * X[:, 0]) / 2)
HAD_EVENT = ROW % 4 != 1
WEIGHTS = 0.5 + ROW % 5 / 2

# coxph(Surv(times, had_event) ~ x, weights = weights, ties = ties, robust = TRUE), and basehaz(centered = FALSE).
COXPH = {
    "efron": {
        "coefficients": [0.93920765, -0.41195478, -0.10729457],
        "errors": [0.23087935, 0.30349904, 0.090626874],
        "robust errors": [0.3041816, 0.36512985, 0.10545815],
        "log likelihood": -228.48822,
        "hazard by 2, 5 and 9": [0.20731317, 0.74059974, 1.8395779],
        "squared Schoenfeld residuals": [15.803958, 7.8381836, 82.588223],
    },
    "breslow": {
        "coefficients": [0.87884835, -0.384549, -0.094669208],
        "errors": [0.22818624, 0.30323873, 0.090485222],
        "robust errors": [0.28144367, 0.34706445, 0.10216938],
        "log likelihood": -234.01796,
        "hazard by 2, 5 and 9": [0.18592775, 0.66464332, 1.6134538],
        "squared Schoenfeld residuals": [15.583906, 7.6918645, 81.045312],
    },
}


@pytest.mark.parametrize("ties", COXPH)
def test_a_fit_agrees_with_coxph(ties):
    fit = fit_cox(X, RiskSets(TIMES, HAD_EVENT, WEIGHTS, ties))
    found = {
        "coefficients": fit.coefficients,
        "errors": np.sqrt(np.diag(fit.covariance)),
        "robust errors": np.linalg.norm(fit.influence, axis=0),
        "log likelihood": fit.likelihood.log_likelihood,
        "hazard by 2, 5 and 9": fit.likelihood.cumulative_hazard([2, 5, 9]),
        "squared Schoenfeld residuals": np.square(fit.likelihood.schoenfeld_residuals(X)).sum(axis=0),
    }
    assert fit.converged
    for name, expected in COXPH[ties].items():
        assert found[name] == pytest.approx(expected, rel=1e-6), name


def test_each_coefficient_has_its_own_penalty_as_with_ridge_terms_in_coxph():
    fit = fit_cox(X, RiskSets(TIMES, HAD_EVENT, WEIGHTS), variances=[np.inf, 1 / 4, 1 / 50])
    assert fit.coefficients == pytest.approx([0.95215817, -0.30063889, -0.075480109], rel=1e-6)
    assert np.sqrt(np.diag(fit.covariance)) == pytest.approx([0.23085036, 0.25553202, 0.076142803], rel=1e-6)


def test_a_wide_fit_is_at_the_top_of_the_penalised_likelihood():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 500))
    variances = np.append([np.inf, 0], rng.uniform(0.001, 0.05, 498))
    risk_sets = RiskSets(TIMES, HAD_EVENT, WEIGHTS)
    fit = fit_cox(x, risk_sets, variances)
    is_free = variances > 0
    assert fit.coefficients[1] == 0
    slopes = fit.likelihood.gradient(x)
    assert slopes[is_free] == pytest.approx(fit.coefficients[is_free] / variances[is_free], abs=1e-6)
    assert fit_cox(x, risk_sets, variances, start=fit.coefficients / 2).coefficients == pytest.approx(fit.coefficients)


def test_a_row_without_weight_is_as_good_as_absent():
    is_kept = ROW % 7 != 0
    weighted = fit_cox(X, RiskSets(TIMES, HAD_EVENT, is_kept.astype(float)))
    without = fit_cox(X[is_kept], RiskSets(TIMES[is_kept], HAD_EVENT[is_kept]))
    assert weighted.coefficients == pytest.approx(without.coefficients)


def test_without_events_there_is_no_hazard():
    risk_sets = RiskSets(TIMES, np.zeros(60, dtype=bool))
    assert not fit_cox(X, risk_sets).coefficients.any()
    assert not PartialLikelihood(risk_sets, X[:, 0]).cumulative_hazard([5]).any()
