"""Describes the patients: the cohort table, class means with ratios, and class counts."""

import numpy as np
import pandas as pd

from gastudy.cohort.cohort import Cohort
from gastudy.runfolder import tables
from gastudy.study.cohort_table import cohort_table
from gastudy.study.records import Records
from gastudy.study.summaries import Filled


def from_records(records: Records) -> Filled:
    study = records.study
    yield tables.COHORT, cohort_table(study.cohort)
    yield tables.CLASS_COUNTS, class_counts(study.cohort, study.scored, records.predictions.times_tested)
    if study.external:
        yield tables.EXTERNAL_COHORT, cohort_table(study.external)


def class_counts(cohort: Cohort, scored: Cohort, tested: np.ndarray) -> pd.DataFrame:
    """Count each class in the cohort, and among the rows of `scored` that were `tested`, a (rows, targets) count.

    The no-information rate is the commonest class's share of all tests: the accuracy of always naming that class.
    """
    rows, weights = [], scored.outcome.for_training().weights
    weighted = tested if weights is None else tested * weights[:, None]
    for column, target in enumerate(cohort.targets):
        codes = range(len(target.classes))
        tests = [weighted[scored.y[:, column] == code, column].sum() for code in codes]
        for code in codes:
            patients = cohort.groups[cohort.y[:, column] == code]
            test_patients = scored.groups[(scored.y[:, column] == code) & (tested[:, column] > 0)]
            rows.append(
                {
                    "target": target.name,
                    "class": target.classes[code],
                    "rows": len(patients),
                    "patients": len(np.unique(patients)),
                    "test_rows": len(test_patients),
                    "test_patients": len(np.unique(test_patients)),
                    "no_information_rate": max(tests) / sum(tests) if any(tests) else np.nan,
                }
            )
    return pd.DataFrame(rows)
