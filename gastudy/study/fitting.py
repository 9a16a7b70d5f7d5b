"""One fit, as a pure function of the data, the settings and the seed. Its record is plain JSON."""

import json
import traceback
from time import perf_counter
from typing import Any

import numpy as np

from gastudy.cohort.cohort import Cohort
from gastudy.config.recipes import Recipe
from gastudy.evidence.auc import auc
from gastudy.model.model import Model
from gastudy.study.explanation import explain_fit
from gastudy.study.pipeline import Trained, train
from gastudy.study.plan import Fit, Study

Record = dict[str, Any]


def run_fit(study: Study, fit: Fit) -> Record:
    """Train on a split's training rows and predict its test rows; for the final fit, train on all rows."""
    recipe, seed = study.config.recipes[fit.model], study.seed(fit)
    if fit.is_final:
        parts = train(study, recipe, study.cohort, seed)
        return _describe(recipe, parts, final=True) | {"model": _model_file(study, recipe, parts)}
    if fit.permutation:
        study = study.permuted(fit.permutation)
    training, test = study.splits(fit.repeat)[fit.fold - 1]
    parts = train(study, recipe, study.cohort.take(training), seed, with_thresholds=not fit.permutation)
    scored = study.scored.take(test)
    probabilities = _probabilities(parts, scored)
    if fit.permutation:
        return {"auc": list(map(auc, scored.y.T, probabilities))}
    decisions = [decision for trained in parts for decision in trained.part.decisions]
    return _describe(recipe, parts, final=False) | {
        "test": test,
        "probabilities": probabilities,
        "predicted": [decision.codes(shares) for decision, shares in zip(decisions, probabilities, strict=True)],
    }


def attempt_fit(study: Study, fit: Fit) -> Record:
    """Run a fit wherever it was sent. The outcome holds `seconds`, and the record as `json` or else a `cause`."""
    started = perf_counter()
    try:
        outcome = {"json": json.dumps(run_fit(study, fit), default=lambda array: array.tolist())}
    except Exception as error:
        cause = "out of memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
        outcome = {"cause": cause, "traceback": traceback.format_exc()}
    return outcome | {"seconds": perf_counter() - started}


def _probabilities(parts: list[Trained], rows: Cohort) -> list[np.ndarray]:
    probabilities = [shares for trained in parts for shares in trained.part.probabilities(rows.features)]
    if not all(np.isfinite(shares).all() for shares in probabilities):
        raise FloatingPointError("the model's probabilities are not numbers")
    return probabilities


def _describe(recipe: Recipe, parts: list[Trained], *, final: bool) -> Record:
    record: Record = {"targets": [], "curves": [], "tables": {}, "explanations": {}}
    record["calibrated"] = all(trained.classifier.calibrated_ for trained in parts)
    for trained in parts:
        rows, part = trained.rows, trained.part
        served = {"target": " + ".join(target.name for target in rows.targets)}
        estimators = [estimator for estimator in (trained.selector, trained.classifier) if estimator is not None]
        record["targets"] += _target_facts(trained, estimators)
        record["curves"] += [served | vars(curve) for estimator in estimators for curve in estimator.curves_]
        if final and trained.selector is not None:
            for name, lines in trained.selector.tables_.items():
                record["tables"].setdefault(name, []).extend(served | line for line in lines)
        if recipe.role == "model":
            X, decide = part.encoder.transform(rows.features), part.decisions[0].codes
            explained = explain_fit(part.predictor, X, part.encoder, rows.targets, final=final, decide=decide)
            for name, lines in explained.items():
                record["explanations"].setdefault(name, []).extend(lines)
    return record


def _target_facts(trained: Trained, estimators: list[Any]) -> list[Record]:
    layer1, layer2 = trained.classifier.layer_nodes_
    search_auc = next((one.search_auc_ for one in estimators if one.search_auc_ is not None), None)
    on_own_rows = _probabilities([trained], trained.rows)
    return [
        {
            "features": list(trained.part.encoder.features),
            "n_train": np.count_nonzero(labels >= 0),
            "layer1_nodes": layer1,
            "layer2_nodes": layer2,
            "select_seconds": round(trained.select_seconds, 4),
            "train_seconds": round(trained.train_seconds, 4),
            "search_auc": auc(labels, shares) if search_auc is None else search_auc,
            "threshold": decision.threshold,
            "stop_reason": trained.classifier.stop_reason_,
        }
        for decision, labels, shares in zip(trained.part.decisions, trained.rows.y.T, on_own_rows, strict=True)
    ]


def _model_file(study: Study, recipe: Recipe, parts: list[Trained]) -> Record | None:
    """The contents of the model file; None for the forest, which has no JSON form."""
    if not all(hasattr(trained.part.predictor, "to_dict") for trained in parts):
        return None
    notes = [study.config.data.note] if study.config.data.note else []
    if study.config.evaluation.train_per_class:
        notes.append("This model was refitted on all rows; those that were tested had another mix of classes.")
    return Model(
        name=recipe.name,
        type=recipe.classifier.name,
        calibrated=parts[0].classifier.calibrated_,
        notes=tuple(notes),
        reading=study.config.data.for_other_files(),
        parts=tuple(trained.part for trained in parts),
    ).to_dict()
