"""Figures of the held-out probabilities: ROC, calibration, decision curve, and risk by outcome."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from gastudy.outcome.target import Target
from gastudy.report import style
from gastudy.report.document import Block, Figure, Panel
from gastudy.report.run import Run
from gastudy.report.wording import listed, sentences
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import ResultTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Curves = dict[str, pd.DataFrame]
# In inches: a panel that has a figure to itself.
FULL_SIZE = 3.2


def roc(run: Run) -> Iterator[Block]:
    """Every model's ROC curve, with its AUC in the legend."""
    panels = []
    for target, class_ in _outcomes(run):
        curves = {}
        for model, curve in _curves(run, tables.ROC, target, class_).items():
            auc = run.metric(model, target, "auc", class_ if len(target.classes) > 2 else "")
            curves[f"{model}: AUC {auc if len(_outcomes(run)) == 1 else auc.alone}"] = curve
        draw = partial(_draw_roc, curves)
        panels.append(Panel(draw, _title(run, target, class_), "1 − specificity", "Sensitivity", legend="lower right"))
    averaged = "" if run.external else ", averaged over the test sets"
    caption = f"Held-out ROC curves{_of(run)}{averaged}, with the area under each (AUC). The diagonal is guessing."
    yield _figure("roc", caption, panels)


def calibration(run: Run) -> Iterator[Block]:
    """Observed against predicted risk, for the model that the verdict is about."""
    panels = []
    for target, class_ in _outcomes(run):
        where = {"model": run.subject(target), "target": target.name, "class_": class_}
        if len(bins := run.frame(tables.CALIBRATION, **where)):
            draw = partial(_draw_calibration, bins, run.frame(tables.SMOOTH_CALIBRATION, **where))
            panels.append(Panel(draw, _title(run, target, class_), "Predicted risk", "Observed risk"))
    models = listed(list(dict.fromkeys(model for model, _ in run.subjects)))
    caption = sentences(
        f"Held-out calibration of {models}{_of(run)}. Well-calibrated risks follow the diagonal.",
        "Groups of patients are of about equal size; their bars are 95% intervals.",
    )
    yield _figure("calibration", caption, panels)


def decision(run: Run) -> Iterator[Block]:
    """Net benefit by threshold."""
    panels = [
        Panel(partial(_draw_decision, curves), _title(run, target, class_), "Threshold risk", "Net benefit")
        for target, class_ in _outcomes(run)
        for curves in [_curves(run, tables.DECISION, target, class_)]
        if any(map(len, curves.values()))
    ]
    caption = (
        f"Held-out decision curves{_of(run)}. Net benefit is the true positives per patient, less the false positives "
        "weighted by the threshold's odds. A model helps where it lies above both treating everyone and no one."
    )
    yield _figure("decision", caption, panels)


def _figure(name: str, caption: str, panels: list[Panel]) -> Figure:
    if len(panels) == 1:
        return Figure(
            name, caption, panels, columns=1, height=FULL_SIZE, width=FULL_SIZE * (1.3 if name == "decision" else 1)
        )
    return Figure(name, caption, panels, columns=2 if len(panels) <= 6 else 3, height=2.1 if len(panels) <= 6 else 1.4)


def _curves(run: Run, table: ResultTable, target: Target, class_: str) -> Curves:
    return {model: run.frame(table, model=model, target=target.name, class_=class_) for model in run.informed}


def _title(run: Run, target: Target, class_: str) -> str:
    return run.outcome(target, class_) if len(_outcomes(run)) > 1 else ""


def _of(run: Run) -> str:
    (target, class_), *others = _outcomes(run)
    return (
        ", each class against the rest" * (len(target.classes) > 2) if others else f" for {run.outcome(target, class_)}"
    )


def risk_by_outcome(run: Run) -> Iterator[Block]:
    """How a model's probabilities are spread within each true class."""
    panels = [
        Panel(
            partial(_draw_risk, run.frame(tables.RISK, model=model, target=target.name, class_=class_), target, class_),
            f"{model}: {run.outcome(target, class_)}",
            "Predicted probability",
            "Share of the true class",
        )
        for target, class_ in _outcomes(run)
        if (model := run.subject(target)) and run.gives_risks(model)
    ]
    caption = (
        "Held-out probabilities by true class. Shaded are the rows of the panel's own class; "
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


def _draw_calibration(bins: pd.DataFrame, smooth: pd.DataFrame, axes: Axes) -> None:
    top = min(1, 1.3 * pd.concat([bins, smooth])[["predicted", "observed"]].max(axis=None)) or 1
    axes.plot([0, top], [0, top], color="black", linewidth=0.7, linestyle=":")
    if len(smooth):
        axes.fill_between(
            *smooth[["predicted", "low", "high"]].to_numpy().T,
            color=style.tint(0),
            linewidth=0,
            zorder=0,
            label="95% band",
        )
        axes.plot(smooth["predicted"], smooth["observed"], color=style.BLUE, label="Smooth curve")
    axes.plot(*style.broken_line([bins["predicted"]] * 2, [bins["low"], bins["high"]]), color=style.GREY, linewidth=0.5)
    axes.plot(bins["predicted"], bins["observed"], "o", color="black", markersize=3, label="Group of patients")
    axes.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(style.as_percent)


def _draw_decision(curves: Curves, axes: Axes) -> None:
    for number, model, curve in _each(curves):
        axes.plot(curve["threshold"], curve["net_benefit"], label=model, **style.line(number))
    axes.plot(curve["threshold"], curve["treat_all"], color=style.LIGHT_GREY, label="Treat everyone", zorder=1)
    axes.axhline(0, label="Treat no one", **style.REFERENCE)
    prevalence = max(curve["treat_all"].max(), 0.01)
    # A rare outcome's curves are all at zero long before the axis would end.
    every = pd.concat(curve for *_, curve in _each(curves))
    last = max(2 * prevalence, 1.25 * every["threshold"].where(every["net_benefit"] > 0.04 * prevalence, 0).max())
    axes.set(xlim=(0, min(1, last)), ylim=(-0.25 * prevalence, 1.15 * prevalence))
    axes.xaxis.set_major_formatter(style.as_percent)


def _draw_risk(risk: pd.DataFrame, target: Target, class_: str, axes: Axes) -> None:
    for actual, bins in risk.groupby("actual", sort=False) if len(risk) else ():
        edges = [*bins["bin_low"], bins["bin_high"].iloc[-1]]
        number = target.classes.index(actual)
        if actual == class_:
            axes.stairs(bins["share"], edges, fill=True, color=style.tint(number), zorder=0)
        axes.stairs(bins["share"], edges, linewidth=1, label=f"True class: {actual}", **style.line(number))
    axes.set_xlim(-0.01, 0.01 + max(risk.loc[risk["share"] > 0, "bin_high"], default=1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(style.as_percent)
