"""CSV and xlsx files in which no cell is a formula, and the reader that undoes the CSV escaping."""

import io
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import pandas as pd

from gastudy.errors import InputError

# Numbers such as -1 and grades such as ++ are no formulas. Text that already looks escaped is escaped again,
# so that reading gives back exactly what was written.
_FORMULA = re.compile(r"'*(?![+-]+\Z|[+-]\d+(?:\.\d*)?(?:[eE][+-]?\d+)?\Z)(?:\s*[=+\-@]|[\t\r])")
_XLSX_ROWS, _XLSX_COLUMNS = 1_048_575, 16_384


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
    if not (content := path.read_bytes()).endswith(b"\n"):
        raise ValueError("is cut short")
    frame = pd.read_csv(
        io.BytesIO(content),
        dtype=dict.fromkeys(text_columns, str),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    frame = frame.fillna({name: "" for name in text_columns if name in frame and frame[name].hasnans})
    return _map_text(frame, unescape) if b"'" in content else frame


def xlsx_bytes(frame: pd.DataFrame) -> bytes:
    """The table as a workbook of one sheet, whose text cells are never formulas or links."""
    import xlsxwriter

    if len(frame) > _XLSX_ROWS or frame.shape[1] > _XLSX_COLUMNS:
        raise InputError(f"A table of {len(frame):,} rows does not fit on an Excel sheet. Write a .csv file instead.")
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.write_row(0, 0, frame.columns, workbook.add_format({"bold": True}))
        cells = frame.astype(object).where(frame.notna() & (frame != ""), None)
        for index, row in enumerate(cells.itertuples(index=False), start=1):
            sheet.write_row(index, 0, row)
        sheet.freeze_panes(1, 0)
        sheet.autofit()
    return buffer.getvalue()


def _map_text(frame: pd.DataFrame, change: Callable[[Any], Any]) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for position, (_, column) in enumerate(list(frame.items())):
        if not pd.api.types.is_numeric_dtype(column) and any(
            isinstance(cell, str) and change(cell) != cell for cell in column.unique()
        ):
            frame.isetitem(position, column.map(change))
    return frame.rename(columns=change)
