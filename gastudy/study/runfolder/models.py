"""A run folder's models: finding one, and what it should remember of the run."""

import json
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from gastudy.data.files.labels import listing, suggestion
from gastudy.errors import InputError
from gastudy.model.model import Model, read_model
from gastudy.model.model_card import ModelCard
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.folder import RunFolder, model_file
from gastudy.study.runfolder.result_table import ResultTable, Row


def load_model(path: str | Path, name: str | None = None) -> Model:
    """Load a fitted model. It needs neither the training table nor scikit-learn.

    Parameters
    ----------
    path : path
        A model's JSON file, or a run folder.
    name : str, optional
        Which of a run's models. By default, the one that the verdict is about: the highest held-out AUC, of those
        with a budget if any has one; after an external test, which picks no model, the first.
    """
    file = Path(path)
    if file.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{file}: is a config, and holds no model. Give the folder that `gastudy run` printed.")
    folder = RunFolder.open(file) if not file.is_file() and file.suffix != ".json" else None
    model = read_model(_file_in_run(folder, name) if folder else file)
    if name not in (None, model.name):
        raise InputError(f"{file}: holds the model '{model.name}', not '{name}'. Give the run folder instead.")
    if folder and model.record is None and not folder.is_validation:
        return model.with_record(track_record(model, folder.manifest, folder.shareable))
    return model


def track_record(
    model: Model, manifest: Row, table: Callable[[ResultTable], pd.DataFrame], shares: Row | None = None
) -> ModelCard:
    """A model's lines of a run. `shares` gives the classes' prevalence, where that is not their share of the rows."""
    metrics, counts, cohort = map(table, (tables.METRICS, tables.CLASS_COUNTS, tables.COHORT))
    metrics = metrics[(metrics["model"] == model.name) & (metrics["subgroup"] == "")].drop(
        columns=["model", "subgroup"]
    )
    entry = next(entry for entry in manifest["models"] if entry["name"] == model.name)
    columns = [column for column in manifest["data"]["columns"] if column["name"] in model.schema.features]
    giveaways = [found for found in manifest["data"]["giveaways"] if model.schema.features.keys() & found["columns"]]
    by_rows = {
        target: dict(zip(rows["class"], (rows["rows"] / rows["rows"].sum()).tolist(), strict=True))
        for target, rows in counts.groupby("target", sort=False)
    }
    return ModelCard(
        tested_with=manifest["scheme"]["words"],
        entry={key: entry[key] for key in ("preset", "select", "method", "selection")},
        data=manifest["data"]
        | {"columns": columns, "giveaways": giveaways, "dominant": [], "left_out": [], "notes": []},
        metrics=_plain(metrics),
        class_counts=_plain(counts[["target", "class", "rows", "patients"]]),
        cohort=_plain(cohort[cohort["feature"].isin(model.schema.features)]),
        prevalence=shares or by_rows,
    )


def _plain(frame: pd.DataFrame) -> list[Row]:
    return json.loads(frame.to_json(orient="records", double_precision=15))


def rivals(models: list[Row]) -> list[str]:
    """Those of a manifest's models among which one is picked. A reference is one only where there is no other."""
    return [model["name"] for model in [model for model in models if not model.get("reference")] or models]


def other_choices(path: Path, taken: str) -> list[str]:
    """A sentence for whoever named no model, where the run has more than the one that was taken."""
    entries = RunFolder.open(path).manifest["models"] if path.is_dir() else []
    saved = [entry["name"] for entry in entries if entry["role"] == "model" and entry["type"] != "column"]
    others = [name for name in saved if name != taken]
    return [f"'{taken}' is the model of the run's verdict. --model chooses another: {listing(others)}."] * bool(others)


def _file_in_run(folder: RunFolder, name: str | None) -> Path:
    roles = {model["name"]: model["role"] for model in folder.manifest["models"]}
    if name is not None and name not in roles:
        raise InputError(f"{folder.path}: has no model '{name}'. {suggestion(name, list(roles))}")
    columns = [model["name"] for model in folder.manifest["models"] if model["type"] == "column"]
    own = [model for model in folder.manifest["models"] if model["role"] == "model"]
    name = name or _best_model(folder, rivals(own))
    if name in columns:
        raise InputError(f"{folder.path}: '{name}' is a column that was tested as it stands, so it has no model file.")
    file = model_file(folder.path, name)
    if not file.exists() and folder.manifest["status"] != "complete":
        raise InputError(f"{folder.path}: the run did not finish, so '{name}' was not saved. Use `gastudy resume`.")
    if not file.exists() and roles[name] == "baseline":
        raise InputError(f"{folder.path}: the baseline '{name}' is for comparison and is not saved. Choose another.")
    return file


def _best_model(folder: RunFolder, names: list[str]) -> str:
    """By its mean AUC over the targets, if the run picked at all."""
    if folder.table(tables.BEST).empty:
        return names[0]
    auc = folder.table(tables.SIGNAL).groupby("model")["auc"].mean().dropna()
    return max(names, key=lambda name: auc.get(name, -1))
