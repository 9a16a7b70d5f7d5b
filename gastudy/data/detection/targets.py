"""The columns to predict: their classes, and which class is the positive one."""

import numpy as np
import pandas as pd

from gastudy.data.cohort.reading import find_class
from gastudy.data.cohort.settings import DataSettings
from gastudy.data.files.cells import MAYBE_LABELS
from gastudy.data.files.columns import Column, refuse_stray_words
from gastudy.data.files.labels import caseless, default_positive, listing
from gastudy.data.files.limits import MAX_CLASSES
from gastudy.data.files.table import SourceTable
from gastudy.errors import InputError
from gastudy.outcome.target import Target

_NA_OR_DASH = {"na", "-", "--", "–", "—"}


def propose_targets(table: SourceTable, settings: DataSettings) -> tuple[Target, ...]:
    """The study's targets."""
    names = [table.resolve(name, "data.target") for name in settings.target]
    declared = {table.resolve(name, "data.categorical") for name in settings.categorical}
    targets = []
    for name, positive in zip(names, _positives(table, settings, names), strict=True):
        column = table.column(name)
        labels = column.category(missing=frozenset() if name in declared else _missing_labels(column))
        _check_classes(column, labels, declared=name in declared, multi_label=len(names) > 1)
        classes = tuple(labels.categories)
        positive = find_class(column, classes, positive, "data.positive") if positive else default_positive(classes)
        if len(names) > 1 and positive == classes[0]:
            classes = classes[::-1]
        targets.append(Target(name, classes, positive))
    return tuple(targets)


def _positives(table: SourceTable, settings: DataSettings, names: list[str]) -> list[str | None]:
    if isinstance(settings.positive, list):
        given: list[str | None] = [*settings.positive] or [None]
        return given * len(names) if len(given) == 1 else given
    by_target = {table.resolve(name, "data.positive"): label for name, label in settings.positive.items()}
    if others := [name for name in by_target if name not in names]:
        raise InputError(f"data.positive names {listing(others)}, but the targets are {listing(names)}.")
    return [by_target.get(name) for name in names]


def _missing_labels(column: Column) -> frozenset[str]:
    """Which of `NA`, `-` and the like mean that the label is missing, as a class may also go by such a name."""
    if column.kind == "number":
        refuse_stray_words([column])
        return frozenset(MAYBE_LABELS)
    labels = {caseless(label) for label in column.category().categories}
    doubtful = labels & _NA_OR_DASH
    if not doubtful or len(labels - doubtful) < 2 or "+" in labels:
        return frozenset()
    if doubtful <= column.grid.missing_markers:
        return frozenset(doubtful)
    raise column.error(
        next(index for index, text in enumerate(column.texts) if caseless(text) in doubtful),
        "may be a class or a missing label. List it in data.missing if it means missing; "
        "if it is a class, list the column in data.categorical.",
    )


def _check_classes(column: Column, labels: pd.Categorical, *, declared: bool, multi_label: bool) -> None:
    classes = list(labels.categories)
    labelled = int(np.count_nonzero(labels.codes >= 0))
    start = f"{column.grid.source}: the target '{column.name}'"
    if not classes:
        raise InputError(f"{start} is empty. Fill in the classes, or name another column in data.target.")
    if len(classes) == 1:
        blanks = " Empty cells count as unknown; if they mean the other class, fill them in."
        raise InputError(
            f"{start} has a single class, {listing(classes)}. A study needs patients of at least two classes."
            + (blanks if labelled < len(labels) else "")
        )
    scattered = len(classes) > 5 and 3 * len(classes) > labelled
    if column.kind == "number":
        scattered |= len(classes) > (10 if any("." in label for label in classes) else 20)
    if len(classes) > MAX_CLASSES or (scattered and not declared):
        looks = "a continuous measurement" if column.kind == "number" else "free text or IDs"
        raise InputError(
            f"{start} has {len(classes):,} different values in {labelled:,} rows, so it looks like {looks}. "
            "gastudy predicts classes: add a column that sorts the values into a few, such as high and low, "
            "and name that in data.target."
        )
    if multi_label and len(classes) > 2:
        raise InputError(
            f"{start} has {len(classes)} classes, {listing(classes)}, but with several targets each must have two. "
            "Study it on its own, or split it into yes/no columns."
        )
