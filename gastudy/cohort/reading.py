"""Reading a table whose columns are already known."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gastudy.cohort.settings import ReadingSettings
from gastudy.errors import InputError
from gastudy.model.encoder import Category, Number
from gastudy.tables.labels import listing
from gastudy.tables.table import Table, read_table


@dataclass(frozen=True, eq=False)
class NewRows:
    """Patients to predict for: typed features, data rows counted from 1, IDs, and the lines that were skipped."""

    features: pd.DataFrame
    rows: np.ndarray
    ids: np.ndarray
    notes: list[str]


def load_new_rows(
    source: Path | pd.DataFrame, features: Mapping[str, Number | Category], settings: ReadingSettings
) -> NewRows:
    """Read the columns that a model needs, by name and in any order. `features` is its encoder's attribute."""
    table = read_table(source, settings, [*features, *([settings.id] if settings.id else [])])
    typed = known_features(table, features, "the model needs it")
    return NewRows(typed, np.arange(len(typed)) + 1, record_ids(table, settings), table.notes)


def record_ids(table: Table, settings: ReadingSettings) -> np.ndarray:
    name = table.find(settings.id) if settings.id else None
    return table.column(name).texts if name else np.full(len(table.rows), "", dtype=object)


def known_features(table: Table, features: Mapping[str, Number | Category], why: str) -> pd.DataFrame:
    if len(absent := [name for name in features if not table.find(name)]) > 1:
        raise InputError(
            f"{table.grid.source} lacks the columns {listing(absent)}. Add them under these names; "
            "cells may be empty where a value is unknown."
        )
    columns = {name: table.column(table.resolve(name, why)) for name in features}
    typed = {
        name: columns[name].feature_category(feature.levels) if isinstance(feature, Category) else columns[name].numbers
        for name, feature in features.items()
    }
    return pd.DataFrame(typed, index=pd.RangeIndex(len(table.rows)))
