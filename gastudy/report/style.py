"""One look for all figures: Okabe and Ito's colour-blind-safe palette, with a dash as a second cue."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#f0e442")
BLUE = COLOURS[0]
RED = COLOURS[1]
GREY = "#666666"
LIGHT_GREY = "#c4c4c4"
DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)), (0, (1.2, 1.2)), (0, (8, 2)))
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.7, "linestyle": ":", "zorder": 1}
# In rows, which are 1 apart.
HALF_BAR_HEIGHT = 0.34


def colour(number: int) -> str:
    """Return the colour of the model or class at this position."""
    return COLOURS[number % len(COLOURS)]


def line(number: int) -> dict[str, Any]:
    """Return the line style of the model or class at this position."""
    return {"color": colour(number), "linestyle": DASHES[number % len(DASHES)]}


def unit_square(axes: Axes) -> None:
    """Run both axes from 0 to 1, with the diagonal."""
    axes.plot([0, 1], [0, 1], **REFERENCE)
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def as_percent(value: float, _: object = None) -> str:
    """Label a tick on an axis of risks."""
    return f"{100 * value:.3g}%"


def axis_end(largest: float) -> float:
    """Return the end of an axis from zero: a little past its largest value, or 1 if every value is zero."""
    return 1 if largest == 0 else 1.1 * largest


def log_if_wide(axes: Axes, axis: str, values: pd.Series) -> None:
    """Make the "x" or "y" axis logarithmic if its values span a decade, with labels that need no typesetting."""
    spans_a_decade = values.max() > 10 * values.min()
    if not spans_a_decade:
        return
    spans_two_decades = values.max() > 100 * values.min()
    ticks_in_a_decade = (1,) if spans_two_decades else (1, 2, 5)

    axes.set(**{f"{axis}scale": "log"})
    log_axis = getattr(axes, f"{axis}axis")
    log_axis.get_major_locator().set_params(numticks=6, subs=ticks_in_a_decade)
    log_axis.set_major_formatter("{x:g}")
    axes.minorticks_off()


def tint(number: int) -> str:
    """Return `colour(number)` mixed with two parts of white, on which black text can be read."""
    channels = bytes.fromhex(colour(number).removeprefix("#"))
    pale_channels = bytes((channel + 2 * 255) // 3 for channel in channels)
    return f"#{pale_channels.hex()}"


def bars(axes: Axes, lengths: ArrayLike, **look: Any) -> None:
    """Draw a horizontal bar at y = 0, 1, ... for each length that is not NaN."""
    values = np.asarray(lengths, dtype=float)
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows):
        boxes(axes, np.zeros(len(rows)), values[rows], rows - HALF_BAR_HEIGHT, rows + HALF_BAR_HEIGHT, **look)


def boxes(axes: Axes, left: np.ndarray, right: np.ndarray, bottom: np.ndarray, top: np.ndarray, **look: Any) -> None:
    """Draw many rectangles as one artist, which is far quicker than a patch for each."""
    from matplotlib.collections import PolyCollection

    by_corner = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])  # (corners, x and y, boxes)
    by_box = by_corner.transpose(2, 0, 1)  # (boxes, corners, x and y)
    axes.add_collection(PolyCollection(list(by_box), linewidth=0.5, **look), autolim=False)


def broken_line(x: list[np.ndarray], y: list[np.ndarray]) -> list[np.ndarray]:
    """Join segments, given as [starts, ends] on each axis, into the x and y of one line that breaks between them."""
    return [_separated_by_nan(x), _separated_by_nan(y)]


def _separated_by_nan(starts_and_ends: list[np.ndarray]) -> np.ndarray:
    """Return start, end, NaN, start, end, NaN, ...; matplotlib lifts its pen at a NaN."""
    breaks = np.full(len(starts_and_ends[0]), np.nan)
    return np.column_stack([*starts_and_ends, breaks]).ravel()
