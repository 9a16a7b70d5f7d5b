"""The course of the searches that made each model: fitness by generation and error by epoch."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gastudy.report import style
from gastudy.report.document import Block, Cell, Figure, Number, Panel, Table
from gastudy.report.run import Run
from gastudy.report.wording import sentences
from gastudy.study.runfolder import tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TESTED_FITS_SHOWN = 10
OTHER_STAGES = ("weights", "planes", "items")
# What a genetic selection's two searches evolved, by the run folder's format.
MASK_SEARCHES = {1: ("masks (linear)", "masks (network)"), 2: ("panels", "products")}


def fitness_curves(run: Run) -> Iterator[Block]:
    """One panel for each thing that each model evolved."""
    panels = [
        Panel(partial(_draw_fitness, curves), f"{model}: {evolved}", "Generation", "Search fitness")
        for model in run.models
        for evolved, curves in _searches(run, model)
    ]
    caption = sentences(
        "Fitness by generation; higher is better.",
        "Searches that follow each other, such as one for each plane, are drawn end to end.",
        "Fitness comes from training rows and is not performance.",
        _which_label(run),
    )
    yield Figure("fitness", caption, panels, columns=2 if len(panels) == 4 else 3, height=1.4)


def error_curves(run: Run) -> Iterator[Block]:
    """One panel for each model that was trained by backpropagation."""
    panels = [
        Panel(partial(_draw_error, curves), model, "Epoch", "Training error")
        for model in run.models
        if len(curves := _curves(run, model, "error"))
    ]
    caption = sentences(
        "Training error by epoch. A small training error says nothing about new patients.",
        _which_label(run),
    )
    yield Figure("error", caption, panels, height=1.4)


def stopping(run: Run) -> Iterator[Block]:
    """Why training ended."""
    rows: list[list[Cell]] = []
    for model in run.models:
        reasons = (
            run.frame(tables.FIT_DETAILS, model=model).query("repeat > 0")["stop_reason"].value_counts(normalize=True)
        )
        rows += [[model, reason, Number(share, ".0%")] for reason, share in reasons.items() if reason]
    yield Table("stopping", "Why training stopped", ["Model", "Reason", "Share of the tested fits"], rows)


def _which_label(run: Run) -> str:
    several = run.is_multi_label and not all(map(run.serves_all_labels, run.models))
    return f"A model with one network a label is shown for {run.targets[0].name}." if several else ""


def _searches(run: Run, model: str) -> Iterator[tuple[str, pd.DataFrame]]:
    masks = _curves(run, model, "masks")
    if len(masks) and masks["node"].nunique() == len(names := MASK_SEARCHES[run.manifest["format"]]):
        # Their fitnesses are on different scales.
        yield from zip(names, (search for _, search in masks.groupby("node")), strict=True)
    elif len(masks):
        yield "input masks", masks
    yield from ((stage, curves) for stage in OTHER_STAGES if len(curves := _curves(run, model, stage)))


def _curves(run: Run, model: str, stage: str) -> pd.DataFrame:
    target = run.all_labels if run.serves_all_labels(model) else run.targets[0].name
    return run.frame(tables.CURVES, stage=stage, model=model, target=target)


def _draw_fitness(curves: pd.DataFrame, axes: Axes) -> None:
    _draw_fits(curves.assign(x=curves.groupby(["repeat", "fold"]).cumcount()), axes)


def _draw_error(curves: pd.DataFrame, axes: Axes) -> None:
    curves = curves[curves["best"] > 0]
    _draw_fits(curves.assign(x=curves["step"]), axes)
    style.log_if_wide(axes, "y", curves["best"])


def _draw_fits(curves: pd.DataFrame, axes: Axes) -> None:
    """Draw the all-rows fit, which is repeat 0, over the first of the tested fits."""
    is_final = curves["repeat"] == 0
    final, tested = curves[is_final], curves[~is_final]
    _draw_searches(axes, final, "best", color=style.BLUE, zorder=3, label="Model refitted on all rows")
    _draw_searches(axes, final, "mean", linewidth=0.9, label="Its population's mean", **style.line(1))
    first = tested[tested.groupby(["repeat", "fold"]).ngroup() < TESTED_FITS_SHOWN]
    _draw_searches(axes, first, "best", color=style.LIGHT_GREY, linewidth=0.7, zorder=1, label="Tested fits")
    axes.locator_params(axis="x", integer=True, nbins=4)


def _draw_searches(axes: Axes, fits: pd.DataFrame, column: str, **look: Any) -> None:
    """Draw one line with a gap wherever a new search starts, and a dot where one ends."""
    if fits[column].notna().any():
        starts = np.flatnonzero(np.diff(fits["step"].to_numpy()) <= 0) + 1
        x, y = (np.insert(fits[name].to_numpy(float), starts, np.nan) for name in ("x", column))
        axes.plot(x, y, marker=".", markersize=3, markevery=np.isnan(np.append(x[1:], np.nan)).tolist(), **look)
