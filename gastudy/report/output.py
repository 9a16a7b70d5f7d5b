"""Send blocks to the terminal or to files, in any format. Slow writers are imported only when they are used."""

import re
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from gastudy.errors import InputError
from gastudy.report.document import Block, Figure, PictureKind, Table
from gastudy.report.formats import Format, choose_format
from gastudy.report.numbering import finished
from gastudy.report.writers.console import print_blocks, to_text
from gastudy.report.writers.latex import to_latex
from gastudy.report.writers.markdown import to_markdown
from gastudy.storage import write_files
from gastudy.terminal import PlainConsole

# Without the byte-order mark, Excel garbles every letter outside ASCII.
CSV_ENCODING = "utf-8-sig"
# The formats that link to their figures, and the kind of file that each needs.
LINKED_PICTURES: dict[Format, PictureKind] = {Format.MARKDOWN: "svg", Format.LATEX: "png"}


def emit(
    blocks: Sequence[Block], format: str | None, output: Path | None, console: Console, *, overwrite: bool = False
) -> None:
    """Print the blocks, or write them to `output`, which for CSV may be a folder that gets one file a table.

    Markdown and LaTeX put their figures in a folder beside the file, and leave them out when printed.
    """
    format = choose_format(format, output)
    blocks = finished(blocks)
    is_folder = output is not None and not output.suffix
    tables = [block for block in blocks if isinstance(block, Table)]
    if format == Format.CSV and not is_folder and len(tables) == 1:
        # The text goes to standard error, so that the CSV is a plain table.
        print_blocks([block for block in blocks if not isinstance(block, Table)], PlainConsole(stderr=True))
        blocks = tables

    if output is None:
        _print(blocks, format, console)
    else:
        write_files(_files(blocks, format, output), overwrite=overwrite)


def pictures(blocks: Sequence[Block], kind: PictureKind) -> dict[str, bytes]:
    """Draw every figure, and return the files' contents by figure name."""
    from gastudy.report.drawing import render

    return {block.name: render(block, kind) for block in blocks if isinstance(block, Figure)}


def _print(blocks: Sequence[Block], format: Format, console: Console) -> None:
    if format == Format.DOCX:
        raise InputError("A Word document cannot be printed. Name its file, as in --output tables.docx.")
    if format == Format.TERMINAL:
        print_blocks(blocks, console)
        return
    if format != Format.HTML:  # Only HTML can embed its figures.
        blocks = [block for block in blocks if not isinstance(block, Figure)]
    console.file.write(_text(blocks, format, figure_folder=""))


def _files(blocks: Sequence[Block], format: Format, output: Path) -> dict[Path, bytes]:
    """Return the content of every file to write."""
    if format == Format.DOCX:
        from gastudy.report.writers.word import to_docx

        return {output: to_docx(blocks, pictures(blocks, "png"))}
    if format == Format.CSV and not output.suffix:
        return _csv_folder(blocks, output)

    # LaTeX and links cannot take every character in a path.
    figure_folder = re.sub(r"[^\w-]", "_", output.stem) + "_figures"
    encoding = CSV_ENCODING if format == Format.CSV else "utf-8"
    files = {output: _text(blocks, format, figure_folder).encode(encoding)}
    if format in LINKED_PICTURES:
        kind = LINKED_PICTURES[format]
        for name, content in pictures(blocks, kind).items():
            files[output.parent / figure_folder / f"{name}.{kind}"] = content
    return files


def _csv_folder(blocks: Sequence[Block], folder: Path) -> dict[Path, bytes]:
    """One file for all the text, and one for each table."""
    from gastudy.report.writers.sheets import table_to_csv, to_csv

    texts = {"text": to_csv([block for block in blocks if not isinstance(block, Table)])}
    for block in blocks:
        if isinstance(block, Table):
            texts[block.name] = table_to_csv(block)
    return {folder / f"{name}.csv": text.encode(CSV_ENCODING) for name, text in texts.items()}


def _text(blocks: Sequence[Block], format: Format, figure_folder: str) -> str:
    match format:
        case Format.MARKDOWN:
            return to_markdown(blocks, figure_folder)
        case Format.LATEX:
            return to_latex(blocks, figure_folder)
        case Format.HTML:
            from gastudy.report.writers.html import to_html

            return to_html(blocks, pictures(blocks, "svg"))
        case Format.CSV:
            from gastudy.report.writers.sheets import table_to_csv, to_csv

            if len(blocks) == 1 and isinstance(blocks[0], Table):
                return table_to_csv(blocks[0])
            return to_csv(blocks)
        case _:
            return to_text(blocks)
