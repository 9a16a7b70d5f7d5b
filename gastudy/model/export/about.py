"""What a colleague should read before trusting a calculator's result."""

import math
from typing import NamedTuple

from gastudy.model.calibration_verdict import Measured
from gastudy.model.model import NOTICE, Model
from gastudy.model.model_card import ModelCard
from gastudy.model.wording import class_in_words, condition_in_words, risk_in_words
from gastudy.outcome.target import Event, Target


class _ShownMetric(NamedTuple):
    key: str
    title: str
    number_format: str


_SHOWN_METRICS = (
    _ShownMetric("auc", "AUC", ".2f"),
    _ShownMetric("sensitivity", "Sensitivity", ".0%"),
    # Among several classes, each one's sensitivity is filed as its recall.
    _ShownMetric("recall", "Sensitivity", ".0%"),
    _ShownMetric("specificity", "Specificity", ".0%"),
    _ShownMetric("measured_sensitivity", "Sensitivity in patients with every measurement", ".0%"),
    _ShownMetric("measured_specificity", "Specificity in patients with every measurement", ".0%"),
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
    population: str
    sentences: list[str]
    tables: list[AboutTable]


def about(model: Model) -> About:
    """Describe a model from its own file alone, without its run folder."""
    sentences = [sentence for sentence in model.describe() if sentence not in (NOTICE, *model.notes)]
    tables = []
    if model.card is not None and model.card.metrics:
        tables.append(_performance_table(model, model.card))
    return About(_title(model), NOTICE, _population(model), sentences, tables)


def observed_risks(model: Model, event: Event) -> dict[float, str]:
    """For each group of held-out patients, by its rising mean risk: a sentence on the risk that was observed."""
    groups = model.card.calibration_groups if model.card else []
    sentences = {}
    for group in groups:
        if (group["target"], group["class"]) == (event.target.name, event.label) and None not in group.values():
            sentences[group["predicted"]] = (
                f"In testing, the {group['n']:,.0f} patients with the nearest risks ({percent(group['predicted'])} on "
                f"average) had an observed risk of {group['observed']:.0%} "
                f"(95% CI {group['low']:.0%}–{group['high']:.0%})."
            )
    return dict(sorted(sentences.items()))


def detection_in_words(model: Model, target: Target) -> str:
    """How many of each class the predicted class found among held-out patients; empty if that is not recorded."""
    if model.card is None:
        return ""
    shares = []
    for label in target.classes:
        recall = model.card.metric(target, "recall", label).value
        if not math.isnan(recall):
            shares.append(f"{recall:.0%} of those with {class_in_words(model.schema, target, label)}")
    return f"In testing, this was right for {', '.join(shares)}." if shares else ""


def percent(risk: float) -> str:
    """With a decimal near either end, as the page shows a risk."""
    return f"{risk:.1%}" if risk < 0.1 or risk > 0.99 else f"{risk:.0%}"


def _title(model: Model) -> str:
    schema = model.schema
    horizon = None if schema.horizon.several else schema.horizon.time
    events = [event for target in model.targets for event in target.distinct_events(horizon)]
    if len(events) == 1:
        return risk_in_words(schema, events[0])
    outcomes = ", ".join(schema.label(target.name) for target in model.targets)
    # A model of follow-up has a single event, so there is no horizon to name here.
    return f"Calculator for {outcomes}"


def _population(model: Model) -> str:
    """Which model this is, whom it was made from, and whom it is for."""
    name = f"Model “{model.name}” ({model.type})"
    if model.card is None or not model.card.data:
        sentences = [f"{name} does not record how many patients it was made from."]
    else:
        data = model.card.data
        count = f"{data['n_patients']:,} patients" if data.get("n_patients") else f"{data['rows_used']:,} records"
        use = "tested on" if model.card.entry.get("fixed") else "made from"
        sentences = [f"{name} was {use} {count}."]
    if model.schema.eligibility:
        conditions = "; ".join(condition_in_words(model.schema, condition) for condition in model.schema.eligibility)
        sentences.append(f"It applies only to patients with {conditions}.")
    return " ".join([*sentences, *model.notes])


def _performance_table(model: Model, card: ModelCard) -> AboutTable:
    rows = []
    for target in model.targets:
        for metric in _SHOWN_METRICS:
            for label, measured in _estimates(card, target, metric.key).items():
                subjects = [class_in_words(model.schema, target, label)] if label else model.schema.qualifiers(target)
                measure = ", ".join([metric.title, *subjects])
                rows.append([measure, _with_interval(measured, metric.number_format)])
    horizon = model.schema.horizon
    by_longest = f" by {model.schema.time_in_words(horizon.several[-1])}" if horizon.several else ""
    return AboutTable(f"Held-out performance{by_longest}", ["Measure", "Estimate (95% interval)"], rows)


def _estimates(card: ModelCard, target: Target, metric: str) -> dict[str, Measured]:
    """A metric's overall estimate under the key "". If there is none, each class's estimate under the class's label."""
    overall = card.metric(target, metric)
    if not math.isnan(overall.value):
        return {"": overall}
    by_class = {event.label: card.metric(target, metric, event.label) for event in target.one_vs_rest_events()}
    return {label: measured for label, measured in by_class.items() if not math.isnan(measured.value)}


def _with_interval(measured: Measured, number_format: str) -> str:
    value = format(measured.value, number_format)
    if math.isnan(measured.low):
        return value
    return f"{value} ({measured.low:{number_format}}–{measured.high:{number_format}})"
