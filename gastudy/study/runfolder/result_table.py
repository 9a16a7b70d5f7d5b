"""A result table: its file, its typed columns, and the way from rows to the file and back."""

import json
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from gastudy.study.runfolder.csv_files import read_csv

# A row's cells by column name.
Row = dict[str, Any]
Rows: TypeAlias = Iterable[Row] | pd.DataFrame

_SEPARATOR = "; "
# One name within a cell of several: a JSON string, or else anything up to the next separator.
_NAME_IN_CELL = re.compile(r'("(?:[^"\\]|\\.)*"|.+?)(?:; |$)')
# The kinds of column that the file holds as text.
_TEXT_KINDS = ("text", "names", "json")


@dataclass(frozen=True)
class ResultTable:
    """The declaration of one table of a run folder.

    Attributes
    ----------
    name : str
        Its path within the run folder, without `.csv`.
    spec : str
        Its columns, as `name:kind` with spaces between. The kinds are `float`, `int`, `bool`, `names` (a tuple of
        names) and `json`; a bare name is text. `p_*` stands for all the columns whose names start with `p_`.
    since_2, since_3 : str
        Further columns, which came with that format. They are empty when an earlier folder is read.
    optional : str
        Columns that come last, and are written only if the rows have them.
    """

    name: str
    spec: str
    since_2: str = ""
    since_3: str = ""
    optional: str = ""

    @property
    def file(self) -> str:
        """Its path within the run folder."""
        return f"{self.name}.csv"

    @cached_property
    def kinds(self) -> dict[str, str]:
        """Each column's kind, in the file's order."""
        return _parse_spec(f"{self.spec} {self.since_2} {self.since_3} {self.optional}")

    def frame(self, rows: Rows = ()) -> pd.DataFrame:
        """These rows in the declared columns. A declared column that the rows lack is empty."""
        given = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
        frame = given.reindex(columns=self._column_names(given))
        for name, kind in self.kinds.items():
            if kind == "int":
                frame[name] = frame[name].astype("Int64")
        return frame

    def packed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With the `names` and `json` cells as text, as the file has them."""
        return self._converted(frame, {"names": _names_to_text, "json": _json_to_text})

    def unpacked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Undo `packed`."""
        return self._converted(frame, {"names": _names_from_text, "json": _json_from_text})

    def read(self, folder: Path, format: int) -> pd.DataFrame:
        """The file's rows, still packed. Raises ValueError, with the fault, if they are not this table's."""
        text_columns = [name for name, kind in self.kinds.items() if kind in _TEXT_KINDS]
        frame = read_csv(folder / self.file, text_columns)
        for name in self._columns_newer_than(format):
            frame[name] = "" if name in text_columns else float("nan")
        for name in self._column_names(frame):
            if name not in frame:
                raise ValueError(f"lacks the column '{name}'")
            if name not in text_columns and len(frame) and not pd.api.types.is_numeric_dtype(frame[name]):
                raise ValueError(f"has text among the numbers of '{name}'")
        return frame

    def _columns_newer_than(self, format: int) -> list[str]:
        names: list[str] = []
        for first_format, spec in ((2, self.since_2), (3, self.since_3)):
            if first_format > format:
                names += _parse_spec(spec)
        return names

    def _column_names(self, frame: pd.DataFrame) -> list[str]:
        """The declared columns, with each pattern replaced by the frame's columns that match it."""
        names = []
        for declared in self.kinds:
            if declared.endswith("*"):
                prefix = declared.removesuffix("*")
                names += [name for name in frame if name.startswith(prefix)]
            elif declared in frame or declared not in _parse_spec(self.optional):
                names.append(declared)
        return names

    def _converted(self, frame: pd.DataFrame, converter_by_kind: dict[str, Callable[[Any], Any]]) -> pd.DataFrame:
        columns = {
            name: frame[name].map(converter_by_kind[kind], na_action="ignore")
            for name, kind in self.kinds.items()
            if kind in converter_by_kind
        }
        return frame.assign(**columns)


def _parse_spec(spec: str) -> dict[str, str]:
    kinds = {}
    for column in spec.split():
        name, _, kind = column.partition(":")
        kinds[name] = kind or "text"
    return kinds


def _names_to_text(names: Iterable[str]) -> str:
    """The names joined. A name that holds the separator, or starts with a quote, is written as a JSON string."""
    written = []
    for name in names:
        needs_quotes = _SEPARATOR in name or name.startswith('"')
        written.append(_json_to_text(name) if needs_quotes else name)
    return _SEPARATOR.join(written)


def _names_from_text(cell: str) -> tuple[str, ...]:
    names = []
    for written in _NAME_IN_CELL.findall(cell):
        is_quoted = written.startswith('"') and written.endswith('"')
        names.append(json.loads(written) if is_quoted else written)
    return tuple(names)


def _json_to_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _json_from_text(cell: str) -> Any:
    return json.loads(cell) if cell else None
