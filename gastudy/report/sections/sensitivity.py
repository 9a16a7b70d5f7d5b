"""How far, and which way, each input moves the output of the model refitted on all rows (Anikin and Chapkin)."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gastudy.report import style
from gastudy.report.document import Block, Figure, Number, Panel, Table
from gastudy.report.run import Row, Run
from gastudy.report.wording import rest_in, sentences
from gastudy.study.runfolder import tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INPUTS_SHOWN = 20
TABLE_ROWS = 32
READABLE = ("score", "logistic")
SHIFT = "A number is raised by a tenth of its range; a category is switched from its reference level."
MEASURES = {"min_abs": "Min |d|", "max_abs": "Max |d|", "mean": "Mean d", "mean_abs": "Mean |d|", "overall": "Overall"}


def effects(run: Run, model: str) -> pd.DataFrame:
    """Return a model's sensitivities, strongest input first, without those that it ignores.

    `input` names the column and level. `strength` is the mean |d| per standard deviation of the shift, which puts
    numbers and categories on one scale.
    """
    table = run.frame(tables.SENSITIVITY, model=model)
    if table.empty:
        return pd.DataFrame(columns=["target", "class", "feature", "input", "strength", "direction"])
    table = table[table["overall"] > 0]
    labels = table["feature"].map(run.label).astype(str)
    table = table.assign(
        input=labels.where(table["level"] == "", labels + " = " + table["level"]),
        strength=table["mean_abs"] * table["per_sd"] / table["overall"],
    )
    return table.iloc[np.argsort(-table.groupby("input")["per_sd"].transform("max").to_numpy(), kind="stable")]


def sensitivity_figures(run: Run) -> Iterator[Block]:
    """For each model, overall sensitivity beside the signed sensitivity of each class."""
    for model in run.models:
        table = effects(run, model)
        # A card or an equation shows the same more plainly.
        if table.empty or (run.entries[model]["type"] in READABLE and model not in dict(run.subjects)):
            continue
        inputs = list(table["input"].unique())
        shown = inputs[:INPUTS_SHOWN]
        overall = table.groupby("input")[["overall", "per_sd"]].max().reindex(shown)
        panels = [Panel(partial(_draw_overall, overall), "Overall", "Mean |change|", rows=shown)]
        reach = 1.1 * table["mean"].abs().max() or 1
        for target in run.targets:
            for name in target.shown_classes:
                signed = table[(table["target"] == target.name) & (table["class"] == name)].set_index("input")
                draw = partial(_draw_signed, signed.reindex(shown), reach)
                panels.append(Panel(draw, run.outcome(target, name), "Mean change", rows=shown))
        caption = sentences(
            f"The influence of each input on {model}, refitted on all rows: the change in a class's predicted",
            f"probability when one input moves. {SHIFT}",
            "Inputs are ranked by their effect per standard deviation (SD) of that move.",
            "A small effect can be noise even where the fits agree, since they share rows."
            if any(run.beats_guessing(model, target) for target in run.targets)
            else "This model was not shown to beat guessing, so all of this may be noise.",
            rest_in(tables.SENSITIVITY, len(shown), len(inputs), "inputs"),
        )
        yield Figure(f"sensitivity_{run.slug(model)}", caption, panels, columns=4 if len(panels) == 4 else 3)


def _draw_overall(overall: pd.DataFrame, axes: Axes) -> None:
    style.bars(axes, overall["overall"], color=style.LIGHT_GREY, label="Overall influence")
    axes.plot(overall["per_sd"], range(len(overall)), ".", color="black", label="The same, per SD")
    axes.set_xlim(0, 1.1 * overall.to_numpy().max() or 1)
    axes.locator_params(nbins=3)


def _draw_signed(signed: pd.DataFrame, reach: float, axes: Axes) -> None:
    for direction, look in (
        (1, {"color": style.RED, "label": "Goes with the class"}),
        (-1, {"color": style.BLUE, "label": "Goes against it"}),
        (0, {"facecolor": "white", "edgecolor": style.GREY, "label": "No clear direction"}),
    ):
        style.bars(axes, signed["mean"].where(signed["direction"] == direction), **look)
    axes.axvline(0, color="black", linewidth=0.6)
    axes.spines["left"].set_visible(False)
    axes.set_xlim(-reach, reach)
    tick = float(f"{0.65 * reach:.1g}")
    axes.set_xticks([-tick, 0, tick], [f"−{tick:g}", "0", f"+{tick:g}"])


def sensitivity_tables(run: Run) -> Iterator[Block]:
    """All five measures, for the leading inputs of each label's best model."""
    for target in run.targets:
        if not (model := run.subject(target)):
            continue
        table = effects(run, model)
        if (table := table[table["target"] == target.name]).empty:
            continue
        ranked = table.groupby("input")["strength"].mean().sort_values(ascending=False, kind="stable").index
        shown = list(ranked[: max(1, TABLE_ROWS // len(target.shown_classes) // len(run.targets))][:INPUTS_SHOWN])
        spec = ".3f" if table["overall"].max() >= 0.01 else ".5f"
        rows = [
            [
                *(name, row["class"]),
                *(Number(row[key], "+" * (key == "mean") + spec) for key in MEASURES),
                _direction(row),
            ]
            for name in shown
            for row in table[table["input"] == name].to_dict("records")
        ]
        yield Table(
            "sensitivity",
            f"Five measures of each input's influence on {model}{run.about(target)}, refitted on all rows",
            ["Input", "Class", *MEASURES.values(), "Direction (fits agreeing)"],
            rows,
            sentences(
                f"d is the change in a row's predicted probability of the class. {SHIFT}",
                "Overall is mean |d| averaged over the outputs.",
                "A direction is unclear if few fits use the input, if they disagree, or if it varies between patients.",
                rest_in(tables.SENSITIVITY, len(shown), len(ranked), "inputs"),
            ),
            keys=2,
        )


def _direction(row: Row) -> str:
    word = {1: "with", -1: "against", 0: "unclear"}[row["direction"]]
    return f"{word} ({row['fits_agreeing']} of {row['fits_used']})"
