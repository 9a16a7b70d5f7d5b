"""Reading a prepared table by a schema. Nothing here guesses."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from gastudy.data.cohort.schema import ColumnSchema, Schema
from gastudy.data.files.cells import MAYBE_LABELS, meaning
from gastudy.data.files.columns import Column, refuse_stray_words
from gastudy.data.files.labels import MISSING_LEVEL, suggestion
from gastudy.data.files.levels import level_key
from gastudy.data.files.limits import MAX_SUBGROUP_LEVELS
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError
from gastudy.outcome.follow_up import CENSORED, COMPETING, EVENT, FollowUp
from gastudy.outcome.outcome import Outcome
from gastudy.outcome.target import Target


def read_features(table: SourceTable, features: Mapping[str, ColumnSchema]) -> pd.DataFrame:
    """These columns, each as its kind. A label that is none of a category's levels stays as it is written."""
    columns = {name: _column(table, name) for name in features}
    refuse_stray_words(columns[name] for name, feature in features.items() if feature.kind == "number")
    typed = {
        name: (_numbers if feature.kind == "number" else _labels)(columns[name], feature)
        for name, feature in features.items()
    }
    return pd.DataFrame(typed, index=pd.RangeIndex(len(table.rows)))


def read_classes(table: SourceTable, target: Target) -> pd.Categorical:
    """A target's column as labels, which may include others than its classes."""
    missing = MAYBE_LABELS - set(map(level_key, target.classes))
    return _column(table, target.name).category(target.classes, frozenset(missing))


def find_class(column: Column, classes: Sequence[str], label: str, key: str) -> str:
    """The class that a config names under `key`, in the table's spelling."""
    for name in classes:
        if level_key(name) == level_key(label):
            return name
    raise InputError(
        f"{column.grid.source}: the target '{column.name}' has no class '{label}' ({key}). {suggestion(label, classes)}"
    )


def read_labels(table: SourceTable, targets: Iterable[Target]) -> np.ndarray:
    """Each row's class codes, of shape (rows, targets), with -1 for a missing label."""
    codes = [read_classes(table, target).set_categories(target.classes).codes for target in targets]
    return np.column_stack(codes).astype(np.intp)


def read_outcome(table: SourceTable, schema: Schema) -> Outcome:
    """The labels or, with a horizon, the follow-up of rows that all have a target."""
    codes = read_labels(table, schema.written_targets)
    if schema.horizon is None:
        return Outcome(codes)
    column = _column(table, str(schema.named("time")))
    if (unusable := ~(column.numbers >= 0)).any():
        raise column.error(
            int(np.argmax(unusable)),
            f"is no follow-up time ({unusable.sum():,} such rows). Fill in each, or leave them out by adding "
            f"'`{column.name}` >= 0' to data.where.",
        )
    endings = np.array(
        [*(CENSORED for _ in schema.horizon.censored), EVENT, *(COMPETING for _ in schema.horizon.competing)]
    )
    return Outcome.by_horizon(FollowUp(column.numbers, endings[codes[:, 0]], schema.horizon.time))


def read_centres(column: Column) -> np.ndarray:
    """Each row's centre."""
    labels = column.feature_category()
    if labels.isna().any():
        raise column.error(int(np.argmax(labels.isna())), "does not say which centre (data.centre). Fill it in.")
    return labels.to_numpy(dtype=object)


def read_subgroups(table: SourceTable, names: Sequence[str], schema: Schema) -> pd.DataFrame:
    """The columns by which results are broken down, as text."""
    columns = {}
    for name in names:
        column = table.column(table.resolve(name, "evaluation.subgroups"))
        labels = column.feature_category()
        names_patients = any(one.column == column.name and not one.are_centres for one in schema.patients)
        if len(labels.categories) > MAX_SUBGROUP_LEVELS or names_patients:
            raise InputError(
                f"{table.grid.source}: '{column.name}' (evaluation.subgroups) has {len(labels.categories):,} different "
                f"values. Subgroups need a column of at most {MAX_SUBGROUP_LEVELS} broad classes, such as age bands."
            )
        columns[name] = np.array([*labels.categories, MISSING_LEVEL], dtype=object)[labels.codes]
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table.rows)))


def record_ids(table: SourceTable, column: str | None) -> np.ndarray:
    """The ``data.id`` column, or empty strings."""
    name = table.find(column) if column else None
    return table.column(name).texts if name else np.full(len(table.rows), "", dtype=object)


def _column(table: SourceTable, name: str) -> Column:
    return table.column(table.resolve(name, "a column of the study"))


def _numbers(column: Column, feature: ColumnSchema) -> np.ndarray:
    if not feature.missing:
        return column.numbers
    return np.where(np.isin(column.numbers, [meaning(code)[1] for code in feature.missing]), np.nan, column.numbers)


def _labels(column: Column, feature: ColumnSchema) -> pd.Categorical:
    labels = column.feature_category(feature.levels)
    known = {*feature.levels, *feature.missing}
    levels = [*feature.levels, *(label for label in labels.categories if label not in known)]
    labels = labels.set_categories(levels, ordered=feature.ordered)
    return labels.fillna(feature.levels[0]) if feature.is_tick else labels
