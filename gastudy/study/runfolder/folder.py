"""Reading a run folder. It needs nothing outside itself, so it may have been moved."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from gastudy.errors import InputError
from gastudy.storage import damaged, read_versioned
from gastudy.study.runfolder import format_1
from gastudy.study.runfolder.format_1_counts import without_small_groups
from gastudy.study.runfolder.result_table import ResultTable

FORMAT = 2
MANIFEST = "run.json"
CONFIG = "config.yaml"
FITS = "fits"
# The statuses of a run that has ended.
ENDED = ("complete", "failed")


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
            raise damaged(path / CONFIG)
        if manifest["format"] == 1:
            manifest = format_1.upgraded_manifest(manifest, config)
        if manifest["status"] not in ENDED:
            manifest["tables"] = {}
        return cls(path, manifest, config)

    @property
    def is_validation(self) -> bool:
        """Whether a saved model was tested, so that nothing was trained and the config is only a record."""
        return bool(self.manifest.get("frozen"))

    def has(self, table: ResultTable) -> bool:
        """Whether the table's file is there. A folder may well be passed on without its patients' predictions."""
        return (self.path / table.file).exists()

    def table(self, table: ResultTable) -> pd.DataFrame:
        """Read a table. It has no rows only if the run wrote none; any damage is an error."""
        if table.name not in self.manifest["tables"]:
            return table.frame()
        try:
            frame = table.read(self.path, self.manifest["format"])
            if self.manifest["format"] == 1:
                return format_1.upgraded_table(table, frame, self.manifest)
            if len(frame) != (written := self.manifest["tables"][table.name]):
                raise ValueError(f"has {len(frame):,} rows, and the run wrote {written:,}")
        except (OSError, ValueError) as error:
            fault = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else str(error).strip()
            raise InputError(
                f"{self.path / table.file}: {fault}. Restore it from a copy of the run folder, or run the study again."
            ) from None
        return frame

    def shareable(self, table: ResultTable) -> pd.DataFrame:
        """A table as a report or a model file may pass it on. Only format 1 holds more than that."""
        return without_small_groups(table, self.table(table)) if self.manifest["format"] == 1 else self.table(table)


def model_file(run: Path, name: str) -> Path:
    """Where a model refitted on all rows is kept."""
    return run / "models" / f"{name}.json"


def newest_run(runs_dir: str | Path, *, validations: bool = True) -> RunFolder | None:
    """The run that was started last, or None if there is none."""
    started = {}
    for file in Path(runs_dir).glob(f"[!.]*/{MANIFEST}"):
        with suppress(InputError):
            manifest = _read_manifest(file.parent)
            if validations or not manifest.get("frozen"):
                started[file.parent] = manifest["started"]
    return RunFolder.open(max(started, key=started.__getitem__)) if started else None


def _read_manifest(path: Path) -> dict[str, Any]:
    if not (path / MANIFEST).exists():
        problem = f"not a run folder, as it has no {MANIFEST}" if path.exists() else "no such folder"
        raise InputError(f"{path}: {problem}. Give the folder that `gastudy run` printed when it ended.")
    manifest = read_versioned(path / MANIFEST, FORMAT)
    if not {"status", "started", "models", "targets", "data"} <= manifest.keys():
        raise damaged(path / MANIFEST)
    return manifest
