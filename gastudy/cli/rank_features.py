"""`gastudy rank-features`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gastudy.cli.options import DEFAULT_RUNS_DIR, Overrides, RunsDir
from gastudy.cli.report import FormatOption, OutputOption, OverwriteOption
from gastudy.errors import InputError
from gastudy.report.formats import Format, choose_format
from gastudy.study.config.registry import SELECTORS

if TYPE_CHECKING:
    from gastudy.study.config.study import StudyConfig

Method = StrEnum("Method", list(SELECTORS))  # type: ignore[misc]
TERMINAL_ROWS = 30
# What a config says of its own target holds for no other.
_OF_TARGET = ("positive", "classes", "time", "horizon", "competing")


def rank_features(
    source: Annotated[
        Path | None,
        typer.Argument(
            metavar="[CONFIG | TABLE]",
            help="A study's YAML file, a run folder, or a table with --target. Default: the newest run's table.",
        ),
    ] = None,
    target: Annotated[
        list[str] | None, typer.Option("--target", "-t", metavar="COLUMN", help="The column to predict. Repeatable.")
    ] = None,
    method: Annotated[
        list[Method] | None, typer.Option("--method", "-m", help="Default: divergence. Repeat it to compare methods.")
    ] = None,
    resamples: Annotated[
        int, typer.Option(min=0, metavar="N", help="Resamples of the patients, which show how steady each rank is.")
    ] = 20,
    top: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help=f"Features to list. Default: {TERMINAL_ROWS} in the terminal, else all."),
    ] = None,
    overrides: Overrides = None,
    format: FormatOption = None,
    output: OutputOption = None,
    overwrite: OverwriteOption = False,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
) -> None:
    """Rank a table's features. This describes the data; `run` tests a model."""
    from gastudy.cli.console import err, out
    from gastudy.data.cohort.overview import introduction
    from gastudy.data.intake import load_cohort
    from gastudy.report.output import emit
    from gastudy.report.ranking import ranking_document
    from gastudy.study import ranking
    from gastudy.study.execution.progress import Narrator

    format = choose_format(format, output)
    origin = ""
    if source is None:
        source, origin = _default_source(runs_dir)
    config = _config(source, target or [], overrides or [])
    try:
        cohort = load_cohort(config.data)
    except InputError as error:
        raise InputError(f"{origin} {error}".strip()) from None
    narrator = Narrator(quiet=False)
    narrator.say(*introduction(cohort))

    methods = list(dict.fromkeys(map(str, method or []))) or ["divergence"]
    ranks = ranking.rank_features(cohort, methods, resamples, config.seed, narrator)
    top = top or (TERMINAL_ROWS if format == Format.TERMINAL else None)
    blocks = ranking_document(ranks, cohort, origin=origin, note=config.data.note, resamples=resamples, top=top)
    emit(blocks, format, output, out, overwrite=overwrite)
    if output:
        err.print(f"Wrote {output}", soft_wrap=True)


def _default_source(runs_dir: Path) -> tuple[Path, str]:
    """The newest run, or else the bundled example, and a sentence that says which."""
    from gastudy.study.config.scaffold import examples
    from gastudy.study.runfolder.folder import newest_run

    if newest := newest_run(runs_dir, validations=False):
        return newest.path, f"The table of the newest run, {newest.path.name}."
    return examples()["asd_vsd"], "There is no run yet, so this is the bundled septal-defect example."


def _config(source: Path, targets: list[str], overrides: list[str]) -> "StudyConfig":
    from gastudy.study.config.study import load_config
    from gastudy.study.runfolder.folder import CONFIG, RunFolder

    if not source.exists():
        raise InputError(f"{source}: no such file. Check the path.")
    if source.is_dir():
        if RunFolder.open(source).is_validation:
            raise InputError(f"{source}: a validation keeps no study to rank. Give its table, with --target COLUMN.")
        source /= CONFIG
    if source.suffix.lower() in (".yaml", ".yml"):
        if targets:
            unset = (f"data.{key}=" for key in _OF_TARGET if not any(o.startswith(f"data.{key}") for o in overrides))
            overrides = [f"data.target={json.dumps(targets, ensure_ascii=False)}", *unset, *overrides]
        return load_config(source, overrides)
    if not targets:
        raise InputError(f"{source}: a table needs the column to predict. Add --target COLUMN.")
    return load_config({"data": {"path": source, "target": targets}}, overrides)
