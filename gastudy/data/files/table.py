"""A file of any format as named columns."""

import hashlib
import re
from codecs import BOM_UTF8
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from itertools import count, islice
from pathlib import Path

import numpy as np
import pandas as pd

from gastudy.data.files import stat_files
from gastudy.data.files.columns import Column
from gastudy.data.files.delimited import read_delimited
from gastudy.data.files.grid import Grid, builder_of_frame
from gastudy.data.files.labels import caseless, listing, suggestion, tidy
from gastudy.data.files.layout import Layout, find_layout
from gastudy.data.files.limits import check_bytes
from gastudy.data.files.remarks import remarks
from gastudy.data.files.settings import Reading
from gastudy.data.files.workbooks import read_workbook
from gastudy.errors import InputError

# Exports are often named .xls or .csv whatever they hold, so the first bytes decide.
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_OTHER_STARTS = {
    rb"%pdf": "a PDF document",
    rb"\x1f\x8b|bzh\d|\xfd7zxz": "a compressed archive or an R data file",
    rb"<html|<!doctype|<table": "a web page",
    rb"<\?xml": "an XML document",
    rb'(?:\[\s*)?{\s*"': "a JSON document",
    rb"(?:%[^\n]*\n\s*)*+@relation\s": "an ARFF file",
    rb"par1\x15": "a Parquet file",
    rb"sqlite format": "an SQLite database",
    rb"matlab \d": "a MATLAB file",
}


@dataclass(frozen=True, eq=False)
class SourceTable:
    """The data rows of a grid.

    `positions` gives each name's column there, `numbered` the new names of columns that share one in the file, and
    `units` the texts of a units row.
    """

    grid: Grid
    rows: np.ndarray
    positions: dict[str, int]
    numbered: dict[str, list[str]]
    units: dict[int, str]
    has_header: bool
    notes: list[str]
    settings: Reading
    file: str
    sha256: str
    _columns: dict[str, Column] = field(default_factory=dict)

    def resolve(self, name: str, key: str) -> str:
        """The table's spelling of a column that the config names under `key`."""
        if found := self.find(name):
            return found
        hint = suggestion(name, list(self.positions))
        if several := self.namesakes(name):
            hint = f"Several have that name: say which of {listing(several)} is meant."
        if self.grid.encoding and not name.isascii():
            hint += f" The file was read as {self.grid.encoding}; if that garbles its names, set data.encoding."
        raise InputError(f"{self.grid.source} has no column '{name}' ({key}). {hint}")

    def find(self, name: str) -> str | None:
        """The column of this name, or the only one that differs from it in case, spaces and underscores."""
        if tidy(name) in self.positions:
            return tidy(name)
        alike = [candidate for candidate in self.positions if _loosely(candidate) == _loosely(name)]
        return alike[0] if len(alike) == 1 else None

    def namesakes(self, name: str) -> list[str]:
        """The numbered columns that the file gives this one name."""
        return [one for shared, names in self.numbered.items() if _loosely(shared) == _loosely(name) for one in names]

    def column(self, name: str) -> Column:
        """The column that the table spells so."""
        if name not in self._columns:
            at = self.positions[name]
            self._columns[name] = Column(name, self.grid, self.rows, at, self.settings, self.units.get(at, ""))
        return self._columns[name]

    def take(self, keep: np.ndarray) -> "SourceTable":
        """The rows at these positions, or under this mask."""
        return replace(self, rows=self.rows[keep], _columns={})

    def with_column(self, name: str, values: np.ndarray, unit: str = "") -> "SourceTable":
        """A table in which this column, old or new, holds these numbers or texts: one a row, NaN or "" if missing."""
        at = self.positions.get(name, len(self.grid.codes.T))
        grid = self.grid.with_column(at, self.rows, np.asarray(values))
        return replace(
            self, grid=grid, positions=self.positions | {name: at}, units=self.units | {at: unit}, _columns={}
        )


def read_table(
    source: Path | pd.DataFrame, settings: Reading, known: Collection[str], usual_encoding: str | None = None
) -> SourceTable:
    """Read a file or a DataFrame.

    `known` names columns that should be there, which helps to find the header. `usual_encoding` is that of an earlier
    file from the same source.
    """
    if isinstance(source, pd.DataFrame):
        grid, file, sha256 = builder_of_frame(source, "The table").finish(), "", ""
    else:
        data = _read_bytes(source)
        grid = _read_grid(data, source, settings, known, usual_encoding)
        file, sha256 = source.name, hashlib.sha256(data).hexdigest()
    if isinstance(source, pd.DataFrame) or source.suffix.lower() in stat_files.READERS:
        layout = Layout(grid.texts(0).tolist(), np.arange(1, len(grid.codes)), has_header=True, notes=[], units={})
    else:
        layout = find_layout(grid, settings.header, known)
    names, rows, has_header, notes, units = layout
    if not len(rows):
        raise InputError(f"{grid.source} has no rows of data.")
    positions, numbered = _positions(grid, names, rows)
    renamed = [
        f"Different columns are named '{name}'. From left to right they are {listing(new)}."
        for name, new in numbered.items()
    ]
    notes = [*notes, *renamed, *grid.notes, *remarks(grid, rows, positions)]
    return SourceTable(grid, rows, positions, numbered, units, has_header, notes, settings, file, sha256)


def _positions(grid: Grid, names: list[str], rows: np.ndarray) -> tuple[dict[str, int], dict[str, list[str]]]:
    """Each name's column, and the new names of different columns that share one. A mere copy is passed over."""
    named: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        if name and not any((grid.texts(rows, at) == grid.texts(rows, position)).all() for at in named.get(name, [])):
            named.setdefault(name, []).append(position)
    positions: dict[str, int] = {}
    numbered = {}
    for name, places in named.items():
        free = (one for number in count(1) if (one := f"{name}_{number}") not in named)
        new = list(islice(free, len(places))) if len(places) > 1 else [name]
        positions |= dict(zip(new, places, strict=True))
        if len(new) > 1:
            numbered[name] = new
    return dict(sorted(positions.items(), key=lambda entry: entry[1])), numbered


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


def _read_grid(data: bytes, path: Path, settings: Reading, known: Collection[str], usual: str | None) -> Grid:
    if path.suffix.lower() in stat_files.READERS:
        return stat_files.read_stat_file(path, settings.encoding)
    if data.startswith(_WORKBOOK_STARTS):
        return read_workbook(data, path.name, settings.sheet, known)
    for start, what in _OTHER_STARTS.items():
        if re.match(start, data[:100_000].removeprefix(BOM_UTF8).lstrip().lower()):
            raise InputError(f"{path.name} is {what}, which gastudy does not read. Save its table as xlsx or CSV.")
    return read_delimited(data, path.name, settings, known, usual)
