"""From the records of the fits to a run folder's tables and model files."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gastudy.files import write_json
from gastudy.model.model import outcome_columns
from gastudy.runfolder.csv_files import write_csv
from gastudy.runfolder.store import FitStore
from gastudy.study.assessment import assess
from gastudy.study.fitting import Record
from gastudy.study.frequencies import frequency_tables
from gastudy.study.plan import Fit, Study

_KEY = ["model", "target", "repeat", "fold"]
_FACTS = ["layer1_nodes", "layer2_nodes", "select_seconds", "train_seconds"]
_COLUMNS = {
    "fits": [*_KEY, "status", "n_train", "n_test", "n_features", *_FACTS, "accuracy"],
    "confusion": ["model", "repeat", "fold", "target", "actual", "predicted", "count"],
    "selected": [*_KEY, "feature"],
    "curves": [*_KEY, "stage", "node", "step", "best", "mean"],
    "metrics": ["model", "target", "class", "subgroup", "metric", "value", "low", "high"],
    "tables/fit_details": [*_KEY, "search_auc", "threshold", "stop_reason"],
}
_COUNTS = ["n_train", "n_test", "n_features", "layer1_nodes", "layer2_nodes"]

Blocks = list[dict[str, Any]]


def write_results(study: Study, path: Path, finished: set[Fit]) -> dict[str, dict[str, Any]]:
    """Write every table and model file. Returns, by model, what run.json says of its fit on all rows.

    Every finished fit is listed, but a model is summarised only if none of its fits is missing.
    """
    store, order = FitStore(path), list(study.config.recipes)
    planned = sorted(study.fits(), key=lambda fit: order.index(fit.model))
    fits = [fit for fit in planned if not fit.permutation]
    broken = {fit.model for fit in fits if fit not in finished}
    for folder in ("models", "tables"):
        (path / folder).mkdir(exist_ok=True)

    gathered, finals = _Gathered(study), {}
    for fit in fits:
        if fit not in finished:
            gathered.add_failed(fit)
            continue
        record = store.load(fit)
        if fit.model not in broken:
            gathered.add_explanations(fit, record)
        if not fit.is_final:
            gathered.add_tested(fit, record)
        elif fit.model not in broken:
            gathered.add_selector_tables(fit, record)
            finals[fit.model] = _final_facts(study, record)
            if record["model"]:
                write_json(path / "models" / f"{fit.model}.json", record["model"])

    tables = gathered.tables()
    tables.setdefault("metrics", pd.DataFrame(columns=_COLUMNS["metrics"]))
    if finals:
        permuted = _permuted_aucs(study, store, [fit for fit in planned if fit.model in finals], finished)
        tables |= _summaries(study, tables, gathered.explanations, permuted, list(finals))
    for name, table in tables.items():
        write_csv(path / f"{name}.csv", table)
    write_csv(path / "curves.csv", _curves(store, [fit for fit in fits if fit in finished]))
    return finals


class _Gathered:
    """The lines of each table, fit by fit."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.lines: dict[str, Blocks] = {name: [] for name in ("fits", "confusion", "tables/fit_details")}
        self.selected: Blocks = []
        self.predictions: Blocks = []
        self.explanations: dict[str, list[pd.DataFrame]] = defaultdict(list)

    def add_failed(self, fit: Fit) -> None:
        if not fit.is_final:
            for target in self.study.cohort.targets:
                self.lines["fits"].append(_key(fit) | {"target": target.name, "status": "failed"})

    def add_explanations(self, fit: Fit, record: Record) -> None:
        if self.study.external is not None and fit.repeat > 1:
            # Further repeats train on the very same rows, so their agreement is no evidence for a direction.
            return
        for name, lines in record["explanations"].items():
            if lines:
                self.explanations[name].append(pd.DataFrame([_key(fit) | line for line in lines]))

    def add_selector_tables(self, fit: Fit, record: Record) -> None:
        for name, lines in record["tables"].items():
            self.lines.setdefault(f"tables/{name}", []).extend(
                {"model": fit.model, "target": line["target"]} | _key(fit) | line for line in lines
            )

    def add_tested(self, fit: Fit, record: Record) -> None:
        scored, test = self.study.scored, np.array(record["test"])
        selects = self.study.config.recipes[fit.model].selector is not None or fit.model == "lasso"
        for label, (target, facts) in enumerate(zip(scored.targets, record["targets"], strict=True)):
            key = _key(fit) | {"target": target.name}
            known = scored.y[test, label] >= 0
            rows, predicted = test[known], np.array(record["predicted"][label])[known]
            actual = scored.y[rows, label]
            accuracy = np.mean(actual == predicted) if len(rows) else np.nan
            sizes = {"n_test": len(rows), "n_features": len(facts["features"]), "accuracy": accuracy}
            features = facts.pop("features")
            self.lines["fits"].append(key | {"status": "ok"} | facts | sizes)
            self.lines["tables/fit_details"].append(key | facts)
            if selects:
                self.selected.append(key | {"feature": np.array(features, dtype=object)})
            counts = np.zeros((len(target.classes),) * 2, dtype=int)
            np.add.at(counts, (actual, predicted), 1)
            self.lines["confusion"] += [
                key | {"actual": target.classes[was], "predicted": target.classes[said], "count": count}
                for (was, said), count in np.ndenumerate(counts)
            ]
            self.predictions.append(
                _key(fit)
                | {"row": scored.rows[rows], "id": scored.ids[rows], "group": scored.groups[rows]}
                | {"target": target.name, "actual": np.array(target.classes, dtype=object)[actual]}
                | outcome_columns(scored.targets, target, predicted, np.array(record["probabilities"][label])[known])
            )

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {name: pd.DataFrame(lines, columns=_COLUMNS.get(name)) for name, lines in self.lines.items() if lines}
        tables["fits"] = tables["fits"].astype(dict.fromkeys(_COUNTS, "Int64"))
        tables.setdefault("confusion", pd.DataFrame(columns=_COLUMNS["confusion"]))
        tables["selected"] = _stack(self.selected, "feature", _COLUMNS["selected"])
        shares = dict.fromkeys(f"p_{label}" for target in self.study.cohort.targets for label in target.classes)
        columns = ["model", "repeat", "fold", "row", "id", "group", "target", "actual", "predicted", *shares]
        tables["predictions"] = _stack(self.predictions, "row", columns)
        return tables


def _key(fit: Fit) -> dict[str, Any]:
    return {"model": fit.model, "repeat": fit.repeat, "fold": fit.fold}


def _stack(blocks: Blocks, sized_by: str, columns: list[str]) -> pd.DataFrame:
    """One table from blocks of lines, in which a column is an array or one value for the whole block."""
    if not blocks:
        return pd.DataFrame(columns=columns)

    def column(block: dict[str, Any], name: str) -> np.ndarray:
        values = np.asarray(block[name], dtype=object if isinstance(block[name], str) else None)
        return np.broadcast_to(values, len(block[sized_by]))

    return pd.DataFrame({name: np.concatenate([column(block, name) for block in blocks]) for name in columns})


def _curves(store: FitStore, fits: list[Fit], fits_at_once: int = 25) -> Iterator[pd.DataFrame]:
    """curves.csv in pieces: it is by far the longest table, and is never held whole."""
    for start in range(0, max(len(fits), 1), fits_at_once):
        blocks = [
            _key(fit) | curve | {"step": np.arange(len(curve["best"])), "mean": curve["mean"] or np.nan}
            for fit in fits[start : start + fits_at_once]
            for curve in store.load(fit)["curves"]
        ]
        yield _stack(blocks, "step", _COLUMNS["curves"])


def _final_facts(study: Study, record: Record) -> dict[str, Any]:
    by_target = dict(zip((target.name for target in study.cohort.targets), record["targets"], strict=True))
    return {"calibrated": record["calibrated"]} | {
        fact: {target: facts[fact] for target, facts in by_target.items()} for fact in ("threshold", "features")
    }


def _permuted_aucs(study: Study, store: FitStore, fits: list[Fit], finished: set[Fit]) -> pd.DataFrame:
    """Each permutation's mean AUC, for the models that have all their permutations."""
    incomplete = {fit.model for fit in fits if fit not in finished}
    lines = [
        (fit.model, target.name, fit.permutation, auc)
        for fit in fits
        if fit.permutation and fit.model not in incomplete
        for target, auc in zip(study.cohort.targets, store.load(fit)["auc"], strict=True)
    ]
    keys = ["model", "target", "permutation"]
    return pd.DataFrame(lines, columns=[*keys, "auc"]).groupby(keys, sort=False, as_index=False)["auc"].mean()


def _summaries(
    study: Study,
    tables: dict[str, pd.DataFrame],
    explanations: dict[str, list[pd.DataFrame]],
    permuted: pd.DataFrame,
    models: list[str],
) -> dict[str, pd.DataFrame]:
    predictions, selected = (tables[name][tables[name]["model"].isin(models)] for name in ("predictions", "selected"))
    summaries = assess(
        study.cohort,
        study.scored,
        predictions.reset_index(drop=True),
        {name: pd.concat(frames, ignore_index=True) for name, frames in explanations.items()},
        permuted,
        {name: study.config.recipes[name].role for name in models},
        study.config.evaluation.scheme,
        study.config.seed,
    )
    summaries |= frequency_tables(study, selected)
    return {
        name if name == "metrics" else f"tables/{name}": table for name, table in summaries.items() if table.shape[1]
    }
