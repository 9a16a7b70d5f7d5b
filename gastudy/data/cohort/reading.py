"""Reading a prepared table by a schema. Nothing here guesses."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.schema import ColumnSchema, Schema
from gastudy.data.cohort.unusable_times import refuse_unusable_times
from gastudy.data.files.cells import MAYBE_LABELS, meaning
from gastudy.data.files.columns import Column, refuse_stray_words
from gastudy.data.files.labels import MISSING_LEVEL, suggestion
from gastudy.data.files.levels import level_key
from gastudy.data.files.limits import MAX_SUBGROUP_LEVELS
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError
from gastudy.outcome.horizon import NoHorizon
from gastudy.outcome.outcome import Outcome
from gastudy.outcome.target import Target


def read_features(table: SourceTable, features: Mapping[str, ColumnSchema]) -> pd.DataFrame:
    """These columns, each as its kind. A label that is none of a category's levels stays as it is written."""
    columns = {name: _column(table, name) for name in features}
    refuse_stray_words(columns[name] for name, feature in features.items() if feature.kind == "number")
    typed = {}
    for name, feature in features.items():
        if feature.kind == "number":
            typed[name] = _as_numbers(columns[name], feature)
        else:
            typed[name] = _as_category(columns[name], feature)
    return pd.DataFrame(typed, index=pd.RangeIndex(len(table.rows)))


def read_ingredients(preparation: Preparation, schema: Schema) -> pd.DataFrame:
    """What the features were computed from. A later table may give a formula's result, and none of its ingredients."""
    columns = {name: column for name, column in schema.ingredient_columns.items() if preparation.is_prepared(name)}
    return read_features(preparation.table, columns)


def read_comparators(table: SourceTable, schema: Schema) -> dict[str, np.ndarray]:
    """The published scores and log-odds, as numbers even where the same column is a category to the other models."""
    return {name: _as_numbers(_column(table, name), schema.columns[name]) for name in schema.comparators}


def read_classes(table: SourceTable, target: Target) -> pd.Categorical:
    """A target's column as labels, which may include others than its classes."""
    # A word such as `unknown` means missing, unless it is one of the classes.
    missing = MAYBE_LABELS - {level_key(name) for name in target.classes}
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
    if isinstance(schema.horizon, NoHorizon):
        return Outcome(codes)
    time = _column(table, str(schema.named("time")))
    follow_up = schema.horizon.follow_up(codes[:, 0], time.numbers)
    refuse_unusable_times(time, follow_up.status, table, schema)
    return Outcome.by_horizon(follow_up)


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
        names_patients = any(source.column == column.name and not source.are_centres for source in schema.patients)
        if len(labels.categories) > MAX_SUBGROUP_LEVELS or names_patients:
            raise InputError(
                f"{table.grid.source}: '{column.name}' (evaluation.subgroups) has {len(labels.categories):,} different "
                f"values. Subgroups need a column of at most {MAX_SUBGROUP_LEVELS} broad classes, such as age bands."
            )
        # A missing value has the code -1, which picks the last of these.
        text_of_code = np.array([*labels.categories, MISSING_LEVEL], dtype=object)
        columns[name] = text_of_code[labels.codes]
    return pd.DataFrame(columns, index=pd.RangeIndex(len(table.rows)))


def record_ids(table: SourceTable, column: str | None) -> np.ndarray:
    """The ``data.id`` column, or empty strings."""
    name = table.find(column) if column else None
    if name is None:
        return np.full(len(table.rows), "", dtype=object)
    return table.column(name).texts


def _column(table: SourceTable, name: str) -> Column:
    return table.column(table.resolve(name, "a column of the study"))


def _as_numbers(column: Column, feature: ColumnSchema) -> np.ndarray:
    """The column's numbers, with NaN for the codes that were found to mean missing."""
    if not feature.missing:
        return column.numbers
    missing_codes = [meaning(code).with_point for code in feature.missing]
    return np.where(np.isin(column.numbers, missing_codes), np.nan, column.numbers)


def _as_category(column: Column, feature: ColumnSchema) -> pd.Categorical:
    """The column's labels, with the schema's levels first and any new ones after them."""
    labels = column.feature_category(feature.levels)
    known = {*feature.levels, *feature.missing}
    new_levels = [label for label in labels.categories if label not in known]
    # A missing-value code is in neither list, so this turns it into a missing value.
    labels = labels.set_categories([*feature.levels, *new_levels], ordered=feature.ordered)
    if feature.is_tick:
        return labels.fillna(feature.levels[0])
    return labels
