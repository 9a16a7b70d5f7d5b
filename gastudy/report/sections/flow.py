"""From the rows of a file to the patients who were analysed, in words and as a diagram."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from gastudy.outcome.target import Target
from gastudy.report.document import Block, Figure, Panel, Paragraph, see
from gastudy.report.run import Row, Run
from gastudy.report.wording import capital, counted, listed, percentage, sample_in_words, sentences
from gastudy.study.runfolder import tables

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A box is its lines, and whether it stands aside as an exclusion.
Box = tuple[list[str], bool]
LINE_HEIGHT, BETWEEN_BOXES = 0.15, 2.2
CLASSES_SHOWN = 8


def cohorts(run: Run) -> list[tuple[str, Row, str]]:
    """Each table's name, its description and its column of class counts. An old model file tells of no cohort."""
    both = [("development cohort", run.data, "rows"), ("validation cohort", run.external or {}, "test_rows")]
    return [(name if run.external else "cohort", data, count) for name, data, count in both if data.get("rows_used")]


def results(run: Run) -> Iterator[Block]:
    """The paper's paragraph on the participants, and its flow diagram."""
    parts = []
    for name, data, count in cohorts(run):
        left_out = data["rows_read"] - data["rows_used"]
        after = f", after {left_out:,} of {counted(data['rows_read'], 'row')} were left out" * bool(left_out)
        parts.append(
            f"The {name} had {sample_in_words(data)}{after.replace('were', 'was') if left_out == 1 else after}."
        )
        classes = [text for target in run.targets for text in _classes(run, target, data, count, target.shown_classes)]
        parts.append(f"There were {listed(classes, CLASSES_SHOWN)}.")
    yield Paragraph(sentences(*parts, f"They are described below{see(table='cohort', figure='flow')}."))

    columns = [list(_boxes(run, data, count)) for _, data, count in cohorts(run)]
    width = 88 // len(columns) if run.external else 70
    columns = [[(_wrapped(lines, width * 3 // (3 + aside)), aside) for lines, aside in boxes] for boxes in columns]
    height = max(sum(len(lines) + BETWEEN_BOXES for lines, _ in boxes) for boxes in columns) - BETWEEN_BOXES / 2
    panels = [
        Panel(partial(_draw, boxes, height), capital(name) * bool(run.external))
        for boxes, (name, *_) in zip(columns, cohorts(run), strict=True)
    ]
    yield Figure("flow", "Flow of patients.", panels, len(panels), height * LINE_HEIGHT, width=4.6)


def _classes(run: Run, target: Target, data: Row, count: str, names: list[str]) -> Iterator[str]:
    rows = run.frame(tables.CLASS_COUNTS, target=target.name).set_index("class")[count]
    if run.horizon:
        # Shares of those whose class is known would overstate the risk.
        yield from (f"{rows[name]:,} {_with(run, target, name)}" for name in reversed(target.classes))
        yield f"{data['rows_used'] - rows.sum():,} censored earlier"
        return
    for name in names:
        yield f"{rows[name]:,} ({percentage(rows[name] / rows.sum())}) {_with(run, target, name)}"


def _with(run: Run, target: Target, class_: str) -> str:
    outcome = run.outcome(target, class_)
    return f"without {outcome[3:]}" if outcome.startswith("no ") else f"with {outcome}"


def _boxes(run: Run, data: Row, count: str) -> Iterator[Box]:
    yield [f"{counted(data['rows_read'], 'row')} in the table"], False
    for step in data.get("exclusions", []):
        unknown = f" (unknown for {step['rows_unknown']:,})" * bool(step["rows_unknown"])
        yield [f"{step['rows']:,} left out: not {run.condition(step['condition'])}{unknown}"], True
    if data["rows_without_target"]:
        yield [f"{data['rows_without_target']:,} left out: no outcome"], True
    classes = [
        text
        for target in run.targets
        for text in _classes(
            run, target, data, count, target.shown_classes if run.is_multi_label else [*target.classes]
        )
    ]
    yield (
        [f"{sample_in_words(data)} analysed", *classes[:CLASSES_SHOWN], *["…"] * (len(classes) > CLASSES_SHOWN)],
        False,
    )
    if not run.external:
        yield [capital(run.scheme["words"]), split_in_words(run)], False
    elif data is run.external:
        yield ["Tested, with no refitting"], False
    else:
        yield ["Trained the model" + "s" * (len(run.models) > 1)], False


def split_in_words(run: Run) -> str:
    """The mean size of a split."""
    training, test = (round(run.mean(tables.FITS, size, model=run.scored[0])) for size in ("n_train", "n_test"))
    return f"A split had about {training:,} training and {test:,} test rows{' of known outcome' * bool(run.horizon)}"


def _wrapped(lines: list[str], width: int) -> list[str]:
    return [piece for line in lines for piece in textwrap.wrap(line, width, max_lines=3, placeholder="…")]


def _draw(boxes: list[Box], height: float, axes: Axes) -> None:
    """Draw the boxes down a stem, in a unit of one line of text."""
    axes.set(xlim=(0, 1), ylim=(height, 0), xticks=[], yticks=[])
    axes.set_axis_off()
    stem = 0.18 if any(aside for _, aside in boxes) else 0.5
    top = 0.1
    for number, (lines, aside) in enumerate(boxes):
        bottom, left = top + len(lines) + 0.8, 0.28 if aside else 0.01
        middle = (top + bottom) / 2
        axes.fill(
            [left, 0.99, 0.99, left],
            [top, top, bottom, bottom],
            fc="white" if aside else "#f1f7fb",
            ec="black",
            lw=0.6,
            zorder=3,
        )
        axes.text((left + 0.99) / 2, middle, "\n".join(lines), ha="center", va="center", zorder=4)
        if number:
            x, y = (left - 0.012, middle) if aside else (stem, top - 0.2)
            axes.plot([stem, stem, x], [1, y, y], marker=">" if aside else "v", markevery=[2], color="black", lw=0.6)
        top += len(lines) + BETWEEN_BOXES
