"""A saved model, recalibrated to the patients of its validation. It then needs a validation of its own."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from gastudy.errors import InputError
from gastudy.model.model import Model
from gastudy.model.model_card import ModelCard
from gastudy.model.part import Decision, Part
from gastudy.model.pathway import Stage
from gastudy.model.pathway_part import PathwayPart
from gastudy.model.predictors import Recalibrated
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.models import json_rows
from gastudy.study.summaries import Frames


def recalibrated(model: Model, frames: Frames, n_rows: int, *, is_case_control: bool) -> Model:
    """Return the model with new log-odds: intercept + slope × its own, from a validation's recalibration table.

    Raises InputError unless the outcome has two classes and the slope is positive.
    """
    metrics = frames[tables.METRICS]
    prevalence = {}
    parts = []
    for part in model.parts:
        decision, *others = part.decisions
        target = decision.target
        if others or not target.is_binary:
            raise InputError("Only the risk of one of two classes can be recalibrated. Validate without saving.")
        parts.append(_recalibrated_part(part, frames))
        event = target.distinct_events()[0]
        observed = metrics.set_index(["target", "class", "metric"])["value"]
        risk = float(observed[target.name, event.filed_under("observed_risk"), "observed_risk"])
        prevalence[target.name] = {label: risk if label == event.label else 1 - risk for label in target.classes}

    card = model.card or ModelCard(tested_with="", entry={}, data={}, metrics=[], class_counts=[], cohort=[])
    method = card.entry.get("method") or f"a saved {model.type} model"
    card = replace(
        card,
        entry=card.entry | {"method": f"a logistic recalibration of {method}", "fixed": False},
        # The held-out figures describe the risks before recalibration, so they are dropped.
        metrics=[],
        calibration_groups=[],
        prevalence=prevalence,
        is_case_control=is_case_control,
        recalibrated_on=[*card.recalibrated_on, json_rows(frames[tables.EXTERNAL_COHORT])],
    )
    note = (
        f"Not yet validated: this is '{model.name}' recalibrated on {n_rows:,} further records, and no other patients "
        "have tested its new risks."
    )
    name = f"{model.name}_recalibrated"
    return replace(model, name=name, notes=(note, *model.notes), parts=tuple(parts), calibrated=False, card=card)


def _recalibrated_part(part: Part, frames: Frames) -> Part:
    (decision,) = part.decisions
    (event,) = decision.target.distinct_events()
    lines = frames[tables.RECALIBRATION].set_index(["target", "class", "term"])["value"]
    intercept = float(lines.get((event.target.name, event.label, "intercept"), np.nan))
    slope = float(lines.get((event.target.name, event.label, "slope"), np.nan))
    if not slope > 0:
        raise InputError(
            f"These patients give no finite, positive calibration slope for '{event.target.name}', so the model cannot "
            "be recalibrated to them. Validate without saving."
        )
    # `Recalibrated` acts on the second class's log-odds, which are minus the first class's.
    of_second_class = intercept if event.code == 1 else -intercept
    decisions = (_moved(decision, intercept, slope),)
    if isinstance(part, PathwayPart):
        stages = [_moved_stage(stage, intercept, of_second_class, slope) for stage in part.pathway.stages]
        return replace(part, predictor=replace(part.pathway, stages=stages), decisions=decisions).consistent()
    return replace(part, predictor=Recalibrated(part.predictor, of_second_class, slope), decisions=decisions)


def _moved_stage(stage: Stage, intercept: float, of_second_class: float, slope: float) -> Stage:
    """A pathway's stage with the new risks, and with bounds at which the same patients stop."""
    ((weights, bias),) = stage.network.layers
    network = replace(stage.network, layers=[(slope * weights, of_second_class + slope * bias)])
    low, high = expit(intercept + slope * logit([stage.stop_below, stage.stop_above])).tolist()
    return replace(stage, network=network, stop_below=low, stop_above=high)


def _moved(decision: Decision, intercept: float, slope: float) -> Decision:
    """Keep the same patients above the threshold, and in any zone that has an aim. A bound given as a risk stays."""

    def moved(risk: float | None) -> float | None:
        return None if risk is None else float(expit(intercept + slope * logit(risk)))

    zones = decision.zones
    if zones and zones.sensitivity is not None:
        zones = replace(zones, rule_out_below=moved(zones.rule_out_below))
    if zones and zones.specificity is not None:
        zones = replace(zones, rule_in_above=moved(zones.rule_in_above))
    return replace(decision, threshold=moved(decision.threshold), zones=zones)
