"""Which rows belong to one patient, and so must stay on one side of every split."""

import re
from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from gastudy.cohort.settings import DataSettings, GroupPattern
from gastudy.inference.identifiers import identifies_patients, names_a_quantity, why_no_measurement
from gastudy.tables.cells import MISSING, NUMBER
from gastudy.tables.columns import Column
from gastudy.tables.table import Table

# S01_left_2, S01_2 and S01b, the shortest stem first.
_STEMS = (r"(.*\d.*)(?:[-_./][^-_./]+){2}$", r"(.*\d.*)[-_./][^-_./]+$", r"(.*\d)(?:[a-zA-Z]{1,2}|[vV]\d\d?)$")
_FEWEST_STEMS = 5
_SHARE_LEFT_BLANK = 0.2
_MOST_ROWS_UNDER_ONE_ID = 30
_FEWEST_NUMBERED = 15
_NO_COINCIDENCE = 1e-6


class PatientSource(NamedTuple):
    """A column that names patients, as a whole or by the part that `pattern` finds."""

    column: str
    pattern: str | None = None
    declared: bool = False
    # Plain numbers that would otherwise pass for a measurement.
    is_only_an_id: bool = False

    def keys(self, table: Table) -> np.ndarray:
        """Each row's patient; None where it is unknown."""
        column = table.column(table.resolve(self.column, "data.group"))
        unknown = column.kinds <= MISSING
        if self.declared and unknown.any():
            raise column.error(int(np.argmax(unknown)), "does not say whose row this is (data.group). Fill it in.")
        which, texts = column.factorized
        keys = np.array([self._key(column, text) for text in texts], dtype=object)[which]
        keys[unknown] = None
        # People often type an ID beside a patient's first row only.
        if unknown.mean() > _SHARE_LEFT_BLANK and not unknown[0]:
            above = np.maximum.accumulate(np.where(unknown, 0, np.arange(len(keys))))
            if np.bincount(above).max() <= _MOST_ROWS_UNDER_ONE_ID:
                return keys[above]
        return keys

    def sentence(self) -> str:
        """How the report says it."""
        part = "value" if self.pattern is None else "stem"
        start = f"Rows that share a {part} of '{self.column}' are one patient"
        return start + (" (data.group)." if self.declared else " (found automatically; data.group overrides).")

    def _key(self, column: Column, text: str) -> str:
        if self.pattern is not None:
            if match := re.search(self.pattern, text):
                text = match[min(1, match.re.groups)] or text
            elif self.declared:
                index = int(np.argmax(column.texts == text))
                raise column.error(index, f"does not match data.group's pattern {self.pattern}. Correct one of them.")
        # A spreadsheet may have turned 007 into 7 in some rows.
        return text.casefold().removesuffix(".0").lstrip("0") or "0"


def patient_sources(table: Table, settings: DataSettings, y: np.ndarray) -> list[PatientSource]:
    """The columns that name patients: the one in ``data.group``, or else those that look the part."""
    group = settings.group
    if group is False:
        return []
    if group is not None:
        name, pattern = (group.column, group.pattern) if isinstance(group, GroupPattern) else (group, None)
        return [PatientSource(table.resolve(name, "data.group"), pattern, declared=True)]
    spoken_for = {table.find(name) for name in (*settings.target, *settings.categorical, *settings.include)}
    record_id = table.find(settings.id) if settings.id else None
    sources, numeric = [], []
    for name, positions in table.positions.items():
        if name in spoken_for or len(positions) > 1:
            continue
        column = table.column(name)
        is_patient = name == record_id or identifies_patients(column)
        if is_patient or (column.kind == "category" and why_no_measurement(column)):
            stems = (PatientSource(name, pattern) for pattern in _STEMS)
            if stem := next((stem for stem in stems if _is_patient_stem(stem, table, y)), None):
                sources.append(stem)
            elif is_patient:
                sources.append(PatientSource(name))
        elif column.kind == "number" and not (column.kinds > NUMBER).any():
            numeric.append(column)
    if any(len(links_between(source.keys(table))) for source in sources):
        return sources
    return sources + list(islice(filter(None, (_plain_numbers(column, y) for column in numeric)), 1))


def _plain_numbers(column: Column, y: np.ndarray) -> PatientSource | None:
    """Recognise repeating patient numbers under any name: they count up in short runs, or each has its own class."""
    values = column.numbers
    if (values[:100] % 1 > 0).any() or not (values == np.round(values)).all() or names_a_quantity(column):
        return None
    # A crowd under one value, as in any score or code, shows in the first rows and spares sorting them all.
    if np.unique(values[: 40 * _MOST_ROWS_UNDER_ONE_ID], return_counts=True)[1].max() > _MOST_ROWS_UNDER_ONE_ID:
        return None
    distinct, first, which, counts = np.unique(values, return_index=True, return_inverse=True, return_counts=True)
    repeats = len(values) - len(distinct)
    if min(len(distinct), repeats) < _FEWEST_NUMBERED or counts.max() > _MOST_ROWS_UNDER_ONE_ID:
        return None
    is_serial = len(distinct) >= 0.8 * (np.ptp(distinct) + 1)
    if is_serial and distinct[0] % 100 == 1 and (np.diff(values) >= 0).all():
        return PatientSource(column.name, is_only_an_id=True)
    # Were this a measurement, rows with equal values would differ in class about as often as neighbouring values do.
    classes = y[first]
    differing = (classes[1:] != classes[:-1]).any(axis=1).mean()
    if (y == classes[which]).all() and differing >= 0.2 and (1 - differing) ** repeats < _NO_COINCIDENCE:
        # Scattered values may be a measurement taken once, such as a birth weight, which then stays a feature.
        return PatientSource(column.name, is_only_an_id=is_serial)
    return None


def _is_patient_stem(stem: PatientSource, table: Table, y: np.ndarray) -> bool:
    """Whether a stem marks many patients with a few records each, not a few sites or years with many patients."""
    column = table.column(stem.column)
    if not any(re.search(str(stem.pattern), text) for text in column.factorized[1][:1000]):
        return False
    if sum(" " in text for text in column.texts) > len(column.texts) / 2 and not identifies_patients(column):
        return False
    codes, stems = pd.factorize(stem.keys(table))
    known = codes >= 0
    if not _FEWEST_STEMS <= len(stems) < len({text.casefold() for text in column.distinct(known)}):
        return False
    one_label_each = len(np.unique(np.column_stack([codes, y])[known], axis=0)) == len(stems)
    return one_label_each or len(stems) >= np.bincount(codes[known]).max()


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
