"""A file of any format as named columns."""

import hashlib
import re
from codecs import BOM_UTF8
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from gastudy.data.files.columns import Column
from gastudy.data.files.delimited import read_delimited
from gastudy.data.files.grid import Grid, builder_of_frame
from gastudy.data.files.labels import caseless, listing, nearest, suggestion, tidy
from gastudy.data.files.layout import Layout, find_layout
from gastudy.data.files.limits import check_bytes
from gastudy.data.files.pressures import holds_pressures, part_names, split_pressures
from gastudy.data.files.remarks import remarks
from gastudy.data.files.settings import Reading
from gastudy.data.files.stat_files import is_stat_file, read_stat_file
from gastudy.data.files.workbooks import read_workbook
from gastudy.errors import InputError

# Exports are often named .xls or .csv whatever they hold, so the first bytes decide.
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# How the formats that gastudy does not read start, in lower case.
_UNREADABLE_STARTS = {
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
# Enough to get past the comments that an ARFF file opens with.
_BYTES_OF_THE_START = 100_000
_NOT_TABLE_SUFFIXES = {"", ".yaml", ".yml"}


@dataclass(frozen=True, eq=False)
class SourceTable:
    """The data rows of a grid, as named columns.

    Attributes
    ----------
    grid : Grid
    rows : int array
        The grid's rows that hold data.
    positions : dict
        The grid's column for each name, from left to right.
    split_names : dict
        For a name in the file that stands for several columns here, their names. Two columns named `dose` become
        `dose_1` and `dose_2`, and blood pressures named `bp` become `bp_systolic` and `bp_diastolic`.
    units : dict
        For a column's position, the unit that a row under the header gives.
    has_header : bool
    notes : list of str
        What the user should know of how the file was read.
    settings : Reading
    file, sha256 : str
        The file's name and checksum; empty for a DataFrame.
    """

    grid: Grid
    rows: np.ndarray
    positions: dict[str, int]
    split_names: dict[str, list[str]]
    units: dict[int, str]
    has_header: bool
    notes: list[str]
    settings: Reading
    file: str
    sha256: str
    # The columns that were asked for so far. Each caches what it has read.
    _columns: dict[str, Column] = field(default_factory=dict)

    def find(self, name: str) -> str | None:
        """The column of this name, or the only one that differs from it in case, spaces and underscores."""
        if tidy(name) in self.positions:
            return tidy(name)
        key = _name_key(name)
        alike = [candidate for candidate in self.positions if _name_key(candidate) == key]
        return alike[0] if len(alike) == 1 else None

    def resolve(self, name: str, key: str) -> str:
        """The table's spelling of a column that the config names under `key`. It is an error if there is none."""
        found = self.find(name)
        if found:
            return found
        sentences = [f"{self.grid.source} has no column '{name}' ({key})."]
        namesakes = self.namesakes(name)
        if namesakes:
            sentences.append(f"Several have that name: say which of {listing(namesakes)} is meant.")
        else:
            sentences.append(suggestion(name, list(self.positions)))
        if self.grid.encoding and not name.isascii():
            sentences.append(
                f"The file was read as {self.grid.encoding}; if that garbles its names, set data.encoding."
            )
        raise InputError(" ".join(sentences))

    def namesakes(self, name: str) -> list[str]:
        """The columns that go by this one name in the file, as `split_names` lists them."""
        namesakes = []
        for shared_name, new_names in self.split_names.items():
            if _name_key(shared_name) == _name_key(name):
                namesakes.extend(new_names)
        return namesakes

    def column(self, name: str) -> Column:
        """The column with exactly this name."""
        if name not in self._columns:
            position = self.positions[name]
            unit = self.units.get(position, "")
            self._columns[name] = Column(name, self.grid, self.rows, position, self.settings, unit)
        return self._columns[name]

    def take(self, keep: np.ndarray) -> "SourceTable":
        """The rows at these positions, or under this mask."""
        return replace(self, rows=self.rows[keep], _columns={})

    def with_column(self, name: str, values: np.ndarray, unit: str = "") -> "SourceTable":
        """A table in which this column, old or new, holds these numbers or texts: one a row, NaN or "" if missing."""
        position = self.positions.get(name, self.grid.n_columns)
        return replace(
            self,
            grid=self.grid.with_column(position, self.rows, np.asarray(values)),
            positions=self.positions | {name: position},
            units=self.units | {position: unit},
            _columns={},
        )


def read_table(
    source: Path | pd.DataFrame, settings: Reading, known: Collection[str], usual_encoding: str | None = None
) -> SourceTable:
    """Read a file or a DataFrame.

    Parameters
    ----------
    source : Path or DataFrame
    settings : Reading
    known : collection of str
        Columns that should be there, which help to find the sheet, the delimiter and the header.
    usual_encoding : str, optional
        The encoding of an earlier file from the same source.
    """
    if isinstance(source, pd.DataFrame):
        file = ""
        sha256 = ""
        grid = builder_of_frame(source, "The table").finish()
        layout = _whole_grid_layout(grid)
    else:
        data = _read_bytes(source)
        file = source.name
        sha256 = hashlib.sha256(data).hexdigest()
        grid = _read_grid(data, source, settings, known, usual_encoding)
        layout = _whole_grid_layout(grid) if is_stat_file(source) else find_layout(grid, settings.header, known)
    if not len(layout.rows):
        raise InputError(f"{grid.source} has no rows of data.")

    positions, numbered = _unique_names(_columns_by_name(grid, layout))
    notes = list(layout.notes)
    for name, new_names in numbered.items():
        notes.append(f"Different columns are named '{name}'. From left to right they are {listing(new_names)}.")
    notes.extend(grid.notes)
    notes.extend(remarks(grid, layout.rows, positions))
    table = SourceTable(
        grid=grid,
        rows=layout.rows,
        positions=positions,
        split_names=numbered,
        units=layout.units,
        has_header=layout.has_header,
        notes=notes,
        settings=settings,
        file=file,
        sha256=sha256,
    )
    for name in _pressure_columns(table, known):
        table = _with_pressures_split(table, name)
    return table


def _pressure_columns(table: SourceTable, known: Collection[str]) -> list[str]:
    """The columns whose parts are `known` names, or that hold pressures and are not wanted whole."""
    wanted = {_name_key(name) for name in known}
    taken = {_name_key(name) for name in table.positions}
    names = []
    for name in table.positions:
        parts = {_name_key(part) for part in part_names(name)}
        if _name_key(name) in wanted or parts & taken:
            continue
        if parts & wanted or holds_pressures(table.column(name)):
            names.append(name)
    return names


def _with_pressures_split(table: SourceTable, name: str) -> SourceTable:
    """The table with a systolic and a diastolic column in place of this one."""
    column = table.column(name)
    systolic_name, diastolic_name = part_names(name)
    systolic, diastolic = split_pressures(column)
    table = table.with_column(name, systolic, column.unit).with_column(diastolic_name, diastolic, column.unit)
    positions = {systolic_name if old == name else old: position for old, position in table.positions.items()}
    return replace(
        table,
        positions=positions,
        split_names=table.split_names | {name: part_names(name)},
        notes=[*table.notes, f"'{name}' was read as two numbers, {listing(part_names(name))}."],
    )


def _whole_grid_layout(grid: Grid) -> Layout:
    """The layout of a source that can hold no titles or totals: the names, then nothing but data."""
    return Layout(grid.texts(0).tolist(), np.arange(1, grid.n_rows), has_header=True, notes=[], units={})


def _columns_by_name(grid: Grid, layout: Layout) -> dict[str, list[int]]:
    """The positions of the columns under each name. An exact copy of an earlier column of its name is passed over."""

    def are_equal(first: int, second: int) -> bool:
        return bool((grid.texts(layout.rows, first) == grid.texts(layout.rows, second)).all())

    by_name: dict[str, list[int]] = {}
    for position, name in enumerate(layout.names):
        if not name:
            continue
        earlier = by_name.setdefault(name, [])
        if not any(are_equal(other, position) for other in earlier):
            earlier.append(position)
    return by_name


def _unique_names(by_name: dict[str, list[int]]) -> tuple[dict[str, int], dict[str, list[str]]]:
    """Number the columns that share a name. Returns a `SourceTable`'s `positions` and `split_names`."""
    positions: dict[str, int] = {}
    numbered = {}
    for name, columns in by_name.items():
        if len(columns) == 1:
            positions[name] = columns[0]
        else:
            numbered[name] = _numbered_names(name, len(columns), taken=by_name)
            positions.update(zip(numbered[name], columns, strict=True))
    left_to_right = sorted(positions, key=lambda name: positions[name])
    return {name: positions[name] for name in left_to_right}, numbered


def _numbered_names(name: str, count: int, taken: Collection[str]) -> list[str]:
    """The first `count` of `name_1`, `name_2` and so on that are not taken."""
    names: list[str] = []
    number = 1
    while len(names) < count:
        if f"{name}_{number}" not in taken:
            names.append(f"{name}_{number}")
        number += 1
    return names


def _name_key(name: str) -> str:
    """A key that is the same for `Blood pressure` and `blood_pressure`."""
    return caseless(name.replace("_", " "))


def _read_bytes(path: Path) -> bytes:
    try:
        if path.is_file():
            check_bytes(path.name, path.stat().st_size)
            return path.read_bytes()
        if path.exists():
            raise InputError(f"{path} is not a file. Name the table itself, such as patients.xlsx.")
        beside = [entry.name for entry in path.parent.glob("*") if entry.suffix.lower() not in _NOT_TABLE_SUFFIXES]
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}). Close it in other programs and check its permissions."
        ) from None
    if any(character < " " for character in str(path)):
        raise InputError(
            f"{str(path)!r}: no such file. Within double quotes, YAML reads a backslash as an escape, so write the "
            "path without them."
        )
    meant = nearest(path.name, beside)
    hint = f"Did you mean '{meant}'?" if meant else "Check its name and folder."
    raise InputError(f"{path}: no such file. {hint}")


def _read_grid(data: bytes, path: Path, settings: Reading, known: Collection[str], usual_encoding: str | None) -> Grid:
    if is_stat_file(path):
        return read_stat_file(path, settings.encoding)
    if data.startswith(_WORKBOOK_STARTS):
        return read_workbook(data, path.name, settings.sheet, known)
    start = data[:_BYTES_OF_THE_START].removeprefix(BOM_UTF8).lstrip().lower()
    for pattern, what in _UNREADABLE_STARTS.items():
        if re.match(pattern, start):
            raise InputError(f"{path.name} is {what}, which gastudy does not read. Save its table as xlsx or CSV.")
    return read_delimited(data, path.name, settings, known, usual_encoding)
