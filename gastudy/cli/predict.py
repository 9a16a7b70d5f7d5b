"""`gastudy predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gastudy.cli.options import ModelName, SavedRun, TableOverrides
from gastudy.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from gastudy.report.document import Table


def predict(
    run: SavedRun,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="New patients, with the columns that the model uses.")],
    model: ModelName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="A new .csv or .xlsx file. Default: print.")
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet to read from a workbook.")] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="The table's encoding, as in cp1254.")] = None,
    overrides: TableOverrides = None,
) -> None:
    """Predict new patients with a run's model."""
    from gastudy.cli.console import err, out
    from gastudy.storage import write_new_file
    from gastudy.study.config.tables import table_settings
    from gastudy.study.runfolder.csv_files import csv_text, xlsx_bytes
    from gastudy.study.runfolder.models import load_model, other_choices

    if output and output.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{output}: predictions are written as .csv or .xlsx. End the name in one of these.")
    fitted = load_model(run, model)
    predictions = fitted.predict(table, sheet=sheet, encoding=encoding, data=table_settings(overrides))
    if output is None and sys.stdout.isatty():
        from gastudy.report.writers.console import print_blocks

        print_blocks([_for_reading(predictions)], out)
    elif output is None:
        sys.stdout.write(csv_text(predictions))
    else:
        is_workbook = output.suffix.lower() == ".xlsx"
        write_new_file(output, xlsx_bytes(predictions) if is_workbook else csv_text(predictions).encode())
    choices = [] if model else other_choices(run, fitted.name)
    for sentence in [*predictions.attrs["notes"], *choices, *fitted.describe()]:
        err.print(sentence)
    if flagged := predictions.loc[predictions["flags"] != "", "row"].nunique():
        err.print(f"Flagged: {flagged} of {predictions['row'].nunique()} rows. The `flags` column says why.")
    if output:
        err.print(f"Wrote {output}", soft_wrap=True)


def _for_reading(predictions: "pd.DataFrame") -> "Table":
    """The predictions without their empty columns, and with rounded probabilities."""
    from gastudy.report.document import Number, Table

    shown = predictions.loc[:, (predictions != "").any()]
    rows = [
        [Number(cell, ".3f") if isinstance(cell, float) else cell for cell in row.values()]
        for row in shown.to_dict("records")
    ]
    return Table("predictions", "Predictions", list(shown), rows)
