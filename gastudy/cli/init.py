"""`gastudy init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from gastudy.cli.options import Overrides
from gastudy.errors import InputError


def init(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="TABLE", help="Your table: CSV, xlsx, xls, ods, sav or dta.")
    ] = None,
    target: Annotated[
        list[str] | None,
        typer.Option("--target", metavar="COLUMN...", help="The column to predict; several make a multi-label study."),
    ] = None,
    example: Annotated[
        str | None, typer.Option(metavar="NAME", help="Copy a bundled example, such as asd_vsd, and its table.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Write a commented config into the current folder."""
    from gastudy.cli.console import err, out
    from gastudy.data.cohort.overview import introduction, leakage_warnings
    from gastudy.data.cohort.questions import Question
    from gastudy.study.config import scaffold

    questions: list[Question] = []
    if example and not (words or target):
        written = scaffold.init_example(example, overrides or [], Path())
    elif words and target and not example:
        # In `TABLE --target LAD LCX RCA`, the option takes one word and the rest arrive as arguments.
        file, cohort, questions = scaffold.init_table(Path(words[0]), [*target, *words[1:]], overrides or [], Path())
        for sentence in [*introduction(cohort), *map(" ".join, leakage_warnings(cohort.description))]:
            err.print(sentence, soft_wrap=True)
        for question in questions:
            err.print("\n".join(["", *question.lines()]), soft_wrap=True)
        written = [file]
    elif words and not example:
        table = shlex.quote(words[0])
        raise InputError(f'Name the column to predict, as in: gastudy init {table} --target "Final diagnosis"')
    else:
        raise InputError(
            "Give a table and the column to predict, as in `gastudy init patients.xlsx --target diagnosis`, "
            f"or else --example with one of: {', '.join(scaffold.examples())}."
        )
    config = shlex.quote(str(written[0]))
    out.print(f"Wrote {' and '.join(map(str, written))}", soft_wrap=True)
    first = f"answer the questions at the top of {config}, then " if questions else ""
    out.print(f"Next: {first}gastudy check {config}, then gastudy run {config}", soft_wrap=True)
