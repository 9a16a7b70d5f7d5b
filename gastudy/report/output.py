"""Send blocks to the terminal or to files, in any format. A writer that is slow to import waits until it is used."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from rich.console import Console

from gastudy.errors import InputError
from gastudy.report.document import Block, Figure, Table
from gastudy.report.formats import Format, choose_format
from gastudy.report.numbering import finished
from gastudy.report.writers.console import print_blocks, to_text
from gastudy.report.writers.latex import to_latex
from gastudy.report.writers.markdown import to_markdown
from gastudy.storage import write_files
from gastudy.terminal import PlainConsole


def emit(
    blocks: Sequence[Block], format: str | None, output: Path | None, console: Console, *, overwrite: bool = False
) -> None:
    """Print the blocks, or write them to `output`, which for CSV may be a folder that gets one file a table.

    Markdown and LaTeX put their figures in a folder beside the file, and leave them out when printed.
    """
    format = choose_format(format, output)
    blocks = finished(blocks)
    if format == Format.CSV and (output is None or output.suffix):
        blocks = _lone_table(blocks) or blocks
    if output:
        write_files(_files(blocks, format, output), overwrite=overwrite)
    elif format == Format.TERMINAL:
        print_blocks(blocks, console)
    elif format == Format.DOCX:
        raise InputError("A Word document cannot be printed. Name its file, as in --output tables.docx.")
    else:
        shown = [block for block in blocks if format == Format.HTML or not isinstance(block, Figure)]
        console.file.write(_text(shown, format, figure_folder=""))


def pictures(blocks: Sequence[Block], kind: Literal["svg", "png"]) -> dict[str, bytes]:
    """Draw every figure, and return the files' contents by figure name."""
    from gastudy.report.drawing import render

    return {block.name: render(block, kind) for block in blocks if isinstance(block, Figure)}


def _lone_table(blocks: Sequence[Block]) -> list[Block]:
    """If there is just one table, return it and say the rest on standard error, so that the CSV is a plain table."""
    tables = [block for block in blocks if isinstance(block, Table)]
    if len(tables) != 1:
        return []
    print_blocks([block for block in blocks if block is not tables[0]], PlainConsole(stderr=True))
    return [*tables]


def _files(blocks: Sequence[Block], format: Format, output: Path) -> dict[Path, bytes]:
    if format == Format.DOCX:
        from gastudy.report.writers.word import to_docx

        return {output: to_docx(blocks, pictures(blocks, "png"))}
    # Without the byte-order mark, Excel garbles every letter outside ASCII.
    encoding = "utf-8-sig" if format == Format.CSV else "utf-8"
    if format == Format.CSV and not output.suffix:
        from gastudy.report.writers.sheets import table_to_csv, to_csv

        tables = {block.name: table_to_csv(block) for block in blocks if isinstance(block, Table)}
        texts = {"text": to_csv([block for block in blocks if not isinstance(block, Table)]), **tables}
        return {output / f"{name}.csv": text.encode(encoding) for name, text in texts.items()}

    folder = re.sub(r"[^\w-]", "_", output.stem) + "_figures"
    files = {output: _text(blocks, format, folder).encode(encoding)}
    if format in (Format.MARKDOWN, Format.LATEX):
        kind: Literal["svg", "png"] = "svg" if format == Format.MARKDOWN else "png"
        files |= {output.parent / folder / f"{name}.{kind}": file for name, file in pictures(blocks, kind).items()}
    return files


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

            return table_to_csv(blocks[0]) if len(blocks) == 1 and isinstance(blocks[0], Table) else to_csv(blocks)
        case _:
            return to_text(blocks)
