"""`gastudy init`."""

from pathlib import Path
from typing import Annotated

import typer

from gastudy.cli.options import Overrides
from gastudy.errors import InputError
from gastudy.shell import command_line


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
    from gastudy.study.config.scaffold import examples, init_example

    if example and not words and not target:
        _say_what_is_next(init_example(example, overrides or [], Path()), has_questions=False)
    elif example or not words:
        raise InputError(
            "Give a table and the column to predict, as in `gastudy init patients.xlsx --target diagnosis`, "
            f"or else --example with one of: {', '.join(examples())}."
        )
    elif not target:
        command = command_line("gastudy", "init", Path(words[0]), "--target", "Final diagnosis")
        raise InputError(f"Name the column to predict, as in: {command}")
    else:
        # In `TABLE --target LAD LCX RCA`, the option takes one word and the rest arrive as arguments.
        table, *more_targets = words
        _init_for_table(Path(table), [*target, *more_targets], overrides or [])


def _init_for_table(table: Path, targets: list[str], overrides: list[str]) -> None:
    """Write the config, and tell how the table was read and what it leaves open."""
    from gastudy.cli.console import err
    from gastudy.data.cohort.overview import introduction
    from gastudy.study.config.scaffold import init_table

    config = init_table(table, targets, overrides, Path())
    for sentence in introduction(config.cohort):
        err.print(sentence, soft_wrap=True)
    for question in config.questions:
        err.print()
        err.print("\n".join(question.lines()), soft_wrap=True)
    _say_what_is_next([config.file], has_questions=bool(config.questions))


def _say_what_is_next(written: list[Path], *, has_questions: bool) -> None:
    """Name the files that were written, of which the first is the config, and the commands to run with it."""
    from gastudy.cli.console import out

    config = written[0]
    steps = [f"answer the questions at the top of {config}"] if has_questions else []
    steps += [command_line("gastudy", "check", config), command_line("gastudy", "run", config)]
    out.print(f"Wrote {' and '.join(map(str, written))}", soft_wrap=True)
    out.print(f"Next: {', then '.join(steps)}", soft_wrap=True)
