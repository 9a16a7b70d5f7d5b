"""The hyperplane networks in readable form: planes, regions and a picture of them."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gastudy.model.rule import Rule
from gastudy.outcome.target import Target
from gastudy.report import style
from gastudy.report.document import Block, Cell, Figure, Number, Panel, Paragraph, Table
from gastudy.report.run import Run
from gastudy.report.wording import rest_in, sentences
from gastudy.study.runfolder import tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FAITHFUL = 0.9
PLANES_SHOWN = 8
REGIONS_SHOWN = 20
TERMS_SHOWN = 24
ASINH = "asinh(z), ASINH in a spreadsheet, is ln(z + √(z² + 1)): a logarithm that also takes zero and negative values."
# A region that covers less of the picture than this has no room for its number.
SMALLEST_NUMBERED = 0.02


def rules(run: Run) -> Iterator[Block]:
    """The inequalities of each network refitted on all rows, and the table from their signs to a class."""
    networks = _networks(run)
    if networks:
        yield Paragraph(
            "For each plane, write + if its inequality holds for the patient and − if not, then find the signs among "
            "the regions. Signs that are not listed take the first region with the fewest differences. Values are in "
            "the table's own units, and a term such as [sex = male] is 1 if true and 0 if not. A missing number takes "
            "the median that tables/plane_terms.csv lists."
        )
    for model, target in networks:
        where = {"model": model, "target": target.name}
        planes = run.rows(tables.PLANES, **where)
        shown = [_labelled(run, Rule(*plane["rule"])) for plane in planes[:PLANES_SHOWN]]
        yield Table(
            "planes",
            f"The planes of {model}{run.about(target)}, refitted on all rows",
            ["Plane", "Inequality"],
            [[plane["plane"], _within_reason(rule)] for plane, rule in zip(planes, shown, strict=False)],
            sentences(
                any(rule.is_bent for rule in shown) and ASINH,
                rest_in(tables.PLANES, PLANES_SHOWN, len(planes), "planes"),
            ),
        )
        regions = run.frame(tables.REGIONS, **where).groupby(["region", "address", "predicted"])
        counts = {key: _counts(region, target) for key, region in regions}
        rows: list[list[Cell]] = [
            [
                *(int(region), "\N{NO-BREAK SPACE}".join(address.replace("-", "−")), predicted),
                *(Number(count, ".0f") for count in by_class),
            ]
            for (region, address, predicted), by_class in counts.items()
        ]
        del rows[REGIONS_SHOWN:]
        agreement = run.row(tables.RULE_AGREEMENT, **where)["agreement"]
        yield Table(
            "regions",
            f"The regions of {model}{run.about(target)}, with their training rows by true class",
            ["Region", "Signs", "Predicts", *target.classes],
            rows,
            sentences(
                f"These crisp rules give the model's own class for {agreement:.1%} of the rows.",
                agreement < FAITHFUL and "They are a poor summary of it: predict with the saved model instead.",
                "The counts are of training rows and are not performance.",
                any(not cell.is_known for *_, cell in rows if isinstance(cell, Number))
                and "Some are withheld, since they would tell of one or two patients.",
                rest_in(tables.REGIONS, len(rows), len(regions), "regions"),
            ),
        )


def _labelled(run: Run, rule: Rule) -> Rule:
    return rule._replace(terms=[(run.label(feature, unit=True), *rest) for feature, *rest in rule.terms])


def _axis(run: Run, text: str) -> str:
    """A number's name, or "sex = male (1) or female (0)"."""
    name, equals, levels = (text, "", "") if text in run.features else text.partition(" = ")
    return run.label(name, unit=True) + equals + levels


def _networks(run: Run) -> list[tuple[str, Target]]:
    """Those whose rules say something: the regions that hold patients, withheld or not, differ in their class."""

    def tells(regions: pd.DataFrame) -> bool:
        return regions.loc[regions["count"].fillna(1) > 0, "predicted"].nunique() > 1

    return [(m, t) for m in run.models for t in run.targets if tells(run.frame(tables.REGIONS, model=m, target=t.name))]


def _counts(region: pd.DataFrame, target: Target) -> list[int]:
    return region.set_index("class")["count"].reindex(target.classes, fill_value=0).tolist()


def _within_reason(rule: Rule) -> str:
    """Cut an inequality that no one would read, and say so: its first terms alone are no rule."""
    if len(rule.terms) <= TERMS_SHOWN:
        return str(rule)
    return f"{rule.left_side(5)} … ({len(rule.terms):,} terms in all; {tables.PLANES.file} has the whole inequality)"


def region_map(run: Run) -> Iterator[Block]:
    """Each network's regions over its two leading measurements."""
    panels = []
    for model, target in _networks(run):
        grid = run.frame(tables.REGION_MAP, model=model, target=target.name)
        x_label, y_label = (_axis(run, text) for text in grid.iloc[0][["x_label", "y_label"]])
        panels.append(Panel(partial(_draw_regions, grid, target), run.title(model, target), x_label, y_label))
    caption = (
        "The numbered regions over each network's two leading measurements. This is one slice: every other measurement "
        "is held at its median or commonest level, so some regions do not appear."
    )
    yield Figure("regions", caption, panels, columns=3 if len(panels) == 3 else 2, height=2.1)


def _draw_regions(grid: pd.DataFrame, target: Target, axes: Axes) -> None:
    regions = grid.pivot(index="y", columns="x", values="region")
    x, y = _edges(regions.columns.to_numpy()), _edges(regions.index.to_numpy())
    for region, cells in grid.groupby("region"):
        predicted = cells["predicted"].iloc[0]
        inside = regions.to_numpy() == region
        # Each run of neighbouring cells is one box.
        row, column = np.nonzero(np.diff(np.pad(inside, ((0, 0), (1, 1))), axis=1))
        left, right, bottom, top = x[column[::2]], x[column[1::2]], y[row[::2]], y[row[::2] + 1]
        style.boxes(
            axes,
            left,
            right,
            bottom,
            top,
            color=style.tint(target.classes.index(predicted)),
            label=f"Predicts {predicted}",
        )
        if inside.mean() >= SMALLEST_NUMBERED:
            places = np.argwhere(inside)
            up, across = places[np.square(places - places.mean(axis=0)).sum(axis=1).argmin()]
            axes.text(regions.columns[across], regions.index[up], str(region), ha="center", va="center")

    row, column = np.nonzero(np.diff(regions, axis=1))
    axes.plot(*style.broken_line([x[column + 1]] * 2, [y[row], y[row + 1]]), color="white", linewidth=0.8)
    row, column = np.nonzero(np.diff(regions, axis=0))
    axes.plot(*style.broken_line([x[column], x[column + 1]], [y[row + 1]] * 2), color="white", linewidth=0.8)
    axes.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
    for axis, steps in ((axes.xaxis, regions.columns), (axes.yaxis, regions.index)):
        if len(steps) <= 2:
            axis.set_ticks(steps if len(steps) == 2 else [])


def _edges(steps: np.ndarray) -> np.ndarray:
    half = (steps[1] - steps[0]) / 2 if len(steps) > 1 else 0.5
    return np.append(steps - half, steps[-1] + half)
