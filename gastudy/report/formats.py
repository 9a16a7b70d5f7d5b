"""The formats of a report, and which one a command line asks for."""

from enum import StrEnum
from pathlib import Path

from gastudy.errors import InputError


class Format(StrEnum):
    """The values of `--format`."""

    TERMINAL = "terminal"
    MARKDOWN = "markdown"
    CSV = "csv"
    LATEX = "latex"
    DOCX = "docx"
    HTML = "html"


FORMAT_OF_SUFFIX = {
    ".txt": Format.TERMINAL,
    ".md": Format.MARKDOWN,
    ".csv": Format.CSV,
    ".tex": Format.LATEX,
    ".docx": Format.DOCX,
    ".html": Format.HTML,
}
# Users may well expect these, so they get a message of their own.
UNSUPPORTED_SUFFIXES = (".xlsx", ".xls", ".doc", ".pdf")


def choose_format(format: str | None, output: Path | None) -> Format:
    """Return the format that was asked for, else the one that the output's suffix names, else the terminal."""
    if output is None:
        return Format(format or Format.TERMINAL)

    suffix = output.suffix.lower()
    if suffix in UNSUPPORTED_SUFFIXES:
        raise InputError(f"{output}: gastudy writes no {output.suffix} report. Use .csv for Excel, or .docx for Word.")

    named = FORMAT_OF_SUFFIX.get(suffix)
    if format:
        # A .txt file may hold any format.
        if named not in (None, format, Format.TERMINAL):
            raise InputError(f"{output}: the name says {named}, but --format says {format}. Change one of them.")
        return Format(format)
    if named is None:
        suffixes = ", ".join(FORMAT_OF_SUFFIX)
        raise InputError(f"{output}: the name gives no format. End it in {suffixes}, or add --format.")
    return named
