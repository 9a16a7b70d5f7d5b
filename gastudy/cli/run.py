"""`gastudy run`."""

import signal
from collections.abc import Callable
from typing import TYPE_CHECKING

import typer

from gastudy.cli.options import DEFAULT_RUNS_DIR, Config, Jobs, Overrides, RunsDir, Scheduler

if TYPE_CHECKING:
    from gastudy.api import StudyResults


def run(
    config: Config,
    overrides: Overrides = None,
    jobs: Jobs = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
    scheduler: Scheduler = None,
) -> None:
    """Run a study and write its run folder."""
    from gastudy.api import run_study

    show_outcome(lambda: run_study(config, overrides, jobs=jobs, runs_dir=runs_dir, scheduler=scheduler))


def show_outcome(study: "Callable[[], StudyResults]") -> None:
    """Run a study, print its summary and its folder, and exit with the code for how it ended."""
    from gastudy.cli.console import out

    # A batch system's time limit then ends a run as cleanly as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        results = study()
    except KeyboardInterrupt:
        raise typer.Exit(130) from None

    from gastudy.report.terminal import print_summary

    print_summary(results.folder, out)
    out.print()
    out.print(str(results.path), soft_wrap=True)
    if results.status != "complete":
        raise typer.Exit(1)
