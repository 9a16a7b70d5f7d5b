"""What the reader needs to be told. A config's `data` section has these keys, among others."""

from collections.abc import Mapping, Sequence
from typing import Protocol


class Reading(Protocol):
    """How to open a file, and which of its values mean missing: in all columns, or by column.

    It is a protocol so that this subpackage need not import `cohort.settings.ReadingSettings`, which fulfils it.
    """

    @property
    def sheet(self) -> str | None: ...
    @property
    def encoding(self) -> str | None: ...
    @property
    def header(self) -> bool: ...
    @property
    def decimal(self) -> str | None: ...
    @property
    def missing(self) -> Mapping[str, Sequence[str]] | Sequence[str]: ...
