"""How the model did in each centre, and what a new centre may expect."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gastudy.evaluation.comparisons import CHANCE_AUC
from gastudy.evaluation.level import FEWEST_CASES_IN_CENTRE
from gastudy.outcome.target import Target
from gastudy.report import style
from gastudy.report.document import ABSENT, Block, Cell, Figure, Number, Panel, Paragraph, Table, see
from gastudy.report.run import Run
from gastudy.report.sections.sample_size import WIDEST_PRECISE_INTERVAL
from gastudy.report.wording import METRICS, Judgement, counted, listed, rest_in, sentences, with_interval
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CENTRES_SHOWN = 36
# In centres.csv, the `centre` cell of an estimate from all centres.
ALL_CENTRES = ""
# A centre is miscalibrated if its observed risk is shown to differ from the predicted by more than this factor.
TOLERABLE_RATIO = 1.25
# For "Yes", a new centre's observed risk must be predicted to lie within this factor of its predicted risk.
WIDEST_NEW_RATIO = 1.5
# A pooled interval that is wider than these says nothing. The ratio's is its upper limit over its lower.
WIDEST_INFORMATIVE = {"auc": 0.7, "calibration_slope": 4.0, "observed_expected": 25.0}
NOT_ESTIMABLE = "not estimable"
RATIO_TICKS = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 10)
# Run folders of earlier formats have one line through all centres.
SLOPE_WITHIN_CENTRES_SINCE = 3


class PooledMetric(NamedTuple):
    """How a metric that is pooled over centres is named in a sentence, and drawn."""

    in_words: str
    reference: float  # Its ideal value, or its value by chance.
    axis_start: float  # Intervals are cut off outside the axis.
    axis_end: float


POOLED_METRICS = {
    "auc": PooledMetric("AUC", reference=CHANCE_AUC, axis_start=0, axis_end=1),
    "calibration_slope": PooledMetric("calibration slope", reference=1, axis_start=-1, axis_end=3.5),
    "observed_expected": PooledMetric("observed/expected ratio", reference=1, axis_start=0.2, axis_end=5),
}


@dataclass(frozen=True)
class ForestRow:
    """A row of a forest plot: a centre, or an estimate from all of them. A count is None if unknown or withheld."""

    name: str
    metrics: dict[str, Number]
    patients: int | None = None
    cases: int | None = None

    @property
    def auc(self) -> Number:
        return self.metrics["auc"]

    @property
    def is_scored(self) -> bool:
        return self.auc.is_known

    @property
    def name_with_counts(self) -> str:
        """Such as "North (12/80)"."""
        counts = [f"{count:,}" for count in (self.cases, self.patients) if count is not None]
        return f"{self.name} ({'/'.join(counts)})" if counts else self.name


@dataclass(frozen=True)
class ForestPlot:
    """One model's metrics for one target: in each centre, pooled by random effects, and predicted for a new centre."""

    model: str
    target: Target
    centres: list[ForestRow]
    pooled: ForestRow
    new_centre: ForestRow

    @property
    def scored(self) -> list[ForestRow]:
        return [centre for centre in self.centres if centre.is_scored]

    @property
    def unscored(self) -> list[ForestRow]:
        """The centres with too few cases for metrics of their own."""
        return [centre for centre in self.centres if not centre.is_scored]

    @property
    def centres_shown(self) -> list[ForestRow]:
        """The largest centres, in the order of centres.csv."""
        by_size = sorted(self.centres, key=lambda centre: centre.patients or 0, reverse=True)
        largest = {centre.name for centre in by_size[:CENTRES_SHOWN]}
        return [centre for centre in self.centres if centre.name in largest]

    @property
    def rows_shown(self) -> list[ForestRow]:
        return [*self.centres_shown, self.pooled, self.new_centre]


def answer(run: Run, model: str, target: Target) -> Judgement | None:
    """For the verdict: does the model hold across centres?

    The answer rests on the AUC and on observed against predicted risk, in each centre and as a new one may expect.
    """
    forest = _forest(run, target)
    if forest is None:
        return None
    new_auc = forest.new_centre.auc
    miscalibration = _miscalibration(forest)
    if not new_auc.has_interval:
        word = "No" if miscalibration else "Not shown"
        return Judgement(word, sentences(miscalibration, _why_nothing_is_predicted(run, forest)))

    aucs = [centre.auc.value for centre in forest.scored]
    predicted_range = f"{Number(new_auc.low)} to {Number(new_auc.high)}"
    reasons = [
        f"In {len(aucs):,} centres the AUC runs from {Number(min(aucs))} to {Number(max(aucs))}; "
        f"allowing for chance, another's could be {predicted_range}.",
        miscalibration or _doubt_about_new_ratio(forest),
        _how_many_unscored(run, forest),
    ]
    if not run.scheme["by_centre"] and not run.external:
        reasons.append("No centre was left out of training.")

    if miscalibration:
        word = "No"
    elif new_auc.low <= CHANCE_AUC:
        word = "Not shown"
    elif _doubt_about_new_ratio(forest) or new_auc.high - new_auc.low > WIDEST_PRECISE_INTERVAL:
        word = "Partly"
    else:
        word = "Yes"
    return Judgement(word, sentences(*reasons), f"AUC {predicted_range} in a new centre")


def _why_nothing_is_predicted(run: Run, forest: ForestPlot) -> str:
    reasons = []
    if forest.scored:
        aucs = [f"{centre.auc.alone} in {centre.name}" for centre in forest.scored]
        reasons.append(f"The AUC is {listed(aucs)}.")
    reasons.append(_how_many_unscored(run, forest))
    reasons.append("The centres are too few or too small to say what another may expect.")
    return sentences(*reasons)


def _miscalibration(forest: ForestPlot) -> str:
    """Name the centres whose whole interval of observed over expected risk lies far from 1."""
    wrong = []
    for centre in forest.centres:
        ratio = centre.metrics.get("observed_expected", Number(math.nan))
        if ratio.low > TOLERABLE_RATIO or ratio.high < 1 / TOLERABLE_RATIO:
            wrong.append(f"{ratio.alone} in {centre.name}")
    return f"The ratio of observed to predicted risk is {listed(wrong)}." if wrong else ""


def _doubt_about_new_ratio(forest: ForestPlot) -> str:
    """Say what observed over expected risk could be in a new centre, unless it is sure to be near 1."""
    ratio = forest.new_centre.metrics.get("observed_expected")
    if ratio is None or (ratio.low >= 1 / WIDEST_NEW_RATIO and ratio.high <= WIDEST_NEW_RATIO):
        return ""
    if not ratio.has_interval:
        return "How right its risks would be there cannot be estimated."
    return f"Its observed risk could be {Number(ratio.low)} to {Number(ratio.high)} times the predicted."


def _how_many_unscored(run: Run, forest: ForestPlot) -> str:
    if not forest.unscored:
        return ""
    return f"{counted(len(forest.unscored), 'centre')} of {len(forest.centres):,} had {_why_unscored(run)}."


def _why_unscored(run: Run) -> str:
    return "too few cases" + run.if_censored(" or too short a follow-up")


def centres(run: Run) -> Iterator[Block]:
    """For the Results: a paragraph on the pooled metrics, and the forest plot."""
    for forest in _forests(run):
        yield _paragraph(run, forest)
        if forest.scored:
            yield _figure(run, forest)


def findings(run: Run) -> list[str]:
    """For the abstract: the pooled metrics, and what a new centre may expect."""
    return [_paragraph(run, forest).text for forest in _forests(run)]


def _paragraph(run: Run, forest: ForestPlot) -> Paragraph:
    return Paragraph(
        sentences(
            _pooled_sentence(run, forest),
            _not_pooled_sentence(forest),
            _prediction_sentence(forest),
            _unscored_sentence(run, forest),
        )
    )


def _pooled_sentence(run: Run, forest: ForestPlot) -> str:
    pooled = []
    for metric, number in forest.pooled.metrics.items():
        if number.has_interval:
            pooled.append(f"{POOLED_METRICS[metric].in_words} {with_interval(number)}")
    if not pooled:
        return ""
    return (
        f"Pooled over the centres{run.about(forest.target)}, {run.called(forest.model)} had "
        f"{listed(pooled, most=None)}{see(table='centres', figure='centres')}."
    )


def _not_pooled_sentence(forest: ForestPlot) -> str:
    unknown = [
        POOLED_METRICS[metric].in_words for metric, number in forest.pooled.metrics.items() if not number.is_known
    ]
    if not unknown:
        return ""
    return f"The centres were too few or too unlike to estimate a pooled {listed(unknown)}{see(figure='centres')}."


def _prediction_sentence(forest: ForestPlot) -> str:
    predicted = []
    for metric, number in forest.new_centre.metrics.items():
        if number.has_interval:
            predicted.append(f"{number.interval} for the {POOLED_METRICS[metric].in_words}")
    return f"The 95% prediction interval for a new centre was {listed(predicted)}." if predicted else ""


def _unscored_sentence(run: Run, forest: ForestPlot) -> str:
    if not forest.unscored:
        return ""
    names = [centre.name for centre in forest.unscored]
    noun = "Centre" if len(names) == 1 else "Centres"
    return f"{noun} {listed(names)} had {_why_unscored(run)} for an AUC."


def _figure(run: Run, forest: ForestPlot) -> Figure:
    rows = [row.name_with_counts for row in forest.rows_shown]
    panels = [
        Panel(partial(_draw_forest, forest, metric), METRICS[metric].label, rows=rows)
        for metric in forest.pooled.metrics
    ]
    # A case is a patient of the positive class, which not every target has.
    counts = "cases and patients" if run.positive_events_of(forest.target) else "patients"
    caption = sentences(
        f"Performance of {run.called(forest.model)} in each centre{run.about(forest.target)}, with 95% "
        f"intervals; in brackets are its {counts}.",
        "The diamond is the random-effects mean, and the last bar a 95% prediction interval.",
        "An arrow marks an interval that runs off the axis.",
        _how_tested(run),
    )
    return Figure("centres", caption, panels)


def details(run: Run) -> Iterator[Block]:
    """For the supplement: the forest plot as a table."""
    for forest in _forests(run):
        rows: list[list[Cell]] = []
        for row in forest.rows_shown:
            figures = [number if number.is_known else NOT_ESTIMABLE for number in row.metrics.values()]
            rows.append([row.name, _count_cell(row.patients), _count_cell(row.cases), *figures])
        metric_columns = [METRICS[metric].label for metric in forest.pooled.metrics]
        caption = f"Performance of {run.called(forest.model)} by centre{run.about(forest.target)}"
        yield Table("centres", caption, ["Centre", "Patients", "Cases", *metric_columns], rows, _note(run, forest))


def _count_cell(count: int | None) -> Cell:
    return ABSENT if count is None else count


def _note(run: Run, forest: ForestPlot) -> str:
    note = ["In brackets are 95% intervals; those of the last row are prediction intervals."]
    if forest.unscored:
        note.append(f"A centre without an AUC had {_why_unscored(run)}.")
    if run.positive_events_of(forest.target) and any(centre.cases is None for centre in forest.centres):
        note.append("Some counts, and a small centre's ratio, are withheld if they would describe one or two patients.")
    note.append(_how_tested(run))
    note.append(rest_in(tables.CENTRES, len(forest.centres_shown), len(forest.centres), "centres"))
    return sentences(*note)


def _how_tested(run: Run) -> str:
    if run.scheme["by_centre"]:
        return "Each centre was tested by a model of the others."
    if run.external:
        return ""
    return "A centre's own patients were among those who trained its models."


def method(run: Run) -> str:
    """For the Methods: say how the centres were pooled."""
    if run.frame(tables.CENTRES).empty:
        return ""
    parts = [
        "The centres were pooled by random effects (Paule–Mandel, with Student's t), the AUC on the logit scale and "
        "observed/expected on the log scale.",
        f"A centre's AUC needed at least {FEWEST_CASES_IN_CENTRE} patients in two classes.",
    ]
    if run.scheme["by_centre"]:
        parts.append(
            "The overall AUC is the mean within centres, weighted by their precision, and every overall interval "
            "allows for the variation between centres."
        )
    if run.scheme["by_centre"] and run.manifest["format"] >= SLOPE_WITHIN_CENTRES_SINCE:
        parts.append("The overall calibration slope was fitted with an intercept for each centre.")
    return sentences(*parts)


def _forests(run: Run) -> Iterator[ForestPlot]:
    for target in run.targets:
        forest = _forest(run, target)
        if forest is not None:
            yield forest


def _forest(run: Run, target: Target) -> ForestPlot | None:
    """Read the rows of the verdict's model from centres.csv."""
    model = run.subject(target)
    if not model:
        return None
    by_centre: dict[str, dict[str, Row]] = {}
    for row in run.rows(tables.CENTRES, model=model, target=target.name):
        by_centre.setdefault(row["centre"], {})[row["metric"]] = row
    if not by_centre:
        return None

    overall = by_centre.pop(ALL_CENTRES)
    centre_rows = [_centre_row(name, by_metric) for name, by_metric in by_centre.items()]
    pooled = ForestRow("Pooled", _informative(_metrics(overall)))
    predicted = _informative(_metrics(overall, suffix="_prediction"))
    return ForestPlot(model, target, centre_rows, pooled, ForestRow("A new centre", predicted))


def _informative(metrics: dict[str, Number]) -> dict[str, Number]:
    """Blank each estimate that has no interval, or one so wide that it says nothing."""
    kept = {}
    for metric, number in metrics.items():
        widest = WIDEST_INFORMATIVE[metric]
        highest = number.low * widest if metric == "observed_expected" else number.low + widest
        kept[metric] = number if number.high <= highest else Number(math.nan)
    return kept


def _centre_row(name: str, by_metric: dict[str, Row]) -> ForestRow:
    counts = by_metric["auc"]
    return ForestRow(name, _metrics(by_metric), _if_known(counts["n_patients"]), _if_known(counts["n_events"]))


def _if_known(count: float) -> int | None:
    return None if math.isnan(count) else int(count)


def _metrics(by_metric: dict[str, Row], suffix: str = "") -> dict[str, Number]:
    numbers = {}
    for metric in POOLED_METRICS:
        if metric in by_metric:
            row = by_metric[metric + suffix]
            numbers[metric] = Number(row["value"], METRICS[metric].spec, row["low"], row["high"])
    return numbers


def _draw_forest(forest: ForestPlot, metric: str, axes: Axes) -> None:
    """Draw a square and a line for each centre, a diamond for their pooled mean, and a bar for a new centre."""
    axes.axvline(POOLED_METRICS[metric].reference, **style.REFERENCE)
    left, right = _scale_axis(axes, forest, metric)

    numbers = [centre.metrics[metric] for centre in forest.centres_shown]
    y = np.arange(len(numbers))
    values, lows, highs = np.transpose([(number.value, number.low, number.high) for number in numbers])
    axes.plot(*style.broken_line([lows.clip(left), highs.clip(left, right)], [y, y]), color=style.BLUE, linewidth=0.9)
    # A ratio of 0 has no place on a logarithmic axis, so it gets only the arrow.
    axes.plot(np.where(values >= left, values, np.nan), y, "s", color=style.BLUE, markersize=3.5)
    axes.plot(np.where(lows < left, left, np.nan), y, "<", color=style.BLUE, markersize=3)
    axes.plot(np.where(highs > right, right, np.nan), y, ">", color=style.BLUE, markersize=3)

    pooled = forest.pooled.metrics[metric]
    pooled_y = len(numbers)
    if pooled.is_known:
        diamond_x = [pooled.low, pooled.value, pooled.high, pooled.value]
        diamond_y = [pooled_y, pooled_y + 0.35, pooled_y, pooled_y - 0.35]
        axes.fill(diamond_x, diamond_y, "black")

    new = forest.new_centre.metrics[metric]
    new_y = pooled_y + 1
    axes.plot([new.low, new.high], [new_y, new_y], color=style.RED, linewidth=2.5, solid_capstyle="butt")
    _label_unknown(axes, forest, metric)


def _scale_axis(axes: Axes, forest: ForestPlot, metric: str) -> tuple[float, float]:
    """Set the axis, and return its ends. Only a centre's interval may pass them, lest it flatten the others."""
    limits = POOLED_METRICS[metric]
    shown = [limits.reference]
    for centre in forest.centres_shown:
        number = centre.metrics[metric]
        # The estimate, and the end of its interval that is nearer the middle, are always on the axis.
        low = np.clip(number.low, min(limits.axis_start, number.high), None)
        high = np.clip(number.high, None, max(limits.axis_end, number.low))
        shown += [number.value, low, high]
    for overall in (forest.pooled, forest.new_centre):
        shown += [overall.metrics[metric].low, overall.metrics[metric].high]

    if metric == "observed_expected":
        # A ratio takes a logarithmic axis, which always reaches from half to double.
        ratios = [0.5, 2, *(ratio for ratio in shown if ratio > 0)]
        axes.set(xscale="log", xticks=RATIO_TICKS, xlim=(min(ratios) / 1.15, max(ratios) * 1.15))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    else:
        margin = 0.05 * max(np.nanmax(shown) - np.nanmin(shown), 0.1)
        axes.set_xlim(np.nanmin(shown) - margin, np.nanmax(shown) + margin)
    return axes.get_xlim()


def _label_unknown(axes: Axes, forest: ForestPlot, metric: str) -> None:
    """Across each row without an estimate, write that there is none."""
    for y, row in enumerate(forest.rows_shown):
        if not row.metrics[metric].is_known:
            axes.text(
                0.5,
                y,
                NOT_ESTIMABLE,
                transform=axes.get_yaxis_transform(),
                ha="center",
                va="center",
                color=style.GREY,
                style="italic",
                bbox={"facecolor": "white", "linewidth": 0, "pad": 1},
                fontsize=7,
            )
