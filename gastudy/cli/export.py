"""`gastudy export`."""

from pathlib import Path
from typing import Annotated

import typer

from gastudy.cli.options import ModelName, SavedRun
from gastudy.errors import InputError


def export(
    run: SavedRun,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A new .html or .xlsx file.")],
    model: ModelName = None,
) -> None:
    """Write a model as an offline page, or a workbook of formulas."""
    from gastudy.cli.console import err
    from gastudy.model.export.about import about
    from gastudy.model.export.calculator import calculator_of
    from gastudy.model.export.page import to_page
    from gastudy.model.export.workbook import to_workbook
    from gastudy.storage import write_new_file
    from gastudy.study.runfolder.models import load_model, other_choices

    writer = {".html": to_page, ".xlsx": to_workbook}.get(output.suffix.lower())
    if writer is None:
        raise InputError(f"{output}: a model is exported as .html or .xlsx. End the name in one of these.")
    fitted = load_model(run, model)
    write_new_file(output, writer(calculator_of(fitted), about(fitted)))
    for sentence in [*([] if model else other_choices(run, fitted.name)), *fitted.describe()]:
        err.print(sentence)
    err.print(f"Wrote {output}", soft_wrap=True)
