"""A run folder's models: finding one, and making its model card from the run's tables."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from gastudy.data.files.labels import listing, suggestion
from gastudy.errors import InputError
from gastudy.model.model import Model, read_model
from gastudy.model.model_card import ModelCard
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.folder import RunFolder, model_file
from gastudy.study.runfolder.manifest import Manifest, ModelEntry
from gastudy.study.runfolder.result_table import ResultTable, Row


def load_model(path: str | Path, name: str | None = None) -> Model:
    """Load a fitted model. It needs neither the training table nor scikit-learn.

    Parameters
    ----------
    path : path
        A model's JSON file, or a run folder.
    name : str, optional
        Which of a run's models. By default, the one that the verdict is about.
    """
    path = Path(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{path}: is a config, and holds no model. Give the folder that `gastudy run` printed.")
    is_model_file = path.is_file() or path.suffix == ".json"
    folder = None if is_model_file else RunFolder.open(path)
    model = read_model(_file_in_run(folder, name) if folder else path)
    if name is not None and name != model.name:
        raise InputError(f"{path}: holds the model '{model.name}', not '{name}'. Give the run folder instead.")
    if folder and model.card is None and not folder.is_validation:
        # A format 1 file has no model card, but the run that made it has everything that a card needs.
        return model.with_card(model_card(model, folder.manifest, folder.shareable))
    return model


def run_of(path: Path) -> RunFolder | None:
    """The run folder at this path, or the run folder that holds this model file; None for a lone file."""
    if path.is_dir():
        return RunFolder.open(path)
    file = path.resolve()
    run = file.parent.parent
    if file == model_file(run, file.stem):
        with suppress(InputError):
            return RunFolder.open(run)
    return None


def _file_in_run(folder: RunFolder, name: str | None) -> Path:
    """The file of the named model, or of the default model. If the model was not saved, the error says why."""
    entries = {entry["name"]: entry for entry in folder.manifest["models"]}
    if name is None:
        name = _default_model(folder)
    if name not in entries:
        raise InputError(f"{folder.path}: has no model '{name}'. {suggestion(name, list(entries))}")
    file = model_file(folder.path, name)
    if not file.exists() and folder.manifest["status"] != "complete":
        raise InputError(f"{folder.path}: the run did not finish, so '{name}' was not saved. Use `gastudy resume`.")
    if not file.exists() and entries[name]["role"] == "baseline":
        raise InputError(f"{folder.path}: the baseline '{name}' is for comparison and is not saved. Choose another.")
    if not file.exists() and entries[name].get("reference"):
        raise InputError(f"{folder.path}: '{name}' was only there for comparison, and has no model file.")
    return file


def _default_model(folder: RunFolder) -> str:
    """The first model in the order of choice that has an AUC. Earlier formats picked the highest mean AUC."""
    names = in_order_of_choice(folder.manifest)
    mean_auc = folder.table(tables.SIGNAL).groupby("model")["auc"].mean().dropna()
    if picks_the_best(folder.manifest):
        return max(names, key=lambda name: mean_auc.get(name, -1))
    return next((name for name in names if name in mean_auc), names[0])


def picks_the_best(manifest: Manifest) -> bool:
    """Whether the run is about its best model, as those of formats 1 and 2 were unless they had an external table."""
    return "primary" not in manifest and not manifest["external"]


def in_order_of_choice(manifest: Manifest) -> list[str]:
    """The primary model, and then those that take its place if its fits failed."""
    names = rivals([entry for entry in manifest["models"] if entry["role"] == "model"])
    primary = manifest.get("primary", names[0])
    return [primary, *(name for name in names if name != primary)]


def rivals(models: list[ModelEntry]) -> list[str]:
    """The names of the models that compete to be the best.

    run.json marks a model that is only there for comparison with the key `reference`, which has nothing to do with
    the reference model that gives soft labels. If every model is so marked, all compete.
    """
    competing = [model for model in models if not model.get("reference")]
    return [model["name"] for model in competing or models]


def other_choices(path: Path, taken: str) -> list[str]:
    """For a user who named no model: a sentence on the run's other saved models, or none if there are none."""
    if not path.is_dir():
        return []
    entries = RunFolder.open(path).manifest["models"]
    models = [entry["name"] for entry in entries if entry["role"] == "model"]
    others = [name for name in models if name != taken and model_file(path, name).exists()]
    if not others:
        return []
    return [f"'{taken}' is the model of the run's verdict. --model chooses another: {listing(others)}."]


def model_card(
    model: Model,
    manifest: Manifest,
    read_table: Callable[[ResultTable], pd.DataFrame],
    prevalence: dict[str, dict[str, float]] | None = None,
) -> ModelCard:
    """Gather what a run says of one model and its features.

    `prevalence` is by target and class. By default it is each class's share of the rows.
    """

    def own_rows(table: ResultTable) -> list[Row]:
        frame = read_table(table)
        return json_rows(frame[frame["model"] == model.name].drop(columns="model"))

    metrics = read_table(tables.METRICS)
    class_counts = read_table(tables.CLASS_COUNTS)
    cohort = read_table(tables.COHORT)
    risk_groups = read_table(tables.RISK_GROUPS)
    overall_metrics = metrics[(metrics["model"] == model.name) & (metrics["subgroup"] == "")]
    measured_rows = [row | {"class": "", "metric": f"measured_{row['metric']}"} for row in own_rows(tables.MEASURED)]
    entry = next(entry for entry in manifest["models"] if entry["name"] == model.name)
    return ModelCard(
        tested_with="all the patients at once" if entry.get("fixed") else manifest["scheme"]["words"],
        entry={
            "preset": entry["preset"],
            "select": entry["select"],
            "method": entry["method"],
            "selection": entry["selection"],
            "fixed": entry.get("fixed", False),
        },
        data=_description_for(model, manifest),
        metrics=json_rows(overall_metrics.drop(columns=["model", "subgroup"])) + measured_rows,
        class_counts=json_rows(class_counts[["target", "class", "rows", "patients"]]),
        cohort=json_rows(cohort[cohort["feature"].isin(model.schema.features)]),
        ingredients=json_rows(cohort[cohort["feature"].isin(set(model.features) - set(model.schema.features))]),
        prevalence=prevalence or _shares_of_rows(class_counts),
        is_case_control=manifest.get("prevalence") is not None,
        calibration_groups=own_rows(tables.CALIBRATION),
        horizons=own_rows(tables.HORIZONS),
        zones=own_rows(tables.ZONES),
        risk_cuts=risk_groups.loc[risk_groups["model"] == model.name, "cut"].dropna().tolist(),
    )


def _description_for(model: Model, manifest: Manifest) -> Row:
    """The description of the development table, cut down to the model's own features."""
    description = manifest["data"]
    features = model.schema.features.keys()
    return {
        **description,
        "columns": [column for column in description["columns"] if column["name"] in features],
        "giveaways": [leakage for leakage in description["giveaways"] if features & leakage["columns"]],
        "strongest": [],
        "dominant": [],
        "left_out": [],
        "notes": [],
    }


def _shares_of_rows(class_counts: pd.DataFrame) -> dict[str, dict[str, float]]:
    shares = {}
    for target, counts in class_counts.groupby("target", sort=False):
        fractions = counts["rows"] / counts["rows"].sum()
        shares[target] = dict(zip(counts["class"], fractions.tolist(), strict=True))
    return shares


def json_rows(frame: pd.DataFrame) -> list[Row]:
    """The rows in Python's own types, with None for an empty cell."""
    return json.loads(frame.to_json(orient="records", double_precision=15))
