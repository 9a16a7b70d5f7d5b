"""Reading any table by a schema. Nothing here guesses."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gastudy.cohort.schema import ColumnSchema
from gastudy.cohort.settings import ReadingSettings
from gastudy.errors import InputError
from gastudy.outcome import Target
from gastudy.tables.cells import MAYBE_LABELS
from gastudy.tables.columns import level_key
from gastudy.tables.labels import listing
from gastudy.tables.table import Table, read_table


@dataclass(frozen=True, eq=False)
class NewRows:
    """Patients to predict for: typed features, data rows counted from 1, IDs, and the lines that were skipped."""

    features: pd.DataFrame
    rows: np.ndarray
    ids: np.ndarray
    notes: list[str]


def load_new_rows(source: Path | pd.DataFrame, features: Mapping[str, Any], settings: ReadingSettings) -> NewRows:
    """Read the columns that a model needs, by name and in any order. `features` is its encoder's attribute."""
    table = read_table(source, settings, [*features, *([settings.id] if settings.id else [])])
    columns = {
        name: ColumnSchema("feature", "category" if hasattr(one, "levels") else "number", getattr(one, "levels", ()))
        for name, one in features.items()
    }
    typed = read_features(table, columns, "the model needs it")
    return NewRows(typed, np.arange(len(typed)) + 1, record_ids(table, settings), table.notes)


def record_ids(table: Table, settings: ReadingSettings) -> np.ndarray:
    """The ``data.id`` column, or empty strings."""
    name = table.find(settings.id) if settings.id else None
    return table.column(name).texts if name else np.full(len(table.rows), "", dtype=object)


def read_labels(table: Table, targets: tuple[Target, ...]) -> np.ndarray:
    """Each row's class codes, with -1 for a missing label."""
    codes = []
    for target in targets:
        column = table.column(table.resolve(target.name, "data.target"))
        labels = column.category(target.classes, frozenset(MAYBE_LABELS - set(map(level_key, target.classes))))
        codes.append(labels.set_categories(target.classes).codes)
        if (unknown := (codes[-1] < 0) & (labels.codes >= 0)).any():
            raise column.error(
                int(np.argmax(unknown)),
                f"is not one of the study's classes, {listing(target.classes)}. Use the same labels in both tables.",
            )
    return np.column_stack(codes).astype(np.intp)


def read_features(table: Table, features: Mapping[str, ColumnSchema], why: str) -> pd.DataFrame:
    """These columns, each as its kind. `why` tells the user what an absent one is needed for."""
    if len(absent := [name for name in features if not table.find(name)]) > 1:
        raise InputError(
            f"{table.grid.source} lacks the columns {listing(absent)}. Add them under these names; "
            "cells may be empty where a value is unknown."
        )
    columns = {name: table.column(table.resolve(name, why)) for name in features}
    typed = {
        name: columns[name].feature_category(feature.levels) if feature.kind == "category" else columns[name].numbers
        for name, feature in features.items()
    }
    return pd.DataFrame(typed, index=pd.RangeIndex(len(table.rows)))
