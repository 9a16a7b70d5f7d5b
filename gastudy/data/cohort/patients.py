"""Which rows belong to one patient, and so must stay on one side of every split."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gastudy.data.files.columns import Column
from gastudy.data.files.table import SourceTable

# People often type an ID beside a patient's first row only. A column is taken to be written so if more of it is blank
# than forgotten IDs would explain, and if no ID would then cover more rows than a patient can have.
_SHARE_OF_FORGOTTEN_IDS = 0.2
_MOST_ROWS_UNDER_ONE_ID = 30


@dataclass(frozen=True)
class PatientSource:
    """A column that says which patient each row belongs to.

    Attributes
    ----------
    column : str
    pattern : str or None
        A regular expression that finds the patient's part of a cell: its first group, or else all that it matches.
    declared : bool
        Whether ``data.group`` names the column. If not, it was detected.
    within : str or None
        The column of centres, if each of them numbers its patients afresh.
    are_centres : bool
        Whether the groups look like centres and not like patients.
    are_sets : bool
        Whether the groups may be matched sets or families, which are kept together but are not called patients.
    """

    column: str
    pattern: str | None = None
    declared: bool = False
    within: str | None = None
    are_centres: bool = False
    are_sets: bool = False

    def keys(self, table: SourceTable) -> np.ndarray:
        """For each row, a text that is the same for all rows of its patient; None where the patient is unknown."""
        column = table.column(table.resolve(self.column, "data.group"))
        is_unknown = ~column.is_filled
        if self.declared and is_unknown.any():
            raise column.error(int(np.argmax(is_unknown)), "does not say whose row this is (data.group). Fill it in.")
        text_of_row, texts = column.factorized
        key_of_text = np.array([self._key(column, text) for text in texts], dtype=object)
        keys = key_of_text[text_of_row]
        centre_column = table.find(self.within) if self.within else None
        if centre_column:
            keys += "\t" + table.column(centre_column).texts
        keys[is_unknown] = None
        return _filled_down(keys, is_unknown)

    def sentence(self) -> str:
        """How the report says that the rows were grouped."""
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
        return patient_key(self._patient_part(column, text))

    def _patient_part(self, column: Column, text: str) -> str:
        """The part of a cell that `pattern` finds, or else the whole cell."""
        if self.pattern is None:
            return text
        match = re.search(self.pattern, text)
        if match:
            part = match[1] if match.re.groups else match[0]
            return part or text
        if self.declared:
            index = int(np.argmax(column.texts == text))
            problem = f"does not match data.group's pattern {self.pattern}. Correct one of them."
            raise column.error(index, problem, private=True)
        return text


def patient_key(written_id: str) -> str:
    """An ID in the form in which it is compared. A spreadsheet may have turned 007 into 7 or 7.0 in some rows."""
    return written_id.casefold().removesuffix(".0").lstrip("0") or "0"


def _filled_down(keys: np.ndarray, is_unknown: np.ndarray) -> np.ndarray:
    """The keys with each blank taking the key above it, if the IDs seem to stand beside patients' first rows only."""
    if is_unknown.mean() > _SHARE_OF_FORGOTTEN_IDS and not is_unknown[0]:
        # With IDs on rows 0 and 3 of five, the last known rows are 0, 0, 0, 3, 3.
        row_if_known = np.where(is_unknown, 0, np.arange(len(keys)))
        last_known_row = np.maximum.accumulate(row_if_known)
        if np.bincount(last_known_row).max() <= _MOST_ROWS_UNDER_ONE_ID:
            return keys[last_known_row]
    return keys


def links_between(keys: np.ndarray) -> np.ndarray:
    """Pairs of rows, of shape (pairs, 2), that link the first row with each key to every later row with it."""
    all_codes, _ = pd.factorize(keys)  # -1 for None
    rows = np.flatnonzero(all_codes >= 0)
    codes = all_codes[rows]
    _, first_occurrence = np.unique(codes, return_index=True)  # (different keys,)
    first_rows = rows[first_occurrence][codes]
    pairs = np.column_stack([first_rows, rows])
    return pairs[first_rows != rows]


def connect(n_rows: int, links: Iterable[np.ndarray]) -> np.ndarray:
    """Each row's group: the connected components of these pairs of rows, numbered in the order of their first rows."""
    no_pairs = np.empty((0, 2), dtype=np.intp)
    pairs = np.vstack([no_pairs, *links])
    if not len(pairs):
        return np.arange(n_rows)
    # Imported here, since most tables have nothing to connect.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(n_rows, n_rows))
    _, components = connected_components(graph, directed=False)
    groups, _ = pd.factorize(components)
    return groups
