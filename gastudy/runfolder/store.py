"""The run folder while a run owns it: its creation, its lock, run.json and the finished fits."""

import json
import os
import platform
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from gastudy.errors import InputError
from gastudy.files import write_json, write_text
from gastudy.runfolder.folder import CONFIG, FITS, FORMAT, MANIFEST
from gastudy.study.plan import Fit, Study

# Another version of any of these can change a fit's numbers.
NUMERICAL_PACKAGES = ("gastudy", "numpy", "scipy", "scikit-learn", "deap")
_LOCK = ".lock"


def package_versions() -> dict[str, str]:
    """The versions of Python and of the packages that results depend on."""
    return {"python": platform.python_version()} | {name: version(name) for name in (*NUMERICAL_PACKAGES, "pandas")}


def new_manifest(study: Study) -> dict[str, Any]:
    """run.json as it stands before the first fit."""
    config = study.config
    return {
        "format": FORMAT,
        "status": "running",
        "name": config.name,
        "note": config.data.note,
        "started": datetime.now().astimezone().isoformat(timespec="microseconds"),
        "finished": None,
        "seconds": 0.0,
        "versions": package_versions(),
        "settings_sha256": config.sha256(),
        "splits_sha256": study.splits_sha256(),
        "fits_planned": len(study.fits()),
        "fits_done": 0,
        "failures": [],
        "targets": [vars(target) for target in study.cohort.targets],
        "models": [
            {
                "name": name,
                "role": recipe.role,
                "type": recipe.classifier.name,
                "preset": recipe.classifier.settings.get("preset"),
                "select": recipe.selector and recipe.selector.name,
                "calibrated": None,
                "threshold": None,
                "features": None,
            }
            for name, recipe in config.recipes.items()
        ],
        "data": study.cohort.description,
        "external": study.external and study.external.description,
    }


def create_run_folder(runs_dir: Path, study: Study, manifest: dict[str, Any]) -> Path:
    """Make a new run folder. It is filled under a hidden name and renamed, so it is never seen half made."""
    slug = re.sub(r"[^\w-]+", "-", study.config.name).strip("-")[:50] or "study"
    name = f"{datetime.fromisoformat(manifest['started']):%Y-%m-%d_%H%M%S}_{slug}"
    draft = runs_dir / f".{uuid4().hex}"
    try:
        (draft / FITS).mkdir(parents=True)
        write_text(draft / CONFIG, study.config.to_yaml(draft))
        write_json(draft / MANIFEST, manifest)
        for attempt in count(1):
            path = runs_dir / (name if attempt == 1 else f"{name}-{attempt}")
            try:
                # Renaming onto another run's folder fails, since that is never empty.
                draft.rename(path)
                break
            except OSError:
                if not path.exists():
                    raise
    except OSError as error:
        raise InputError(
            f"{runs_dir}: cannot make a run folder there ({error.strerror}). Choose another place with --runs-dir."
        ) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return path


@contextmanager
def owning(path: Path) -> Iterator[None]:
    """Keep other processes out of a run folder. The system frees the lock if this process dies."""
    lock = FileLock(path / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{path}: another process is working on this run. Wait for it, or stop it first.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Copy it to where you can write.") from None
    try:
        yield
    finally:
        lock.release()
        if not (path / FITS).exists():
            with suppress(OSError):
                (path / _LOCK).unlink()


class FitStore:
    """The records of a run's finished fits, one file each, kept until the run is complete."""

    def __init__(self, run: Path) -> None:
        self.folder = run / FITS

    def save(self, fit: Fit, record: str) -> None:
        write_text(self._file(fit), record)

    def load(self, fit: Fit) -> dict[str, Any]:
        return json.loads(self._file(fit).read_bytes())

    def finished(self, fits: list[Fit]) -> set[Fit]:
        """Those of the fits that have a readable record."""
        self.folder.mkdir(exist_ok=True)
        present, finished = set(os.listdir(self.folder)), set()  # noqa: PTH208
        for fit in fits:
            if self._file(fit).name in present:
                with suppress(ValueError):
                    self.load(fit)
                    finished.add(fit)
        return finished

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _file(self, fit: Fit) -> Path:
        return self.folder / f"{fit.model}-{fit.permutation}-{fit.repeat}-{fit.fold}.json"
