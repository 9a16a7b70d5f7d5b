"""Describes the patients: the cohort table, class means with ratios, and class counts."""

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.study.cohort_table import cohort_table
from gastudy.study.records import Records
from gastudy.study.runfolder import tables
from gastudy.study.summaries import Filled


def from_records(records: Records) -> Filled:
    study = records.study
    yield tables.COHORT, cohort_table(study.cohort)
    yield tables.CLASS_COUNTS, class_counts(study.cohort, study.scored, records.predictions.times_tested)
    if study.external:
        yield tables.EXTERNAL_COHORT, cohort_table(study.external)


def class_counts(cohort: Cohort, scored: Cohort, tested: np.ndarray) -> pd.DataFrame:
    """Count each class in the cohort, and among the rows of `scored` that were `tested`, a (rows, targets) count."""
    return _counts(cohort, np.ones(cohort.y.shape, dtype=bool)).assign(**tested_counts(scored, tested))


def tested_counts(scored: Cohort, tested: np.ndarray) -> pd.DataFrame:
    """The no-information rate is the commonest class's share of all tests: the accuracy of always naming it."""
    weights, rates = scored.outcome.row_weights, {}
    for target, labels, times in zip(scored.targets, scored.y.T, tested.T, strict=True):
        tests = np.bincount(labels + 1, times * weights, minlength=2)[1:]
        rates[target.name] = tests.max() / tests.sum() if tests.any() else np.nan
    counts = _counts(scored, tested > 0).rename(columns={"rows": "test_rows", "patients": "test_patients"})
    return counts.assign(no_information_rate=counts["target"].map(rates))


def _counts(cohort: Cohort, among: np.ndarray) -> pd.DataFrame:
    rows = []
    for target, labels, counted in zip(cohort.targets, cohort.y.T, among.T, strict=True):
        for code, name in enumerate(target.classes):
            patients = cohort.groups[(labels == code) & counted]
            rows.append({"target": target.name, "class": name, "rows": len(patients), "patients": len(set(patients))})
    return pd.DataFrame(rows)
