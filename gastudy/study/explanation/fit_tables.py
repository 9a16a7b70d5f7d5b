"""The tables that explain one fit, by the user's column and class names."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, cast

import numpy as np

from gastudy.model.encoder import Encoder
from gastudy.model.part import Part
from gastudy.model.predictors import Equation, HazardEquation, PlaneNetwork, Score
from gastudy.model.sensitivity import Sensitivities, sensitivities
from gastudy.outcome.outputs import event_outputs
from gastudy.outcome.target import Target
from gastudy.study.explanation.cards import card_tables, earlier_card_risks
from gastudy.study.explanation.equations import equation_tables
from gastudy.study.explanation.hazards import hazard_tables
from gastudy.study.explanation.rules import rule_tables
from gastudy.study.fit_record import NamedTables
from gastudy.study.pipeline import Trained
from gastudy.study.runfolder.result_table import Row

if TYPE_CHECKING:
    from gastudy.learning.classifiers.score.classifier import ScoreClassifier


def explain_fit(part: Part, X_train: np.ndarray, labels: np.ndarray, groups: np.ndarray, *, final: bool) -> NamedTables:
    """A fit's sensitivities and, for the fit on all rows of a hyperplane network, its rules.

    `X_train` holds the training rows in the columns of the part's encoder.
    """
    targets = [decision.target for decision in part.decisions]
    measured = sensitivities(part.predictor, X_train, part.encoder.blocks)
    tables = {"sensitivity": list(_sensitivity_rows(measured, part.encoder, targets, all_measures=final))}
    if final and isinstance(part.predictor, PlaneNetwork):
        tables |= rule_tables(part, X_train, labels, groups, measured.per_sd)
    return tables


def tables_to_work_by_hand(trained: Trained) -> NamedTables:
    """The card of a points score, or the terms of a regression; nothing for a network."""
    part = trained.part
    if isinstance(part.predictor, Score):
        cost = cast("ScoreClassifier", trained.classifier).cost_
        card = card_tables(part.predictor, trained.X, part.encoder, part.decisions[0].target, cost)
        return card | {"score_horizons": earlier_card_risks(card["score_risks"], part.earlier)}
    if isinstance(part.predictor, HazardEquation):
        return hazard_tables(trained)
    if isinstance(part.predictor, Equation):
        return equation_tables(trained)
    return {}


def _sensitivity_rows(
    measured: Sensitivities, encoder: Encoder, targets: Sequence[Target], *, all_measures: bool
) -> Iterator[Row]:
    """A row for each event and matrix column. A tested fit needs only the mean, whose sign is its direction."""
    references = encoder.references
    for event, output, sign in event_outputs(targets):
        measures = {"mean": sign * measured.mean[:, output]}
        if all_measures:
            measures["min_abs"] = measured.min_abs[:, output]
            measures["max_abs"] = measured.max_abs[:, output]
            measures["mean_abs"] = measured.mean_abs[:, output]
            measures["overall"] = measured.overall
            measures["per_sd"] = measured.per_sd
        by_column = np.column_stack(list(measures.values())).tolist()  # (matrix columns, measures)
        for (feature, level), values in zip(encoder.columns, by_column, strict=True):
            yield {
                "target": event.target.name,
                "class": event.label,
                "feature": feature,
                "level": level or "",
                "reference": references.get(feature, ""),
                **dict(zip(measures, values, strict=True)),
            }
