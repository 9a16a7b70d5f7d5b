"""One fit, as a pure function of the data, the settings and the seed. Its record is plain JSON."""

import traceback
from collections import defaultdict
from time import perf_counter
from typing import Any

import numpy as np

from gastudy.evaluation.auc import auc
from gastudy.model.as_it_stands import as_value
from gastudy.model.model import Model
from gastudy.study.ablation import scores_without_suspects
from gastudy.study.config.recipes import Recipe
from gastudy.study.explanation import explain_fit, tables_to_work_by_hand
from gastudy.study.panel_curve import panel_tables, tested_points
from gastudy.study.pipeline import Trained, train
from gastudy.study.plan import Fit, Study
from gastudy.study.runfolder.store import packed
from gastudy.study.scoring import fold_aucs, score

Record = dict[str, Any]


def run_fit(study: Study, fit: Fit) -> Record:
    """Train on a split's training rows and predict its test rows; for the final fit, train on all rows."""
    recipe, seed = study.config.recipes[fit.model], study.seed(fit)
    study = study.seen_by(recipe)
    if fit.is_final:
        parts = train(study, recipe, study.cohort, seed)
        return _describe(recipe, parts, fit) | {"model": _model_file(study, recipe, parts)}
    if fit.permutation:
        study = study.permuted(fit.permutation)
    split = study.splits(fit.repeat)[fit.fold - 1]
    parts = train(study, recipe, study.cohort.take(split.train), seed, with_thresholds=not fit.permutation)
    scores = score([trained.part for trained in parts], study.scored, split.test)
    if fit.permutation:
        return {"auc": fold_aucs(scores, study.scored, study.config.scheme.by_centre)}
    without = scores_without_suspects(study, recipe, split, seed)
    record = _describe(recipe, parts, fit, split.label) | {"scores": scores, "without": without}
    if recipe.selector and study.config.evaluation.panel_curve:
        record["panel_curve"] = [point for one in parts for point in tested_points(one, study.scored, split.test)]
    return record


def attempt_fit(study: Study, fit: Fit) -> Record:
    """Run a fit wherever it was sent. The outcome holds `seconds`, and the packed `record` or else a `cause`."""
    started = perf_counter()
    try:
        outcome = {"record": packed(run_fit(study, fit))}
    except Exception as error:
        cause = "out of memory" if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"
        outcome = {"cause": cause, "traceback": traceback.format_exc()}
    return outcome | {"seconds": perf_counter() - started}


def _describe(recipe: Recipe, parts: list[Trained], fit: Fit, split: str = "") -> Record:
    """The parts of a record that `summaries/` reads. `tables` holds whole tables, of the fit on all rows alone."""
    record: Record = {"facts": {}, "curves": [], "sensitivity": [], "tables": defaultdict(list)}
    for trained in parts:
        rows, part = trained.rows, trained.part
        served = {"target": " + ".join(target.name for target in rows.targets)}
        record["facts"] |= _facts(recipe, trained, split)
        record["curves"] += [served | vars(curve) for estimator in trained.estimators for curve in estimator.curves_]
        tables = {
            name: lines for estimator in trained.estimators for name, lines in getattr(estimator, "tables_", {}).items()
        }
        if recipe.role == "model" and not recipe.column:
            tables |= explain_fit(
                part, part.encoder.transform(rows.features), rows.y[:, 0], rows.groups, final=fit.is_final
            )
            tables |= tables_to_work_by_hand(trained) if fit.is_final else {}
            record["sensitivity"] += tables.pop("sensitivity")
        if recipe.selector and fit.is_final:
            tables |= panel_tables(trained)
        for name, lines in tables.items() if fit.is_final else ():
            record["tables"][name] += [served | line for line in lines]
    return record


def _facts(recipe: Recipe, trained: Trained, split: str) -> dict[str, Record]:
    part, classifier, rows = trained.part, trained.classifier, trained.rows
    search_auc = next((one.search_auc_ for one in trained.estimators if one.search_auc_ is not None), None)
    return {
        decision.target.name: {
            "split": split,
            "features": list(part.encoder.features),
            "n_features": len(part.encoder.features),
            "n_train": np.count_nonzero(labels >= 0),
            "layer1_nodes": classifier.layer_nodes_[0],
            "layer2_nodes": classifier.layer_nodes_[1],
            "select_seconds": round(trained.select_seconds, 4),
            "train_seconds": round(trained.train_seconds, 4),
            "search_auc": auc(labels, shares, rows.outcome.weights) if search_auc is None else search_auc,
            "threshold": decision.threshold if recipe.gives_risks else as_value(decision.threshold),
            "stop_reason": classifier.stop_reason_,
        }
        for decision, labels, shares in zip(part.decisions, rows.y.T, score([part], rows).probabilities, strict=True)
    }


def _model_file(study: Study, recipe: Recipe, parts: list[Trained]) -> Record | None:
    """The contents of the model file; None for the forest and for a column, which have no JSON form."""
    if not all(hasattr(trained.part.predictor, "to_dict") for trained in parts):
        return None
    notes = [study.config.data.note] if study.config.data.note else []
    if study.config.scheme.fixes_class_counts:
        notes.append("This model was refitted on all rows; those that were tested had another mix of classes.")
    return Model(
        name=recipe.name,
        type=recipe.classifier.name,
        notes=tuple(notes),
        schema=study.cohort.schema.subset([name for trained in parts for name in trained.part.encoder.features]),
        parts=tuple(trained.part for trained in parts),
    ).to_dict()
