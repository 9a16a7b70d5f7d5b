"""What each trial built, how long it took and how it scored."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gastudy.report import style
from gastudy.report.document import Block, Cell, Figure, Number, Panel, Table
from gastudy.report.run import Run
from gastudy.report.wording import rest_in, sentences
from gastudy.study.runfolder import tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TRIALS_SHOWN = 10
SIZES = {"n_features": "Inputs", "layer1_nodes": "Layer 1 nodes", "layer2_nodes": "Layer 2 nodes"}
TIMES = {"select_seconds": "Search (s)", "train_seconds": "Training (s)"}


def trials(run: Run) -> Iterator[Block]:
    """Node counts, times and accuracy by trial, as in Yıldız et al.'s first table."""
    repeats = run.evaluation["repeats"]
    rows: list[list[Cell]] = []
    for model in run.models:
        fits = run.frame(tables.FITS, model=model)
        by_trial = fits.groupby("repeat")[[*SIZES, *TIMES]].mean().assign(accuracy=_accuracy_by_trial(fits))
        rows += [[model, str(trial), *_cells(values)] for trial, values in by_trial.head(TRIALS_SHOWN).iterrows()]
        if repeats > 1:
            rows.append([model, "mean", *_cells(by_trial.mean())])
    note = sentences(
        run.scheme["cross_validated"] and "A trial is one repeat of cross-validation; sizes and times are per fit.",
        run.is_multi_label and "Figures are averaged over the labels.",
        "Search is the time spent choosing inputs.",
        _layers_in_words(run),
        rest_in(tables.FITS, TRIALS_SHOWN, repeats, "trials"),
    )
    columns = ["Model", "Trial", *SIZES.values(), *TIMES.values(), "Accuracy"]
    yield Table("trials", "Network size, time and held-out accuracy by trial", columns, rows, note, keys=2)


def _layers_in_words(run: Run) -> str:
    has_planes = any(run.entries[model]["type"] == "hyperplane" for model in run.models)
    return "In a hyperplane network, layer 1 holds the planes and layer 2 the regions." if has_planes else ""


def _accuracy_by_trial(fits: pd.DataFrame) -> pd.Series:
    """From each fit's own accuracy, which allows for censoring as a confusion matrix does not."""
    sums = fits.assign(right=fits["accuracy"] * fits["n_test"]).groupby(["repeat", "target"])[["right", "n_test"]].sum()
    return (sums["right"] / sums["n_test"]).groupby("repeat").mean()


def _cells(values: pd.Series) -> list[Cell]:
    # A score or an equation has no nodes.
    sizes = [
        Number(values[name] or (0 if name == "n_features" else np.nan), ".0f" if values[name].is_integer() else ".1f")
        for name in SIZES
    ]
    return [*sizes, *(Number(values[name], ".3f") for name in TIMES), Number(values["accuracy"], ".1%")]


def trial_figure(run: Run) -> Iterator[Block]:
    """The spread of sizes and times over the fits."""
    if not run.models:
        return
    fits = [run.frame(tables.FITS, model=model) for model in run.models]
    quantities = {label: [fit[name] for fit in fits] for name, label in SIZES.items()}
    quantities["Time (s)"] = [fit[list(TIMES)].sum(axis=1) for fit in fits]
    panels = [
        Panel(partial(_draw_spread, values, label != "Time (s)"), x_label=label, rows=run.models)
        for label, values in quantities.items()
    ]
    caption = "Size of each fitted network, and its time for search and training. A dot is a fit; the bar is the mean."
    yield Figure("trials", caption, panels, columns=4, row_height=0.25)


def _draw_spread(values: list[pd.Series], whole_numbers: bool, axes: Axes) -> None:
    heights = [y + np.linspace(-0.25, 0.25, len(fits) + 2)[1:-1] for y, fits in enumerate(values)]
    axes.plot(np.concatenate(values), np.concatenate(heights), ".", color=style.BLUE, alpha=0.5, markeredgewidth=0)
    axes.plot([fits.mean() for fits in values], range(len(values)), "|", color="black", markersize=8)
    axes.set_xlim(0, 1.1 * max(fits.max() for fits in values) or 1)
    axes.locator_params(nbins=3, integer=whole_numbers)


def side_by_side(run: Run) -> Iterator[Block]:
    """Accuracy by class, inputs and time, as Feng and Wu set BP beside GA-BP."""
    if len(run.models) < 2:
        return
    for target in run.targets:
        rows: list[list[Cell]] = [
            [f"Accuracy in “{name}”", *(run.metric(m, target, "recall", name) for m in run.models)]
            for name in target.classes
        ]
        rows.append(["Inputs", *(run.inputs(model, target) for model in run.models)])
        for column, label in TIMES.items():
            seconds = [run.mean(tables.FITS, column, model=model, target=target.name) for model in run.models]
            rows.append([label, *(Number(value, ".3f") for value in seconds)])
        yield Table(
            "side_by_side",
            f"The models side by side{run.about(target)}: held-out accuracy by class, inputs and time",
            ["Measure", *run.models],
            rows,
            "Means per fit, with 95% intervals. Fewer inputs may shorten training, but searching takes time too.",
        )
