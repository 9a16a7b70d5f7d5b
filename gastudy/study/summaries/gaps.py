"""Missing values by class, and whether being measured tells the class."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import hypergeom

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.small_groups import concealed
from gastudy.evaluation.level import ALPHA
from gastudy.study.records import Records
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row
from gastudy.study.summaries import Filled


def from_records(records: Records) -> Filled:
    yield tables.MISSING, gaps_by_class(records.study.cohort)


def gaps_by_class(cohort: Cohort) -> Iterator[Row]:
    """For each feature with gaps, its missing rows in each class; no counts where they would be one or two patients'.

    `p` is Fisher's exact test of each class against the rest, on one row a patient, times the number of such tests.
    """
    is_missing = cohort.features.isna()
    is_missing = is_missing.loc[:, is_missing.any()]
    for target, labels in zip(cohort.targets, cohort.y.T, strict=True):
        gaps, groups, labels = is_missing.to_numpy(bool)[labels >= 0], cohort.groups[labels >= 0], labels[labels >= 0]
        firsts = np.unique(groups, return_index=True)[1]
        classes = [labels == code for code in range(len(target.classes))]
        tested = classes[1:] if len(classes) == 2 else classes
        p = np.min([_exact_p(gaps[firsts], within[firsts]) for within in tested], axis=0)
        p = np.minimum(p * len(tested) * gaps.shape[1] * len(cohort.targets), 1)
        for feature, missing, p_value in zip(is_missing, gaps.T, p, strict=True):
            hidden = concealed([[set(groups[rows & missing]), set(groups[rows & ~missing])] for rows in classes])
            key = {"target": target.name, "feature": feature, "p": p_value, "tells_class": p_value < ALPHA}
            for code, rows in enumerate(classes):
                counts = {} if code in hidden else {"missing": missing[rows].sum(), "share": missing[rows].mean()}
                yield key | {"class": target.classes[code], "rows": rows.sum()} | counts


def _exact_p(gaps: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Twice the smaller tail, for each column."""
    seen, draw = gaps[within].sum(axis=0), (len(gaps), gaps.sum(axis=0), within.sum())
    return 2 * np.minimum(hypergeom.cdf(seen, *draw), hypergeom.sf(seen - 1, *draw))
