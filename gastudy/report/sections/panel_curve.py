"""How many measurements are needed: the held-out AUC at each size or cost, with the panels and their stand-ins."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from gastudy.outcome.target import Target
from gastudy.report import style
from gastudy.report.document import Block, Cell, Figure, Number, Panel, Paragraph, Table, see
from gastudy.report.run import Row, Run
from gastudy.report.wording import counted, listed, sentences, with_interval
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import ResultTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The curve has levelled off at the first point that comes this near its highest.
LEVEL = 0.01
FROM_ALL_ROWS = (
    "Every training split chose its own panels, so an AUC is that of the method at that size. The measurements named "
    "are those chosen on all rows."
)


@dataclass(frozen=True)
class PanelCurve:
    """One model's points for one target, each with the `panel` chosen on all rows, or None for all measurements."""

    model: str
    target: Target
    points: list[Row]

    @property
    def by_cost(self) -> bool:
        return not math.isnan(self.points[0]["cost"])

    @property
    def level(self) -> Row:
        highest = max(point["auc"] for point in self.points)
        return next(point for point in self.points if point["auc"] >= highest - LEVEL)

    def place(self, point: Row) -> str:
        return f"a cost of {point['cost']:,.10g}" if self.by_cost else counted(point["n_features"], "measurement")


def _of_selection(run: Run, table: ResultTable, model: str, target: Target) -> list[Row]:
    return run.rows(table, model=model, target=target.name) or run.rows(table, model=model, target=run.all_labels)


def _curves(run: Run, target: Target) -> list[PanelCurve]:
    """The verdict's model comes first, and then the most accurate."""
    curves = []
    for model in run.models:
        points = run.frame(tables.PANEL_CURVE, model=model, target=target.name).dropna(subset="auc").to_dict("records")
        if len(points) > 1:
            panels = {row["point"]: row for row in _of_selection(run, tables.PANELS, model, target)}
            for point in points:
                point["panel"] = panels.get(point["n_features"] if math.isnan(point["cost"]) else point["cost"])
            curves.append(PanelCurve(model, target, points))
    return sorted(
        curves, key=lambda one: (one.model != run.subject(target), -run.metric(one.model, target, "auc").value)
    )


def _leading(run: Run) -> list[PanelCurve]:
    return [curve for target in run.targets for curve in _curves(run, target)[:1]]


def _auc(point: Row) -> Number:
    return Number(point["auc"], ".3f", point["low"], point["high"])


def _difference(point: Row) -> Number:
    return Number(point["difference"], "+.3f", point["difference_low"], point["difference_high"])


def sentence(run: Run, target: Target) -> str:
    """Say where the curve levels off."""
    return next(
        (
            _in_words(run, curve, brief=True)
            for curve in _curves(run, target)
            if run.beats_guessing(curve.model, target)
        ),
        "",
    )


def _in_words(run: Run, curve: PanelCurve, *, brief: bool = False) -> str:
    point, whose = curve.level, "The AUC" if curve.model == run.subject(curve.target) else f"The AUC of {curve.model}"
    if point is curve.points[-1]:
        before = curve.points[-2]
        return (
            f"{whose} was still rising from {_auc(before).alone} at {curve.place(before)} "
            f"to {_auc(point).alone} at {curve.place(point)}."
        )
    words = f"{whose} levelled off at {curve.place(point)}, with {_auc(point).alone}"
    if brief or not _difference(point).is_known:
        return f"{words}."
    return (
        f"{words}, which differed from all {curve.points[-1]['n_features']:,} by {with_interval(_difference(point))}."
    )


def method(run: Run) -> str:
    """Say how the curve was made."""
    if not _leading(run):
        return ""
    return (
        "For the panel curve, each training split chose a panel of each size or cost and fitted the model to it. The "
        f"curve was said to level off at the first point within {LEVEL} of its highest AUC."
    )


def results(run: Run) -> Iterator[Block]:
    """The lead figure."""
    curves = _leading(run)
    findings = [
        f"{run.label(curve.target.name)}: " * run.is_multi_label + _in_words(run, curve)
        for curve in curves
        if run.beats_guessing(curve.model, curve.target)
    ]
    if curves:
        where = see(figure="panel_curve", table="panel_curve")
        yield Paragraph(sentences(f"Panels from the smallest up were tested on held-out patients{where}.", *findings))
        yield _figure(run, curves, "panel_curve")


def details(run: Run) -> Iterator[Block]:
    """Every curve as a table, the figure of those that did not lead, and the stand-ins."""
    by_target = [_curves(run, target) for target in run.targets]
    for curves in by_target:
        for curve in curves:
            yield _table(run, curve)
    yield _figure(run, [curve for curves in by_target for curve in curves[1:]], "other_panel_curves")
    yield from _stand_ins(run)


def _panels(run: Run, curve: PanelCurve, *, brief: bool) -> Iterator[str]:
    """Each point's panel, by what it adds to the one before. One that also drops some is whole, unless `brief`."""
    before: tuple[str, ...] = ()
    for point in curve.points:
        panel = point["panel"]["features"] if point["panel"] else ()
        added = listed(run.labels(name for name in panel if name not in before), 1 if brief else 12)
        dropped = run.labels(name for name in before if name not in panel)
        if not panel:
            yield "all measurements"
        elif not before or (dropped and not brief):
            yield listed(run.labels(panel), 2 if brief else 20)
        else:
            fewer = f"− {len(dropped)} others" if len(dropped) > 1 else "".join(f"− {name}" for name in dropped)
            yield "; ".join(filter(None, [added and f"+ {added}", fewer])) or "the same"
        before = panel


def _point_name(curve: PanelCurve, point: Row) -> Number:
    return Number(point["cost"], ",.10g") if curve.by_cost else Number(point["n_features"], ",.0f")


def _figure(run: Run, curves: list[PanelCurve], name: str) -> Figure:
    panels = [
        Panel(
            partial(_draw, curve, run.beats_guessing(curve.model, curve.target)),
            f"{run.title(curve.model, curve.target)}, by {'cost' if curve.by_cost else 'number of measurements'}",
            "Held-out AUC",
            rows=[
                f"{change}  ({_point_name(curve, point)})"
                for point, change in zip(curve.points, _panels(run, curve, brief=True), strict=True)
            ],
        )
        for curve in curves
    ]
    caption = sentences(
        "Held-out AUC, with its 95% interval, as the panel grows. Each line adds (+) to the panel above it, or drops",
        "(−) from it; its size, or the most that it may cost, is in brackets.",
        FROM_ALL_ROWS,
    )
    return Figure(name, caption, panels, columns=1, row_height=0.2, width=4.2)


def _draw(curve: PanelCurve, has_signal: bool, axes: Axes) -> None:
    auc, low, high = (np.array([point[name] for point in curve.points]) for name in ("auc", "low", "high"))
    y, has_all = np.arange(len(auc)), curve.points[-1]["panel"] is None
    axes.plot(*style.broken_line([low, high], [y, y]), color=style.tint(0), linewidth=2)
    axes.plot(auc, y, "o-", color=style.BLUE)
    if has_all:
        axes.axvline(auc[-1], **style.REFERENCE, label="With all measurements")
    if has_signal and curve.level is not curve.points[-1]:
        level = curve.points.index(curve.level)
        axes.plot(auc[level], level, "o", color=style.RED, markersize=9, fillstyle="none", label="Levels off")


def _table(run: Run, curve: PanelCurve) -> Table:
    priced = not curve.by_cost and any(one["panel"] and not math.isnan(one["panel"]["cost"]) for one in curve.points)
    rows: list[list[Cell]] = [
        [
            _point_name(curve, point),
            *[point["n_features"]] * curve.by_cost,
            _auc(point),
            _difference(point) if point["panel"] else Number(math.nan),
            *[Number(point["panel"]["cost"] if point["panel"] else math.nan, ",.10g")] * priced,
            change,
        ]
        for point, change in zip(curve.points, _panels(run, curve, brief=False), strict=True)
    ]
    sizes = ["Cost at most", "Mean size"] if curve.by_cost else ["Size"]
    return Table(
        "panel_curve",
        f"The panel curve of {curve.model}{run.about(curve.target)}",
        [*sizes, "AUC (95% CI)", "Minus all measurements", *["Cost"] * priced, "Panel (+ adds to the one above)"],
        rows,
        sentences(FROM_ALL_ROWS, "Picking the best of these points flatters it a little."),
    )


def _stand_ins(run: Run) -> Iterator[Block]:
    found = run.frame(tables.STAND_INS)
    yield Table(
        "stand_ins",
        "Stand-ins for a measurement that is not available, found on the training rows",
        ["Model", "Measurement", "Could be replaced by"],
        [
            [
                model if target == run.all_labels else f"{model}: {run.label(target)}",
                run.label(feature),
                " or ".join(f"{run.label(row.stand_in)} ({row.kept:.0%})" for row in rows.itertuples()),
            ]
            for (model, target, feature), rows in found.groupby(["model", "target", "feature"], sort=False)
        ],
        "In brackets is the share of the panel's information that is kept with that one swap. These were not tested on "
        "held-out patients, and the saved model does not take them: run the study again without the missing "
        "measurement. A measurement that is not listed has no stand-in.",
        keys=2,
    )
