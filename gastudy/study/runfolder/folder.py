"""Reading a run folder. It needs nothing outside itself, so it may have been moved."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, cast

import pandas as pd
import yaml

from gastudy.errors import InputError
from gastudy.storage import damaged, read_versioned
from gastudy.study.runfolder import format_1
from gastudy.study.runfolder.format_1_counts import without_small_groups
from gastudy.study.runfolder.manifest import Manifest
from gastudy.study.runfolder.result_table import ResultTable

FORMAT = 3
MANIFEST = "run.json"
CONFIG = "config.yaml"
FITS = "fits"
# The statuses of a run that has ended.
ENDED = ("complete", "failed")
# A run.json that lacks any of these keys is damaged, or is another program's.
_ESSENTIAL_KEYS = {"status", "started", "models", "targets", "data"}


@dataclass(frozen=True)
class RunFolder:
    """A run folder of any format, read as one of today's.

    Attributes
    ----------
    path : Path
    manifest : Manifest
        The contents of run.json.
    config : dict
        The contents of config.yaml.
    """

    path: Path
    manifest: Manifest
    config: dict[str, Any]

    @classmethod
    def open(cls, path: str | Path) -> "RunFolder":
        """Open a run folder. Raises InputError, with the reason, if the path is not one."""
        path = Path(path)
        manifest = _read_manifest(path)
        config = _read_config(path)
        if manifest["format"] == 1:
            manifest = format_1.upgraded_manifest(manifest, config)
        if manifest["status"] != "complete":
            # A run that was killed had no chance to update its count. macOS may give each file a hidden twin.
            manifest["fits_done"] = len(list((path / FITS).glob("[!.]*.json")))
        if manifest["status"] not in ENDED:
            # Any tables there are from an earlier attempt, or are not all written yet.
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
            return self._read_whole(table)
        except OSError as error:
            fault = f"cannot be read ({error.strerror})"
        except ValueError as error:
            fault = str(error).strip()
        raise InputError(
            f"{self.path / table.file}: {fault}. Restore it from a copy of the run folder, or run the study again."
        )

    def _read_whole(self, table: ResultTable) -> pd.DataFrame:
        """Read a table, and raise ValueError if it is not all there."""
        frame = table.read(self.path, self.manifest["format"])
        if self.manifest["format"] == 1:
            return format_1.upgraded_table(table, frame, self.manifest)
        n_written = self.manifest["tables"][table.name]
        if len(frame) != n_written:
            raise ValueError(f"has {len(frame):,} rows, and the run wrote {n_written:,}")
        return frame

    def shareable(self, table: ResultTable) -> pd.DataFrame:
        """A table for a report or a model file: without the counts of one or two patients that format 1 holds."""
        frame = self.table(table)
        return without_small_groups(table, frame) if self.manifest["format"] == 1 else frame


def model_file(run: Path, name: str) -> Path:
    """Where a model refitted on all rows is kept."""
    return run / "models" / f"{name}.json"


def newest_run(runs_dir: str | Path, *, validations: bool = True) -> RunFolder | None:
    """The run that was started last, or None if there is none. With `validations`, a validation counts too."""
    start_times = {}
    # A hidden folder is one that is still being made.
    for file in Path(runs_dir).glob(f"[!.]*/{MANIFEST}"):
        try:
            manifest = _read_manifest(file.parent)
            # Compared as instants: local times go back when the clocks change, and differ between machines.
            started = datetime.fromisoformat(manifest["started"]).timestamp()
        except (InputError, ValueError, TypeError):
            continue
        if validations or not manifest.get("frozen"):
            start_times[file.parent] = started
    if not start_times:
        return None
    return RunFolder.open(max(start_times, key=lambda path: start_times[path]))


def _read_manifest(path: Path) -> Manifest:
    if not (path / MANIFEST).exists():
        problem = f"not a run folder, as it has no {MANIFEST}" if path.exists() else "no such folder"
        raise InputError(f"{path}: {problem}. Give the folder that `gastudy run` printed when it ended.")
    manifest = read_versioned(path / MANIFEST, FORMAT)
    if not _ESSENTIAL_KEYS.issubset(manifest):
        raise damaged(path / MANIFEST)
    return cast(Manifest, manifest)


def _read_config(path: Path) -> dict[str, Any]:
    try:
        config = yaml.safe_load((path / CONFIG).read_bytes())
    except (OSError, yaml.YAMLError):
        config = None
    if not isinstance(config, dict):
        raise damaged(path / CONFIG)
    return config
