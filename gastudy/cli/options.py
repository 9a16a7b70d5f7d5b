"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from gastudy.errors import InputError
from gastudy.report.formats import Format
from gastudy.shell import command_line

DEFAULT_RUNS_DIR = Path("runs")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".sav", ".dta", ".sas7bdat", ".xpt")


def _refuse_a_table(path: Path) -> Path:
    """Catch a table that was given in place of a config."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        command = command_line("gastudy", "init", path, "--target", "COLUMN")
        raise InputError(f"{path}: is a table, and this command needs a study's YAML file. To write one: {command}")
    return path


Config = Annotated[Path, typer.Argument(metavar="CONFIG", callback=_refuse_a_table, help="The study's YAML file.")]
SavedRun = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or one of its model files.")]
ModelName = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="Default: the one that the verdict is about.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a config key, as in evaluation.repeats=2. Repeatable."),
]
TableOverrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="data.KEY=VALUE", help="How to read this table, as in data.columns.crp.scale=10."),
]
RunsDir = Annotated[Path, typer.Option("--runs-dir", metavar="DIR", help="The folder that holds run folders.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", metavar="N", help="Worker processes. Default: every core, unless the study is small."),
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run the fits on this Dask cluster. The table is sent there."),
]
FormatOption = Annotated[
    Format | None,
    typer.Option("--format", "-f", help="Default: the one that --output's suffix names, else terminal."),
]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="PATH", help="Write to this file. For csv, a folder gets one file a table."),
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")]
