"""Imputing a cohort's training rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from gastudy.model.imputation.training import TrainingImputation


def test_the_same_measurements_with_another_outcome_are_imputed_by_that_outcome(load):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    is_blank = rng.random(400) < 0.4
    marker = np.where(is_blank, np.nan, 3 * y + rng.normal(size=400)).round(2)
    cohort = load(pd.DataFrame({"marker": marker, "age": rng.normal(60, 9, 400).round(1), "dx": y}))
    shuffled = cohort.with_outcome(replace(cohort.outcome, codes=rng.permutation(cohort.y)), cohort.targets)

    def gap_between_classes(rows):
        imputed = TrainingImputation.of(rows).matrix(np.random.default_rng(0))[:, 0]
        return imputed[is_blank & (y == 1)].mean() - imputed[is_blank & (y == 0)].mean()

    first = gap_between_classes(cohort)
    assert first > 2
    assert abs(gap_between_classes(shuffled)) < 1
    assert gap_between_classes(cohort) == first


def uncommon_finding(rng, n):
    other = rng.normal(size=n)
    finding = (rng.random(n) < expit(0.8 * other - 3)).astype(float)
    return finding, other, lambda x: 1.8 * x, -2.8


def skewed_marker(rng, n):
    score = rng.normal(size=n)
    return np.exp(score).round(2), score + rng.normal(size=n), lambda x: 0.6 * x, -2.3


def u_shaped_risk(rng, n):
    marker = rng.normal(size=n).round(2)
    return marker, marker + rng.normal(size=n), lambda x: 0.6 * x**2, -2


@pytest.mark.parametrize(
    ("simulate", "for_inference"),
    [(uncommon_finding, False), (uncommon_finding, True), (skewed_marker, True), (u_shaped_risk, True)],
)
def test_an_effect_that_is_not_linear_in_normal_scores_survives_imputation(load, simulate, for_inference):
    rng = np.random.default_rng(0)
    x, other, effect, intercept = simulate(rng, 8000)
    y = (rng.random(len(x)) < expit(intercept + effect(x))).astype(int)
    blanked = np.where(rng.random(len(x)) < 0.4, np.nan, x)
    imputation = TrainingImputation.of(load(pd.DataFrame({"x": blanked, "other": other, "dx": y}), group=False))
    matrices = imputation.proper_matrices(3, rng) if for_inference else [imputation.matrix(rng) for _ in range(3)]

    def share_of_effect(values):
        return LogisticRegression(C=np.inf).fit(np.c_[effect(values), other], y).coef_[0, 0]

    assert np.mean([share_of_effect(X[:, 0]) for X in matrices]) == pytest.approx(share_of_effect(x), abs=0.12)


def test_new_patients_are_completed_as_the_population_is_and_not_as_its_cases_and_controls(load):
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 2
    table = pd.DataFrame({"marker": 2 * y + rng.normal(size=2000), "age": rng.normal(60, 9, 2000), "dx": y}).round(2)
    cohort = load(table, group=False)
    weights = np.where(y == 1, 0.1, 1.9)  # A prevalence of 5%, at which the mean marker is 0.1.
    imputer = TrainingImputation.of(cohort, population_weights=weights).imputer_for(["marker", "age"])
    ((_, completed),) = imputer.completions(pd.DataFrame({"marker": [np.nan], "age": [60.0]}))
    assert completed["marker"].mean() == pytest.approx(0.1, abs=0.12)
