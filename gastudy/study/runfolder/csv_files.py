"""CSV and xlsx files in which no cell is a formula, and the reader that undoes the CSV escaping."""

import io
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import pandas as pd

from gastudy.errors import InputError

_FORMULA = re.compile(
    r"""
    '*                                                    # text that looks escaped is escaped again, so it reads back
    (?! [+-]+ \Z )                                        # a grade such as ++ is no formula
    (?! [+-] \d+ (?: \.\d* )? (?: [eE][+-]?\d+ )? \Z )    # nor is a number such as -1
    (?: \s* [=+\-@] | [\t\r] )                            # how a formula starts
    """,
    re.VERBOSE,
)
# What an Excel sheet can hold, below a row of column names.
_XLSX_ROWS = 1_048_575
_XLSX_COLUMNS = 16_384


def escape(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape(cell: Any) -> Any:
    """Undo `escape`."""
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_text(frame: pd.DataFrame, *, header: bool = True) -> str:
    """The table as CSV, with floats in full precision."""
    return _map_text(frame, escape).to_csv(index=False, header=header, lineterminator="\n")


def read_csv(path: Path, text_columns: Collection[str]) -> pd.DataFrame:
    """Read what `csv_text` wrote. In `text_columns`, `007` and `NA` stay as they are and an empty cell is ""."""
    content = path.read_bytes()
    if not content.endswith(b"\n"):
        raise ValueError("is cut short")
    frame = pd.read_csv(
        io.BytesIO(content),
        dtype=dict.fromkeys(text_columns, str),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    frame = frame.fillna({name: "" for name in text_columns if name in frame and frame[name].hasnans})
    may_have_escapes = b"'" in content
    return _map_text(frame, unescape) if may_have_escapes else frame


def xlsx_bytes(frame: pd.DataFrame) -> bytes:
    """The table as a workbook of one sheet, whose text cells are never formulas or links."""
    import xlsxwriter

    if len(frame) > _XLSX_ROWS or frame.shape[1] > _XLSX_COLUMNS:
        raise InputError(f"A table of {len(frame):,} rows does not fit on an Excel sheet. Write a .csv file instead.")
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        # XlsxWriter would otherwise make a formula or a link of text that looks like one.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.write_row(0, 0, frame.columns, workbook.add_format({"bold": True}))
        is_filled = frame.notna() & (frame != "")
        cells = frame.astype(object).where(is_filled, None)
        for index, row in enumerate(cells.itertuples(index=False), start=1):
            sheet.write_row(index, 0, row)
        sheet.freeze_panes(1, 0)
        sheet.autofit()
    return buffer.getvalue()


def _map_text(frame: pd.DataFrame, change: Callable[[Any], Any]) -> pd.DataFrame:
    """The frame with `change` applied to its column names and its text."""
    frame = frame.copy(deep=False)
    for position, (_, column) in enumerate(list(frame.items())):
        if pd.api.types.is_numeric_dtype(column):
            continue
        # Few columns need any change, and their distinct values show that quickly.
        if any(isinstance(cell, str) and change(cell) != cell for cell in column.unique()):
            frame.isetitem(position, column.map(change))
    return frame.rename(columns=change)
