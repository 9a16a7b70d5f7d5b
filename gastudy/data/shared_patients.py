"""Refusing a table to test on that holds patients of the study's own table. Nothing of the comparison is stored."""

from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from gastudy.data import thresholds
from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.patients import PatientSource
from gastudy.data.cohort.preparation import Preparation
from gastudy.data.detection.duplicates import duplicate_links
from gastudy.data.detection.target_leakage import as_matrix
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError


class ReadCohort(NamedTuple):
    """A cohort with the table that it was read from, which has the IDs and the cells that a cohort does not keep."""

    cohort: Cohort
    preparation: Preparation

    @property
    def as_written(self) -> SourceTable:
        """The cohort's rows as the file has them."""
        whole = self.preparation.whole
        return whole.take(np.isin(np.arange(1, len(whole.rows) + 1), self.cohort.rows))


def advice(section: str | None) -> str:
    """What to do about shared patients. `section` is where a config has the table's settings, if one does."""
    setting = f"set {section}.group to false" if section else "add --set data.group=false"
    return (
        "Scores on them would flatter the model, so remove them from the table to test on. "
        f"If they are different people after all, {setting}."
    )


def refuse_shared_patients(tested: ReadCohort, study: ReadCohort, section: str | None) -> None:
    """Refuse a table that has a study patient's ID, or repeats the study's rows."""
    study_table = study.preparation.table.take(np.isin(study.preparation.rows, study.cohort.rows))
    for source in study.cohort.schema.patients:
        # A feature that stands in for an ID can be equal in two patients.
        if source.column not in study.cohort.features:
            refuse_shared_ids(tested, source, set(source.keys(study_table)), study_table.grid.source, section)

    table = tested.preparation.table
    for values in _shared_measurements(tested, study):
        pairs = repeated_rows(values, study.cohort.groups, np.vstack([study.cohort.y, tested.cohort.y]))
        if len(pairs):
            study_row, tested_row = pairs[np.argmin(pairs[:, 1])]
            raise InputError(
                f"{table.grid.source}, {table.grid.place(table.rows[tested_row])} repeats the measurements of "
                f"{study_table.grid.source}, {study_table.grid.place(study_table.rows[study_row])} "
                f"({len(set(pairs[:, 1])):,} such rows). {advice(section)}"
            )


def refuse_shared_ids(
    tested: ReadCohort, source: PatientSource, study_keys: Collection[str | None], study_file: str, section: str | None
) -> None:
    """Refuse a table in which `source` gives one of the study's keys."""
    table = tested.preparation.table
    name = table.find(source.column)
    if name is None:
        return
    keys = source.keys(table)
    # Two hospitals may each number their patients from 1.
    if not source.declared and "1" in study_keys and "1" in keys:
        return
    shared_rows = [row for row, key in enumerate(keys) if key is not None and key in study_keys]
    if shared_rows:
        problem = f"is also a patient in {study_file} ({len(shared_rows):,} such rows). {advice(section)}"
        raise table.column(name).error(shared_rows[0], problem, private=True)


def repeated_rows(values: np.ndarray, study_groups: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Pairs of a study row and a tested row that agree beyond chance, each numbered within its own table.

    `values` and the class codes `y` have the study's rows first. `study_groups` gives the patient of each of those.
    """
    n_study = len(study_groups)
    n_tested = len(values) - n_study
    # One pair refuses the table, so the odds against a coincidence must hold for all its rows together.
    pairs = np.sort(duplicate_links(values, odds=thresholds.SHARED_ROW_ODDS * n_tested), axis=1)
    pairs = pairs[(pairs[:, 0] < n_study) & (pairs[:, 1] >= n_study)]
    if not len(pairs):
        pairs = _too_many_equal_rows(np.column_stack([values, y]), study_groups)
    return pairs - [0, n_study]


def _too_many_equal_rows(values: np.ndarray, study_groups: np.ndarray) -> np.ndarray:
    """Pairs of twins (equal rows), if the tested rows have twins in the study far more often than chance gives.

    With a few coarse columns, one pair shows nothing, but the number of pairs does. The share of tested rows with
    exactly one twin in the study is compared with the share of study patients who have exactly one twin there.
    """
    n_study = len(study_groups)
    # Rows that are mostly blank are alike for that reason alone.
    complete = np.flatnonzero(~np.isnan(values).any(axis=1))
    _, patterns = np.unique(values[complete].astype(np.float32), axis=0, return_inverse=True)
    rows = pd.DataFrame({"row": complete, "pattern": patterns.ravel()})
    study = rows[rows["row"] < n_study]
    study = study.assign(patient=study_groups[study["row"]]).drop_duplicates(["pattern", "patient"])
    tested = rows[rows["row"] >= n_study]
    n_with_pattern = study.groupby("pattern")["row"].transform("size")
    # Each pattern counts once, since the tested patients may crowd where the study had few.
    twins = study[n_with_pattern == 1].merge(tested.drop_duplicates("pattern"), on="pattern")
    pairs = twins[["row_x", "row_y"]].to_numpy()
    if not len(pairs):
        return pairs

    n_by_chance = int((n_with_pattern == 2).sum())
    is_often = len(pairs) / len(tested) >= thresholds.MIN_EXCESS_OF_TWINS * n_by_chance / len(study)
    counts = np.array([[len(pairs), len(tested) - len(pairs)], [n_by_chance, len(study) - n_by_chance]])
    return pairs if is_often and _g_statistic(counts) >= thresholds.MIN_EVIDENCE_OF_TWINS else pairs[:0]


def _g_statistic(counts: np.ndarray) -> float:
    """The likelihood-ratio statistic for independence in a table of counts."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    is_seen = counts > 0
    return float(2 * counts[is_seen] @ np.log(counts[is_seen] / expected[is_seen]))


def _shared_measurements(tested: ReadCohort, study: ReadCohort) -> list[np.ndarray]:
    """Matrices of both tables' rows, the study's first: the model's features, with and without the other numbers.

    A saved model may read only a few of the columns that the two tables share.
    """
    own = tested.cohort.features
    read = [name for name in own if name in study.cohort.features]
    both = pd.concat([study.cohort.features[read], own[read]], ignore_index=True)
    # Joining categories whose levels differ gives plain text.
    features = as_matrix(both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category")))

    tables = (study.as_written, tested.as_written)
    further = []
    for name in study.cohort.features.select_dtypes("number").columns.difference(read):
        # A column that the model does not need may be absent here, or hold anything.
        with suppress(InputError):
            further.append(np.concatenate([table.column(table.resolve(name, "")).numbers for table in tables]))
    return [np.column_stack([features, *further]), features] if further else [features]
