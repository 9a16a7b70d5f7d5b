"""Which classes are mistaken for which."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from rich.cells import cell_len

from gastudy.outcome.target import Target
from gastudy.report import style
from gastudy.report.document import Block, Figure, Number, Panel, Table
from gastudy.report.run import Run
from gastudy.report.wording import rows_and_patients, sentences
from gastudy.study.runfolder import tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CASES_SHOWN = 100
# With more classes than this, counts no longer fit in a figure's cells.
MOST_CLASSES_ANNOTATED = 16
# The room for column heads across a figure; longer class names are numbered instead.
LINE_CHARACTERS = 60


def confusion_tables(run: Run) -> Iterator[Block]:
    """Each model's confusion matrix, pooled over the trials."""
    for target in run.targets:
        yield Table(
            "confusion",
            f"Held-out confusion matrix{run.about(target)}",
            ["Model", "True class", *(f"Called {name}" for name in target.classes), "Right"],
            [
                [model, name, *counts, Number(counts[code] / sum(counts) if any(counts) else math.nan, ".1%")]
                for model in run.models
                for code, (name, counts) in enumerate(
                    zip(target.classes, _matrix(run, model, target).tolist(), strict=True)
                )
            ],
            _pooled_in_words(run, target),
            keys=2,
        )


def _matrix(run: Run, model: str, target: Target) -> np.ndarray:
    counts = (
        run.frame(tables.CONFUSION, model=model, target=target.name).groupby(["actual", "predicted"])["count"].sum()
    )
    return np.array([[counts.get((actual, called), 0) for called in target.classes] for actual in target.classes])


def _pooled_in_words(run: Run, target: Target) -> str:
    classes = run.frame(tables.CLASS_COUNTS, target=target.name)
    tested = run.manifest["external"] or run.data
    patients = run.tested_patients(target) if tested.get("n_patients") == tested["n_groups"] else None
    sample = rows_and_patients(int(classes["test_rows"].sum()), patients)
    repeats = run.evaluation["repeats"]
    return sentences(
        f"Behind each matrix are {sample}{f' and {repeats:,} repeats' * (repeats > 1)}.",
        run.horizon and "Those who were censored earlier are left out, so its shares differ from the weighted metrics.",
        repeats > 1 and "A patient is counted each time they are tested; repeats add no patients.",
    )


def confusion_figure(run: Run) -> Iterator[Block]:
    """The same matrices, shaded."""
    most = max(len(target.classes) for target in run.targets)
    columns = 1 if most > 8 else 2 if most > 3 or len(run.models) * len(run.targets) == 4 else 3
    panels = []
    for target in run.targets:
        rows = heads = list(target.classes)
        if max(map(cell_len, heads)) * most * min(columns, len(run.models) * len(run.targets)) > LINE_CHARACTERS:
            heads = [f"({number})" for number in range(1, len(rows) + 1)]
            rows = [f"{name} {head}" for name, head in zip(rows, heads, strict=True)]
        for model in run.models:
            draw = partial(_draw_matrix, _matrix(run, model, target), heads)
            panels.append(Panel(draw, run.title(model, target), "Predicted class", rows=rows))
    caption = sentences(
        "Held-out confusion matrices. Rows are true classes, shaded by the share of the row.",
        "Their tables say how many patients and repeats are pooled."
        if run.is_multi_label
        else _pooled_in_words(run, run.targets[0]),
    )
    yield Figure("confusion", caption, panels, columns, row_height=min(0.32, 6 / most))


def _draw_matrix(counts: np.ndarray, classes: list[str], axes: Axes) -> None:
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    edges = np.arange(len(classes) + 1) - 0.5
    axes.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1.1, edgecolors="white", linewidth=1)
    for (y, x), count in np.ndenumerate(counts if len(classes) <= MOST_CLASSES_ANNOTATED else np.empty((0, 0))):
        axes.text(x, y, f"{count:,}", ha="center", va="center", color="white" if shares[y, x] > 0.6 else "black")
    axes.set_xticks(range(len(classes)), classes)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def true_against_predicted(run: Run) -> Iterator[Block]:
    """The first split's test cases, one by one, as in Feng and Wu's figure. Their order identifies no one."""
    if not run.folder.has(tables.PREDICTIONS):
        return
    panels, thinned = [], False
    for target in run.targets:
        for model in filter(None, [run.subject(target)]) if run.is_multi_label or len(run.models) > 2 else run.models:
            # A censored patient has no true class, and the first centre may have no patient with this label.
            known = run.frame(tables.PREDICTIONS, repeat=1, model=model, target=target.name).query("actual != ''")
            cases = known[known["fold"] == known["fold"].min()]
            codes = cases[["actual", "predicted"]].apply(pd.Index(target.classes).get_indexer).to_numpy()
            codes = codes[np.lexsort(codes.T[::-1])]
            if len(codes) > CASES_SHOWN:
                codes, thinned = codes[np.linspace(0, len(codes) - 1, CASES_SHOWN).round().astype(int)], True
            panels.append(
                Panel(partial(_draw_cases, codes), run.title(model, target), "Test case", rows=target.classes)
            )
    caption = sentences(
        "True and predicted class of the test cases in the first split, sorted by class.",
        "A cross outside a circle is an error.",
        thinned and f"Shown are {CASES_SHOWN} evenly spaced cases.",
    )
    yield Figure("true_against_predicted", caption, panels, columns=1)


def _draw_cases(codes: np.ndarray, axes: Axes) -> None:
    case, (actual, predicted) = np.arange(1, len(codes) + 1), codes.T
    size = 6 if len(codes) <= CASES_SHOWN * 0.6 else 3.6
    look: dict[str, Any] = {"markeredgewidth": 0.7, "linestyle": "none"}
    axes.plot(case, actual, marker="o", color=style.BLUE, fillstyle="none", markersize=size, label="True class", **look)
    axes.plot(case, predicted, marker="x", color=style.RED, markersize=size * 0.65, label="Predicted class", **look)
    axes.set_xlim(0, len(codes) + 1)
    axes.locator_params(integer=True)
