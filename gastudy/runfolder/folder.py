"""Reading a run folder. It needs nothing outside itself, so it may have been moved."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from gastudy.errors import InputError
from gastudy.runfolder.csv_files import read_csv

FORMAT = 1
MANIFEST = "run.json"
CONFIG = "config.yaml"
FITS = "fits"

# Columns that hold users' names and labels, which may look like numbers.
_LABELS = frozenset(
    {"model", "baseline", "target", "class", "actual", "predicted", "id", "subgroup", "feature", "features"}
    | {"level", "reference", "address", "inequality", "x_label", "y_label", "stop_reason", "column"}
)
_NUMBERS = {"tables/calibration": {"predicted"}}


@dataclass(frozen=True)
class RunFolder:
    """A run folder.

    Attributes
    ----------
    path : Path
    manifest : dict
        The contents of run.json.
    config : dict
        The contents of config.yaml.
    """

    path: Path
    manifest: dict[str, Any]
    config: dict[str, Any]

    @classmethod
    def open(cls, path: str | Path) -> "RunFolder":
        """Open a run folder, or say why it is none."""
        path = Path(path)
        manifest = _read_manifest(path)
        if manifest["status"] != "complete":
            # A run that was killed had no chance to update its count.
            manifest["fits_done"] = sum(1 for _ in (path / FITS).glob("*.json"))
        try:
            config = yaml.safe_load((path / CONFIG).read_bytes())
        except (OSError, yaml.YAMLError):
            config = None
        if not isinstance(config, dict):
            raise _damaged(path / CONFIG)
        return cls(path, manifest, config)

    def table(self, name: str) -> pd.DataFrame:
        """Read a table such as "metrics" or "tables/front"; it is empty if the run has no such table."""
        file = self.path / f"{name}.csv"
        try:
            return read_csv(file, _LABELS - _NUMBERS.get(name, set()))
        except FileNotFoundError:
            return pd.DataFrame()
        except (OSError, ValueError) as error:
            raise _damaged(file) from error

    def model_file(self, name: str) -> Path:
        """Where the model refitted on all rows is kept."""
        return self.path / "models" / f"{name}.json"


def newest_run(runs_dir: str | Path) -> RunFolder | None:
    """The run that was started last, or None if there is none."""
    started = {}
    for file in Path(runs_dir).glob(f"[!.]*/{MANIFEST}"):
        with suppress(InputError):
            started[file.parent] = _read_manifest(file.parent)["started"]
    return RunFolder.open(max(started, key=started.__getitem__)) if started else None


def read_versioned(file: Path, newest_format: int) -> dict[str, Any]:
    """Read a JSON file with a `format` number, refusing one that is damaged or from a later gastudy."""
    try:
        content = json.loads(file.read_bytes())
        is_newer = content["format"] > newest_format
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}). Check the path and its permissions.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise _damaged(file) from error
    if is_newer:
        raise InputError(
            f"{file}: written in format {content['format']} by a newer gastudy; this one reads format "
            f"{newest_format}. Upgrade gastudy."
        )
    return content


def _read_manifest(path: Path) -> dict[str, Any]:
    if not (path / MANIFEST).exists():
        problem = f"not a run folder, as it has no {MANIFEST}" if path.exists() else "no such folder"
        raise InputError(f"{path}: {problem}. Give the folder that `gastudy run` printed when it ended.")
    manifest = read_versioned(path / MANIFEST, FORMAT)
    if not {"status", "started", "models", "targets", "data"} <= manifest.keys():
        raise _damaged(path / MANIFEST)
    return manifest


def _damaged(file: Path) -> InputError:
    return InputError(f"{file}: missing, damaged or not written by gastudy. Restore a copy, or run the study again.")
