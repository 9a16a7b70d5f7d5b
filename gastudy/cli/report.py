"""`gastudy report`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gastudy.cli.options import DEFAULT_RUNS_DIR, FormatOption, OutputOption, OverwriteOption, RunsDir
from gastudy.errors import InputError
from gastudy.report.formats import Format, choose_format

if TYPE_CHECKING:
    from gastudy.report.run import Run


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
    from gastudy.report.contents import DOCUMENT, MANUSCRIPT, TERMINAL, compose
    from gastudy.report.output import emit, pictures
    from gastudy.storage import write_files

    format = choose_format(format, output)
    opened = _open_runs(runs or [], runs_dir)
    if len(opened) > 1:
        from gastudy.report.comparison import compare

        blocks = compare(opened)
        blocks_with_figures = blocks
    else:
        (run,) = opened
        contents = {Format.TERMINAL: TERMINAL, Format.DOCX: MANUSCRIPT, Format.LATEX: MANUSCRIPT}
        blocks = compose(run, contents.get(format, DOCUMENT))
        # The terminal's report is a short one, while --png saves every figure of the document.
        blocks_with_figures = compose(run, DOCUMENT) if png and format == Format.TERMINAL else blocks
        if format == Format.DOCX and output is None:
            output = run.folder.path / "report.docx"

    emit(blocks, format, output, out, overwrite=overwrite)
    if output:
        err.print(f"Wrote {output}", soft_wrap=True)
    if png:
        files = {png / f"{name}.png": content for name, content in pictures(blocks_with_figures, "png").items()}
        write_files(files, overwrite=overwrite)
        err.print(f"Wrote {len(files)} PNG files to {png}", soft_wrap=True)


def _open_runs(folders: list[Path], runs_dir: Path) -> list["Run"]:
    """The runs in these folders, or else the newest one."""
    from gastudy.cli.console import err
    from gastudy.report.run import Run
    from gastudy.study.runfolder.folder import RunFolder, newest_run

    if folders:
        return [Run(RunFolder.open(path)) for path in folders]
    newest = newest_run(runs_dir)
    if newest is None:
        raise InputError(f"{runs_dir}: holds no run. Start one with `gastudy run CONFIG`, or name a run folder.")
    run = Run(newest)
    err.print(f"The newest run is {newest.path}", soft_wrap=True)
    return [run]
