"""How often `validate` refuses a copy of the development table, and how often other patients.

Run as `python -m benchmarks.copies`. Each draw takes two cohorts from one public table, without IDs, and a model that
reads a few of its columns. Patients of one population are the honest cohort that is hardest to tell from a copy.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.tables import DEVELOPMENT
from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.detection.target_leakage import as_matrix
from gastudy.data.intake import draft_cohort
from gastudy.data.shared_patients import repeated_rows
from gastudy.study.cohort_table import cohort_table
from gastudy.study.development_patients import matches_summary

TABLES = ("pima", "saheart", "mammographic", "whas500", "prostate", "post-ERCP pancreatitis", "support2")
COLUMNS = (2, 4, 8)
MOST_PATIENTS = 400
# The share of the second cohort that is also in the first.
OVERLAPS = (0, 0.1, 0.5, 0.95, 1)


def read(name: str) -> Cohort:
    """A public table as a study reads it. A patient who was entered twice is kept once."""
    features, y = DEVELOPMENT[name]()
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        features.assign(target=np.asarray(y)).to_csv(path, index=False)
        cohort, _ = draft_cohort(DataSettings(path=path, target=["target"]))
    _, first_rows = np.unique(cohort.groups, return_index=True)
    return cohort.take(first_rows)


def refusals(whole: Cohort, n_columns: int, rng: np.random.Generator) -> list[list[bool]]:
    """For each of `OVERLAPS`, whether the second cohort is refused by its rows, and by the summary."""
    columns = rng.permutation(whole.features.columns)[:n_columns]
    whole = replace(whole, features=whole.features[columns])
    size = min(len(whole.y) // 2, MOST_PATIENTS)
    order = rng.permutation(len(whole.y))
    first = whole.take(order[:size])
    summary = json.loads(cohort_table(first).to_json(orient="records", double_precision=15))
    values = as_matrix(whole.features)
    refused = []
    for overlap in OVERLAPS:
        start = round(size * (1 - overlap))
        second = rng.permutation(order[start : start + size])
        both = np.append(order[:size], second)
        by_rows = len(repeated_rows(values[both], first.groups, whole.y[both])) > 0
        by_summary = matches_summary(whole.take(second), summary)
        refused.append([by_rows or by_summary, by_summary])
    return refused


def main() -> None:
    """Print the table that docs/statistics.md summarises."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=30, help="for each table and number of columns")
    n_draws = parser.parse_args().draws
    rng = np.random.default_rng(0)
    found = defaultdict(list)
    with threadpool_limits(1):
        for cohort in map(read, TABLES):
            for n_columns in COLUMNS:
                found[n_columns] += [refusals(cohort, n_columns, rng) for _ in range(n_draws)]
    print(f"| at hand | columns | {' | '.join(f'{overlap:.0%} shared' for overlap in OVERLAPS)} |")
    print("|---|--:|" + "--:|" * len(OVERLAPS))
    for position, evidence in enumerate(("the development table", "the model file alone")):
        for n_columns, refused in found.items():
            shares = np.mean(refused, axis=0)[:, position]
            print(f"| {evidence} | {n_columns} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |")


if __name__ == "__main__":
    main()
