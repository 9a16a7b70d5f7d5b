"""What a fitted model looks at and in which direction, by the user's column and class names."""

from collections.abc import Iterator, Sequence

import numpy as np

from gastudy.model.encoder import Encoder
from gastudy.model.part import Part
from gastudy.model.predictors import Equation, PlaneNetwork, Score
from gastudy.model.sensitivity import Sensitivities, sensitivities
from gastudy.outcome.target import Target
from gastudy.study.explanation.cards import card_tables
from gastudy.study.explanation.equations import equation_terms
from gastudy.study.explanation.rules import rule_tables
from gastudy.study.pipeline import Trained
from gastudy.study.runfolder.result_table import Row


def explain_fit(
    part: Part, X_train: np.ndarray, labels: np.ndarray, groups: np.ndarray, *, final: bool
) -> dict[str, list[Row]]:
    """The rows that a fit adds to each table of explanations, given its training rows in its encoder's columns."""
    targets = [decision.target for decision in part.decisions]
    measured = sensitivities(part.predictor, X_train, part.encoder.blocks)
    tables = {"sensitivity": list(_sensitivity_rows(measured, part.encoder, targets, all_measures=final))}
    if final and isinstance(part.predictor, PlaneNetwork):
        tables |= rule_tables(part, X_train, labels, groups, measured.per_sd)
    return tables


def tables_to_work_by_hand(trained: Trained) -> dict[str, list[Row]]:
    """The card of a score, or the terms of a logistic model; nothing for a network."""
    part, classifier = trained.part, trained.classifier
    X = part.encoder.transform(trained.rows.features)
    if isinstance(part.predictor, Score):
        return card_tables(part.predictor, X, part.encoder, part.decisions[0].target, classifier.cost_)
    if isinstance(part.predictor, Equation):
        return {"equation": equation_terms(part, classifier, X, trained.rows_with_gaps.features)}
    return {}


def _sensitivity_rows(
    measured: Sensitivities, encoder: Encoder, targets: Sequence[Target], *, all_measures: bool
) -> Iterator[Row]:
    """Name the measures by target, class, feature and level. A tested fit only votes on directions, by its mean."""
    references = encoder.references
    for target, code, output, sign in _outputs(targets):
        measures = {"mean": sign * measured.mean[:, output]}
        if all_measures:
            measures |= {name: getattr(measured, name)[:, output] for name in ("min_abs", "max_abs", "mean_abs")}
            measures |= {"overall": measured.overall, "per_sd": measured.per_sd}
        for (feature, level), values in zip(encoder.columns, np.transpose([*measures.values()]).tolist(), strict=True):
            yield {
                "target": target.name,
                "class": target.classes[code],
                "feature": feature,
                "level": level or "",
                "reference": references.get(feature, ""),
                **dict(zip(measures, values, strict=True)),
            }


def _outputs(targets: Sequence[Target]) -> Iterator[tuple[Target, int, int, int]]:
    """Yield each target and shown class with the predictor's output for it, and -1 if that is the other class's."""
    if len(targets) > 1:
        for output, target in enumerate(targets):
            yield from ((target, code, output, 1 if code else -1) for code in target.shown_codes)
    else:
        yield from ((targets[0], code, code, 1) for code in targets[0].shown_codes)
