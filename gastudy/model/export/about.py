"""What a colleague should read before trusting a model's answer."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from gastudy.model.model import NOTICE, Model
from gastudy.model.model_card import Measured, ModelCard
from gastudy.outcome.target import Target

Rows = list[list[str | int]]
_METRICS = {"auc": ("AUC", ".2f"), "sensitivity": ("Sensitivity", ".0%"), "specificity": ("Specificity", ".0%")}


class About(NamedTuple):
    """Each table stands under its title, with its header as the first row."""

    title: str
    notice: str
    sentences: list[str]
    tables: dict[str, Rows]


def about(model: Model) -> About:
    """From the model alone."""
    schema = model.schema
    tables: dict[str, Rows] = {}
    title = "Calculator for " + ", ".join(schema.label(target.name) for target in model.targets)
    if schema.horizon:
        title += f" by {schema.time_in_words(schema.horizon.time)}"
    sentences = [sentence for sentence in model.describe() if sentence != NOTICE]
    if schema.where:
        sentences.append(f"It applies only to patients who meet: {'; '.join(schema.where)}.")
    if model.record:
        rows = [row for target in model.targets for row in _performance(model, model.record, target)]
        tables["Held-out performance"] = [["Measure", "Estimate (95% interval)"], *rows]
    return About(title, NOTICE, sentences, tables)


def _performance(model: Model, record: ModelCard, target: Target) -> Iterator[list[str | int]]:
    """A figure is overall where there is one, and else a class's against the rest."""
    of_target = [model.schema.label(target.name)] if len(model.targets) > 1 else []
    for metric, (name, style) in _METRICS.items():
        for class_ in target.classes if math.isnan(record.metric(target, metric).value) else [""]:
            if not math.isnan((measured := record.metric(target, metric, class_)).value):
                yield [", ".join(filter(None, [name, *of_target, class_])), _with_interval(measured, style)]


def _with_interval(measured: Measured, style: str) -> str:
    value, low, high = (format(number, style) for number in measured)
    return value if math.isnan(measured.low) else f"{value} ({low}–{high})"
