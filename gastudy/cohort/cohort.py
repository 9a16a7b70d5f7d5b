"""The patients of a study, ready for splitting."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gastudy.outcome import Target


@dataclass(frozen=True, eq=False)
class Cohort:
    """The rows that have a target, with the columns that may predict it.

    Attributes
    ----------
    features : DataFrame
        Each column is float64 with NaN for missing, or of category dtype.
    targets : tuple of Target
    y : int array of shape (rows, targets)
        Class codes, -1 where the label is missing.
    rows : int array
        Each row's place among the file's data rows, from 1.
    ids : str array
        The ``data.id`` column, or empty strings.
    groups : int array
        Anonymous numbers; rows that share one stay on one side of every split.
    subgroups : DataFrame
        The ``evaluation.subgroups`` columns, as text.
    description : dict
        How the whole file was read. It can be saved as JSON and holds no ID or raw row.
    """

    features: pd.DataFrame
    targets: tuple[Target, ...]
    y: np.ndarray
    rows: np.ndarray
    ids: np.ndarray
    groups: np.ndarray
    subgroups: pd.DataFrame
    description: dict[str, Any]

    def take(self, index: np.ndarray) -> "Cohort":
        """The rows at these positions, or under this mask."""
        return replace(
            self,
            features=self.features.iloc[index].reset_index(drop=True),
            y=self.y[index],
            rows=self.rows[index],
            ids=self.ids[index],
            groups=self.groups[index],
            subgroups=self.subgroups.iloc[index].reset_index(drop=True),
        )
