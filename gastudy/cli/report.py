"""`gastudy report`."""

from pathlib import Path
from typing import Annotated

import typer

from gastudy.cli.options import DEFAULT_RUNS_DIR, RunsDir
from gastudy.errors import InputError
from gastudy.report.formats import Format, choose_format

FormatOption = Annotated[
    Format | None,
    typer.Option("--format", "-f", help="Default: the one that --output's suffix names, else terminal."),
]
OutputOption = Annotated[
    Path | None,
    typer.Option("--output", "-o", metavar="PATH", help="Write to this file. For csv, a folder gets one file a table."),
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")]


def report(
    runs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RUN]...", help="A run folder, or several to compare. Default: the newest."),
    ] = None,
    format: FormatOption = None,
    output: OutputOption = None,
    overwrite: OverwriteOption = False,
    png: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save every figure in this folder, as PNG at 300 dpi.")
    ] = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
) -> None:
    """Show a run's results, write them as a document, or compare runs."""
    from gastudy.cli.console import err, out
    from gastudy.report.contents import DOCUMENT, TERMINAL, compose
    from gastudy.report.output import emit, pictures
    from gastudy.report.run import Run
    from gastudy.storage import write_files
    from gastudy.study.runfolder.folder import RunFolder, newest_run

    format = choose_format(format, output)
    if runs:
        opened = [Run(RunFolder.open(path)) for path in runs]
    elif newest := newest_run(runs_dir):
        opened = [Run(newest)]
        err.print(f"The newest run is {newest.path}", soft_wrap=True)
    else:
        raise InputError(f"{runs_dir}: holds no run. Start one with `gastudy run CONFIG`, or name a run folder.")

    if len(opened) > 1:
        from gastudy.report.comparison import compare

        shown = everything = compare(opened)
    else:
        shown = compose(opened[0], TERMINAL if format == Format.TERMINAL else DOCUMENT)
        everything = compose(opened[0], DOCUMENT) if png and format == Format.TERMINAL else shown
        if format == Format.DOCX:
            output = output or opened[0].folder.path / "report.docx"

    emit(shown, format, output, out, overwrite=overwrite)
    if output:
        err.print(f"Wrote {output}", soft_wrap=True)
    if png:
        files = {png / f"{name}.png": content for name, content in pictures(everything, "png").items()}
        write_files(files, overwrite=overwrite)
        err.print(f"Wrote {len(files)} PNG files to {png}", soft_wrap=True)
