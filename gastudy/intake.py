"""From a config's `data` section to cohorts: propose a schema, then read the tables by it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gastudy.cohort.cohort import Cohort
from gastudy.cohort.patients import connect, links_between
from gastudy.cohort.reading import read_features, read_labels, record_ids
from gastudy.cohort.schema import Schema
from gastudy.cohort.settings import DataSettings, GroupPattern
from gastudy.errors import InputError
from gastudy.inference.duplicates import duplicate_links
from gastudy.inference.features import as_matrix
from gastudy.inference.giveaways import find_giveaway
from gastudy.inference.grouping import patient_sources
from gastudy.inference.identifiers import identifies_patients
from gastudy.inference.proposal import propose
from gastudy.inference.targets import propose_targets
from gastudy.outcome import Outcome
from gastudy.tables.labels import MISSING_LEVEL
from gastudy.tables.limits import MAX_SUBGROUP_LEVELS
from gastudy.tables.table import Table, read_table


def load_cohort(settings: DataSettings, subgroups: Sequence[str] = ()) -> Cohort:
    """Read a study's table.

    Parameters
    ----------
    settings : DataSettings
    subgroups : sequence of str
        Columns by which results will be broken down.

    Raises
    ------
    InputError
        If the file cannot be read without guessing, or does not fit the settings.
    """
    whole = read_table(settings.path, settings, _named_columns(settings))
    targets = propose_targets(whole, settings)
    y = read_labels(whole, targets)
    labelled = y.max(axis=1) >= 0
    table, y = whole.take(labelled), y[labelled]
    schema, notes = propose(table, settings, targets, y)
    features = read_features(table, schema.features, "a feature of the study")
    cohort = _assemble(table, labelled, features, schema, y, settings, subgroups, first_group=0)
    cohort.description["left_out"] = [{"column": name, "reason": reason} for name, reason in schema.left_out.items()]
    cohort.description["giveaways"] = _giveaways(cohort)
    cohort.description["notes"] += notes
    return cohort


def load_external(path: Path, cohort: Cohort, settings: DataSettings) -> Cohort:
    """Read a test table with the columns, targets and classes of `cohort`, refusing patients who are in both."""
    whole = read_table(path, cohort.schema.reading, _named_columns(settings))
    y = read_labels(whole, cohort.targets)
    labelled = y.max(axis=1) >= 0
    if not labelled.any():
        raise InputError(f"{whole.grid.source}: no row has a label, so there is nothing to test on. Fill them in.")
    table, y = whole.take(labelled), y[labelled]
    features = read_features(table, cohort.schema.features, "a feature of the study")
    # Whose rows are whose is a fact of each table.
    schema = replace(cohort.schema, patients=tuple(patient_sources(table, settings, y)))
    if settings.group is not False:
        _refuse_shared_patients(table, features, cohort, settings)
    return _assemble(table, labelled, features, schema, y, settings, list(cohort.subgroups), cohort.groups.max() + 1)


def _named_columns(settings: DataSettings) -> list[str]:
    group = settings.group.column if isinstance(settings.group, GroupPattern) else settings.group
    return [name for name in (*settings.target, settings.id, group, *settings.categorical) if name]


def _assemble(
    table: Table,
    labelled: np.ndarray,
    features: pd.DataFrame,
    schema: Schema,
    y: np.ndarray,
    settings: DataSettings,
    subgroups: Sequence[str],
    first_group: int,
) -> Cohort:
    links = {source: links_between(source.keys(table)) for source in schema.patients}
    sentences = [source.sentence() for source, pairs in links.items() if len(pairs) or source.declared]
    groups = connect(len(y), links.values())
    n_patients: int | None = int(groups.max()) + 1
    if settings.group is not False:
        copies = duplicate_links(as_matrix(features))
        if len(copies := copies[groups[copies[:, 0]] != groups[copies[:, 1]]]):
            groups = connect(len(y), [*links.values(), copies])
            # Without IDs, nothing says whether rows that look alike are one patient or two.
            n_patients = n_patients if links else None
            sentences.append(
                f"{len(np.unique(copies)):,} rows have the same, or nearly the same, measurements as another row. "
                "Such rows are kept together, and the statistics count them as one patient."
            )
    description = {
        "file": table.file,
        "sha256": table.sha256,
        "encoding": table.grid.encoding,
        "sheet": table.grid.sheet,
        "header": table.has_header,
        "rows_read": len(labelled),
        "rows_without_target": len(labelled) - len(y),
        "rows_used": len(y),
        "n_patients": n_patients,
        "n_groups": int(groups.max()) + 1,
        "group_source": " ".join(sentences) or None,
        "left_out": [],
        "columns": [
            {"name": name, "kind": "number" if dtype.kind == "f" else "category", "missing": missing}
            for name, dtype, missing in zip(features, features.dtypes, features.isna().sum().tolist(), strict=True)
        ],
        "giveaways": [],
        "notes": list(table.notes),
    }
    rows, ids = np.flatnonzero(labelled) + 1, record_ids(table, settings)
    groups += first_group
    return Cohort(features, schema, Outcome(y), rows, ids, groups, _subgroups(table, subgroups), description)


def _subgroups(table: Table, names: Sequence[str]) -> pd.DataFrame:
    columns = {}
    for name in names:
        column = table.column(table.resolve(name, "evaluation.subgroups"))
        labels = column.feature_category()
        if len(labels.categories) > MAX_SUBGROUP_LEVELS or identifies_patients(column):
            raise InputError(
                f"{table.grid.source}: '{column.name}' (evaluation.subgroups) has {len(labels.categories):,} different "
                f"values. Subgroups need a column of at most {MAX_SUBGROUP_LEVELS} broad classes, such as age bands."
            )
        columns[name] = np.array([*labels.categories, MISSING_LEVEL], dtype=object)[labels.codes]
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table.rows)))


def _giveaways(cohort: Cohort) -> list[dict[str, Any]]:
    values, names = as_matrix(cohort.features), cohort.features.columns
    is_category = np.array([dtype.kind != "f" for dtype in cohort.features.dtypes])
    return [
        {"target": target.name, "columns": names[list(found.columns)].tolist(), "accuracy": found.accuracy}
        for target, labels in zip(cohort.targets, cohort.y.T, strict=True)
        if (found := find_giveaway(values, is_category, labels, cohort.groups))
    ]


def _refuse_shared_patients(table: Table, features: pd.DataFrame, cohort: Cohort, settings: DataSettings) -> None:
    fix = (
        "An external test needs other patients: remove them from one table. "
        "If they are different people after all, give them other IDs or set data.group to false."
    )
    # A cohort keeps no patient keys, so they are read again.
    training = read_table(settings.path, settings, _named_columns(settings)).take(cohort.rows - 1)
    for source in cohort.schema.patients:
        if source.column not in cohort.features and (name := table.find(source.column)):
            theirs, ours = source.keys(table), set(source.keys(training)) - {None}
            shared = np.array([key in ours for key in theirs])
            # Two hospitals may each number their patients from 1.
            counted_from_one = "1" in ours and "1" in theirs and not source.declared
            if shared.any() and not counted_from_one:
                problem = f"is also a patient in {training.grid.source} ({shared.sum()} such rows). {fix}"
                raise table.column(name).error(int(np.argmax(shared)), problem)
    both = pd.concat([cohort.features, features], ignore_index=True)
    both = both.astype(dict.fromkeys(features.select_dtypes("category"), "category"))
    pairs = np.sort(duplicate_links(as_matrix(both)), axis=1) - [0, len(cohort.y)]
    if len(across := pairs[(pairs[:, 0] < len(cohort.y)) & (pairs[:, 1] >= 0)]):
        ours_at, theirs_at = across[np.argmin(across[:, 1])]
        raise InputError(
            f"{table.grid.source}, {table.grid.place(table.rows[theirs_at])} repeats the measurements of "
            f"{training.grid.source}, {training.grid.place(training.rows[ours_at])}. {fix}"
        )
