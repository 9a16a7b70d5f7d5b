"""Held-out scores beside the baselines, overall, by class and by subgroup."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from functools import partial
from typing import TYPE_CHECKING

from gastudy.outcome import Target
from gastudy.report import style
from gastudy.report.document import Block, Cell, Figure, Number, Panel, Paragraph, Table
from gastudy.report.run import Run
from gastudy.report.wording import METRICS, listed, sentences
from gastudy.runfolder import tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BY_SUBGROUP = ("AUC", "Accuracy", "Sensitivity", "Specificity", "Calibration intercept")


def summary(run: Run) -> Iterator[Block]:
    """The few figures that most readers want, for every model and baseline."""
    label = ["Label"] if run.is_multi_label else []
    rows: list[list[Cell]] = [
        [
            *[target.name] * len(label),
            model,
            run.inputs(model, target),
            run.metric(model, target, "auc"),
            run.search_auc(model, target),
            run.metric(model, target, "accuracy"),
        ]
        for target in run.targets
        for model in run.scored
    ]
    baselines = [name for name in run.scored if name not in run.models]
    rates = [f"{run.no_information_rate(target)}{run.about(target)}" for target in run.targets]
    yield Table(
        "summary",
        "Held-out scores, with 95% intervals",
        [*label, "Model", "Inputs", "Held-out AUC", "Search AUC*", "Accuracy"],
        rows,
        sentences(
            "* The search's own score, from training rows. It can flatter, and is not performance.",
            any(map(run.serves_all_labels, run.models)) and "One search for several labels has one mean score.",
            baselines and f"Baselines: {listed(baselines)}.",
            f"No-information rate (always naming the commonest class): {listed(rates)}.",
        ),
        keys=1 + len(label),
    )


def caveats(run: Run) -> Iterator[Block]:
    """What the scores and probabilities do not show."""
    uncalibrated = [name for name in run.models if not run.entries[name]["calibrated"]]
    text = sentences(
        run.evaluation.get("train_per_class")
        and "Each class had a fixed number of training rows, so the probabilities assume that mix, not the "
        "cohort's. The saved model was refitted on all rows and is not the one that was tested.",
        uncalibrated and f"The probabilities of {listed(uncalibrated)} are uncalibrated: do not read them as risks.",
    )
    if text:
        yield Paragraph(text, "note")


def score_figure(run: Run) -> Iterator[Block]:
    """AUC and accuracy with their intervals, against what guessing scores."""
    panels = [
        Panel(
            partial(_draw_scores, run, target, metric),
            target.name if run.is_multi_label and metric == "auc" else "",
            f"Held-out {label}",
            rows=run.scored,
        )
        for target in run.targets
        for metric, label in (("auc", "AUC"), ("accuracy", "accuracy"))
    ]
    caption = (
        "Held-out AUC and accuracy, with 95% intervals. The dotted line is guessing: an AUC of 0.5, and the accuracy "
        "of always naming the commonest class."
    )
    yield Figure("scores", caption, panels, columns=2, row_height=0.21)


def _draw_scores(run: Run, target: Target, metric: str, axes: Axes) -> None:
    for y, model in enumerate(run.scored):
        score, colour = run.metric(model, target, metric), style.BLUE if model in run.models else style.GREY
        axes.plot([score.low, score.high], [y, y], color=colour)
        axes.plot(score.value, y, "o", color=colour, label="Model" if model in run.models else "Baseline")
        if metric == "auc" and not math.isnan(search := run.search_auc(model, target).value):
            axes.plot(search, y - 0.3, "v", markersize=3, color=style.RED, label="Search's own score (not performance)")
    axes.axvline(0.5 if metric == "auc" else run.no_information_rate(target).value, **style.REFERENCE)
    axes.set_xlim(right=1.01)
    if metric == "accuracy":
        axes.xaxis.set_major_formatter("{x:.0%}")


def all_metrics(run: Run) -> Iterator[Block]:
    """Every overall metric, one model a column."""
    for target in run.targets:
        yield Table(
            "metrics",
            f"All held-out metrics{run.about(target)}, with 95% intervals",
            ["Metric", *run.informed],
            [*_metric_rows(run, target), *_threshold_rows(run, target)],
            sentences(
                len(target.shown_classes) == 1
                and f"The positive class is “{target.positive}”. PPV and NPV, the positive and negative predictive "
                "values, hold only at this sample's class shares.",
                "A lower Brier score is better.",
                len(target.classes) == 2 and "Perfect calibration has a slope of 1 and an intercept of 0.",
            ),
        )


def _threshold_rows(run: Run, target: Target) -> Iterator[list[Cell]]:
    if run.evaluation["threshold"] != 0.5 and len(target.classes) == 2:
        tested = [run.mean(tables.FIT_DETAILS, "threshold", model=model, target=target.name) for model in run.informed]
        saved = [run.entries[model]["threshold"][target.name] for model in run.informed]
        yield ["Threshold, mean of the tested fits", *(Number(value, ".3f") for value in tested)]
        yield ["Threshold of the saved model", *(Number(value, ".3f") for value in saved)]


def class_metrics(run: Run) -> Iterator[Block]:
    """Each class by name, where none is the positive one."""
    for target in run.targets:
        if len(target.shown_classes) > 1:
            yield Table(
                "class_metrics",
                f"Held-out metrics by class{run.about(target)}, each class against the rest, with 95% intervals",
                ["Class", "Metric", *run.informed],
                [[name, *row] for name in target.classes for row in _metric_rows(run, target, class_=name)],
                "Recall (sensitivity) is the share of a class that is found; precision (PPV) is the share of those "
                "given its name that belong to it.",
                keys=2,
            )


def subgroups(run: Run, metrics: Collection[str] = BY_SUBGROUP) -> Iterator[Block]:
    """The main metrics within each level of `evaluation.subgroups`."""
    for target in run.targets:
        rows = [
            [f"{group['column']} = {group['level']}", group["patients"], *row]
            for group in run.rows(tables.SUBGROUPS, target=target.name)
            for row in _metric_rows(run, target, subgroup=group["subgroup"])
            if row[0] in metrics
        ]
        if rows:
            yield Table(
                "subgroups",
                f"Held-out metrics by subgroup{run.about(target)}, with 95% intervals",
                ["Subgroup", "Patients", "Metric", *run.informed],
                rows,
                "The models were trained on all subgroups together. Differences between subgroups were not tested.",
                keys=3,
            )


def _metric_rows(run: Run, target: Target, class_: str = "", subgroup: str = "") -> Iterator[list[Cell]]:
    for metric, shown in METRICS.items():
        values: list[Number] = [run.metric(model, target, metric, class_, subgroup) for model in run.informed]
        if not all(math.isnan(number.value) for number in values):
            yield [shown.label, *values]
