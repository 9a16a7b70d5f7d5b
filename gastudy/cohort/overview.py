"""A cohort in a few words, so that the user can see whether it was read as meant."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gastudy.cohort.cohort import Cohort
from gastudy.tables.labels import listing, shorten

_MOST_LEVELS_SHOWN = 6
_MOST_CODES = 8


class ColumnOverview(NamedTuple):
    """One feature: its kind, how many values it lacks, and its range or levels."""

    name: str
    kind: str
    missing: int
    values: str


def overview(features: pd.DataFrame) -> list[ColumnOverview]:
    """Describe each feature."""
    described = []
    for name, column in features.items():
        if column.dtype.kind == "f":
            kind, values = "number", f"{column.min():.6g} to {column.max():.6g}"
        else:
            levels = column.cat.categories
            kind, values = "category", ", ".join(map(shorten, levels[:_MOST_LEVELS_SHOWN]))
            values += f" and {len(levels) - _MOST_LEVELS_SHOWN} more" if len(levels) > _MOST_LEVELS_SHOWN else ""
        described.append(ColumnOverview(str(name), kind, int(column.isna().sum()), values))
    return described


def possibly_categorical(cohort: Cohort) -> list[str]:
    """Numeric features with a few whole values, which may be codes. With two values it would make no difference."""
    names = []
    for name, column in cohort.features.select_dtypes("float").items():
        values = np.unique(column.to_numpy())
        values = values[~np.isnan(values)]
        if 2 < len(values) <= min(_MOST_CODES, len(column) / 3) and (values == np.round(values)).all():
            names.append(str(name))
    return names


def giveaway_warnings(description: dict[str, Any]) -> list[str]:
    """A sentence for each target that a few columns give away."""
    return [
        f"The class of '{found['target']}' follows from {listing(found['columns'])} in {found['accuracy']:.1%} of "
        "rows. If that was not known before the diagnosis, list it in data.drop."
        for found in description["giveaways"]
    ]


def how_it_was_opened(description: dict[str, Any]) -> str:
    """The sheet or the encoding that was chosen, to follow a file's name. Plain ASCII leaves nothing to choose."""
    sheet, encoding = description["sheet"], description["encoding"]
    return f", sheet {sheet}" if sheet else f", encoding {encoding}" if encoding and encoding != "ascii" else ""
