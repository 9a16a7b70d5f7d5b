"""The cells of a later table that say that a test cannot be had. To a pathway, a blank is a test not yet done."""

import numpy as np
import pandas as pd

from gastudy.data.cohort.preparation import Preparation
from gastudy.data.cohort.schema import Schema, lineage
from gastudy.data.cohort.settings import ColumnSettings
from gastudy.data.files.levels import level_key
from gastudy.data.files.pressures import part_names
from gastudy.data.files.table import SourceTable

# Words such as NA will not do, since many programs write them in every blank.
NOT_AVAILABLE = "not available"


def can_be_unavailable(schema: Schema, name: str) -> bool:
    """Not so where the words are one of the study's labels, nor where a blank means no, as in a column of ticks."""
    columns = [column for column in lineage(name, schema.derive) if column in schema.columns]
    labels = [label for column in columns for label in (*schema.columns[column].levels, *schema.entry(column).recode)]
    return NOT_AVAILABLE not in map(level_key, labels) and not schema.columns[name].is_tick


def take_unavailable(preparation: Preparation, schema: Schema) -> pd.DataFrame:
    """Have the words read as blanks, and return which of the file's rows have them, by feature and ingredient."""
    table = preparation.whole
    formulas = {name: formula.text for name, formula in preparation.derive.items()}
    columns = dict.fromkeys(column for name in schema.features for column in lineage(name, schema.derive))
    names = [name for name in columns if name in schema.columns and can_be_unavailable(schema, name)]
    is_unavailable = pd.DataFrame(False, index=range(len(table.rows)), columns=names)
    for name in names:
        for source in filter(None, map(table.find, lineage(preparation.spelt(name), formulas))):
            entry = preparation.entry(source)
            says_so = _says_so(table, source)
            # The user may have said what the words stand for in this table.
            if says_so.any() and NOT_AVAILABLE not in map(level_key, entry.recode):
                is_unavailable[name] |= says_so
                preparation.add_entries({source: ColumnSettings(missing=[*entry.missing, NOT_AVAILABLE])})
    return is_unavailable


def _says_so(table: SourceTable, name: str) -> np.ndarray:
    for written in table.split_names:
        systolic, diastolic = part_names(written)
        if name == diastolic:
            # Words in a column of blood pressures go whole into the first of the pair.
            name = systolic
    text_of_cell, texts = table.column(name).factorized
    return np.array([level_key(text) == NOT_AVAILABLE for text in texts])[text_of_cell]
