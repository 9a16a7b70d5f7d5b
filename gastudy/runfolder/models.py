"""Finding a model in a run folder."""

from pathlib import Path

from gastudy.errors import InputError
from gastudy.model.model import Model, read_model
from gastudy.runfolder import tables
from gastudy.runfolder.folder import RunFolder, model_file
from gastudy.tables.labels import suggestion


def load_model(path: str | Path, name: str | None = None) -> Model:
    """Load a fitted model. It needs neither the training table nor scikit-learn.

    Parameters
    ----------
    path : path
        A model's JSON file, or a run folder.
    name : str, optional
        Which of a run's models. By default, the one with the highest held-out AUC, baselines aside.
    """
    file = Path(path)
    if file.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{file}: is a config, and holds no model. Give the folder that `gastudy run` printed.")
    if not file.is_file() and file.suffix != ".json":
        file = _file_in_run(RunFolder.open(file), name)
    model = read_model(file)
    if name not in (None, model.name):
        raise InputError(f"{file}: holds the model '{model.name}', not '{name}'. Give the run folder instead.")
    return model


def _file_in_run(folder: RunFolder, name: str | None) -> Path:
    roles = {model["name"]: model["role"] for model in folder.manifest["models"]}
    if name is not None and name not in roles:
        raise InputError(f"{folder.path}: has no model '{name}'. {suggestion(name, list(roles))}")
    name = name or _best_model(folder, [model for model, role in roles.items() if role == "model"])
    file = model_file(folder.path, name)
    if not file.exists() and folder.manifest["status"] != "complete":
        raise InputError(f"{folder.path}: the run did not finish, so '{name}' was not saved. Use `gastudy resume`.")
    if not file.exists() and roles[name] == "baseline":
        raise InputError(f"{folder.path}: the baseline '{name}' is for comparison and is not saved. Choose another.")
    return file


def _best_model(folder: RunFolder, names: list[str]) -> str:
    """By its mean AUC over the targets."""
    auc = folder.table(tables.SIGNAL).groupby("model")["auc"].mean().dropna()
    return max(names, key=lambda name: auc.get(name, -1))
