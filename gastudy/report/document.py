"""The blocks that a report is made of. They hold plain text and numbers; each format does its own escaping."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ABSENT = "–"
# What sets a level's row under that of its measurement.
INDENT = "\N{EM SPACE}"
LONG_NAME = 36
# In inches: the room for a figure on a page, for a panel's title and axis, and for a row with a long name.
PAGE_HEIGHT, AROUND_PANEL, TWO_LINES = 8.5, 0.7, 0.28


@dataclass(frozen=True)
class Number:
    """A figure with its format specification and, where known, its interval. CSV keeps the unrounded values.

    A `stacked` interval takes a line of its own, in a table that is short of room.
    """

    value: float
    spec: str = ".2f"
    low: float = math.nan
    high: float = math.nan
    stacked: bool = False

    @property
    def is_known(self) -> bool:
        return not math.isnan(self.value)

    @property
    def alone(self) -> Number:
        """The figure without its interval."""
        return Number(self.value, self.spec)

    @property
    def has_interval(self) -> bool:
        return not (math.isnan(self.low) or math.isnan(self.high))

    def __str__(self) -> str:
        if math.isnan(self.value):
            return ABSENT
        if not self.has_interval:
            return self._show(self.value)
        return self._show(self.value) + ("\n" if self.stacked else " ") + f"({self.interval})"

    @property
    def interval(self) -> str:
        """The two bounds; a dash between them would be misread beside a sign."""
        between = " to " if self.low < 0 or self.spec.startswith("+") else "–"
        return self._show(self.low).removesuffix("%") + between + self._show(self.high)

    def _show(self, value: float) -> str:
        text = format(value, self.spec)
        rounds_to_zero = set(text).isdisjoint("123456789")
        return text.lstrip("+-") if rounds_to_zero else text.replace("-", "−")


Cell = str | int | Number


@dataclass(frozen=True)
class Heading:
    """Level 1 is the document's title and, a second time, the supplement's; level 2 is a section, 3 a part of one."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    """Running text, which may open with a few words in bold (`lead`)."""

    text: str
    tone: Literal["plain", "verdict", "warning", "note"] = "plain"
    lead: str = ""

    def __str__(self) -> str:
        return f"{self.lead} {self.text}".strip()


@dataclass(frozen=True)
class Bullets:
    """A list of short statements."""

    items: Sequence[str]


@dataclass(frozen=True)
class Table:
    """A table. `name` becomes its file name; its first `keys` columns are repeated where a page splits it."""

    name: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    keys: int = 1
    label: str = ""

    @property
    def numeric(self) -> list[bool]:
        """Whether each column holds figures, which are aligned right and never wrapped."""
        return [any(not isinstance(row[column], str) for row in self.rows) for column in range(len(self.columns))]


@dataclass(frozen=True)
class Panel:
    """One pair of axes. `rows` labels y = 0, 1, ... from the top, and sets the panel's height.

    `legend` is a corner, such as "lower right", for a panel whose keys are its own and not the figure's.
    """

    draw: Callable[[Axes], object]
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    rows: Sequence[str] = ()
    legend: str = ""


@dataclass(frozen=True)
class Figure:
    """Panels in a grid with one legend, drawn only by the formats that show pictures.

    A panel is `height` inches tall or, if it has `rows`, `row_height` for each; it is at most `width` wide.
    """

    name: str
    caption: str
    panels: Sequence[Panel]
    columns: int = 3
    height: float = 1.9
    row_height: float = 0.17
    width: float = math.inf
    label: str = ""

    @property
    def wraps_rows(self) -> bool:
        """Whether some row's name is so long that every row gets room for two lines."""
        return any(len(row) > LONG_NAME for panel in self.panels for row in panel.rows)

    @property
    def panel_height(self) -> float:
        rows = max(len(panel.rows) for panel in self.panels)
        return max(max(self.row_height, TWO_LINES * self.wraps_rows) * (rows + 0.2), 0.5) if rows else self.height

    def pages(self) -> Iterator[Figure]:
        """Yield the figure in pieces that each fit on a page; none if it has no panels."""
        if self.panels:
            size = self.columns * max(1, int(PAGE_HEIGHT // (self.panel_height + AROUND_PANEL)))
            for start in range(0, len(self.panels), size):
                caption = f"Continued. {self.caption}" if start else self.caption
                yield replace(self, caption=caption, panels=self.panels[start : start + size])


Block = Heading | Paragraph | Bullets | Table | Figure


def title_of(blocks: Sequence[Block]) -> str:
    """Return the first heading's text."""
    return next((block.text for block in blocks if isinstance(block, Heading)), "gastudy")


def see(*, table: str = "", figure: str = "") -> str:
    """Point to blocks by name. It becomes " (Table 2, Figure S1)" once they are numbered, or nothing without them."""
    return f"\x02{table}\x1f{figure}\x03"
