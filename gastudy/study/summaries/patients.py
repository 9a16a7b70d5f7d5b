"""Describes the patients: the cohort table, class means with ratios, and class counts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gastudy.cohort.cohort import Cohort
from gastudy.quantiles import column_quantiles
from gastudy.runfolder import tables
from gastudy.study.records import Records
from gastudy.study.summaries import Filled

# The means and quartiles of fewer patients would give their own values away.
FEWEST_PATIENTS_DESCRIBED = 3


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
    rows = []
    for column, target in enumerate(cohort.targets):
        codes = range(len(target.classes))
        tests = [tested[scored.y[:, column] == code, column].sum() for code in codes]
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


def cohort_table(cohort: Cohort) -> pd.DataFrame:
    """Summarise every feature over all labelled rows (class "") and within each class.

    `n` counts the rows with a value. `ratio` is a class's mean, or its share of a level, over that of all rows;
    a feature with negative values has none, since a ratio of its means says nothing.
    """
    features = cohort.features
    numeric = features.select_dtypes("number").columns
    values = features[numeric].to_numpy(float)
    has_ratio = ~(values < 0).any(axis=0)
    categories = [features[name] for name in features.columns.difference(numeric, sort=False)]
    parts = []
    for target, labels in zip(cohort.targets, cohort.y.T, strict=True):
        masks = {"": labels >= 0} | {name: labels == code for code, name in enumerate(target.classes)}
        for name, mask in masks.items():
            numbers = pd.DataFrame({"feature": numeric, "level": "", **_numbers(values[mask])})
            levels = pd.DataFrame([row for column in categories for row in _levels(column[mask])])
            part = pd.concat([numbers, levels], ignore_index=True).reindex(columns=list(tables.COHORT.kinds))
            typical = np.append(np.where(has_ratio, numbers["mean"], np.nan), part["share"][len(numbers) :])
            if not name:
                overall = np.where(typical > 0, typical, np.nan)
            part = part.assign(**{"target": target.name, "class": name, "ratio": typical / overall})
            if len(np.unique(cohort.groups[mask])) < FEWEST_PATIENTS_DESCRIBED:
                part.loc[:, "mean":] = np.nan
            parts.append(part.iloc[np.argsort(features.columns.get_indexer(part["feature"]), kind="stable")])
    return pd.concat(parts, ignore_index=True)


def _numbers(values: np.ndarray) -> dict[str, np.ndarray]:
    n = np.count_nonzero(~np.isnan(values), axis=0)
    described = np.where(n >= FEWEST_PATIENTS_DESCRIBED, n, np.nan)
    mean = np.nansum(values, axis=0) / described
    summary = {"mean": mean, "sd": np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (described - 1))}
    quartiles = np.where(np.isnan(described), np.nan, column_quantiles(values, (0.5, 0.25, 0.75)))
    summary |= dict(zip(("median", "q1", "q3"), quartiles, strict=True))
    return {"n": n, "missing": len(values) - n, **summary}


def _levels(column: pd.Series) -> Iterator[dict[str, Any]]:
    counts = column.value_counts(sort=False)
    n = int(counts.sum())
    for level, count in counts.items():
        share = count / n if n else np.nan
        yield {
            "feature": column.name,
            "level": level,
            "n": n,
            "missing": len(column) - n,
            "count": count,
            "share": share,
        }
