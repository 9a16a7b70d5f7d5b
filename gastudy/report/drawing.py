"""Draw a `Figure` block with matplotlib. Panels are placed by arithmetic, since layout passes are slow."""

import io
import math
import re
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.textpath import text_to_path

from gastudy.report.document import Figure, Panel

# Lengths are in inches; 6.7 is a journal's two-column width.
WIDTH = 6.7
LINE = 0.15
BELOW_PANEL = 0.31
TICK = 0.1
BOLD = 1.12
GAP = 0.2
LEGEND_KEY = 0.5
LONGEST_LABEL = 2.3
POINTS = 8
UNLABELLED = re.compile(r"|_child\d+|_nolegend_")

# A letter that one font lacks is taken from the next.
FONTS = ("Arial", "Liberation Sans", "DejaVu Sans", "Noto Sans CJK JP", "Microsoft YaHei", "Arial Unicode MS")
STYLE: dict[Any, Any] = {
    "font.size": POINTS,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-7, 10),
    "axes.linewidth": 0.6,
    "axes.titlesize": POINTS,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlepad": 5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gastudy",
}


@dataclass(frozen=True)
class _Grid:
    """Where the panels go: each column's left edge, and the sizes that all panels share."""

    lefts: list[float]
    width: float
    height: float
    title: float
    below: float

    @property
    def pitch(self) -> float:
        return self.title + self.height + self.below


@dataclass(frozen=True)
class _LeftSide:
    """What stands left of a panel: its row names, their width or that of its ticks, and the lines of its label."""

    rows: list[str]
    ticks: float
    label: list[str]

    @property
    def width(self) -> float:
        return GAP + self.ticks + LINE * len(self.label)


def render(figure: Figure, kind: Literal["svg", "png"]) -> bytes:
    """Return the figure as an SVG file whose text stays text, or as a PNG file at 300 dpi."""
    file = io.BytesIO()
    with matplotlib.rc_context(STYLE | {"font.family": _fonts()}), warnings.catch_warnings():
        if kind == "svg":
            # The viewer's fonts draw an SVG's text, so a glyph that is missing here does no harm.
            warnings.filterwarnings("ignore", "Glyph .* missing")
        metadata = {"Date": None, "Creator": None, "Format": None, "Type": None} if kind == "svg" else None
        draw(figure).savefig(file, format=kind, dpi=300, metadata=metadata)
    return file.getvalue()


def draw(figure: Figure) -> Canvas:
    """Draw the panels, then lay the canvas out around their labels and legend."""
    canvas = Canvas()
    keys: dict[str, Artist] = {}
    for panel in figure.panels:
        axes = canvas.add_axes((0, 0, 1, 1))
        axes.locator_params(nbins=5)
        panel.draw(axes)
        for artist in axes.get_children():
            if isinstance(label := artist.get_label(), str) and not UNLABELLED.fullmatch(label):
                keys.setdefault(label, artist)

    columns = min(figure.columns, len(figure.panels))
    sides = [
        _left_side(axes, panel, figure.panels[number - 1] if number % columns else None, figure)
        for number, (axes, panel) in enumerate(zip(canvas.axes, figure.panels, strict=True))
    ]
    grid = _grid(figure, [max(side.width for side in sides[column::columns]) for column in range(columns)])
    height = _add_legend(canvas, keys) + grid.pitch * math.ceil(len(figure.panels) / columns)
    canvas.set_size_inches(WIDTH, height)
    for number, (axes, panel, side) in enumerate(zip(canvas.axes, figure.panels, sides, strict=True)):
        row, column = divmod(number, columns)
        bottom = height - grid.pitch * (row + 1) + grid.below
        axes.set_position((grid.lefts[column] / WIDTH, bottom / height, grid.width / WIDTH, grid.height / height))
        _label(axes, panel, side, grid)
    return canvas


def _left_side(axes: Axes, panel: Panel, neighbour: Panel | None, figure: Figure) -> _LeftSide:
    """Measure a panel's labels on the left, leaving out those that its neighbour already shows."""
    if panel.rows:
        axes.set(ylim=(len(panel.rows) - 0.4, -0.6), yticks=[])
        own = [] if neighbour and neighbour.rows == panel.rows else panel.rows
        rows = [_wrapped(row, LONGEST_LABEL) if figure.wraps_rows else [_shortened(row, LONGEST_LABEL)] for row in own]
        width = max((_text_width(line) for lines in rows for line in lines), default=0)
        return _LeftSide(["\n".join(lines) for lines in rows], width, [])
    ticks = axes.yaxis.get_major_formatter().format_ticks(list(axes.yaxis.get_major_locator()()))
    is_repeated = neighbour and neighbour.y_label == panel.y_label
    label = [] if is_repeated else _wrapped(panel.y_label, figure.panel_height + GAP)
    return _LeftSide([], TICK + max(map(_text_width, ticks), default=0), label)


def _grid(figure: Figure, gutters: list[float]) -> _Grid:
    columns = len(gutters)
    width = (WIDTH - sum(gutters) - GAP) / columns
    if columns == 1 < figure.columns:
        width = min(width, WIDTH / 2)
    margin = (WIDTH - sum(gutters) - GAP - width * columns) / 2
    lefts = [margin + sum(gutters[: column + 1]) + column * width for column in range(columns)]
    title = 0.1 + LINE * max(len(_wrapped(panel.title, width / BOLD)) for panel in figure.panels)
    below = BELOW_PANEL + LINE * max(len(_wrapped(panel.x_label, width)) for panel in figure.panels)
    return _Grid(lefts, width, figure.panel_height, title, below)


def _label(axes: Axes, panel: Panel, side: _LeftSide, grid: _Grid) -> None:
    axes.set_title("\n".join(_wrapped(panel.title, grid.width / BOLD)))
    axes.set_xlabel("\n".join(_wrapped(panel.x_label, grid.width)))
    axes.set_ylabel("\n".join(side.label))
    axes.xaxis.set_label_coords(0.5, -0.23 / grid.height)
    axes.yaxis.set_label_coords(-(side.ticks + 0.05) / grid.width, 0.5)
    # Rows are labelled with plain text, since a tick costs ten times as much to make.
    for y, row in enumerate(side.rows):
        axes.text(
            -0.06 / grid.width, y, row, transform=axes.get_yaxis_transform(), ha="right", va="center", linespacing=1
        )


def _add_legend(canvas: Canvas, keys: dict[str, Artist]) -> float:
    """Put one legend under all the panels, and return its height."""
    if not keys:
        return 0.0
    labels = [_shortened(label, WIDTH / 2 - 0.6) for label in keys]
    widths = [_text_width(label) + LEGEND_KEY for label in labels]
    fitting = [n for n in range(1, len(labels) + 1) if sum(map(max, np.array_split(widths, n))) <= WIDTH]
    lines, columns = min((math.ceil(len(labels) / n), n) for n in fitting)
    legend = canvas.legend(
        list(keys.values()),
        ["key"] * len(keys),  # The real labels follow: matplotlib hides one that starts with an underscore.
        loc="lower center",
        ncols=columns,
        frameon=False,
        borderaxespad=0.1,
        columnspacing=1.5,
        handletextpad=0.5,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
    return 0.08 + 0.17 * lines


def _wrapped(text: str, width: float) -> list[str]:
    """Return a text in at most two lines, broken near its middle: at a colon, else a space, else an underscore."""
    breaks = [match.end() for match in re.finditer(r": (?=.)" if ": " in text else r"[ _](?=.)", text)]
    if not breaks or _text_width(text) <= width:
        return [_shortened(text, width)] if text else []
    middle = min(breaks, key=lambda place: abs(place - len(text) / 2) + len(text) / 5 * (text[place - 1] == "_"))
    return [_shortened(line.strip(), width) for line in (text[:middle], text[middle:])]


def _shortened(text: str, width: float) -> str:
    """Cut out the middle of a text that is too wide, since long names often differ only at one end."""
    needed = _text_width(text)
    if needed <= width:
        return text
    half = max(1, int(len(text) * width / needed) // 2 - 1)
    return f"{text[:half]}…{text[-half:]}"


@cache
def _text_width(text: str) -> float:
    font = font_manager.FontProperties(family=_fonts(), size=POINTS)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72 if text else 0.0


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [*(name for name in FONTS if name in installed), "sans-serif"]
