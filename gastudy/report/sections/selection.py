"""How the inputs were chosen: stability over the fits, and the path that each selector took on all rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from gastudy.report import style
from gastudy.report.document import ABSENT, Block, Cell, Figure, Number, Panel, Table
from gastudy.report.run import Row, Run
from gastudy.report.wording import listed, measured, rest_in, sentences
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import ResultTable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FEATURES_SHOWN = 20
STEPS_SHOWN = 25
SEARCH_SCORE = "Inner loss is the search's own score, from inner folds of the training rows, and is not performance."


def stability(run: Run) -> Iterator[Block]:
    """Nogueira's Φ, and how often each measurement was chosen."""
    selections = [
        (
            model if run.serves_all_labels(model) else run.title(model, target),
            row,
            run.frame(tables.FREQUENCY, model=model, target=target.name),
        )
        for model in run.scored
        for target in (run.targets[:1] if run.serves_all_labels(model) else run.targets)
        if (row := run.row(tables.STABILITY, model=model, target=target.name))
    ]
    if not selections:
        return
    yield Table(
        "stability",
        "Stability of the selection over the tested fits",
        ["Model", "Mean inputs", "Candidates", "Φ", "Chosen in at least 80% of the fits"],
        [
            [
                *(name, Number(row["mean_features"], ".1f"), row["n_features"], Number(row["phi"])),
                listed(run.labels(chosen.loc[chosen["frequency"] >= 0.8, "feature"]), FEATURES_SHOWN) or "none",
            ]
            for name, row, chosen in selections
        ],
        "Nogueira's Φ is 1 if every fit chooses the same measurements and about 0 if they choose at random. The fits "
        "share rows, so a new sample would agree less.",
    )

    ranked = pd.concat([chosen for *_, chosen in selections]).groupby("feature", sort=False)["frequency"].sum()
    shown = list(ranked.sort_values(ascending=False, kind="stable").index[:FEATURES_SHOWN])
    panels = [
        Panel(
            partial(_draw_frequency, chosen.set_index("feature")["frequency"].reindex(shown)),
            name,
            "Share of fits",
            rows=run.labels(shown),
        )
        for name, _, chosen in selections
    ]
    caption = sentences(
        "How often each measurement was chosen.",
        rest_in(tables.FREQUENCY, len(shown), len(ranked), "measurements that were ever chosen"),
    )
    yield Figure("frequency", caption, panels, columns=4)


def _draw_frequency(frequency: pd.Series, axes: Axes) -> None:
    style.bars(axes, frequency, color=style.BLUE)
    axes.set(xlim=(0, 1.08), xticks=[0, 0.5, 1])


def divergence(run: Run) -> Iterator[Block]:
    """The forward search's order, one selection a column."""
    paths = list(_paths(run, tables.DIVERGENCE))
    steps = max((len(path) for _, path in paths), default=0)
    rows: list[list[Cell]] = [[step + 1] for step in range(min(steps, STEPS_SHOWN))]
    for _, path in paths:
        cells: list[list[Cell]] = [
            [run.label(row["feature"]), measured(row["divergence"])] for row in path.to_dict("records")
        ]
        for step, row in enumerate(rows):
            row += cells[step] if step < len(cells) else [ABSENT, ABSENT]
    yield Table(
        "divergence",
        "Measurements in the order of the divergence search, on all rows",
        ["Step", *(header for name, _ in paths for header in (name, "Divergence"))],
        rows,
        sentences(
            "Each step adds the measurement that separates the classes most, given those before it.",
            "Every tested fit ran its own search.",
            rest_in(tables.DIVERGENCE, len(rows), steps, "steps"),
        ),
    )


def reduction(run: Run) -> Iterator[Block]:
    """Error against the inputs left, and what each step cut or brought back."""
    panels = []
    for name, path in _paths(run, tables.REDUCTION):
        for column, label in (("error", "Largest training error"), ("inner_loss", "Inner loss (search score)")):
            if path[column].notna().any():
                panels.append(Panel(partial(_draw_reduction, path, column), name, "Inputs left", label))
        shown = _around_chosen(path)
        yield Table(
            "reduction",
            f"Input reduction by {name}, on all rows",
            ["Step", "Action", "Inputs left", "Training error", "Epochs", "Inner loss", "Inputs moved"],
            [
                [
                    *(row["step"], row["action"] + " (chosen)" * row["chosen"], row["inputs"]),
                    *(Number(row["error"], ".3f"), row["epochs"], Number(row["inner_loss"], ".3f")),
                    listed(run.labels(row["features"]), 4),
                ]
                for row in shown
            ],
            sentences(SEARCH_SCORE, rest_in(tables.REDUCTION, len(shown), len(path), "steps")),
        )
    caption = f"Error against the number of inputs left, on all rows. {SEARCH_SCORE}"
    yield Figure("reduction", caption, panels, columns=2, height=1.5)


def _draw_reduction(path: pd.DataFrame, column: str, axes: Axes) -> None:
    too_far = path["action"].str.endswith("too far")
    axes.plot(path.loc[~too_far, "inputs"], path.loc[~too_far, column], ".-", color=style.BLUE, label="Step")
    if too_far.any():
        axes.plot(path.loc[too_far, "inputs"], path.loc[too_far, column], "x", color=style.GREY, label="Cut too far")
    _mark_chosen(axes, path, "inputs", column)
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    style.log_if_wide(axes, "x", path["inputs"])
    axes.invert_xaxis()
    if column == "error":
        axes.set_ylim(0, 1.1 * path[column].max() or 1)


def front(run: Run) -> Iterator[Block]:
    """The best panel at each cost or size, with the chosen one marked, for a search that networks scored."""
    panels = []
    for name, path in _paths(run, tables.FRONT):
        if path["inner_loss"].isna().all():
            continue
        priced = bool(path["cost"].notna().any())
        x, label = ("cost", "Cost") if priced else ("n_features", "Measurements")
        panels.append(Panel(partial(_draw_front, path, x), name, label, "Inner loss (search score)"))
        shown = _around_chosen(path)
        yield Table(
            "front",
            f"The best panels that {name} found at each {'cost' if priced else 'size'}, on all rows",
            ["Size", *["Cost"] * priced, "Inner loss", "Chosen", "Panel"],
            [
                [
                    row["n_features"],
                    *[Number(row["cost"], ".10g")] * priced,
                    *(Number(row["inner_loss"], ".3f"), "yes" * row["chosen"], listed(run.labels(row["features"]), 12)),
                ]
                for row in shown
            ],
            sentences(SEARCH_SCORE, rest_in(tables.FRONT, len(shown), len(path), "panels")),
        )
    caption = sentences(
        "The best panel of measurements at each cost or size, on all rows; lower is better.",
        SEARCH_SCORE,
    )
    yield Figure("front", caption, panels, columns=2, height=1.5)


def _draw_front(path: pd.DataFrame, x: str, axes: Axes) -> None:
    axes.step(path[x], path["inner_loss"].cummin(), where="post", color=style.BLUE, linewidth=0.8)
    axes.plot(path[x], path["inner_loss"], ".", color=style.BLUE, label="Panel")
    _mark_chosen(axes, path, x, "inner_loss")
    axes.locator_params(axis="x", integer=x != "cost", min_n_ticks=1)


def _mark_chosen(axes: Axes, path: pd.DataFrame, x: str, y: str) -> None:
    chosen = path[path["chosen"]]
    axes.plot(chosen[x], chosen[y], "o", color=style.RED, markersize=8, fillstyle="none", label="Chosen")
    axes.margins(0.08)


def _paths(run: Run, table: ResultTable) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield a name and the rows of each selection that a selector's table holds."""
    for model in run.models:
        rows = run.frame(table, model=model)
        for target, path in rows.groupby("target", sort=False):
            yield model if target == run.all_labels else f"{model}: {run.label(str(target))}", path


def _around_chosen(path: pd.DataFrame) -> list[Row]:
    """Return as many consecutive rows as a table shows, with the chosen one among them."""
    start = min(int(path["chosen"].to_numpy().argmax()) - STEPS_SHOWN // 2, len(path) - STEPS_SHOWN)
    return path.iloc[max(start, 0) :].head(STEPS_SHOWN).to_dict("records")
