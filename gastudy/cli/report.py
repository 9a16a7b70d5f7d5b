"""`gastudy report`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gastudy.cli.options import DEFAULT_RUNS_DIR, FormatOption, OutputOption, OverwriteOption, RunsDir
from gastudy.errors import InputError
from gastudy.report.formats import Format, choose_format

if TYPE_CHECKING:
    from gastudy.study.runfolder.folder import RunFolder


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
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A config whose data.columns give labels and units.")
    ] = None,
    runs_dir: RunsDir = DEFAULT_RUNS_DIR,
) -> None:
    """Show a run's results, write them as a document, or compare runs."""
    from gastudy.cli.console import err, out
    from gastudy.report.contents import DOCUMENT, MANUSCRIPT, TERMINAL, compose
    from gastudy.report.output import emit, pictures
    from gastudy.report.run import Run
    from gastudy.storage import write_files

    format = choose_format(format, output)
    is_for_journal = format in (Format.DOCX, Format.LATEX)
    folders = _open_folders(runs or [], runs_dir)
    opened = [Run(_with_labels(folder, labels) if labels else folder) for folder in folders]
    if len(opened) > 1:
        from gastudy.report.comparison import compare, compare_for_journal

        blocks = compare_for_journal(opened) if is_for_journal else compare(opened)
        blocks_with_figures = blocks
    else:
        (run,) = opened
        for_the_user = TERMINAL if format == Format.TERMINAL else DOCUMENT
        blocks = compose(run, MANUSCRIPT if is_for_journal else for_the_user)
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


def _open_folders(paths: list[Path], runs_dir: Path) -> list["RunFolder"]:
    """These run folders, or else the newest one."""
    from gastudy.cli.console import err
    from gastudy.study.runfolder.folder import RunFolder, newest_run

    if paths:
        return [RunFolder.open(path) for path in paths]
    newest = newest_run(runs_dir)
    if newest is None:
        raise InputError(f"{runs_dir}: holds no run. Start one with `gastudy run CONFIG`, or name a run folder.")
    err.print(f"The newest run is {newest.path}", soft_wrap=True)
    return [newest]


def _with_labels(folder: "RunFolder", file: Path) -> "RunFolder":
    """The folder as if its study had had this file's labels and units. Nothing on disk is changed."""
    from gastudy.data.cohort.schema import Schema
    from gastudy.model.export.labels import labelled
    from gastudy.study.config.study import column_labels

    if "schema" not in folder.manifest:
        raise InputError(f"{folder.path}: a run of gastudy 0.1 cannot take --labels. Run its study again with them.")
    schema = labelled(Schema.from_dict(folder.manifest["schema"]), column_labels(file, []))
    manifest = folder.manifest.copy()
    manifest["schema"] = schema.to_dict()
    return replace(folder, manifest=manifest)
