"""Figures of the held-out probabilities: ROC, calibration, decision curve, and risk by outcome."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from gastudy.outcome import Target
from gastudy.report import style
from gastudy.report.document import Block, Figure, Panel
from gastudy.report.run import Run
from gastudy.report.wording import sentences
from gastudy.runfolder import tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LONGEST_IN_TITLE = 20
Curves = dict[str, pd.DataFrame]


def probability_curves(run: Run) -> Iterator[Block]:
    """A row of three panels for each class whose probability is meant."""
    panels = []
    for target, class_ in _outcomes(run):
        for table, title, draw, x_label, y_label in (
            (tables.ROC, "ROC", _draw_roc, "1 − specificity", "Sensitivity"),
            (tables.CALIBRATION, "Calibration", _draw_calibration, "Predicted probability", "Observed share"),
            (tables.DECISION, "Decision curve", _draw_decision, "Threshold probability", "Net benefit"),
        ):
            curves = {m: run.frame(table, model=m, target=target.name, class_=class_) for m in run.informed}
            outcome = run.outcome(target, class_)
            heading = f"{title}: {outcome}" if len(outcome) <= LONGEST_IN_TITLE else outcome
            panels.append(Panel(partial(draw, curves), heading, x_label, y_label))
    caption = sentences(
        "Held-out ROC curves (averaged over test folds), calibration and decision curves.",
        "Well-calibrated probabilities follow the diagonal; bars are 95% intervals.",
        "A model helps at thresholds where its net benefit is above both treating everyone and treating no one (zero).",
    )
    yield Figure("roc_calibration_decision", caption, panels, height=1.6)


def risk_by_outcome(run: Run) -> Iterator[Block]:
    """How the best model's probabilities are spread within each true class."""
    panels = [
        Panel(
            partial(_draw_risk, run.frame(tables.RISK, model=model, target=target.name, class_=class_), target, class_),
            f"{model}: {run.outcome(target, class_)}",
            "Predicted probability",
            "Share of the true class",
        )
        for target, class_ in _outcomes(run)
        if (model := run.best(target))
    ]
    caption = (
        "Held-out probabilities of the best model, by true class. Shaded are the rows of the panel's own class; "
        "the further right of the others they lie, the better."
    )
    yield Figure("risk", caption, panels, columns=2 if len(panels) in (1, 2, 4) else 3, height=1.4)


def _outcomes(run: Run) -> list[tuple[Target, str]]:
    return [(target, class_) for target in run.targets for class_ in target.shown_classes]


def _each(curves: Curves) -> Iterator[tuple[int, str, pd.DataFrame]]:
    """Yield the models that have a curve, numbered so that each keeps its colour."""
    return ((number, model, curve) for number, (model, curve) in enumerate(curves.items()) if not curve.empty)


def _draw_roc(curves: Curves, axes: Axes) -> None:
    style.unit_square(axes)
    for number, model, curve in _each(curves):
        axes.plot(curve["fpr"], curve["tpr"], label=model, **style.line(number))


def _draw_calibration(curves: Curves, axes: Axes) -> None:
    style.unit_square(axes)
    for number, _, curve in _each(curves):
        axes.vlines(curve["predicted"], curve["low"], curve["high"], style.colour(number), linewidth=0.6, alpha=0.35)
        look = style.points(number) | style.line(number)
        axes.plot(curve["predicted"], curve["observed"], markersize=2.5, linewidth=0.9, **look)


def _draw_decision(curves: Curves, axes: Axes) -> None:
    for number, _, curve in _each(curves):
        axes.plot(curve["threshold"], curve["net_benefit"], **style.line(number))
    for _, _, curve in list(_each(curves))[:1]:
        axes.plot(curve["threshold"], curve["treat_all"], color=style.LIGHT_GREY, label="Treat everyone", zorder=1)
        prevalence = max(curve["treat_all"].max(), 0.01)
        axes.set_ylim(-0.25 * prevalence, 1.1 * prevalence)
    axes.axhline(0, **style.REFERENCE)
    axes.set(xlim=(0, 1), xticks=[0, 0.5, 1])


def _draw_risk(risk: pd.DataFrame, target: Target, class_: str, axes: Axes) -> None:
    for actual, bins in risk.groupby("actual", sort=False) if len(risk) else ():
        edges = [*bins["bin_low"], bins["bin_high"].iloc[-1]]
        number = target.classes.index(actual)
        if actual == class_:
            axes.stairs(bins["share"], edges, fill=True, color=style.tint(number), zorder=0)
        axes.stairs(bins["share"], edges, linewidth=1, label=f"True class: {actual}", **style.line(number))
    axes.set(xlim=(-0.01, 1.01), xticks=[0, 0.5, 1])
    axes.yaxis.set_major_formatter("{x:.0%}")
