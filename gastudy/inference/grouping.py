"""Finding the columns that name patients."""

import re
from itertools import islice

import numpy as np
import pandas as pd

from gastudy.cohort.patients import MOST_ROWS_UNDER_ONE_ID, PatientSource, links_between
from gastudy.cohort.settings import DataSettings, GroupPattern
from gastudy.inference.identifiers import identifies_patients, names_a_quantity, why_no_measurement
from gastudy.tables.cells import NUMBER
from gastudy.tables.columns import Column
from gastudy.tables.table import Table

# S01_left_2, S01_2 and S01b, the shortest stem first.
_STEMS = (r"(.*\d.*)(?:[-_./][^-_./]+){2}$", r"(.*\d.*)[-_./][^-_./]+$", r"(.*\d)(?:[a-zA-Z]{1,2}|[vV]\d\d?)$")
_FEWEST_STEMS = 5
_FEWEST_NUMBERED = 15
_NO_COINCIDENCE = 1e-6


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
    if np.unique(values[: 40 * MOST_ROWS_UNDER_ONE_ID], return_counts=True)[1].max() > MOST_ROWS_UNDER_ONE_ID:
        return None
    distinct, first, which, counts = np.unique(values, return_index=True, return_inverse=True, return_counts=True)
    repeats = len(values) - len(distinct)
    if min(len(distinct), repeats) < _FEWEST_NUMBERED or counts.max() > MOST_ROWS_UNDER_ONE_ID:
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
