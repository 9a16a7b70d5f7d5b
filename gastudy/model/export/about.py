"""What a colleague should read before trusting a calculator's result."""

import math
from typing import NamedTuple

from gastudy.model.model import NOTICE, Model
from gastudy.model.model_card import Measured, ModelCard
from gastudy.outcome.target import Target


class _ShownMetric(NamedTuple):
    key: str
    title: str
    number_format: str


_SHOWN_METRICS = (
    _ShownMetric("auc", "AUC", ".2f"),
    _ShownMetric("sensitivity", "Sensitivity", ".0%"),
    _ShownMetric("specificity", "Specificity", ".0%"),
)


class AboutTable(NamedTuple):
    """A small table of texts."""

    title: str
    header: list[str]
    rows: list[list[str]]


class About(NamedTuple):
    """The texts that stand beside a calculator."""

    title: str
    notice: str
    sentences: list[str]
    tables: list[AboutTable]


def about(model: Model) -> About:
    """Describe a model from its own file alone, without its run folder."""
    sentences = [sentence for sentence in model.describe() if sentence != NOTICE]
    if model.schema.where:
        conditions = "; ".join(model.schema.where)
        sentences.append(f"It applies only to patients who meet: {conditions}.")

    tables = []
    if model.record is not None:
        tables.append(_performance_table(model, model.record))
    return About(_title(model), NOTICE, sentences, tables)


def _title(model: Model) -> str:
    schema = model.schema
    outcomes = ", ".join(schema.label(target.name) for target in model.targets)
    if schema.horizon and not schema.several_horizons:
        return f"Calculator for {outcomes} by {schema.time_in_words(schema.horizon.time)}"
    return f"Calculator for {outcomes}"


def _performance_table(model: Model, card: ModelCard) -> AboutTable:
    rows = []
    for target in model.targets:
        target_label = model.schema.label(target.name) if len(model.targets) > 1 else ""
        for metric in _SHOWN_METRICS:
            for class_label, measured in _estimates(card, target, metric.key).items():
                measure = ", ".join(part for part in (metric.title, target_label, class_label) if part)
                rows.append([measure, _with_interval(measured, metric.number_format)])
    return AboutTable("Held-out performance", ["Measure", "Estimate (95% interval)"], rows)


def _estimates(card: ModelCard, target: Target, metric: str) -> dict[str, Measured]:
    """A metric's overall estimate, under "", or if it has none, each class's against the rest, under the class."""
    overall = card.metric(target, metric)
    if not math.isnan(overall.value):
        return {"": overall}
    by_class = {label: card.metric(target, metric, label) for label in target.classes}
    return {label: measured for label, measured in by_class.items() if not math.isnan(measured.value)}


def _with_interval(measured: Measured, number_format: str) -> str:
    value = format(measured.value, number_format)
    if math.isnan(measured.low):
        return value
    return f"{value} ({measured.low:{number_format}}–{measured.high:{number_format}})"
