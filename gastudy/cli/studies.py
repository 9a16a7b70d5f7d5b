"""The commands that carry out a study: `gastudy check`, `run` and `resume`."""

import signal
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gastudy.cli.options import DEFAULT_RUNS_DIR, Config, Jobs, Overrides, RunsDir, Scheduler

if TYPE_CHECKING:
    from gastudy.api import StudyResults

_EXIT_FIT_FAILED = 1
# What a shell reports for a program that Ctrl-C stopped.
_EXIT_INTERRUPTED = 130


def check(config: Config, overrides: Overrides = None) -> None:
    """Show how the table is read and how long a run will take."""
    from joblib import cpu_count

    from gastudy.cli.console import err, out
    from gastudy.report.preflight import table_blocks, timing_blocks
    from gastudy.report.writers.console import print_blocks
    from gastudy.study.config.study import load_config
    from gastudy.study.fitting import time_models
    from gastudy.study.plan import prepare

    study = prepare(load_config(config, overrides))
    print_blocks(table_blocks(study), out)
    out.print()
    with err.status("Timing one fit of each model"):
        timings = time_models(study)
    print_blocks(timing_blocks(timings, cpu_count()), out)
    if any(timing.failure for timing in timings):
        raise typer.Exit(_EXIT_FIT_FAILED)


def run(
    config: Config,
    overrides: Overrides = None,
    jobs: Jobs = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    scheduler: Scheduler = None,
) -> None:
    """Run a study and write its run folder."""
    from gastudy.api import run_study

    run_and_summarise(lambda: run_study(config, overrides, jobs=jobs, runs_dir=runs_dir, scheduler=scheduler))


def resume(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run that did not finish.")],
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Finish a stopped run, doing only what is missing."""
    from gastudy.api import resume_study

    run_and_summarise(lambda: resume_study(run, jobs=jobs, scheduler=scheduler))


def run_and_summarise(study: "Callable[[], StudyResults]") -> None:
    """Run a study, print its summary and its folder, and exit with the code for how it ended."""
    from gastudy.cli.console import out

    # A batch system's time limit then ends a run as cleanly as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        results = study()
    except KeyboardInterrupt:
        raise typer.Exit(_EXIT_INTERRUPTED) from None

    from gastudy.report.terminal import print_summary

    print_summary(results.folder, out)
    out.print()
    out.print(str(results.path), soft_wrap=True)
    if results.status != "complete":
        raise typer.Exit(_EXIT_FIT_FAILED)
