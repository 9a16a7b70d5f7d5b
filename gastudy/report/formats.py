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


SUFFIXES = dict(zip(Format, (".txt", ".md", ".csv", ".tex", ".docx", ".html"), strict=True))


def choose_format(format: str | None, output: Path | None) -> Format:
    """Return the format that was asked for, else the one that the output's suffix names, else the terminal."""
    named = next((key for key, suffix in SUFFIXES.items() if output and output.suffix.lower() == suffix), None)
    if output and output.suffix.lower() in (".xlsx", ".xls", ".doc", ".pdf"):
        raise InputError(f"{output}: gastudy writes no {output.suffix} report. Use .csv for Excel, or .docx for Word.")
    if format and named and named not in (format, Format.TERMINAL):
        raise InputError(f"{output}: the name says {named}, but --format says {format}. Change one of them.")
    if output and not (format or named):
        raise InputError(
            f"{output}: the name gives no format. End it in {', '.join(SUFFIXES.values())}, or add --format."
        )
    return Format(format or named or Format.TERMINAL)
