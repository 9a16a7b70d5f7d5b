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
from gastudy.model.zones import Zones
from gastudy.outcome.target import Target
from gastudy.report import style
from gastudy.report.document import Block, Cell, Figure, Number, Panel, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.sections import zones
from gastudy.report.wording import counted, difference, percentage, sentences, with_interval
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A model of this name goes unnamed in the text, which already calls it a score.
DEFAULT_NAME = "score"
MOST_PANELS_IN_A_ROW = 3
# No single number of points suits a missing value, since its likely value depends on the other measurements.
IF_MISSING = (
    "If a measurement is missing, add up twice, with its fewest and with its most points: the risk lies between the "
    "two. The model's calculator gives the best estimate within that range."
)


def results(run: Run) -> Iterator[Block]:
    """For the Results: each card, after a paragraph on how it did."""
    for model, target in _scores(run):
        yield _performance_paragraph(run, model, target)
        yield _card(run, model, target)


def cards(run: Run) -> Iterator[Block]:
    """For the terminal: the cards that were shown to beat guessing."""
    for model, target in _scores(run):
        if run.beats_guessing(model, target):
            yield _card(run, model, target)


def details(run: Run) -> Iterator[Block]:
    """For the supplement: observed against predicted risk by total, and the differences in AUC from other models."""
    grouping = ""
    if not run.external:
        grouping = (
            "Each split made a card of its own, so a held-out patient is counted under the total of the final card "
            "whose risk is nearest to the one predicted."
        )
    censoring = run.if_censored("Observed risks allow for censoring.")
    note = sentences(grouping, "Totals with few patients are joined to their neighbours.", censoring)

    panels = []
    for model, target in _scores(run):
        yield _totals_table(run, model, target, note)
        yield _differences_table(run, model, target)
        groups = run.frame(tables.SCORE_TOTALS, model=model, target=target.name)
        if not groups.empty:
            risks = run.frame(tables.SCORE_RISKS, model=model, target=target.name)
            y_label = f"Risk of {_predicted_event(run, model, target)}"
            panels.append(Panel(partial(_draw_risks, risks, groups), run.title(model, target), "Total", y_label))

    if panels:
        caption = sentences(
            "The card's risk for each total, and the risk observed in held-out rows.", grouping, censoring
        )
        columns = min(len(panels), MOST_PANELS_IN_A_ROW)
        yield Figure("score_totals", caption, panels, columns=columns, height=2.2, width=4.2)


def _scores(run: Run) -> Iterator[tuple[str, Target]]:
    """Yield each model and target that has a card."""
    for model in run.models:
        for target in run.targets:
            if run.row(tables.SCORE_BANDS, model=model, target=target.name):
                yield model, target


def _predicted_event(run: Run, model: str, target: Target) -> str:
    """Name the event whose risk a card gives."""
    class_ = run.row(tables.SCORE_RISKS, model=model, target=target.name)["class"]
    return run.outcome(target, class_)


def _card_name(run: Run, model: str, target: Target) -> str:
    """The name by which the text points to a card's table."""
    return f"score_card_{run.slug(run.title(model, target))}"


def _performance_paragraph(run: Run, model: str, target: Target) -> Paragraph:
    highest = max(run.rows(tables.SCORE_RISKS, model=model, target=target.name), key=lambda row: row["total"])
    named = "" if model == DEFAULT_NAME else f" ({model})"
    measurements = counted(len(run.measurements(run.final_features(model, target))), "measurement")
    price = "" if math.isnan(highest["cost"]) else f", at a cost of {highest['cost']:.10g}"
    pointer = see(table=_card_name(run, model, target))
    description = (
        f"The points score{named}{run.about(target)} gives 0 to {highest['total']:.0f} points for "
        f"{measurements}{price}{pointer}."
    )
    return Paragraph(sentences(description, _auc_sentence(run, model, target), _risk_sentence(run, model, target)))


def _auc_sentence(run: Run, model: str, target: Target) -> str:
    auc = run.metric(model, target, "auc")
    if not auc.is_known:
        return ""
    # Without an external table, each split made and tested its own card, so the final card was not tested.
    tested = "It" if run.external else "Cards made in the same way"
    comparison = ""
    paired = run.row(tables.SCORE_DIFFERENCES, model=model, target=target.name, against="logistic")
    if run.has_baseline("logistic") and paired and not math.isnan(paired["low"]):
        comparison = f", a difference of {difference(paired, 'auc')} from logistic regression on all measurements"
    return f"{tested} had a held-out AUC of {with_interval(auc)}{comparison}."


def _risk_sentence(run: Run, model: str, target: Target) -> str:
    if not run.beats_guessing(model, target):
        return "It was not shown to beat guessing, so its items may be noise."
    groups = run.rows(tables.SCORE_TOTALS, model=model, target=target.name)
    if len(groups) < 2:
        return ""
    lowest = percentage(groups[0]["observed"])
    highest = percentage(groups[-1]["observed"])
    return (
        f"The observed risk was {lowest} at the lowest totals and {highest} at the highest{see(figure='score_totals')}."
    )


def _card(run: Run, model: str, target: Target) -> Table:
    """The points of each band of each measurement, and under them the risk of each total."""
    bands = run.rows(tables.SCORE_BANDS, model=model, target=target.name)
    risk_headings = [f"Risk by {run.time(horizon)}" for horizon in run.several_horizons] or ["Risk"]
    if run.zones(model, target) != Zones():
        risk_headings.append("Zone")
    no_risks = [""] * len(risk_headings)
    rows: list[list[Cell]] = []
    for feature, feature_bands in groupby(bands, key=lambda band: band["feature"]):
        for position, band in enumerate(feature_bands):
            label = run.label(feature, unit=True) if position == 0 else ""
            rows.append([label, _band_in_words(band), int(band["points"]), *no_risks])
    for total in run.rows(tables.SCORE_RISKS, model=model, target=target.name):
        label = "Total" if total["total"] == 0 else ""
        earlier = run.rows(tables.SCORE_HORIZONS, model=model, total=total["total"])
        risks = [percentage(line["risk"]) for line in [*earlier, total]]
        rows.append([label, "", int(total["total"]), *risks, *zones.on_card(run, model, target, total["risk"])])

    named = "" if model == DEFAULT_NAME else f" of {model}"
    caption = f"The score card{named}{run.about(target)}, {_origin(run)}"
    columns = ["Measurement", "Value", "Points", *risk_headings]
    return Table(_card_name(run, model, target), caption, columns, rows, _card_note(run, model, target, bands))


def _card_note(run: Run, model: str, target: Target, bands: list[Row]) -> str:
    or_earlier = ", or by an earlier time," if run.several_horizons else ""
    note = [
        f"Add the points, and read the risk of {_predicted_event(run, model, target)}{or_earlier} beside the total."
    ]
    with_missing_band = {band["feature"] for band in bands if band["missing"]}
    if any(band["feature"] not in with_missing_band for band in bands):
        note.append(IF_MISSING)
    if any(band["levels"] for band in bands):
        note.append("A level that is not listed counts as missing.")
    return sentences(*note)


def _origin(run: Run) -> str:
    if run.is_frozen:
        return "as it was saved"
    if run.external:
        return "made from all development rows"
    return "made from all rows"


def _band_in_words(band: Row) -> str:
    """Say which values earn a band's points, as in "40 to under 60, or missing"."""
    values = " or ".join(band["levels"]) if band["levels"] else _range_in_words(band["low"], band["high"])
    if not values:
        return "missing" if band["missing"] else "any value"
    return f"{values}, or missing" if band["missing"] else values


def _range_in_words(low: float, high: float) -> str:
    """A bound is NaN where the range is open."""
    has_low = not math.isnan(low)
    has_high = not math.isnan(high)
    if has_low and has_high:
        return f"{_cut_point(low)} to under {_cut_point(high)}"
    if has_low:
        return f"{_cut_point(low)} or more"
    if has_high:
        return f"under {_cut_point(high)}"
    return ""


def _cut_point(value: float) -> str:
    sign = "−" if value < 0 else ""
    return sign + plain(abs(value))


def _totals_table(run: Run, model: str, target: Target, note: str) -> Table:
    rows: list[list[Cell]] = []
    for group in run.rows(tables.SCORE_TOTALS, model=model, target=target.name):
        first = int(group["first_total"])
        last = int(group["last_total"])
        rows.append(
            [
                str(first) if first == last else f"{first}–{last}",
                Number(group["n"], ".0f"),
                Number(group["predicted"], ".1%"),
                Number(group["observed"], ".1%", group["low"], group["high"]),
            ]
        )
    event = _predicted_event(run, model, target)
    caption = f"Predicted and observed risk of {event} by the total of {model}, in held-out rows"
    return Table("score_totals", caption, ["Total", "Rows", "Predicted", "Observed (95% CI)"], rows, note)


def _differences_table(run: Run, model: str, target: Target) -> Table:
    rows: list[list[Cell]] = []
    for paired in run.rows(tables.SCORE_DIFFERENCES, model=model, target=target.name):
        other = paired["against"]
        other_auc = run.metric(other, target, "auc")
        rows.append([other, run.inputs(other, target), other_auc.alone, difference(paired, "auc")])
    return Table(
        "score_differences",
        f"What the card of {model} costs in held-out AUC{run.about(target)}",
        ["Compared with", "Its measurements", "Its AUC", "The card's AUC less that (95% CI)"],
        rows,
        "Paired differences on the same splits. Below zero, the card ranks patients less well.",
    )


def _draw_risks(risks: pd.DataFrame, groups: pd.DataFrame, axes: Axes) -> None:
    axes.plot(risks["total"], risks["risk"], ".-", color=style.BLUE, label="The card's risk")

    # Each group is drawn at the total whose risk on the card equals the group's mean predicted risk.
    by_risk = risks.sort_values("risk")
    x = np.interp(groups["predicted"], by_risk["risk"], by_risk["total"])
    axes.plot(*style.broken_line([x, x], [groups["low"], groups["high"]]), color=style.GREY, linewidth=0.7)
    axes.plot(x, groups["observed"], "o", color="black", markersize=3, label="Observed (95% CI)")

    axes.set_ylim(bottom=0)
    axes.locator_params("x", integer=True)
    axes.yaxis.set_major_formatter(style.as_percent)
