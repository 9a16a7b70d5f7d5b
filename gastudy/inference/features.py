"""Which columns become features, as what, and why the others do not."""

from collections.abc import Collection, Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from gastudy.cohort.schema import ColumnSchema, Role
from gastudy.cohort.settings import DataSettings
from gastudy.errors import InputError
from gastudy.inference.giveaways import copies_of_target
from gastudy.inference.identifiers import why_no_measurement
from gastudy.tables.cells import MISSING
from gastudy.tables.columns import Column
from gastudy.tables.labels import listing, suggestion
from gastudy.tables.layout import NUMBERED_COLUMN
from gastudy.tables.limits import MAX_LEVELS
from gastudy.tables.table import Table

_ROLES: dict[str, Role] = {"data.target": "target", "data.id": "id", "data.group": "patient"}
_USUAL_MISSING_CODES = (99, 999, 9999, 99999, -9, -99, -999, -9999)

Typed: TypeAlias = np.ndarray | pd.Categorical


def propose_columns(
    table: Table, settings: DataSettings, y: np.ndarray, roles: Mapping[str, str], ids: Collection[str]
) -> tuple[dict[str, ColumnSchema], list[str]]:
    """What each column is, and remarks on how some are read.

    `roles` gives the config key of each column that has another job, and `ids` are those found to number the patients.
    """
    only, drop, include, categorical = (
        {table.resolve(name, f"data.{key}") for name in getattr(settings, key)}
        for key in ("features", "drop", "include", "categorical")
    )
    insisted = only | include
    _check_names(table, settings, insisted, {**dict.fromkeys(drop, "data.drop"), **roles})
    typed: dict[str, Typed] = {}
    left_out: dict[str, str] = {}
    for name in table.positions:
        if name in roles or name in drop:
            left_out[name] = f"named in {roles.get(name, 'data.drop')}"
        elif only and name not in insisted:
            left_out[name] = "not in data.features"
        elif name in ids and name not in insisted:
            left_out[name] = "patient IDs or names"
        elif name not in insisted and name not in categorical and (reason := _why_unfit(table, name)):
            left_out[name] = reason
        else:
            values = _typed(table.column(name), name in categorical)
            if name not in insisted and (reason := _why_uninformative(values)):
                left_out[name] = reason
            else:
                typed[name] = values
    frame = pd.DataFrame(typed)
    for position in copies_of_target(as_matrix(frame), y) if typed else ():
        if (name := frame.columns[position]) not in insisted:
            left_out[name] = "a relabelled copy of the target" if y.shape[1] == 1 else "follows from the targets"
    frame = frame.drop(columns=[name for name in typed if name in left_out])
    left_out = {
        name: left_out[name] for name in table.positions if name in left_out and roles.get(name) != "data.target"
    }
    if frame.columns.empty:
        reasons = "".join(f" '{name}': {reason}." for name, reason in list(left_out.items())[:8])
        raise InputError(
            f"{table.grid.source} has no column left to predict from.{reasons} "
            "Add measurements to the table, or bring a column back with data.include."
        )
    columns = {
        name: _feature(typed[name])
        if name in frame
        else ColumnSchema(_ROLES.get(roles.get(name, ""), "unused"), reason=left_out.get(name))
        for name in table.positions
    }
    return columns, _remarks([table.column(name) for name in frame], frame)


def _feature(values: Typed) -> ColumnSchema:
    if isinstance(values, pd.Categorical):
        return ColumnSchema("feature", "category", tuple(values.categories))
    return ColumnSchema("feature", "number")


def as_matrix(frame: pd.DataFrame) -> np.ndarray:
    """Features as floats for comparing rows, with categories as their codes and NaN for missing."""
    codes = {name: frame[name].cat.codes.replace(-1, np.nan) for name in frame.select_dtypes("category")}
    if codes:
        frame = frame.copy(deep=False)
        for name, column in codes.items():
            frame[name] = column
    return frame.to_numpy(dtype=float)


def _check_names(table: Table, settings: DataSettings, insisted: set[str], taken: Mapping[str, str]) -> None:
    for name in sorted(insisted & set(taken)):
        raise InputError(
            f"The column '{name}' is named in {taken[name]}, so it cannot be a feature. "
            "Take it out of data.features and data.include."
        )
    for name in settings.missing if isinstance(settings.missing, dict) else ():
        table.resolve(name, "data.missing")
    for key, cost in settings.costs.items():
        for name in cost["columns"] if isinstance(cost, dict) else [key]:
            if name not in table.positions:
                hint = suggestion(name, list(table.positions))
                raise InputError(f"{table.grid.source} has no column '{name}' (data.costs). {hint}")


def _why_unfit(table: Table, name: str) -> str | None:
    column = table.column(name)
    if column.kind == "empty":
        return "empty"
    if table.has_header and NUMBERED_COLUMN.fullmatch(name) and np.mean(column.kinds > MISSING) < 0.5:
        return "no name and mostly empty"
    return why_no_measurement(column)


def _typed(column: Column, categorical: bool) -> Typed:
    if column.kind in {"number", "empty"} and not categorical:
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


def _remarks(columns: list[Column], frame: pd.DataFrame) -> list[str]:
    numeric = [column for column, dtype in zip(columns, frame.dtypes, strict=True) if dtype.kind == "f"]
    notes = []
    if limited := [column.name for column in numeric if column.has_limits]:
        notes.append(f"Values written with < or > count as the limit itself, in {listing(limited)}.")
    suspects: dict[float, list[str]] = {}
    for column in numeric:
        values = column.numbers
        for extreme in {np.fmin.reduce(values), np.fmax.reduce(values)}.intersection(_USUAL_MISSING_CODES):
            others = values[(values != extreme) & ~np.isnan(values)]
            if len(others) and np.abs(others - extreme).min() > np.ptp(others):
                suspects.setdefault(extreme, []).append(column.name)
    return notes + [
        f"{code:g} lies far from the other values of {listing(names)} and was read as a measurement. "
        "If it means missing, list it in data.missing."
        for code, names in sorted(suspects.items())
    ]
