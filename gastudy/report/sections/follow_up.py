"""Risk by a horizon: how long the patients were followed, and what became of each held-out risk group."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from gastudy.data.small_groups import FEWEST_PATIENTS
from gastudy.report import style
from gastudy.report.document import Block, Cell, Figure, Number, Panel, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.wording import listed, sentences
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GROUP_NAMES = {1: ["All"], 2: ["Lower risk", "Higher risk"], 3: ["Low risk", "Middle risk", "High risk"]}
GROUP_COLOURS = (0, 4, 1)


def follow_up(run: Run) -> Iterator[Block]:
    """The follow-up as a paper's Results, and the curves by risk group."""
    target, followed = run.targets[0], run.row(tables.FOLLOW_UP)
    if not followed or not (model := run.subject(target)):
        return
    groups, horizon = _groups(run, model), run.time(followed["horizon"])
    endings = {"events": "had the event", "competing": "had a competing event", "lost": "were censored"}
    ended = [f"{_some(followed[key])} {words}" for key, words in endings.items() if followed[key]]
    by_group = [
        f"{_observed(group)} at {name.lower()}" for name, group in _named(groups) if not math.isnan(group["observed"])
    ]
    where = see(table="risk_groups", figure="incidence")
    yield Paragraph(
        sentences(
            not math.isnan(followed["median"]) and f"Median follow-up was {run.time(followed['median'])}.",
            f"By {horizon}, of the {followed['patients']:,} patients tested, {listed(ended, None)}.",
            len(by_group) > 1
            and f"In the groups of {model}'s held-out predictions, the observed risk was "
            f"{listed(by_group, None)}{where}.",
        )
    )
    if groups:
        curves = [run.frame(tables.INCIDENCE, model=model, group=group["group"]) for group in groups]
        draw = partial(_draw, groups, curves, followed["horizon"], run.label(followed["column"], unit=True))
        caption = (
            f"Cumulative incidence ({_estimator(followed)}) of {run.outcome(target, target.classes[1])} in groups of "
            f"about equal size by the held-out predictions of {model}. Bars are 95% intervals at {horizon}."
        )
        yield Figure("incidence", caption, [Panel(draw, legend="upper left")], columns=1, height=3.4, width=4.2)


def details(run: Run) -> Iterator[Block]:
    """Predicted against observed risk in each group."""
    if (followed := run.row(tables.FOLLOW_UP)) and (model := run.subject(run.targets[0])):
        rows: list[list[Cell]] = [
            [
                name,
                group["n_patients"],
                Number(group["expected"], ".1%", group["risk_low"], group["risk_high"]),
                _observed(group),
            ]
            for name, group in _named(_groups(run, model))
        ]
        columns = ["Group", "Patients", "Predicted: mean (range)", "Observed (95% CI)"]
        note = (
            f"A patient's held-out predictions are averaged over the repeats. Observed risk is {_estimator(followed)}, "
            "at the group's longest follow-up if that is short of the horizon."
        )
        yield Table(
            "risk_groups", f"Risk by {run.time(followed['horizon'])} in the groups of {model}", columns, rows, note
        )


def method(run: Run) -> str:
    """For Methods."""
    if not (followed := run.row(tables.FOLLOW_UP)):
        return ""
    return sentences(
        bool(followed["competing"]) and "Patients with a competing event counted as not having had the event.",
        "Censoring was taken to be unrelated to risk, and allowed for by inverse-probability weights from the "
        "Kaplan–Meier estimate of censoring, fitted within the training rows for training and within the tested "
        "patients for every metric and curve. Counts of classes and errors are of patients whose outcome was known.",
    )


def _groups(run: Run, model: str) -> list[Row]:
    return run.rows(tables.RISK_GROUPS, model=model)


def _named(groups: list[Row]) -> list[tuple[str, Row]]:
    return list(zip(GROUP_NAMES.get(len(groups), ()), groups, strict=True))


def _observed(group: Row) -> Number:
    return Number(group["observed"], ".1%", group["low"], group["high"])


def _some(patients: int) -> str:
    return f"{patients:,}" if patients >= FEWEST_PATIENTS else f"fewer than {FEWEST_PATIENTS}"


def _estimator(followed: Row) -> str:
    return "Aalen–Johansen" if followed["competing"] else "one minus Kaplan–Meier"


def _draw(groups: list[Row], curves: list[pd.DataFrame], horizon: float, x_label: str, axes: Axes) -> None:
    """The numbers at risk stand under the time axis, in room that is taken from the panel itself."""
    top = float(
        np.nanmax([0.05, *(group["high"] for group in groups), *(curve["incidence"].max() for curve in curves)])
    )
    ticks = np.linspace(0, horizon, 1 + next((parts for parts in (5, 4, 6, 3) if horizon % parts == 0), 5))
    line, edge = -0.062 * top, axes.get_yaxis_transform()
    for place, ((name, group), curve, colour) in enumerate(zip(_named(groups), curves, GROUP_COLOURS, strict=False)):
        look: dict[str, Any] = style.line(place) | {"color": style.colour(colour)}
        axes.step(curve["time"], curve["incidence"], where="post", label=name, **look)
        axes.plot(
            [horizon * (1.012 + 0.008 * place)] * 2, [group["low"], group["high"]], color=look["color"], linewidth=0.9
        )
        y = line * (4.6 + place)
        axes.text(-0.045, y, name, transform=edge, ha="right", va="center")
        for tick in ticks:
            at_risk = curve["at_risk"][np.isclose(curve["time"], tick)]
            axes.text(
                tick, y, f"{at_risk.iloc[0]:,}" if len(at_risk) else f"<{FEWEST_PATIENTS}", ha="center", va="center"
            )
    axes.text(-0.045, line * 3.6, "At risk", transform=edge, ha="right", va="center", weight="bold")
    axes.text(horizon / 2, line * 2.4, x_label, ha="center", va="center")
    axes.text(-0.12, top / 2, "Cumulative incidence", transform=edge, rotation=90, ha="center", va="center")
    marks = [mark for mark in axes.yaxis.get_major_locator().tick_values(0, top) if 0 <= mark <= 1.03 * top]
    axes.set(xlim=(0, 1.04 * horizon), ylim=(line * (3.2 + len(curves)), 1.03 * top), xticks=ticks, yticks=marks)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_major_formatter("{x:.0%}")
    axes.spines["bottom"].set_position("zero")
    axes.spines["left"].set_bounds(0, 1.03 * top)
