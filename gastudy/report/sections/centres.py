"""How the model did in each centre, and what a new centre may expect."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gastudy.evaluation.level import FEWEST_CASES_IN_CENTRE
from gastudy.outcome.target import Target
from gastudy.report import style
from gastudy.report.document import ABSENT, Block, Cell, Figure, Number, Panel, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.sections.sample_size import WIDEST_PRECISE_INTERVAL
from gastudy.report.wording import METRICS, Judgement, counted, listed, rest_in, sentences, with_interval
from gastudy.study.runfolder import tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SHOWN = 36
TOLERABLE_RATIO = 1.25
# Each metric's ideal or chance value, and the widest range that its axis takes.
AXES = {"auc": (0.5, 0, 1), "calibration_slope": (1, -1, 3.5), "observed_expected": (1, 0.2, 5)}
POOLED, NEW = "Pooled", "A new centre"


class Line(NamedTuple):
    """A centre, or what is pooled from them. A count is None if it is unknown or withheld."""

    name: str
    patients: int | None
    events: int | None
    metrics: dict[str, Number]

    @property
    def is_scored(self) -> bool:
        return not math.isnan(self.metrics["auc"].value)


class ForestPlot(NamedTuple):
    """One model's figures for one target."""

    model: str
    centres: list[Line]
    pooled: Line
    new: Line

    @property
    def shown(self) -> list[Line]:
        largest = {line.name for line in sorted(self.centres, key=lambda line: -(line.patients or 0))[:MOST_SHOWN]}
        return [*(line for line in self.centres if line.name in largest), self.pooled, self.new]


def answer(run: Run, model: str, target: Target) -> Judgement | None:
    """For the verdict: judged by the AUC that a new centre may expect, and by each centre's overall risk."""
    if not (forest := _forest(run, target)):
        return None
    aucs, new = [line.metrics["auc"].value for line in forest.centres if line.is_scored], forest.new.metrics["auc"]
    scarce = len(forest.centres) - len(aucs)
    too_few = f"{counted(scarce, 'centre')} of {len(forest.centres):,} had {_too_few(run)}."
    if not new.has_interval:
        each = [f"{line.metrics['auc'].alone} in {line.name}" for line in forest.centres if line.is_scored]
        why = too_few if scarce else "There are too few centres to say how they differ."
        return Judgement("Not shown", sentences(bool(each) and f"The AUC is {listed(each)}.", why))
    ratios = [ratio for line in forest.centres if (ratio := line.metrics.get("observed_expected")) and ratio.is_known]
    # The risks are off if some centre's whole interval lies far from 1.
    are_off = any(ratio.low > TOLERABLE_RATIO or ratio.high < 1 / TOLERABLE_RATIO for ratio in ratios)
    lowest, highest = (Number(pick((ratio.value for ratio in ratios), default=math.nan)) for pick in (min, max))
    reasons = sentences(
        f"In {len(aucs):,} centres the AUC runs from {Number(min(aucs))} to {Number(max(aucs))};",
        f"allowing for chance, another's could be {Number(new.low)} to {Number(new.high)}.",
        are_off and f"Observed risk is from {lowest} to {highest} times the predicted.",
        bool(scarce) and too_few,
        not (run.scheme["by_centre"] or run.external) and "No centre was left out of training.",
    )
    is_loose = are_off or new.high - new.low > WIDEST_PRECISE_INTERVAL
    word = "Not shown" if new.low <= 0.5 else "Partly" if is_loose else "Yes"
    return Judgement(word, reasons, f"AUC {Number(new.low)} to {Number(new.high)} in a new centre")


def centres(run: Run) -> Iterator[Block]:
    """The pooled figures as a paper's Results, and the forest plot."""
    for target in run.targets:
        if not (forest := _forest(run, target)):
            continue
        scarce = [line.name for line in forest.centres if not line.is_scored]
        pooled = [
            f"{METRICS[metric].label.replace('Cal', 'cal').replace('Obs', 'obs')} {with_interval(number)}"
            for metric, number in forest.pooled.metrics.items()
            if number.has_interval
        ]
        new = forest.new.metrics["auc"]
        yield Paragraph(
            sentences(
                bool(pooled)
                and f"Pooled over {len(forest.centres) - len(scarce):,} centres{run.about(target)}, {forest.model} had "
                f"{listed(pooled, None)}{see(table='centres', figure='centres')}.",
                new.has_interval and f"The 95% prediction interval for the AUC in a new centre was {new.interval}.",
                bool(scarce)
                and f"{'Centres' if scarce[1:] else 'Centre'} {listed(scarce)} had {_too_few(run)} to judge by.",
            )
        )
        if len(scarce) < len(forest.centres):
            rows = [line.name + _counts(line) for line in forest.shown]
            panels = [
                Panel(partial(_draw, forest.shown, metric), METRICS[metric].label, rows=rows)
                for metric in forest.pooled.metrics
            ]
            caption = sentences(
                f"{forest.model} in each centre{run.about(target)}, with 95% intervals; in brackets are its",
                "cases and patients." if target.positive_code is not None else "patients.",
                "The diamond is the random-effects mean, and the last bar a 95% prediction interval.",
                _how_tested(run),
            )
            yield Figure("centres", caption, panels)


def details(run: Run) -> Iterator[Block]:
    """The forest plot's numbers."""
    for target in run.targets:
        if forest := _forest(run, target):
            rows: list[list[Cell]] = [
                [line.name, *(ABSENT if n is None else n for n in (line.patients, line.events)), *line.metrics.values()]
                for line in forest.shown
            ]
            note = sentences(
                "In brackets are 95% intervals; those of the last row are prediction intervals.",
                not all(line.is_scored for line in forest.centres) and f"A centre without figures had {_too_few(run)}.",
                target.positive_code is not None
                and any(line.events is None for line in forest.centres)
                and "Some counts are withheld, since they would describe one or two patients.",
                _how_tested(run),
                rest_in(tables.CENTRES, len(rows) - 2, len(forest.centres), "centres"),
            )
            columns = ["Centre", "Patients", "Cases", *(METRICS[metric].label for metric in forest.pooled.metrics)]
            yield Table("centres", f"{forest.model} by centre{run.about(target)}", columns, rows, note)


def method(run: Run) -> str:
    """For Methods."""
    if run.frame(tables.CENTRES).empty:
        return ""
    return sentences(
        f"Figures of centres with at least {FEWEST_CASES_IN_CENTRE} patients in two classes were pooled by random "
        "effects (Paule–Mandel, with Student's t), the AUC on the logit scale and observed/expected on the log scale.",
        run.scheme["by_centre"]
        and "The overall AUC is the mean within centres, weighted by their precision, and every "
        "overall interval allows for the variation between centres.",
    )


def _too_few(run: Run) -> str:
    return "too few cases" + " or too short a follow-up" * bool(run.horizon)


def _how_tested(run: Run) -> str:
    if run.scheme["by_centre"]:
        return "Each centre was tested by a model of the others."
    return "" if run.external else "A centre's own patients were among those who trained its models."


def _forest(run: Run, target: Target) -> ForestPlot | None:
    model = run.subject(target)
    if not model or not (rows := run.rows(tables.CENTRES, model=model, target=target.name)):
        return None
    numbers = {(row["centre"], row["metric"]): row for row in rows}
    named = [row for row in rows if row["centre"] and row["metric"] == "auc"]

    def line(name: str, centre: str, suffix: str = "") -> Line:
        found = {metric: numbers[centre, metric + suffix] for metric in AXES if (centre, metric) in numbers}
        metrics = {
            metric: Number(row["value"], METRICS[metric].spec, row["low"], row["high"]) for metric, row in found.items()
        }
        if suffix and not metrics["auc"].has_interval:
            metrics = dict.fromkeys(metrics, Number(math.nan))
        counts = (numbers[centre, "auc"][count] if centre else math.nan for count in ("n_patients", "n_events"))
        patients, events = (None if math.isnan(count) else int(count) for count in counts)
        return Line(name, patients, events, metrics)

    lines = [line(row["centre"], row["centre"]) for row in named]
    return ForestPlot(model, lines, line(POOLED, ""), line(NEW, "", "_prediction"))


def _counts(line: Line) -> str:
    known = [f"{count:,}" for count in (line.events, line.patients) if count is not None]
    return f" ({'/'.join(known)})" if known else ""


def _draw(lines: list[Line], metric: str, axes: Axes) -> None:
    value, low, high = np.array([(n.value, n.low, n.high) for n in (line.metrics[metric] for line in lines)]).T
    reference, lowest, highest = AXES[metric]
    y, pooled, new = np.arange(len(lines)), len(lines) - 2, len(lines) - 1
    axes.axvline(reference, **style.REFERENCE)
    axes.plot(*style.broken_line([low[:pooled], high[:pooled]], [y[:pooled]] * 2), color=style.BLUE, linewidth=0.9)
    axes.plot(value[:pooled], y[:pooled], "s", color=style.BLUE, markersize=3.5)
    axes.fill(
        [low[pooled], value[pooled], high[pooled], value[pooled]], pooled + np.array([0, 0.35, 0, -0.35]), "black"
    )
    axes.plot([low[new], high[new]], [new, new], color=style.RED, linewidth=2.5, solid_capstyle="butt")
    # One tiny centre's interval must not flatten the others, but no point may fall off the axis.
    left = np.nanmin([max(np.nanmin([*low, reference]), lowest), *value])
    right = np.nanmax([min(np.nanmax([*high, reference]), highest), *value])
    if metric == "observed_expected":
        axes.set(xscale="log", xticks=[0.1, 0.25, 0.5, 1, 2, 4, 10], xlim=(min(left, 0.5) / 1.1, max(right, 2) * 1.1))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    else:
        axes.set_xlim(left - 0.02, right + 0.02)
    look: dict[str, Any] = {"color": style.GREY, "style": "italic", "backgroundcolor": "white", "fontsize": 7}
    for place, line in enumerate(lines[:pooled]):
        if not line.is_scored:
            lacking = "too few cases" if (line.events or 0) < FEWEST_CASES_IN_CENTRE else "too few non-cases"
            axes.text(0.5, place, lacking, transform=axes.get_yaxis_transform(), ha="center", va="center", **look)
