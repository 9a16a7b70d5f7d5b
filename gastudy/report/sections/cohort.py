"""The table of the patients' characteristics: by class, or with the development and validation cohorts side by side."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from gastudy.data.small_groups import POOLED
from gastudy.outcome.target import Target
from gastudy.report.document import ABSENT, INDENT, Block, Cell, Number, Table, see
from gastudy.report.run import Row, Run
from gastudy.report.sections.flow import cohorts
from gastudy.report.wording import capital, measured, rest_in, sentences
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import ResultTable

IN_MAIN_TEXT, IN_SUPPLEMENT = 20, 60
MOST_CLASSES_IN_MAIN_TEXT = 3
# A level's rows by class, where the class "" is all rows; a number's own level is "".
Levels = dict[str, dict[str, Row]]


@dataclass(frozen=True)
class Count(Number):
    """Rows, with their share of those that have a value."""

    share: float = math.nan

    def __str__(self) -> str:
        return f"{self.value:,.0f} ({self.share:.0%})" if self.is_known else "†"


class CohortColumn(NamedTuple):
    """Whom a column describes: a class, or all, of the cohort in a table."""

    heading: str
    source: ResultTable
    class_: str = ""


def main(run: Run) -> Iterator[Block]:
    """The paper's first table."""
    target = run.targets[0]
    if _fits_by_class(run):
        columns = _by_class(run, tables.COHORT, target)
    else:
        columns = [
            CohortColumn(capital(name.split()[0]) if run.external else "All", source) for name, source in _sources(run)
        ]
    yield _table(run, "cohort", "Characteristics of the patients", target, columns, IN_MAIN_TEXT)


def by_class(run: Run) -> Iterator[Block]:
    """What the first table had no room for."""
    if not _fits_by_class(run) or len(run.features) > IN_MAIN_TEXT:
        for target in run.targets:
            for name, source in _sources(run):
                caption, room = f"The {name} by {run.label(target.name)}", max(IN_SUPPLEMENT // len(run.targets), 10)
                yield _table(run, "cohort_by_class", caption, target, _by_class(run, source, target), room)


def _fits_by_class(run: Run) -> bool:
    return not (run.external or run.is_multi_label or len(run.targets[0].classes) > MOST_CLASSES_IN_MAIN_TEXT)


def _sources(run: Run) -> list[tuple[str, ResultTable]]:
    named = [
        (name, tables.EXTERNAL_COHORT if data is run.external else tables.COHORT) for name, data, _ in cohorts(run)
    ]
    return [(name, source) for name, source in named if len(run.frame(source))]


def _by_class(run: Run, source: ResultTable, target: Target) -> list[CohortColumn]:
    classes = [CohortColumn(capital(run.outcome(target, name)), source, name) for name in target.classes]
    return [CohortColumn("All", source), *classes]


def _table(run: Run, name: str, caption: str, target: Target, columns: list[CohortColumn], room: int) -> Table:
    """Of a wide table, the measurements that the models use most are shown."""
    shown = run.features if len(run.features) <= room else _most_used(run, target)[:room]
    described = {source: _described(run, source, target, shown) for source in dict.fromkeys(c.source for c in columns)}
    rows: list[list[Cell]] = []
    for feature in shown:
        by_source = {source: features.get(feature, {}) for source, features in described.items()}
        if any(by_source.values()):
            rows += _rows(run.label(feature, unit=True), by_source, columns)
    if not columns[-1].class_:
        rows[:0] = [[*row, *[""] * len(described)] for row in _outcome_rows(run, columns)]
    sizes = [run.row(column.source, target=target.name, class_=column.class_) for column in columns]
    headings = [f"{c.heading} (n={size['n'] + size['missing']:,})" for c, size in zip(columns, sizes, strict=True)]
    missing = ["Missing"] if len(described) == 1 else [f"Missing, {column.heading.lower()}" for column in columns]
    if not any(cell for row in rows for cell in row[-len(missing) :]):
        rows, missing = [row[: -len(missing)] for row in rows], []
    texts = {str(cell).strip() for row in rows for cell in row}
    note = sentences(
        "Median (quartiles), or number (share of those with a value).",
        run.horizon and columns[-1].class_ and "“All” includes those who were censored earlier.",
        not missing and "No value was missing.",
        "†" in texts and "† Withheld, so that no cell, and no difference of cells, reveals one or two patients.",
        POOLED in texts and f"Levels with one or two patients are pooled with others as {POOLED}.",
        rest_in(columns[-1].source, len(shown), len(run.features), "measurements, those that the models use most"),
        name == "cohort"
        and not _fits_by_class(run)
        and f"The supplement has them by class{see(table='cohort_by_class')}.",
    )
    return Table(name, caption, ["Characteristic", *headings, *missing], rows, note)


def _outcome_rows(run: Run, columns: list[CohortColumn]) -> Iterator[list[Cell]]:
    """The classes' sizes, for a table that has no column for each. With censoring, their shares would mislead."""
    for target in [] if run.horizon else run.targets:
        sizes = run.frame(tables.CLASS_COUNTS, target=target.name).set_index("class")
        counts = [sizes["rows" if column.source is tables.COHORT else "test_rows"] for column in columns]
        for name in target.shown_classes:
            yield [
                capital(run.outcome(target, name)),
                *(Count(n[name], ".0f", share=n[name] / n.sum()) for n in counts),
            ]


def _rows(label: str, by_source: dict[ResultTable, Levels], columns: list[CohortColumn]) -> Iterator[list[Cell]]:
    """One row for a number or a yes/no column; otherwise a heading, and a row for each level."""
    overall = [next(iter(levels.values()))[""] if levels else {} for levels in by_source.values()]
    missing: list[Cell] = [row.get("missing", ABSENT) for row in overall]
    names = sorted(dict.fromkeys(n for levels in by_source.values() for n in levels if n), key=lambda n: n == POOLED)
    # A grade that only the second cohort has belongs among the others.
    if set(names) - next(iter(by_source.values())).keys() and all(name.isdecimal() for name in names):
        names.sort(key=int)

    def cells(level: str) -> list[Cell]:
        found = [by_source[column.source].get(level, {}).get(column.class_) for column in columns]
        if level:
            pools = [POOLED in by_source[column.source] for column in columns]
            absent = [math.nan if pool else 0 for pool in pools]
            counts = [
                (row["count"], row["share"]) if row else (none, 0) for row, none in zip(found, absent, strict=True)
            ]
            return [Count(count, ".0f", share=share) for count, share in counts]
        scale = max(abs(overall[0].get(key, math.nan)) for key in ("q1", "q3", "sd"))
        return [_median(row, measured(scale).spec) if row else ABSENT for row in found]

    if not names or any(levels.keys() == {""} for levels in by_source.values()):
        yield [label, *cells(""), *missing]
    elif names == [POOLED]:
        yield [label, *[Count(math.nan)] * len(columns), *missing]
    elif {name.casefold() for name in names} in ({"no", "yes"}, {"0", "1"}, {"false", "true"}):
        present = max(names, key=str.casefold)
        yield [f"{label} = 1" if present == "1" else label, *cells(present), *missing]
    else:
        yield [label, *[""] * len(columns), *missing]
        yield from ([INDENT + name, *cells(name), *[""] * len(missing)] for name in names)


def _median(row: Row, spec: str) -> Cell:
    if pd.isna(row["median"]):
        return Count(math.nan) if row["n"] else ABSENT
    return Number(row["median"], spec, row["q1"], row["q3"])


def _described(run: Run, source: ResultTable, target: Target, shown: list[str]) -> dict[str, Levels]:
    table = run.frame(source, target=target.name)
    features: defaultdict[str, Levels] = defaultdict(dict)
    for row in table[table["feature"].isin(shown)].to_dict("records"):
        features[row["feature"]].setdefault(row["level"], {})[row["class"]] = row
    return features


def _most_used(run: Run, target: Target) -> list[str]:
    table = run.frame(tables.SENSITIVITY, target=target.name)
    used = [] if table.empty else table.groupby("feature")["per_sd"].sum().sort_values(ascending=False).index
    return list(
        dict.fromkeys(
            [
                *run.final_features(run.subject(target) or run.scored[0], target)[: IN_MAIN_TEXT // 2],
                *used,
                *run.features,
            ]
        )
    )
