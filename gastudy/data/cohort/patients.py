"""Which rows belong to one patient, and so must stay on one side of every split."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gastudy.data.files.cells import MISSING
from gastudy.data.files.columns import Column
from gastudy.data.files.table import SourceTable

_MOST_ROWS_UNDER_ONE_ID = 30
_SHARE_LEFT_BLANK = 0.2


@dataclass(frozen=True)
class PatientSource:
    """A column that names patients, as a whole or by the part that `pattern` finds."""

    column: str
    pattern: str | None = None
    declared: bool = False
    # The column of centres, if each of them numbers its patients afresh.
    within: str | None = None
    are_centres: bool = False
    # Whether the groups may be matched sets or families, which are kept together but are not called patients.
    are_sets: bool = False

    def keys(self, table: SourceTable) -> np.ndarray:
        """Each row's patient; None where it is unknown."""
        column = table.column(table.resolve(self.column, "data.group"))
        unknown = column.kinds <= MISSING
        if self.declared and unknown.any():
            raise column.error(int(np.argmax(unknown)), "does not say whose row this is (data.group). Fill it in.")
        which, texts = column.factorized
        keys = np.array([self._key(column, text) for text in texts], dtype=object)[which]
        if self.within and (centres := table.find(self.within)):
            keys += "\t" + table.column(centres).texts
        keys[unknown] = None
        # People often type an ID beside a patient's first row only.
        if unknown.mean() > _SHARE_LEFT_BLANK and not unknown[0]:
            above = np.maximum.accumulate(np.where(unknown, 0, np.arange(len(keys))))
            if np.bincount(above).max() <= _MOST_ROWS_UNDER_ONE_ID:
                return keys[above]
        return keys

    def sentence(self) -> str:
        """How the report says it."""
        if self.are_centres:
            return (
                f"Rows that share a value of '{self.column}' stay together (data.group), and the statistics count each "
                "such group once. They look like centres, not patients: name a column of centres in data.centre."
            )
        part = "value" if self.pattern is None else "stem"
        centre = f" and of '{self.within}'" if self.within else ""
        how = "data.group" if self.declared else "found automatically; data.group overrides"
        what = "may be a matched set, and stay together and count once" if self.are_sets else "are one patient"
        return f"Rows that share a {part} of '{self.column}'{centre} {what} ({how})."

    def _key(self, column: Column, text: str) -> str:
        if self.pattern is not None:
            if match := re.search(self.pattern, text):
                text = match[min(1, match.re.groups)] or text
            elif self.declared:
                index = int(np.argmax(column.texts == text))
                problem = f"does not match data.group's pattern {self.pattern}. Correct one of them."
                raise column.error(index, problem, private=True)
        # A spreadsheet may have turned 007 into 7 in some rows.
        return text.casefold().removesuffix(".0").lstrip("0") or "0"


def links_between(keys: np.ndarray) -> np.ndarray:
    """Pairs of rows, of shape (pairs, 2), that join all rows with the same key."""
    codes, _ = pd.factorize(keys)
    rows = np.flatnonzero(codes >= 0)
    first = rows[np.unique(codes[rows], return_index=True)[1]][codes[rows]]
    return np.column_stack([first, rows])[first != rows]


def connect(n_rows: int, links: Iterable[np.ndarray]) -> np.ndarray:
    """Number the groups that these pairs of rows form, in the order of their first rows."""
    pairs = np.vstack([np.empty((0, 2), dtype=np.intp), *links])
    if not len(pairs):
        return np.arange(n_rows)
    # Imported here, since most tables have nothing to connect.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(n_rows, n_rows))
    return pd.factorize(connected_components(graph, directed=False)[1])[0]
