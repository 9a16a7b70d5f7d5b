"""`gastudy validate`."""

from pathlib import Path
from typing import Annotated

import typer

from gastudy.cli.options import DEFAULT_RUNS_DIR, ModelName, RunsDir, SavedRun, TableOverrides
from gastudy.cli.run import show_outcome


def validate(
    run: SavedRun,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="Other patients, with their outcomes.")],
    model: ModelName = None,
    overrides: TableOverrides = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
) -> None:
    """Test a saved model on a new labelled table, with no refitting."""
    from gastudy.api import validate_model

    show_outcome(lambda: validate_model(run, table, overrides, model=model, runs_dir=runs_dir))
