"""The pooled joint test, against R's mitml, which mice's `D1` calls."""

import numpy as np
import pytest
from scipy import stats

from gastudy.evaluation.rubin import pooled_joint_test

VALUES = np.array([[0.5, 0.7, 0.4, 0.65, 0.3], [-0.2, -0.1, -0.35, -0.3, -0.15]]).T
COVARIANCES = np.array([[0.04, 0.01], [0.01, 0.03]]) * np.linspace(1.1, 1.5, 5)[:, None, None]


@pytest.mark.parametrize(
    ("n_imputations", "statistic", "degrees"), [(5, 2.7751273738, 28.42718759), (3, 3.2381221719, 27.8759571938)]
)
def test_d1_is_that_of_mitml(n_imputations, statistic, degrees):
    test = pooled_joint_test(VALUES[:n_imputations], COVARIANCES[:n_imputations])
    assert test == pytest.approx((statistic, 2, degrees, stats.f.sf(statistic, 2, degrees)))
    assert pooled_joint_test(VALUES[:n_imputations], COVARIANCES[:n_imputations], 12).denominator_degrees == 12


def test_complete_data_get_walds_chi_square():
    wald = VALUES[0] @ np.linalg.solve(COVARIANCES[0], VALUES[0])
    assert pooled_joint_test(VALUES[:1], COVARIANCES[:1], 50).p == pytest.approx(stats.chi2.sf(wald, 2))
