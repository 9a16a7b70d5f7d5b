"""Which columns become features, as what, and why the others do not."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd

from gastudy.data.cohort.questions import Question
from gastudy.data.cohort.schema import ColumnSchema
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.detection.giveaways import copies_of_target
from gastudy.data.detection.grouping import Patients, first_rows
from gastudy.data.detection.identifiers import PATIENT_IDS, is_code_list, plain_numbers, why_no_measurement
from gastudy.data.detection.leaks import (
    FOLLOW_UP,
    MAYBE_FOLLOW_UP,
    follow_up_advice,
    follow_up_question,
    follow_ups,
    is_redcap_field,
)
from gastudy.data.detection.odd_values import odd_value_questions, odd_values
from gastudy.data.files.cells import MISSING
from gastudy.data.files.columns import Column, refuse_stray_words
from gastudy.data.files.decimals import has_thousands
from gastudy.data.files.labels import listing
from gastudy.data.files.layout import NUMBERED_COLUMN
from gastudy.data.files.limits import MAX_LEVELS
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError
from gastudy.outcome.target import Target

_IN_DOUBT = "until the question about it is answered"

Typed: TypeAlias = np.ndarray | pd.Categorical


@dataclass
class Features:
    """The features, the reason for each other column, remarks on how some are read, and what is left open."""

    columns: dict[str, ColumnSchema] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)


def propose_features(
    table: SourceTable,
    whole: SourceTable,
    settings: DataSettings,
    targets: tuple[Target, ...],
    y: np.ndarray,
    roles: Mapping[str, str],
    patients: Patients,
) -> Features:
    """Go through the columns of `table`, the rows of `whole` that have a target.

    `roles` gives the config key of each column that has another job.
    """
    only, include, categorical = (
        {table.resolve(name, f"data.{key}") for name in getattr(settings, key)}
        for key in ("features", "include", "categorical")
    )
    drop = {one for name in settings.drop for one in table.namesakes(name) or [table.resolve(name, "data.drop")]}
    insisted, taken = only | include, {**dict.fromkeys(drop, "data.drop"), **roles}
    for name in sorted(insisted & set(taken)):
        raise InputError(
            f"The column '{name}' is named in {taken[name]}, so it cannot be a feature. "
            "Take it out of data.features and data.include."
        )
    found = Features(questions=list(patients.questions))
    as_is = {name for name, entry in settings.columns.items() if entry.as_is}
    in_doubt = {question.column for question in patients.questions}
    firsts = first_rows(table, patients.sources)
    each_patient = table.take(firsts) if len(firsts) < len(y) else None
    for name in table.positions:
        if name in taken:
            reason: str | None = f"named in {taken[name]}"
        elif only and name not in insisted:
            reason = "not in data.features"
        elif name in in_doubt:
            reason = _IN_DOUBT
        elif name in insisted or name in categorical:
            reason = None
        else:
            reason = PATIENT_IDS if name in patients.ids else _why_unfit(table, whole, each_patient, name)
        if reason:
            found.left_out[name] = reason
    kept = [table.column(name) for name in table.positions if name not in found.left_out]
    refuse_stray_words(column for column in kept if _is_numeric(column, column.name in categorical))
    typed: dict[str, Typed] = {}
    for column in kept:
        values = _typed(column, column.name in categorical)
        if column.name not in insisted and (reason := _why_uninformative(values)):
            found.left_out[column.name] = reason
        else:
            typed[column.name] = values
    names = list(typed)
    for position in copies_of_target(as_matrix(pd.DataFrame(typed)), y) if typed else ():
        if (name := names[position]) not in insisted:
            found.left_out[name] = "a relabelled copy of the target" if y.shape[1] == 1 else "follows from the targets"
            del typed[name]
    odd = []
    numeric = [name for name, values in typed.items() if isinstance(values, np.ndarray) and name not in insisted]
    # A time that the user dropped still shows up its copies.
    numeric += [name for name in sorted(drop) if plain_numbers(table.column(name)) is not None]
    time = next((table.column(name) for name, key in roles.items() if key == "data.time"), None)
    times = follow_ups([table.column(name) for name in numeric], time, targets, y)
    for name, values in typed.items():
        if isinstance(values, pd.Categorical):
            found.columns[name] = ColumnSchema("feature", "category", tuple(values.categories), ordered=values.ordered)
        elif name in as_is:
            found.columns[name] = ColumnSchema("feature", "number")
        elif name not in times:
            odd.append(odd_values(table.column(name)))
            found.columns[name] = ColumnSchema("feature", "number", missing=odd[-1].missing)
        elif times[name] == "yes":
            found.left_out[name] = FOLLOW_UP
            found.notes += [] if settings.time else [follow_up_advice(name)]
        else:
            found.left_out[name] = MAYBE_FOLLOW_UP
            found.questions.append(follow_up_question(name, settings.drop))
    found.questions += odd_value_questions(odd, settings)
    found.notes += _remarks(found.columns, table)
    return found


def as_matrix(frame: pd.DataFrame) -> np.ndarray:
    """Features as floats for comparing rows, with categories as their codes and NaN for missing."""
    codes = {name: frame[name].cat.codes.replace(-1, np.nan) for name in frame.select_dtypes("category")}
    if codes:
        frame = frame.copy(deep=False)
        for name, column in codes.items():
            frame[name] = column
    return frame.to_numpy(dtype=float)


def _why_unfit(table: SourceTable, whole: SourceTable, each_patient: SourceTable | None, name: str) -> str | None:
    column = table.column(name)
    if is_redcap_field(column):
        return "REDCap's own fields"
    if column.kind == "empty":
        return "empty" if whole.column(name).kind == "empty" else "filled in only on rows that have no target"
    if table.has_header and NUMBERED_COLUMN.fullmatch(name) and np.mean(column.kinds > MISSING) < 0.5:
        return "no name and mostly empty"
    if each_patient and column.kind == "number":
        # A second patient number is unique only among the patients.
        return why_no_measurement(column) or why_no_measurement(each_patient.column(name))
    return why_no_measurement(column)


def _is_numeric(column: Column, categorical: bool) -> bool:
    return column.kind in {"number", "empty"} and not categorical and not is_code_list(column)


def _typed(column: Column, categorical: bool) -> Typed:
    if _is_numeric(column, categorical):
        values = column.numbers
        # A tick column, 1 or blank: filling in the median would erase it.
        if not (np.isnan(values).any() and (values == 1).any() and (np.isnan(values) | (values == 1)).all()):
            return values
    labels = column.feature_category()
    if len(labels.categories) > MAX_LEVELS:
        raise InputError(
            f"{column.grid.source}: the column '{column.name}' has {len(labels.categories):,} different labels, past "
            f"the limit of {MAX_LEVELS:,}. Merge them into fewer, or list the column in data.drop."
        )
    return labels


def _why_uninformative(values: Typed) -> str | None:
    if isinstance(values, pd.Categorical):
        empty, constant = values.codes.max() < 0, values.codes.min() == values.codes.max()
    else:
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        empty, constant = np.isnan(low), low == high
    return "empty" if empty else "the same value in every row" if constant else None


def _remarks(features: Mapping[str, ColumnSchema], table: SourceTable) -> Iterator[str]:
    numeric = [name for name, column in features.items() if column.kind == "number"]
    if limited := [name for name in numeric if table.column(name).has_limits]:
        yield f"Values written with < or > count as the limit itself, in {listing(limited)}."
    if not table.settings.decimal and (large := [name for name in numeric if has_thousands(table.column(name))]):
        yield f"1.250 or 1,250 is read as 1250, in {listing(large)}. If it means 1.25, set data.decimal."
    by_codes: dict[tuple[str, ...], list[str]] = {}
    for name in numeric:
        if codes := features[name].missing:
            by_codes.setdefault(codes, []).append(name)
    for codes, names in by_codes.items():
        yield (
            f"In {listing(names)}, gastudy read {' and '.join(sorted(codes))} as missing, since no other value "
            "comes near. To keep such values, give the column `as_is: true` in data.columns."
        )
