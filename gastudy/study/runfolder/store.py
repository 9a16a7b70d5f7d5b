"""Writing a run folder while a run owns it: its creation, its lock, the finished fits and the tables."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import FileLock, Timeout

from gastudy.errors import InputError
from gastudy.model.model import Model
from gastudy.storage import delete_folder, rename, replacing, write_json, write_text
from gastudy.study.runfolder.csv_files import csv_text
from gastudy.study.runfolder.folder import CONFIG, FITS, MANIFEST, model_file
from gastudy.study.runfolder.manifest import Manifest
from gastudy.study.runfolder.result_table import ResultTable, Rows

# A fit's model, permutation, repeat and fold.
FitKey = tuple[str, int, int, int]

_LOCK = ".lock"
# A folder's name holds at most this much of the study's name, which keeps the paths inside it short.
_MOST_NAME_CHARACTERS = 50


def create_run_folder(runs_dir: Path, manifest: Manifest, config_for: Callable[[Path], str]) -> Path:
    """Make a new run folder. It is filled under a hidden name and renamed, so it is never seen half made.

    `config_for` gives the text of config.yaml for the folder that it lies in.
    """
    name = _folder_name(manifest)
    draft = runs_dir / f".{uuid4().hex}"
    try:
        (draft / FITS).mkdir(parents=True)
        write_text(draft / CONFIG, config_for(draft))
        write_json(draft / MANIFEST, manifest)
        return _rename_to_free_name(draft, name)
    except OSError as error:
        raise InputError(
            f"{runs_dir}: cannot make a run folder there ({error.strerror}). Choose another place with --runs-dir."
        ) from None
    finally:
        delete_folder(draft)


def _folder_name(manifest: Manifest) -> str:
    """The start time and the study's name, as in `2027-01-02_143005_septal-defects`."""
    started = datetime.fromisoformat(manifest["started"])
    slug = re.sub(r"[^\w-]+", "-", manifest["name"]).strip("-")[:_MOST_NAME_CHARACTERS]
    return f"{started:%Y-%m-%d_%H%M%S}_{slug or 'study'}"


def _rename_to_free_name(draft: Path, name: str) -> Path:
    """Give the folder this name or, if that is taken, the first free one of `name-2`, `name-3` and so on."""
    path = draft.with_name(name)
    attempt = 1
    while True:
        try:
            # Renaming onto another run's folder fails, since a run folder is never empty.
            rename(draft, path)
            return path
        except OSError:
            if not path.exists():
                raise
        attempt += 1
        path = draft.with_name(f"{name}-{attempt}")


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
        is_complete = not (path / FITS).exists()
        if is_complete:
            with suppress(OSError):
                (path / _LOCK).unlink()


def write_table(run: Path, table: ResultTable, pieces: Iterable[Rows]) -> int:
    """Write a table from its consecutive pieces, and return its number of rows."""
    file = run / table.file
    file.parent.mkdir(exist_ok=True)
    n_rows = 0
    has_header = False
    with replacing(file) as stream:
        for piece in pieces:
            frame = table.frame(piece)
            stream.write(csv_text(table.packed(frame), header=not has_header).encode())
            has_header = True
            n_rows += len(frame)
        if not has_header:
            stream.write(csv_text(table.frame()).encode())
    return n_rows


def write_model(run: Path, model: Model) -> None:
    """Write a model's file."""
    file = model_file(run, model.name)
    file.parent.mkdir(exist_ok=True)
    write_json(file, model.to_dict())


def record_text(record: Mapping[str, object]) -> str:
    """A fit's record as JSON with a line for each of its sections, so that one can be read without the others."""
    lines = []
    for section, content in record.items():
        content_text = json.dumps(content, default=lambda array: array.tolist())
        lines.append(_line_start(section) + content_text)
    return "{\n" + ",\n".join(lines) + "\n}"


def _line_start(section: str) -> str:
    return f'"{section}": '


class FitStore:
    """The records of a run's finished fits, one file each, kept until the run is complete."""

    def __init__(self, run: Path) -> None:
        self.folder = run / FITS

    def save(self, fit: FitKey, text: str) -> None:
        """Keep a record, given as `record_text` made it."""
        write_text(self._file(fit), text)

    def load(self, fit: FitKey, section: str) -> Any:
        """One section of a record; None if it has none."""
        start = _line_start(section)
        with self._file(fit).open(encoding="utf-8") as lines:
            for line in lines:
                if line.startswith(start):
                    return json.loads(line.removeprefix(start).rstrip(",\n"))
        return None

    def has(self, fit: FitKey) -> bool:
        """Whether the fit has a readable record."""
        try:
            return bool(json.loads(self._file(fit).read_bytes()))
        except (FileNotFoundError, ValueError):
            return False

    def discard(self) -> None:
        """Delete every record."""
        delete_folder(self.folder)

    def _file(self, fit: FitKey) -> Path:
        model, permutation, repeat, fold = fit
        return self.folder / f"{model}-{permutation}-{repeat}-{fold}.json"
