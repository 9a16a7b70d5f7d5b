"""Riley's criteria, applied to a cohort's own classes and candidate features."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.evaluation.sample_size import ASSUMED_SHARE_OF_R2, Needed, greatest_r2, patients_needed, r2_at_auc
from gastudy.evaluation.splits import groups_per_class
from gastudy.outcome.target import Target
from gastudy.study.runfolder.result_table import Row


def sample_size(cohort: Cohort, target: Target, features: Sequence[str] = (), auc: float = math.nan) -> Row:
    """A row of the sample-size table, for these features or all, and for a model of this AUC or of the usual guess.

    Of several classes, the pair that needs most decides. Only patients of known class count towards the criteria,
    so with censoring the whole cohort must be that much larger.
    """
    column = cohort.targets.index(target)
    labels, shares = cohort.y[:, column], cohort.outcome.class_shares(column)
    patients, known = (len(set(cohort.groups[rows])) for rows in (cohort.outcome.is_scored[:, column], labels >= 0))
    candidates = cohort.features[list(features)] if features else cohort.features
    levels = candidates.select_dtypes("category").nunique()
    parameters = max(candidates.shape[1] + int((levels - 2).sum()), 1)

    def of_pair(first: float, second: float) -> tuple[float, Needed]:
        prevalence = first / (first + second)
        r2 = ASSUMED_SHARE_OF_R2 * greatest_r2(prevalence) if math.isnan(auc) else r2_at_auc(auc, prevalence)
        # To three places, as pmsampsize has it, so that a reader who gives it this R² gets the same sizes.
        r2 = max(round(r2, 3), 0.001)
        usable = (first + second) / shares.sum() * known / patients
        return r2, Needed(*(math.ceil(n / usable) for n in patients_needed(parameters, prevalence, r2)))

    r2, needed = max((of_pair(*pair) for pair in combinations(shares, 2)), key=lambda found: max(found[1]))
    cases = np.min(groups_per_class(labels, cohort.groups, len(target.classes)))
    sizes = {"target": target.name, "parameters": parameters, "patients": patients, "cases": int(cases)}
    return sizes | {"auc": auc, "r2": r2} | needed._asdict() | {"needed": max(needed)}
