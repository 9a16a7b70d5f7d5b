"""A result table: its file, its typed columns, and the way from rows to the file and back."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from gastudy.study.runfolder.csv_files import read_csv

Row = dict[str, Any]
Rows: TypeAlias = Iterable[Row] | pd.DataFrame
_NAME = re.compile(r'("(?:[^"\\]|\\.)*"|.+?)(?:; |$)')


def _join(names: Iterable[str]) -> str:
    return "; ".join(json.dumps(name, ensure_ascii=False) if re.search('; |^"', name) else name for name in names)


def _split(cell: str) -> tuple[str, ...]:
    return tuple(json.loads(name) if name[0] == name[-1] == '"' else name for name in _NAME.findall(cell))


# The kinds of cell that hold more than one value, with how each is written and read.
_PACKED: dict[str, tuple[Any, Any]] = {
    "names": (_join, _split),
    "json": (lambda value: json.dumps(value, ensure_ascii=False), lambda cell: json.loads(cell or "null")),
}


@dataclass(frozen=True)
class ResultTable:
    """`spec` lists the columns as `name:kind`; a bare name is text, and `p_*` stands for any that start so.

    The kinds are `float`, `int`, `bool`, `names` (a tuple of names) and `json`. The columns of `since_2` are those that
    format 1 lacks, and are empty there.
    """

    name: str
    spec: str
    since_2: str = ""

    @property
    def file(self) -> str:
        return f"{self.name}.csv"

    @cached_property
    def kinds(self) -> dict[str, str]:
        return _kinds(f"{self.spec} {self.since_2}")

    def frame(self, rows: Rows = ()) -> pd.DataFrame:
        """These rows in the declared columns; one that they lack is empty."""
        given = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))
        frame = given.reindex(columns=self._columns(given))
        return frame.astype({name: "Int64" for name, kind in self.kinds.items() if kind == "int"})

    def packed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With one value in each cell, as the file has it."""
        return self._convert(frame, 0)

    def unpacked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Undo `packed`."""
        return self._convert(frame, 1)

    def read(self, folder: Path, format: int) -> pd.DataFrame:
        """The file's rows. Raises ValueError, with the fault, if they are not this table's."""
        text = [name for name, kind in self.kinds.items() if kind in ("", *_PACKED)]
        frame, added = read_csv(folder / self.file, text), _kinds(self.since_2) if format == 1 else {}
        frame = frame.assign(**{name: "" if name in text else float("nan") for name in added})
        for name in self._columns(frame):
            if name not in frame:
                raise ValueError(f"lacks the column '{name}'")
            if name not in text and len(frame) and not pd.api.types.is_numeric_dtype(frame[name]):
                raise ValueError(f"has text among the numbers of '{name}'")
        return frame

    def _columns(self, frame: pd.DataFrame) -> list[str]:
        return [
            column
            for name in self.kinds
            for column in ([other for other in frame if other.startswith(name[:-1])] if name[-1] == "*" else [name])
        ]

    def _convert(self, frame: pd.DataFrame, way: int) -> pd.DataFrame:
        packed = {name: _PACKED[kind][way] for name, kind in self.kinds.items() if kind in _PACKED}
        return frame.assign(**{name: frame[name].map(convert, na_action="ignore") for name, convert in packed.items()})


def _kinds(spec: str) -> dict[str, str]:
    return dict(column.partition(":")[::2] for column in spec.split())
