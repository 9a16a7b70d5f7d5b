"""Draws one metric's panel of the forest plot of centres."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from gastudy.report import style
from gastudy.report.sections.centre_metrics import NOT_ESTIMABLE, POOLED_METRICS, ForestPlot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

RATIO_TICKS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 10)


def draw_forest(forest: ForestPlot, metric: str, axes: Axes) -> None:
    """Draw a square and a line for each centre, a diamond for their pooled mean, and a bar for a new centre."""
    axes.axvline(POOLED_METRICS[metric].reference, **style.REFERENCE)
    left, right = _scale_axis(axes, forest, metric)

    numbers = [centre.metrics[metric] for centre in forest.centres_shown]
    y = np.arange(len(numbers))
    values, lows, highs = np.transpose([(number.value, number.low, number.high) for number in numbers])
    axes.plot(*style.broken_line([lows.clip(left), highs.clip(left, right)], [y, y]), color=style.BLUE, linewidth=0.9)
    # A ratio of 0 has no place on a logarithmic axis, so it gets only the arrow.
    axes.plot(np.where(values >= left, values, np.nan), y, "s", color=style.BLUE, markersize=3.5)
    axes.plot(np.where(lows < left, left, np.nan), y, "<", color=style.BLUE, markersize=3)
    axes.plot(np.where(highs > right, right, np.nan), y, ">", color=style.BLUE, markersize=3)

    pooled = forest.pooled.metrics[metric]
    pooled_y = len(numbers)
    if pooled.is_known:
        diamond_x = [pooled.low, pooled.value, pooled.high, pooled.value]
        diamond_y = [pooled_y, pooled_y + 0.35, pooled_y, pooled_y - 0.35]
        axes.fill(diamond_x, diamond_y, "black")

    new = forest.new_centre.metrics[metric]
    new_y = pooled_y + 1
    axes.plot([new.low, new.high], [new_y, new_y], color=style.RED, linewidth=2.5, solid_capstyle="butt")
    _label_unknown(axes, forest, metric)


def _scale_axis(axes: Axes, forest: ForestPlot, metric: str) -> tuple[float, float]:
    """Set the axis, and return its ends. Only a centre's interval may pass them, lest it flatten the others."""
    limits = POOLED_METRICS[metric]
    shown = [limits.reference]
    for centre in forest.centres_shown:
        number = centre.metrics[metric]
        # The estimate, and the end of its interval that is nearer the middle, are always on the axis.
        low = np.clip(number.low, min(limits.axis_start, number.high), None)
        high = np.clip(number.high, None, max(limits.axis_end, number.low))
        shown += [number.value, low, high]
    for overall in (forest.pooled, forest.new_centre):
        shown += [overall.metrics[metric].low, overall.metrics[metric].high]

    if metric == "observed_expected":
        # A ratio takes a logarithmic axis, which always reaches from half to double.
        ratios = [0.5, 2, *(ratio for ratio in shown if ratio > 0)]
        axes.set(xscale="log", xticks=RATIO_TICKS, xlim=(min(ratios) / 1.15, max(ratios) * 1.15))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    else:
        margin = 0.05 * max(np.nanmax(shown) - np.nanmin(shown), 0.1)
        axes.set_xlim(np.nanmin(shown) - margin, np.nanmax(shown) + margin)
    return axes.get_xlim()


def _label_unknown(axes: Axes, forest: ForestPlot, metric: str) -> None:
    """Across each row without an estimate, write that there is none."""
    for y, row in enumerate(forest.rows_shown):
        if not row.metrics[metric].is_known:
            axes.text(
                0.5,
                y,
                NOT_ESTIMABLE,
                transform=axes.get_yaxis_transform(),
                ha="center",
                va="center",
                color=style.GREY,
                style="italic",
                bbox={"facecolor": "white", "linewidth": 0, "pad": 1},
                fontsize=7,
            )
