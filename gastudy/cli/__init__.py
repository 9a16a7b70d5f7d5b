"""The `gastudy` command. Each command imports what is slow inside its function, so that `--help` is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated, NoReturn

import typer

from gastudy.cli import init, rank_features, report, saved_models, studies
from gastudy.errors import InputError
from gastudy.shell import arguments
from gastudy.study.execution import garbage

_EXIT_BAD_INPUT = 2

# In the order in which `--help` lists them.
COMMANDS = (
    init.init,
    studies.check,
    studies.run,
    studies.resume,
    report.report,
    rank_features.rank_features,
    saved_models.predict,
    saved_models.validate,
    saved_models.export,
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
    garbage.collect_seldom()
    # Freezing the objects skips the last garbage collection, as the program ends.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows would otherwise write a pipe or a log in a code page that lacks most users' letters.
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        try:
            app(arguments(), prog_name="gastudy")
        finally:
            # A failure to write must show here, where it can still be explained.
            sys.stdout.flush()
    except InputError as error:
        _exit_with(error)
    except OSError as error:
        # Such as a full disk under standard output, which Python would try to flush again as it ends.
        sys.stdout = io.StringIO()
        _exit_with(error)


def _exit_with(error: Exception) -> NoReturn:
    from gastudy.cli.console import err

    err.print(f"Error: {error}", soft_wrap=True)
    sys.exit(_EXIT_BAD_INPUT)
