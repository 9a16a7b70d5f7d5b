"""Draw a `Figure` block with matplotlib. Panels are placed by arithmetic: constrained layout takes twice as long."""

import io
import math
import re
import warnings
from functools import cache
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.textpath import text_to_path
from matplotlib.transforms import ScaledTranslation, Transform

from gastudy.report.document import Figure, Panel
from gastudy.terminal import PlainConsole, printable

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
    "font.family": sorted(set(FONTS) & set(font_manager.get_font_names()), key=FONTS.index),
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
    "legend.frameon": False,
    "legend.borderaxespad": 0.1,
    "legend.columnspacing": 1.5,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "gastudy",
}


def render(figure: Figure, kind: Literal["svg", "png"]) -> bytes:
    """Return the figure as an SVG file whose text stays text, or as a PNG file at 300 dpi."""
    file = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(record=True) as caught:
        metadata = {"Date": None, "Creator": None, "Format": None, "Type": None} if kind == "svg" else None
        draw(figure).savefig(file, format=kind, dpi=300, metadata=metadata)
    if kind == "svg":
        # The viewer's fonts draw its text, so a glyph that is missing here does no harm.
        return printable(file.getvalue().decode()).encode()
    if any("Glyph" in str(warning.message) for warning in caught):
        _say_once("Some letters in the figures show as boxes. Install a font that has them, such as Noto Sans CJK.")
    return file.getvalue()


_say_once = cache(PlainConsole(stderr=True).print)


def draw(figure: Figure) -> Canvas:
    """Draw the panels, then lay the canvas out around their labels and legend."""
    canvas, panels = Canvas(), figure.panels
    columns = min(figure.columns, len(panels))
    keys: dict[str, Artist] = {}
    gutters = np.zeros(columns)
    for number, panel in enumerate(panels):
        axes, column = canvas.add_axes((0, 0, 1, 1)), number % columns
        axes.locator_params(nbins=6, steps=[1, 2, 5, 10])
        panel.draw(axes)
        own: dict[str, Artist] = {} if panel.legend else keys
        for artist in axes.get_children():
            if isinstance(label := artist.get_label(), str) and not UNLABELLED.fullmatch(label):
                own.setdefault(label, artist)
        if panel.legend and own:
            _legend(axes, own, min(figure.width, WIDTH / columns - 0.7) - LEGEND_KEY, loc=panel.legend)
        gutter = GAP + _label_left(axes, panel, panels[number - 1] if column else None, figure)
        gutters[column] = max(gutters[column], gutter)

    room = WIDTH - gutters.sum() - GAP
    width = min(room, WIDTH / 2) if columns == 1 < figure.columns else min(room / columns, figure.width)
    lefts = (room - width * columns) / 2 + gutters.cumsum() + width * np.arange(columns)
    titles = [_wrapped(panel.title, width / BOLD) for panel in panels]
    x_labels = [_wrapped(panel.x_label, width) for panel in panels]
    below = BELOW_PANEL + LINE * max(map(len, x_labels))
    pitch = 0.1 + LINE * max(map(len, titles)) + figure.panel_height + below
    height = _shared_legend(canvas, keys) + pitch * math.ceil(len(panels) / columns)
    canvas.set_size_inches(WIDTH, height)
    for number, axes in enumerate(canvas.axes):
        row, column = divmod(number, columns)
        bottom = height - pitch * (row + 1) + below
        axes.set_position((lefts[column] / WIDTH, bottom / height, width / WIDTH, figure.panel_height / height))
        axes.set(title="\n".join(titles[number]), xlabel="\n".join(x_labels[number]))
        axes.xaxis.set_label_coords(0.5, -0.23 / figure.panel_height)
    return canvas


def _label_left(axes: Axes, panel: Panel, neighbour: Panel | None, figure: Figure) -> float:
    """Write what stands left of a panel, unless its neighbour already shows it, and return the width taken."""

    def left_of(edge: Transform, inches: float) -> Transform:
        return edge + ScaledTranslation(-inches, 0, axes.figure.dpi_scale_trans)

    if not panel.rows:
        ticks = axes.yaxis.get_major_formatter().format_ticks(list(axes.yaxis.get_major_locator()()))
        width = TICK + max(map(_text_width, ticks), default=0)
        label = [] if neighbour and neighbour.y_label == panel.y_label else _wrapped(panel.y_label, figure.height + GAP)
        axes.set_ylabel("\n".join(label))
        axes.yaxis.set_label_coords(0, 0.5, left_of(axes.transAxes, width + 0.05))
        return width + LINE * len(label)
    axes.set(ylim=(len(panel.rows) - 0.4, -0.6), yticks=[])
    axes.yaxis.set_label_coords(0, 0.5)  # Or matplotlib would measure the axis to place it.
    own = [] if neighbour and neighbour.rows == panel.rows else panel.rows
    rows = [_wrapped(row, LONGEST_LABEL) if figure.wraps_rows else [_shortened(row, LONGEST_LABEL)] for row in own]
    # Rows are labelled with plain text, since a tick costs ten times as much to make.
    edge = left_of(axes.get_yaxis_transform(), 0.06)
    for y, lines in enumerate(rows):
        axes.text(0, y, "\n".join(lines), transform=edge, ha="right", va="center", linespacing=1)
    return max((_text_width(line) for lines in rows for line in lines), default=0)


def _shared_legend(canvas: Canvas, keys: dict[str, Artist]) -> float:
    """Put one legend under all the panels, and return its height."""
    if not keys:
        return 0.0
    longest = WIDTH / 2 - 0.6
    widths = [min(_text_width(label), longest) + LEGEND_KEY for label in keys]
    fitting = [n for n in range(1, len(keys) + 1) if sum(map(max, np.array_split(widths, n))) <= WIDTH]
    lines, columns = min((math.ceil(len(keys) / n), n) for n in fitting)
    _legend(canvas, keys, longest, loc="lower center", ncols=columns)
    return 0.08 + 0.17 * lines


def _legend(owner: Canvas | Axes, keys: dict[str, Artist], longest: float, **place: Any) -> None:
    # The real labels follow: matplotlib hides one that starts with an underscore.
    legend = owner.legend(list(keys.values()), ["key"] * len(keys), **place)
    for text, label in zip(legend.get_texts(), keys, strict=True):
        text.set_text(_shortened(label, longest))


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
    font = font_manager.FontProperties(family=STYLE["font.family"], size=POINTS)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72 if text else 0.0
