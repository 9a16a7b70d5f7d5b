"""What fills the result tables. Every file here is found by itself, and has one or both of two functions.

`from_predictions(predictions)` needs the held-out predictions and nothing else; `from_records(records)` needs the
study and its fits. Each yields tables of `runfolder/tables.py` with their rows. No row here is one patient's.
"""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import pandas as pd

from gastudy.study.records import Records
from gastudy.study.runfolder.result_table import ResultTable, Rows
from gastudy.study.scoring import Predictions

Filled = Iterator[tuple[ResultTable, Rows]]
Frames = dict[ResultTable, pd.DataFrame]


def assess(predictions: Predictions) -> Frames:
    """Every table that follows from predictions alone."""
    return _fill("from_predictions", predictions)


def summarise(records: Records) -> Frames:
    """Every table that tells of the fits."""
    return _fill("from_records", records)


def _fill(function: str, source: Any) -> Frames:
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    fillers = [getattr(module, function) for module in modules if hasattr(module, function)]
    return {table: table.frame(rows) for fill in fillers for table, rows in fill(source)}
