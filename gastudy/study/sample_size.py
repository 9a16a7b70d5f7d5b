"""Riley's criteria for the size of a development cohort, applied to a cohort's own classes and candidate features."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.evaluation.sample_size import ASSUMED_SHARE_OF_R2, Needed, greatest_r2, patients_needed, r2_at_auc
from gastudy.evaluation.splits import groups_per_class
from gastudy.outcome.target import Target
from gastudy.study.runfolder.result_table import Row

# R² is taken to three places, as pmsampsize has it, so that a reader who gives it this R² gets the same sizes.
R2_DECIMALS = 3
# The smallest R² above 0 at three places. At 0 no size would be enough.
LEAST_R2 = 0.001


def sample_size(
    cohort: Cohort, target: Target, features: Sequence[str] = (), auc: float = math.nan, n_spline_terms: int = 0
) -> Row:
    """A row of the sample-size table.

    With several classes, each pair gets a size, and the largest is taken. Only patients of known class count
    towards the criteria, so with censoring the whole cohort must be that much larger.

    Parameters
    ----------
    cohort : Cohort
    target : Target
    features : sequence of str, optional
        The candidate features; by default, all.
    auc : float, optional
        The model's AUC. Without one, R² is the share of its maximum that the criteria's authors advise assuming.
    n_spline_terms : int, optional
        The parameters that splines add to those of the features.

    References
    ----------
    Riley RD, Snell KIE, Ensor J, et al. (2019). Minimum sample size for developing a multivariable prediction model:
    part II - binary and time-to-event outcomes. Statistics in Medicine 38, 1276-1296.
    """
    column = cohort.targets.index(target)
    labels = cohort.y[:, column]
    class_shares = cohort.outcome.class_shares(column)
    n_patients = len(set(cohort.groups[cohort.outcome.is_scored[:, column]]))
    n_of_known_class = len(set(cohort.groups[labels >= 0]))
    n_parameters = _count_parameters(cohort.features[list(features)] if features else cohort.features)
    n_parameters += n_spline_terms

    by_pair = []
    for first_share, second_share in combinations(class_shares, 2):
        prevalence = first_share / (first_share + second_share)
        r2 = _expected_r2(prevalence, auc)
        # The criteria count only the pair's patients of known class, who are this share of the cohort.
        usable_share = (first_share + second_share) / class_shares.sum() * n_of_known_class / n_patients
        sizes = [math.ceil(size / usable_share) for size in patients_needed(n_parameters, prevalence, r2)]
        by_pair.append((r2, Needed(*sizes)))
    r2, needed = max(by_pair, key=lambda r2_and_sizes: max(r2_and_sizes[1]))

    n_in_rarest_class = int(np.min(groups_per_class(labels, cohort.groups, len(target.classes))))
    return {
        "target": target.name,
        "parameters": n_parameters,
        "patients": n_patients,
        "cases": n_in_rarest_class,
        "auc": auc,
        "r2": r2,
        **needed._asdict(),
        "needed": max(needed),
    }


def _count_parameters(candidates: pd.DataFrame) -> int:
    """One for a number, and for a category one fewer than its levels."""
    n_levels = candidates.select_dtypes("category").nunique()
    n_numbers = candidates.shape[1] - len(n_levels)
    return max(n_numbers + int((n_levels - 1).sum()), 1)


def _expected_r2(prevalence: float, auc: float) -> float:
    """The Cox-Snell R² that goes with this AUC or, if that is NaN, the one to assume."""
    r2 = ASSUMED_SHARE_OF_R2 * greatest_r2(prevalence) if math.isnan(auc) else r2_at_auc(auc, prevalence)
    return max(round(r2, R2_DECIMALS), LEAST_R2)
