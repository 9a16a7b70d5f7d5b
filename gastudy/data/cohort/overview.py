"""A cohort in a few words, so that the user can see whether it was read as meant."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.files.labels import listing, shorten

_MOST_LEVELS_SHOWN = 6
_MOST_CODES = 8


class ColumnOverview(NamedTuple):
    """One feature: its kind, how many values it lacks, and its range or levels."""

    name: str
    kind: str
    missing: int
    values: str


def overview(cohort: Cohort, most: int) -> list[ColumnOverview]:
    """Describe the first features, as the schema has them."""
    described = []
    for name, meaning in islice(cohort.schema.features.items(), most):
        column, kind = cohort.features[name], "ordered" if meaning.ordered else str(meaning.kind)
        if meaning.kind == "number":
            values = f"{column.min():.6g} to {column.max():.6g} {cohort.schema.unit(name)}".rstrip()
        else:
            levels = column.cat.categories
            values = ", ".join(map(shorten, levels[:_MOST_LEVELS_SHOWN]))
            values += f" and {len(levels) - _MOST_LEVELS_SHOWN} more" if len(levels) > _MOST_LEVELS_SHOWN else ""
        if codes := [*cohort.schema.entry(name).missing, *meaning.missing]:
            values += f" ({', '.join(codes)} read as missing)"
        if formula := cohort.schema.derive.get(name):
            values += f", from {' '.join(formula.split())}"
        described.append(ColumnOverview(name, kind, int(column.isna().sum()), values))
    return described


def possibly_categorical(cohort: Cohort) -> list[str]:
    """Numeric features with a few whole values, which may be codes. With two values it would make no difference."""
    names = []
    for name, column in cohort.features.select_dtypes("float").items():
        values = np.unique(column.to_numpy())
        values = values[~np.isnan(values)]
        if 2 < len(values) <= min(_MOST_CODES, len(column) / 3) and (values == np.round(values)).all():
            names.append(str(name))
    return names


def introduction(cohort: Cohort) -> Iterator[str]:
    """How the table was read, in a few sentences."""
    data = cohort.description
    yield f"{data['file']}: {data['rows_used']:,} rows, {len(data['columns']):,} features{how_it_was_opened(data)}."
    for target in cohort.targets:
        positive = f"; positive class: '{target.positive}'" if target.positive else ""
        yield f"Target {target.name}: {listing(target.classes)}{positive}."
    if data["rows_without_target"]:
        yield f"Rows left out for lack of a target: {data['rows_without_target']:,}."
    for reason, columns in left_out_by_reason(data).items():
        yield f"Left out ({reason}): {listing(columns)}."
    yield from filter(None, [data["group_source"], *data["notes"]])


def left_out_by_reason(description: dict[str, Any]) -> dict[str, list[str]]:
    """The names of the columns that are no features, under each reason."""
    by_reason: dict[str, list[str]] = {}
    for entry in description["left_out"]:
        by_reason.setdefault(entry["reason"], []).append(entry["column"])
    return by_reason


def giveaway_warnings(description: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """A lead and a text for the columns that give a target away, or that a result would rest on."""
    for found in description["giveaways"]:
        subject, them = ("it classes", "it is") if len(found["columns"]) == 1 else ("together they class", "they are")
        yield (
            f"{listing(found['columns'])} may give the answer away.",
            f"With no other measurement, {subject} {found['accuracy']:.0%} of the rows rightly for {found['target']}. "
            f"If {them} part of the diagnosis, or known only after it, the results mean nothing: use data.drop.",
        )
    for found in description.get("dominant", []):
        column = listing([found["column"]])
        evidence = f"It tells far more about {found['target']} than all the other columns together."
        if "level" in found:
            evidence = "All {patients:,} patients with '{level}' have {target} '{class}'.".format_map(found)
        yield f"The result may rest on {column}.", f"{evidence} If it is only known after the diagnosis, use data.drop."


def suspects(description: dict[str, Any]) -> list[str]:
    """The columns that `giveaway_warnings` names."""
    given_away = [name for found in description["giveaways"] for name in found["columns"]]
    return list(dict.fromkeys([*given_away, *(found["column"] for found in description.get("dominant", []))]))


def how_it_was_opened(description: dict[str, Any]) -> str:
    """The sheet or the encoding that was chosen, to follow a file's name. Plain ASCII leaves nothing to choose."""
    sheet, encoding = description["sheet"], description["encoding"]
    return f", sheet {sheet}" if sheet else f", encoding {encoding}" if encoding and encoding != "ascii" else ""
