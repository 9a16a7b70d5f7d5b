"""Writing a file whole or not at all, and reading back one that has a format number."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from gastudy.errors import InputError

# Windows refuses to rename or delete what another program has open, as a virus scanner or a syncing service has for
# a moment with every new file. These are the seconds to wait after each refusal.
_PAUSES_FOR_OTHER_PROGRAMS = (0.01, 0.05, 0.25, 1.0) if sys.platform == "win32" else ()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is wholly on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        rename(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def rename(source: Path, target: Path) -> None:
    """Rename a file or a folder in one step. A file replaces any other; a folder never replaces one with contents."""
    _patiently(lambda: source.replace(target))


def delete_folder(folder: Path) -> None:
    """Delete a folder, if it is there, or as much of it as the system allows."""
    with suppress(OSError):
        _patiently(lambda: shutil.rmtree(folder))
    # The attempts above stop at the first file that is refused.
    shutil.rmtree(folder, ignore_errors=True)


def _patiently(change: Callable[[], object]) -> None:
    """Rename or delete something, and try again while another program has it open."""
    for seconds in _PAUSES_FOR_OTHER_PROGRAMS:
        try:
            change()
            return
        except PermissionError:
            time.sleep(seconds)
    change()


def write_new_file(path: Path, content: bytes) -> None:
    """Write a file that the user named, and never over another."""
    # Unlike `Path.exists`, this sees a link whose target is away.
    if os.path.lexists(path):
        raise InputError(f"{path}: exists already, and is not overwritten. Choose another name, or delete it.")
    with _explaining_failure(path, advice="Choose another place."):
        write_bytes(path, content)


def write_files(files: Mapping[Path, bytes], *, overwrite: bool) -> None:
    """Write the files of a command that has `--overwrite`, with their folders; or none, if one is in the way."""
    for path in files:
        if path.is_dir():
            raise InputError(f"{path}: this is a folder. Give --output the name of a file.")
        if path.exists() and not overwrite:
            raise InputError(f"{path}: this file exists. Choose another name, or add --overwrite to replace it.")
    for path, content in files.items():
        with _explaining_failure(path, advice="Close it, or write elsewhere."):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_bytes(path, content)


@contextmanager
def _explaining_failure(path: Path, advice: str) -> Iterator[None]:
    """Turn the system's refusal to write a file into a message for the user."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). {advice}") from None


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file atomically."""
    with replacing(path) as stream:
        stream.write(content)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    write_bytes(path, text.encode())


def write_json(path: Path, content: object) -> None:
    """Write readable JSON atomically."""
    write_text(path, json.dumps(content, ensure_ascii=False, indent=1) + "\n")


def read_versioned(file: Path, newest_format: int) -> dict[str, Any]:
    """Read a JSON file with a `format` number, refusing one that is damaged or from a later gastudy."""
    try:
        content = json.loads(file.read_bytes())
        is_newer = content["format"] > newest_format
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}). Check the path and its permissions.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise damaged(file) from error
    if is_newer:
        raise InputError(
            f"{file}: written in format {content['format']} by a newer gastudy; this one reads format "
            f"{newest_format}. Upgrade gastudy."
        )
    return content


def damaged(file: Path) -> InputError:
    """The error for a file that gastudy should have written, and cannot make sense of."""
    return InputError(f"{file}: missing, damaged or not written by gastudy. Restore a copy, or run the study again.")
