"""The run folder while a run owns it: its creation, its lock, the finished fits and the tables."""

import json
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from gastudy.errors import InputError
from gastudy.model.model import Model
from gastudy.storage import replacing, write_json, write_text
from gastudy.study.runfolder.csv_files import csv_text
from gastudy.study.runfolder.folder import CONFIG, FITS, MANIFEST, model_file
from gastudy.study.runfolder.result_table import ResultTable, Rows

_LOCK = ".lock"


def create_run_folder(runs_dir: Path, manifest: dict[str, Any], config_for: Callable[[Path], str]) -> Path:
    """Make a new run folder. It is filled under a hidden name and renamed, so it is never seen half made.

    `config_for` gives the text of config.yaml for the folder that it lies in.
    """
    slug = re.sub(r"[^\w-]+", "-", manifest["name"]).strip("-")[:50] or "study"
    name = f"{datetime.fromisoformat(manifest['started']):%Y-%m-%d_%H%M%S}_{slug}"
    draft = runs_dir / f".{uuid4().hex}"
    try:
        (draft / FITS).mkdir(parents=True)
        write_text(draft / CONFIG, config_for(draft))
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


def write_table(run: Path, table: ResultTable, pieces: Iterable[Rows]) -> int:
    """Write a table from its consecutive pieces, and return its number of rows."""
    (run / table.file).parent.mkdir(exist_ok=True)
    length = 0
    with replacing(run / table.file) as stream:
        for frame in map(table.frame, pieces):
            stream.write(csv_text(table.packed(frame), header=not stream.tell()).encode())
            length += len(frame)
        if not stream.tell():
            stream.write(csv_text(table.frame()).encode())
    return length


def write_model(run: Path, model: Model) -> None:
    """Write a model's file."""
    model_file(run, model.name).parent.mkdir(exist_ok=True)
    write_json(model_file(run, model.name), model.to_dict())


def packed(record: Mapping[str, object]) -> str:
    """A fit's record as JSON with a line for each of its parts, so that one can be read without the others."""
    parts = (f'"{part}": {json.dumps(value, default=lambda array: array.tolist())}' for part, value in record.items())
    return "{\n" + ",\n".join(parts) + "\n}"


class FitStore:
    """The records of a run's finished fits, one file each, kept until the run is complete. A fit is a tuple."""

    def __init__(self, run: Path) -> None:
        self.folder = run / FITS

    def save(self, fit: tuple, record: str) -> None:
        write_text(self._file(fit), record)

    def load(self, fit: tuple, part: str) -> Any:
        """That part of a record; None if it has none."""
        start = f'"{part}": '
        with self._file(fit).open() as lines:
            return next(
                (json.loads(line[len(start) :].rstrip(",\n")) for line in lines if line.startswith(start)), None
            )

    def has(self, fit: tuple) -> bool:
        """Whether the fit has a readable record."""
        try:
            return bool(json.loads(self._file(fit).read_bytes()))
        except (FileNotFoundError, ValueError):
            return False

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def _file(self, fit: tuple) -> Path:
        return self.folder / f"{'-'.join(map(str, fit))}.json"
