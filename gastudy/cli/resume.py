"""`gastudy resume`."""

from pathlib import Path
from typing import Annotated

import typer

from gastudy.cli.options import Jobs, Scheduler
from gastudy.cli.run import show_outcome


def resume(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="The folder of a run that did not finish.")],
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Finish a stopped run, doing only what is missing."""
    from gastudy.api import resume_study

    show_outcome(lambda: resume_study(run, jobs=jobs, scheduler=scheduler))
