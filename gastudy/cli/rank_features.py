"""`gastudy rank-features`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gastudy.cli.options import DEFAULT_RUNS_DIR, FormatOption, OutputOption, Overrides, OverwriteOption, RunsDir
from gastudy.errors import InputError
from gastudy.report.formats import Format, choose_format
from gastudy.study.config.registry import SELECTORS

if TYPE_CHECKING:
    from gastudy.study.config.study import StudyConfig

Method = StrEnum("Method", list(SELECTORS))  # type: ignore[misc]
TERMINAL_ROWS = 30
DEFAULT_METHOD = "divergence"
DEFAULT_RESAMPLES = 20
# Keys of `data` that are about a config's own target, and hold for no other.
_TARGET_KEYS = ("positive", "classes", "time", "horizon", "competing", "visits")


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
    ] = DEFAULT_RESAMPLES,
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
    from gastudy.study.narrowing import with_complete_cases

    format = choose_format(format, output)
    origin = ""
    if source is None:
        source, origin = _default_source(runs_dir)
    config = _config_of(source, target or [], overrides or [])
    try:
        cohort = load_cohort(config.data, named_by_models=config.columns_named_by_models)
        if config.data.complete_cases:
            complete = with_complete_cases(config, [cohort])
            cohort = load_cohort(complete.data, named_by_models=config.columns_named_by_models)
    except InputError as error:
        if origin:
            raise InputError(f"{origin} {error}") from None
        raise
    narrator = Narrator(quiet=False)
    narrator.say(*config.remarks, *introduction(cohort))

    asked_for = [str(name) for name in method] if method else [DEFAULT_METHOD]
    methods = list(dict.fromkeys(asked_for))
    ranks = ranking.rank_features(cohort, methods, resamples, config.seed, narrator)
    if top is None and format == Format.TERMINAL:
        top = TERMINAL_ROWS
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


def _config_of(source: Path, targets: list[str], overrides: list[str]) -> "StudyConfig":
    """The config of a run folder or a YAML file, or a plain one for a table."""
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
            overrides = _with_other_targets(overrides, targets)
        return load_config(source, overrides)
    if not targets:
        raise InputError(f"{source}: a table needs the column to predict. Add --target COLUMN.")
    return load_config({"data": {"path": source, "target": targets}}, overrides)


def _with_other_targets(overrides: list[str], targets: list[str]) -> list[str]:
    """The user's overrides, preceded by overrides that set the new targets and clear the old target's keys."""
    replacing = [f"data.target={json.dumps(targets, ensure_ascii=False)}"]
    for key in _TARGET_KEYS:
        if not any(override.startswith(f"data.{key}") for override in overrides):
            replacing.append(f"data.{key}=")
    return replacing + overrides
