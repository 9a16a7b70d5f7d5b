"""A file of any format as named columns."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gastudy.cohort.settings import ReadingSettings
from gastudy.errors import InputError
from gastudy.tables import stat_files
from gastudy.tables.columns import Column
from gastudy.tables.delimited import read_delimited
from gastudy.tables.grid import Grid, grid_of_frame
from gastudy.tables.labels import caseless, suggestion, tidy
from gastudy.tables.layout import Layout, find_layout
from gastudy.tables.limits import check_bytes
from gastudy.tables.workbooks import read_workbook

# Exports are often named .xls or .csv whatever they hold, so the first bytes decide.
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_STARTS = {
    b"%pdf": "a PDF document",
    b"\x1f\x8b": "a compressed archive",
    b"<html": "a web page",
    b"<!doctype": "a web page",
    b"<table": "a web page",
    b"<?xml": "an XML document",
    b"[{": "a JSON document",
    b'{"': "a JSON document",
}


@dataclass(frozen=True, eq=False)
class Table:
    """The data rows of a grid. `positions` has more than one entry for a name that the header repeats."""

    grid: Grid
    rows: np.ndarray
    positions: dict[str, list[int]]
    has_header: bool
    notes: list[str]
    settings: ReadingSettings
    file: str
    sha256: str
    _columns: dict[str, Column] = field(default_factory=dict)

    def resolve(self, name: str, key: str) -> str:
        """The table's spelling of a column that the config names under `key`."""
        if found := self.find(name):
            return found
        hint = suggestion(name, list(self.positions))
        if self.grid.encoding and not name.isascii():
            hint += f" The file was read as {self.grid.encoding}; if that garbles its names, set data.encoding."
        raise InputError(f"{self.grid.source} has no column '{name}' ({key}). {hint}")

    def find(self, name: str) -> str | None:
        """The column of this name, or the only one that differs from it in case, spaces and underscores."""
        if tidy(name) in self.positions:
            return tidy(name)
        alike = [candidate for candidate in self.positions if _loosely(candidate) == _loosely(name)]
        return alike[0] if len(alike) == 1 else None

    def column(self, name: str) -> Column:
        """The column that the table spells so."""
        if name not in self._columns:
            first, *others = (Column(name, self.grid, self.rows, at, self.settings) for at in self.positions[name])
            for other in others:
                if (other.texts != first.texts).any():
                    raise InputError(
                        f"{self.grid.source}: columns {first.position + 1} and {other.position + 1} are both named "
                        f"'{name}' but hold different values. Rename one, or list the name in data.drop."
                    )
            self._columns[name] = first
        return self._columns[name]

    def take(self, keep: np.ndarray) -> "Table":
        """The rows at these positions, or under this mask."""
        return replace(self, rows=self.rows[keep], _columns={})


def read_table(source: Path | pd.DataFrame, settings: ReadingSettings, known: Collection[str]) -> Table:
    """Read a file or a DataFrame. `known` names columns that should be there, which helps to find the header."""
    if isinstance(source, pd.DataFrame):
        grid, file, sha256 = grid_of_frame(source, "The table"), "", ""
    else:
        data = _read_bytes(source)
        grid, file, sha256 = _read_grid(data, source, settings, known), source.name, hashlib.sha256(data).hexdigest()
    if isinstance(source, pd.DataFrame) or source.suffix.lower() in stat_files.SUFFIXES:
        layout = Layout(grid.texts(0).tolist(), np.arange(1, len(grid.codes)), has_header=True, notes=[])
    else:
        layout = find_layout(grid, settings.header, known)
    names, rows, has_header, notes = layout
    if not len(rows):
        raise InputError(f"{grid.source} has no rows of data.")
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        if name:
            positions.setdefault(name, []).append(position)
    return Table(grid, rows, positions, has_header, notes, settings, file, sha256)


def _loosely(name: str) -> str:
    return caseless(name.replace("_", " "))


def _read_bytes(path: Path) -> bytes:
    try:
        if path.is_file():
            check_bytes(path.name, path.stat().st_size)
            return path.read_bytes()
        if path.exists():
            raise InputError(f"{path} is not a file. Name the table itself, such as patients.xlsx.")
        beside = [entry.name for entry in path.parent.glob("*") if entry.suffix.lower() not in {"", ".yaml", ".yml"}]
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}). Close it in other programs and check its permissions."
        ) from None
    hint = suggestion(path.name, beside) if beside else ""
    raise InputError(f"{path}: no such file. {hint if hint.endswith('?') else 'Check its name and folder.'}")


def _read_grid(data: bytes, path: Path, settings: ReadingSettings, known: Collection[str]) -> Grid:
    if path.suffix.lower() in stat_files.SUFFIXES:
        return stat_files.read_stat_file(path, settings.encoding)
    if data.startswith(_WORKBOOK_STARTS):
        return read_workbook(data, path.name, settings.sheet, known)
    for start, what in _OTHER_STARTS.items():
        if data[:100].lstrip().lower().startswith(start):
            raise InputError(f"{path.name} is {what}, not a table. Save the table in it as xlsx or CSV.")
    return read_delimited(data, path.name, settings, known)
