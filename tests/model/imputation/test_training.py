"""Imputing a cohort's training rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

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
