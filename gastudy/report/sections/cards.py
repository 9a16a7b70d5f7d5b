"""A points score: the card, each total's risk beside what was seen in held-out rows, and what the card costs in AUC."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gastudy.model.rule import plain
from gastudy.outcome.target import Target
from gastudy.report import style
from gastudy.report.document import Block, Cell, Figure, Number, Panel, Paragraph, Table, see
from gastudy.report.run import Row, Run
from gastudy.report.wording import counted, difference, percentage, sentences, with_interval
from gastudy.study.runfolder import tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def results(run: Run) -> Iterator[Block]:
    """Each card after a paragraph on how it did."""
    for model, target in _scores(run):
        yield Paragraph(_how_it_did(run, model, target))
        yield _card(run, model, target)


def cards(run: Run) -> Iterator[Block]:
    """The cards alone, but for those that may be noise."""
    return (_card(run, model, target) for model, target in _scores(run) if run.beats_guessing(model, target))


def details(run: Run) -> Iterator[Block]:
    """Observed against predicted risk by total, and the differences in AUC."""
    grouping = (
        "Each split made a card of its own, so a held-out patient is counted under the total of the final card whose "
        "risk is nearest to the one predicted."
    ) * (not run.external)
    censoring = "Observed risks allow for censoring." * bool(run.horizon)
    panels = []
    for model, target in _scores(run):
        where = {"model": model, "target": target.name}
        groups, risks = run.frame(tables.SCORE_TOTALS, **where), run.frame(tables.SCORE_RISKS, **where)
        outcome = run.outcome(target, risks["class"].iloc[0])
        if len(groups):
            panels.append(Panel(partial(_draw, risks, groups), run.title(model, target), "Total", f"Risk of {outcome}"))
        yield Table(
            "score_totals",
            f"Predicted and observed risk of {outcome} by the total of {model}, in held-out rows",
            ["Total", "Rows", "Predicted", "Observed (95% CI)"],
            [
                [
                    "–".join(dict.fromkeys(str(int(row[end])) for end in ("first_total", "last_total"))),
                    Number(row["n"], ".0f"),
                    Number(row["predicted"], ".1%"),
                    Number(row["observed"], ".1%", row["low"], row["high"]),
                ]
                for row in groups.to_dict("records")
            ],
            sentences(grouping, "Totals with few patients are joined to their neighbours.", censoring),
        )
        yield Table(
            "score_differences",
            f"What the card of {model} costs in held-out AUC{run.about(target)}",
            ["Compared with", "Its measurements", "Its AUC", "The card's AUC less that (95% CI)"],
            [
                [other, run.inputs(other, target), run.metric(other, target, "auc").alone, difference(row, "auc")]
                for row in run.rows(tables.SCORE_DIFFERENCES, **where)
                for other in [row["against"]]
            ],
            "Paired differences on the same splits. Below zero, the card ranks patients less well.",
        )
    caption = sentences("The card's risk for each total, and the risk observed in held-out rows.", grouping, censoring)
    yield Figure("score_totals", caption, panels, columns=min(len(panels), 3) or 1, height=2.2, width=4.2)


def _scores(run: Run) -> list[tuple[str, Target]]:
    return [(m, t) for m in run.models for t in run.targets if run.row(tables.SCORE_BANDS, model=m, target=t.name)]


def _how_it_did(run: Run, model: str, target: Target) -> str:
    where = {"model": model, "target": target.name}
    last, auc = run.rows(tables.SCORE_RISKS, **where)[-1], run.metric(model, target, "auc")
    measurements = counted(len(run.final_features(model, target)), "measurement")
    price = "" if math.isnan(last["cost"]) else f", at a cost of {last['cost']:.10g}"
    groups, against = (
        run.rows(tables.SCORE_TOTALS, **where),
        run.row(tables.SCORE_DIFFERENCES, against="logistic", **where),
    )
    return sentences(
        f"The points score{f' ({model})' * (model != 'score')}{run.about(target)} gives 0 to {last['total']:.0f} "
        f"points for {measurements}{price}{see(table=_name(run, model, target))}.",
        auc.is_known
        and f"{'It' if run.external else 'Cards made in the same way'} had a held-out AUC of {with_interval(auc)}"
        + (
            f", a difference of {difference(against, 'auc')} from logistic regression on all measurements."
            if against and not math.isnan(against["low"])
            else "."
        ),
        "It was not shown to beat guessing, so its items may be noise."
        if not run.beats_guessing(model, target)
        else len(groups) > 1
        and f"The observed risk was {percentage(groups[0]['observed'])} at the lowest totals and "
        f"{percentage(groups[-1]['observed'])} at the highest{see(figure='score_totals')}.",
    )


def _name(run: Run, model: str, target: Target) -> str:
    return f"score_card_{run.slug(run.title(model, target))}"


def _card(run: Run, model: str, target: Target) -> Table:
    where = {"model": model, "target": target.name}
    bands, risks = run.rows(tables.SCORE_BANDS, **where), run.rows(tables.SCORE_RISKS, **where)
    rows: list[list[Cell]] = [
        [run.label(feature, unit=True) * (not place), _band(band), int(band["points"]), ""]
        for feature, own in groupby(bands, lambda band: band["feature"])
        for place, band in enumerate(own)
    ]
    rows += [["Total" * (not row["total"]), "", int(row["total"]), percentage(row["risk"])] for row in risks]
    origin = "as it was saved" if run.is_frozen else f"made from all {'development ' * bool(run.external)}rows"
    return Table(
        _name(run, model, target),
        f"The score card{f' of {model}' * (model != 'score')}{run.about(target)}, {origin}",
        ["Measurement", "Value", "Points", "Risk"],
        rows,
        sentences(
            f"Add the points, and read the risk of {run.outcome(target, risks[0]['class'])} beside the total.",
            any(band["levels"] for band in bands) and "A level that is not listed counts as missing.",
        ),
    )


def _band(band: Row) -> str:
    low, high = (None if math.isnan(band[end]) else plain(band[end]).replace("-", "−") for end in ("low", "high"))
    if band["levels"]:
        values = " or ".join(band["levels"])
    elif low and high:
        values = f"{low} to under {high}"
    else:
        values = f"{low} or more" if low else f"under {high}" if high else "" if band["missing"] else "any value"
    return ", or ".join(filter(None, [values, "missing" * band["missing"]]))


def _draw(risks: pd.DataFrame, groups: pd.DataFrame, axes: Axes) -> None:
    axes.plot(risks["total"], risks["risk"], ".-", color=style.BLUE, label="The card's risk")
    # A group of totals stands where the card gives its mean predicted risk.
    x = np.interp(groups["predicted"], *risks.sort_values("risk")[["risk", "total"]].to_numpy().T)
    axes.plot(*style.broken_line([x, x], [groups["low"], groups["high"]]), color=style.GREY, linewidth=0.7)
    axes.plot(x, groups["observed"], "o", color="black", markersize=3, label="Observed (95% CI)")
    axes.set_ylim(bottom=0)
    axes.locator_params("x", integer=True)
    axes.yaxis.set_major_formatter(style.as_percent)
