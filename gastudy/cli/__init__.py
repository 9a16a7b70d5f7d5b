"""The `gastudy` command. Each command imports what is slow inside its function, so that `--help` is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from gastudy.cli import check, export, init, predict, rank_features, report, resume, run, validate
from gastudy.errors import InputError

COMMANDS = (
    init.init,
    check.check,
    run.run,
    resume.resume,
    report.report,
    rank_features.rank_features,
    predict.predict,
    validate.validate,
    export.export,
)

app = typer.Typer(
    help="Find the few clinical measurements that matter, evolve small neural classifiers, and test them honestly.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # Typer's own tracebacks can show local variables, which hold patient data.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in COMMANDS:
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"gastudy {version('gastudy')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Declares the options that come before any command."""


def main() -> None:
    """Run the command line; bad input ends in one message and exit code 2."""
    # By default, collecting garbage would be a tenth of a command's time, most of it as libraries load and unload.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would otherwise write a pipe in a code page that lacks most users' letters.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        try:
            app(prog_name="gastudy")
        finally:
            sys.stdout.flush()
    except (InputError, OSError) as error:
        if isinstance(error, OSError):
            # Such as a full disk under standard output, which Python would try to flush again as it ends.
            sys.stdout = io.StringIO()
        from gastudy.cli.console import err

        err.print(f"Error: {error}", soft_wrap=True)
        sys.exit(2)
