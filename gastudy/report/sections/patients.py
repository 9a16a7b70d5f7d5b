"""Who was studied: the flow of rows, the classes, and the cohort table."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from gastudy.report.document import ABSENT, Block, Bullets, Cell, Number, Paragraph, Table
from gastudy.report.run import Row, Run, Target
from gastudy.report.wording import listed, measured, rest_in, sentences

FEATURES_SHOWN = 40


def flow(run: Run) -> Iterator[Block]:
    """From the rows of the file to those that trained and tested the models."""
    external = run.manifest["external"]
    tables = [run.data, *filter(None, [external])]
    rows: list[list[Cell]] = [
        [label, *(table[key] for table in tables)]
        for key, label in (
            ("rows_read", "Rows in the file"),
            ("rows_without_target", "Left out: no outcome"),
            ("rows_used", "Rows analysed"),
            ("n_groups", "Patients"),
        )
    ]
    for column, label in (("n_train", "Training rows in a fit"), ("n_test", "Test rows in a fit")):
        mean = run.mean("fits", column, model=run.scored[0])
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
            for row in run.rows("tables/class_counts")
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
    """Each measurement by class. Of a wide table, those that the models use come first."""
    room = max(FEATURES_SHOWN // len(run.targets), 10)
    for target in run.targets:
        shown = run.features if len(run.features) <= room else _most_used(run, target)[:room]
        table = run.frame("tables/cohort", target=target.name)
        described: defaultdict[tuple[str, str], dict[str, Row]] = defaultdict(dict)
        for row in table[table["feature"].isin(shown)].to_dict("records"):
            described[row["feature"], row["level"]][row["class"]] = row
        sizes = {row["class"]: row["rows"] for row in run.rows("tables/class_counts", target=target.name)}
        yield Table(
            "cohort",
            f"The cohort by {target.name}",
            [
                "Measurement",
                f"All (n={sum(sizes.values()):,})",
                *(f"{name} (n={sizes[name]:,})" for name in target.classes),
                "Missing",
            ],
            [
                [
                    f"{feature} = {level}" if level else feature,
                    *(_summary(by_class[name], by_class[""]) for name in ["", *target.classes]),
                    by_class[""]["missing"],
                ]
                for (feature, level), by_class in described.items()
                if not _is_implied(described, feature, level)
            ],
            sentences(
                "Median (quartiles) for numbers; rows (share of those with a value) for categories.",
                rest_in(
                    "tables/cohort.csv", len(shown), len(run.features), "measurements, those that the models use most"
                ),
            ),
        )


def _most_used(run: Run, target: Target) -> list[str]:
    table = run.frame("tables/sensitivity", target=target.name)
    used = [] if table.empty else table.groupby("feature")["per_sd"].sum().sort_values(ascending=False).index
    return list(dict.fromkeys([*used, *run.features]))


def _is_implied(described: dict[tuple[str, str], dict[str, Row]], feature: str, level: str) -> bool:
    """Whether this is the `no` of a yes/no column, which the `yes` says all about."""
    levels = {other.casefold() for name, other in described if name == feature}
    return level.casefold() == "no" and levels == {"no", "yes"}


def _summary(row: Row, overall: Row) -> Cell:
    if row["level"]:
        return ABSENT if pd.isna(row["share"]) else f"{row['count']:,.0f} ({row['share']:.0%})"
    return Number(
        row["median"], measured(max(abs(overall["q1"]), abs(overall["q3"]), overall["sd"])).spec, row["q1"], row["q3"]
    )
