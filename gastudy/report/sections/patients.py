"""Who was studied: the flow of rows, the classes, and the cohort table."""

import math
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from gastudy.outcome import Target
from gastudy.report.document import ABSENT, Block, Bullets, Cell, Number, Paragraph, Table
from gastudy.report.run import Row, Run
from gastudy.report.wording import listed, measured, rest_in, sentences
from gastudy.runfolder import tables
from gastudy.runfolder.result_table import ResultTable

FEATURES_SHOWN = 40


def flow(run: Run) -> Iterator[Block]:
    """From the rows of the file to those that trained and tested the models."""
    external = run.manifest["external"]
    read = [run.data, *filter(None, [external])]
    look_alike = any(table.get("n_patients") != table["n_groups"] for table in read)
    rows: list[list[Cell]] = [
        [label, *(table[key] for table in read)]
        for key, label in (
            ("rows_read", "Rows in the file"),
            ("rows_without_target", "Left out: no outcome"),
            ("rows_used", "Rows analysed"),
            ("n_groups", "Patients, with look-alike rows as one" if look_alike else "Patients"),
        )
    ]
    for column, label in (("n_train", "Training rows in a fit"), ("n_test", "Test rows in a fit")):
        mean = run.mean(tables.FITS, column, model=run.scored[0])
        size = Number(mean, ".0f" if mean.is_integer() else ".1f")
        rows.append(
            [label, size] if not external else [label, size, ABSENT] if column == "n_train" else [label, ABSENT, size]
        )
    columns = ["Step", *(["Development table", "External table"] if external else ["Number"])]
    yield Table("flow", "Flow of rows", columns, rows, run.data["group_source"] or "")


def classes(run: Run) -> Iterator[Block]:
    """How many patients each class has, and how many were tested."""
    label = ["Label"] if run.is_multi_label else []
    yield Table(
        "classes",
        "Rows and patients by class",
        [*label, "Class", "Rows", "Patients", "Rows tested", "Patients tested", "Patients per measurement"],
        [
            [
                *[row["target"]] * len(label),
                *(row[key] for key in ("class", "rows", "patients", "test_rows", "test_patients")),
                Number(row["patients"] / len(run.features), ".1f"),
            ]
            for row in run.rows(tables.CLASS_COUNTS)
        ],
        f"Tested means tested at least once{', in the external table' if run.manifest['external'] else ''}.",
        keys=1 + len(label),
    )


def reading(run: Run) -> Iterator[Block]:
    """The columns that were left out, and whatever else the reader of the table decided."""
    by_reason = defaultdict(list)
    for entry in run.data["left_out"]:
        by_reason[entry["reason"]].append(entry["column"])
    lines = [f"Left out ({reason.rstrip('.')}): {listed(columns)}." for reason, columns in by_reason.items()]
    if lines := lines + run.data["notes"]:
        yield Paragraph("", lead="How the table was read.")
        yield Bullets(lines)


def cohort(run: Run) -> Iterator[Block]:
    """Each measurement by class, in the study's table and in an external one."""
    for target in run.targets:
        yield _cohort_table(run, target, tables.COHORT, "The cohort", "rows")
        if run.manifest["external"]:
            yield _cohort_table(run, target, tables.EXTERNAL_COHORT, "The external cohort", "test_rows")


def _cohort_table(run: Run, target: Target, source: ResultTable, title: str, size_column: str) -> Table:
    """Of a wide table, the measurements that the models use come first."""
    room = max(FEATURES_SHOWN // len(run.targets), 10)
    shown = run.features if len(run.features) <= room else _most_used(run, target)[:room]
    table = run.frame(source, target=target.name)
    described: defaultdict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
    for row in table[table["feature"].isin(shown)].to_dict("records"):
        described[row["feature"], row["level"]][row["class"]] = row
    sizes = {row["class"]: row[size_column] for row in run.rows(tables.CLASS_COUNTS, target=target.name)}
    return Table(
        source.name.removeprefix("tables/"),
        f"{title} by {target.name}",
        [
            "Measurement",
            f"All (n={sum(sizes.values()):,})",
            *(f"{class_} (n={sizes[class_]:,})" for class_ in target.classes),
            "Missing",
        ],
        [
            [
                f"{feature} = {level or 1}" if level or _is_zero_or_one(by_class[""]) else feature,
                *(_summary(by_class[class_], by_class[""]) for class_ in ["", *target.classes]),
                by_class[""]["missing"],
            ]
            for (feature, level), by_class in described.items()
            if not _is_implied(described, feature, level)
        ],
        sentences(
            "Median (quartiles) for numbers; rows (share of those with a value) for categories and 0/1 columns.",
            rest_in(source, len(shown), len(run.features), "measurements, those that the models use most"),
        ),
    )


def _most_used(run: Run, target: Target) -> list[str]:
    table = run.frame(tables.SENSITIVITY, target=target.name)
    used = [] if table.empty else table.groupby("feature")["per_sd"].sum().sort_values(ascending=False).index
    return list(dict.fromkeys([*used, *run.features]))


def _is_implied(described: dict[tuple[str, str], dict[str, Row]], feature: str, level: str) -> bool:
    """Whether this is the `no` of a yes/no column, which the `yes` says all about."""
    levels = {other.casefold() for name, other in described if name == feature}
    return level.casefold() == "no" and levels == {"no", "yes"}


def _is_zero_or_one(overall: Row) -> bool:
    """Whether a number takes only the values 0 and 1, which gives it a variance of mean × (1 − mean)."""
    mean, n = overall["mean"], overall["n"]
    return 0 < mean < 1 and math.isclose(overall["sd"] ** 2 * (n - 1) / n, mean * (1 - mean), rel_tol=1e-7)


def _summary(row: Row, overall: Row) -> Cell:
    if row["level"]:
        return ABSENT if pd.isna(row["share"]) else f"{row['count']:,.0f} ({row['share']:.0%})"
    if _is_zero_or_one(overall):
        return ABSENT if pd.isna(row["mean"]) else f"{row['mean'] * row['n']:,.0f} ({row['mean']:.0%})"
    return Number(
        row["median"], measured(max(abs(overall["q1"]), abs(overall["q3"]), overall["sd"])).spec, row["q1"], row["q3"]
    )
