"""Writing a file whole or not at all, and reading back one that has a format number."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from gastudy.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is wholly on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_new_file(path: Path, content: bytes) -> None:
    """Write a file that the user named, and never over another."""
    if path.exists():
        raise InputError(f"{path}: exists already, and is not overwritten. Choose another name, or delete it.")
    try:
        with replacing(path) as stream:
            stream.write(content)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Choose another place.") from None


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as stream:
        stream.write(text.encode())


def write_json(path: Path, content: Any) -> None:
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
    return InputError(f"{file}: missing, damaged or not written by gastudy. Restore a copy, or run the study again.")
