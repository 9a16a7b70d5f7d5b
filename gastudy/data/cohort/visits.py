"""A table with a row for each visit, or for each stretch of follow-up, as one with a row for each patient."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from gastudy.data.cohort.patients import PatientSource, connect, links_between
from gastudy.data.cohort.settings import VisitSettings
from gastudy.data.files.columns import Column
from gastudy.data.files.labels import default_positive
from gastudy.data.files.levels import level_key
from gastudy.data.files.table import SourceTable


class PatientRows(NamedTuple):
    """For each patient, the position of the first row and of the row that says how the follow-up ended."""

    first: np.ndarray
    ending: np.ndarray


def patient_of_each_row(table: SourceTable, visits: VisitSettings) -> np.ndarray:
    """Each row's patient, from 0 up. A row that names nobody is a patient of its own."""
    within = table.resolve(visits.within, "data.visits") if visits.within else None
    source = PatientSource(table.resolve(visits.patient, "data.visits"), visits.pattern, within=within)
    return connect(len(table.rows), [links_between(source.keys(table))])


def copied_rows(table: SourceTable, patients: np.ndarray) -> np.ndarray:
    """Which rows repeat an earlier row of their patient in every cell."""
    is_repeated = np.bincount(patients)[patients] > 1
    repeated = table.take(is_repeated)
    cells = np.column_stack([repeated.column(name).texts for name in table.positions])
    is_copy = np.zeros(len(patients), dtype=bool)
    is_copy[is_repeated] = pd.DataFrame(cells).assign(patient=patients[is_repeated]).duplicated()
    return is_copy


def ending_labels(status: Column, positive: str, competing: Collection[str]) -> set[str]:
    """The keys of the labels that end a follow-up. An empty `positive` means the label that says yes."""
    competing_keys = {level_key(label) for label in competing}
    others = [label for label in status.feature_category().categories if level_key(label) not in competing_keys]
    event = positive or default_positive(others)
    return competing_keys | {level_key(event)} if event else competing_keys


def first_and_ending_rows(
    patients: np.ndarray, order: np.ndarray, time: Column, status: Column, endings: Collection[str]
) -> PatientRows:
    """Find the rows to keep, given each row's patient and a number that puts a patient's rows in order.

    Some tables repeat a patient's final status on every row. A follow-up then ends at its last row that has a time and
    a status. If any patient's status changes from row to row, the table gives each visit's own status instead. The
    first row with one of the `endings` then ends the follow-up, even if the event recurs or more rows follow.
    """
    labels = status.feature_category()
    is_ending = labels.isin([label for label in labels.categories if level_key(label) in endings])
    rows = pd.DataFrame({"patient": patients, "order": order, "time": time.numbers, "is_ending": is_ending})
    rows = rows.assign(has_status=~labels.isna()).sort_values(["patient", "order"], kind="stable")
    first = _first_of_each_patient(rows)

    with_outcome = rows[rows["has_status"] & rows["time"].notna()]
    _refuse_falling_times(with_outcome, time)
    ending = _first_of_each_patient(with_outcome[::-1]).combine_first(first)
    if (with_outcome.groupby("patient")["is_ending"].nunique() > 1).any():
        ending = _first_of_each_patient(with_outcome[with_outcome["is_ending"]]).combine_first(ending)

    in_table_order = first.sort_values()
    return PatientRows(in_table_order.to_numpy(), ending[in_table_order.index].to_numpy(dtype=int))


def _first_of_each_patient(rows: pd.DataFrame) -> pd.Series:
    """The position in the table of the first of these rows, by patient."""
    firsts = rows.drop_duplicates("patient")
    return pd.Series(firsts.index, index=firsts["patient"])


def _refuse_falling_times(rows: pd.DataFrame, time: Column) -> None:
    has_fallen = rows.groupby("patient")["time"].diff() < 0
    if has_fallen.any():
        raise time.error(
            int(rows.index[has_fallen][0]),
            "is less than in the patient's row before. With data.visits, every time counts from the patient's first "
            "row. Check the times, and that its `order` names a column that rises from visit to visit.",
        )
