"""The expected values are those of pmsampsize 0.1.0."""

import pytest
from pytest import approx

from gastudy.evaluation.sample_size import greatest_r2, patients_needed, r2_at_auc


@pytest.mark.parametrize(
    ("parameters", "prevalence", "r2", "needed"),
    [(24, 0.174, 0.288, (623, 662, 221)), (30, 0.05, 0.049, (5359, 1771, 73)), (3, 0.5, 0.6, (28, 51, 385))],
)
def test_rileys_criteria(parameters, prevalence, r2, needed):
    assert patients_needed(parameters, prevalence, r2) == needed


def test_the_r2_that_an_auc_implies():
    assert greatest_r2(0.174) == approx(0.6032086677670351)
    # pmsampsize simulates these, to about three places.
    assert (r2_at_auc(0.89, 0.174), r2_at_auc(0.7, 0.3)) == approx((0.2908, 0.1031), abs=0.002)
