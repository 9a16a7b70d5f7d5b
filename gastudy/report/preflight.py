"""What `gastudy check` shows: the table as it was read, and the work ahead."""

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.overview import (
    how_it_was_opened,
    leakage_warnings,
    left_out_by_reason,
    overview,
    possibly_categorical,
)
from gastudy.data.cohort.settings import Bundle
from gastudy.data.files.labels import listing
from gastudy.evaluation.splits import groups_per_class
from gastudy.outcome.target import Target
from gastudy.report.document import Block, Bullets, Cell, Heading, Number, Paragraph, Table
from gastudy.report.wording import counted, sample_in_words
from gastudy.study.fitting import Timing
from gastudy.study.plan import Study
from gastudy.study.sample_size import sample_size

_MOST_COLUMNS_SHOWN = 200


def table_blocks(study: Study) -> list[Block]:
    """The rows, the columns and the classes."""
    cohort = study.cohort
    blocks: list[Block] = [Heading(f"Check of {study.config.name}", 1)]
    blocks += [Paragraph(remark, "warning") for remark in study.config.remarks]
    if study.config.data.note:
        blocks.append(Paragraph(study.config.data.note, "note"))
    blocks += [Bullets(_reading(cohort)), *_columns(cohort), *_prices(study), *_classes(cohort, "Classes")]
    blocks += [_sample_size(cohort, target) for target in cohort.targets]
    blocks += [Paragraph(text, "warning", lead) for lead, text in leakage_warnings(cohort.description)]
    if study.external:
        blocks += [Bullets(_reading(study.external)), *_classes(study.external, "Classes of the external table")]
    return blocks


def timing_blocks(timings: list[Timing], cores: int) -> list[Block]:
    """The fits to come and their time, or the models that fail."""
    if failed := [timing for timing in timings if timing.failure]:
        return [Paragraph(f"A trial fit of {timing.model} failed: {timing.failure}", "warning") for timing in failed]
    rows: list[list[Cell]] = [
        [timing.model, timing.fits, Number(timing.seconds, ".3f"), _duration(timing.fits * timing.seconds)]
        for timing in timings
    ]
    seconds = sum(timing.fits * timing.seconds for timing in timings)
    shared = (
        f", and at best {_duration(seconds / cores)} on this machine's {cores}" if cores > 1 and seconds > 10 else ""
    )
    return [
        Table("time", "Work, from a trial fit of each model", ["Model", "Fits", "Seconds a fit", "In all"], rows),
        Paragraph(
            f"Fitting should take about {_duration(seconds)} on one core{shared}; the report takes a few seconds more. "
            "Nothing was written.",
            lead="Ready to run.",
        ),
    ]


def _reading(cohort: Cohort) -> list[str]:
    data = cohort.description
    details = how_it_was_opened(data)
    unmet = "".join(f", {step['rows']:,} left out by `{step['condition']}`" for step in data["exclusions"])
    lacking = f", {data['rows_without_target']:,} left out for lack of a target" if data["rows_without_target"] else ""
    return [
        f"{data['file']}{details}: {data['rows_read']:,} rows read{unmet}{lacking}; {sample_in_words(data)} to study.",
        data["group_source"] or "Each row counts as one patient.",
        *data["notes"],
    ]


def _columns(cohort: Cohort) -> list[Block]:
    features, left_out = cohort.features, cohort.description["left_out"]
    rows = overview(cohort, _MOST_COLUMNS_SHOWN)
    notes = []
    if len(rows) < features.shape[1]:
        gaps = sum(column["missing"] > 0 for column in cohort.description["columns"])
        notes.append(f"The first {len(rows)} are shown. Of all {features.shape[1]:,}, {gaps:,} have missing values.")
    if coded := possibly_categorical(cohort):
        notes.append(f"Few whole values: {listing(coded)}. List those that are codes in data.categorical.")
    headers = ["Column", "Type", "Missing", "Values"]
    blocks: list[Block] = [Table("features", f"Features ({features.shape[1]:,})", headers, rows, " ".join(notes))]
    if left_out:
        by_reason = left_out_by_reason(left_out)
        reasons = [[listing(names, _MOST_COLUMNS_SHOWN // 5), reason] for reason, names in by_reason.items()]
        blocks.append(Table("left_out", f"Left out ({len(left_out):,})", ["Columns", "Why"], reasons))
    return blocks


def _prices(study: Study) -> list[Block]:
    if not (costs := study.costs):
        return []
    bundles = [cost if isinstance(cost, dict) else Bundle(cost=cost, columns=[name]) for name, cost in costs.items()]
    priced = {name for bundle in bundles for name in bundle["columns"]}
    rows: list[list[Cell]] = [[", ".join(bundle["columns"]), Number(bundle["cost"], ".10g")] for bundle in bundles]
    free = [name for name in study.cohort.features if name not in priced]
    note = f"Without a price, and so free: {listing(free)}." if free else ""
    return [Table("prices", "Prices", ["Columns", "Cost"], rows, note)]


def _patients(cohort: Cohort, index: int) -> np.ndarray:
    return groups_per_class(cohort.y[:, index], cohort.groups, len(cohort.targets[index].classes))


def _classes(cohort: Cohort, caption: str) -> list[Block]:
    rows: list[list[Cell]] = []
    for index, target in enumerate(cohort.targets):
        labels = cohort.y[cohort.y[:, index] >= 0, index]
        counts = np.bincount(labels, minlength=len(target.classes))
        shares = cohort.outcome.class_shares(index)
        for label, count, patients, share in zip(
            target.classes, counts, _patients(cohort, index), shares, strict=False
        ):
            shown = f"{label} (positive)" if label == target.positive else label
            rows.append([target.name, shown, int(count), int(patients), Number(share, ".0%")])
    undecided = any(len(target.classes) == 2 and target.positive is None for target in cohort.targets)
    note = "Name the positive class in data.positive to get sensitivity and specificity." if undecided else ""
    if cohort.outcome.follow_up is not None:
        lost = counted(int(cohort.outcome.follow_up.censored.sum()), "row")
        note = f"The shares are by the horizon, and allow for {lost} censored before it."
    return [Table("classes", caption, ["Target", "Class", "Rows", "Patients", "Share"], rows, note, keys=2)]


def _sample_size(cohort: Cohort, target: Target) -> Paragraph:
    size = sample_size(cohort, target)
    return Paragraph(
        f"For {target.name}, Riley's criteria ask for {size['needed']:,} patients with "
        f"{counted(size['parameters'], 'candidate parameter')}, if a model explains 15% of what can be explained. "
        f"There are {size['patients']:,}, with {size['cases']:,} in the smallest class."
        + " Fewer candidates, or a stronger signal, would need fewer."
        * (size["patients"] < size["needed"]),
        lead="Sample size:",
    )


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
