"""Blocks in a terminal. Everything is printed as `Text`, so that brackets and colons in a name are never markup."""

import io
from collections.abc import Sequence
from textwrap import TextWrapper

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from gastudy.report.document import Block, Bullets, Figure, Heading, Paragraph, Table
from gastudy.report.writers.columns import fit_terminal

LONGEST_LINE = 100
STYLES = {"plain": "", "verdict": "", "warning": "yellow", "note": "dim"}
# A rule under the header and nothing else; the one-space divider and one space of padding make the gap.
RULED = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


def print_blocks(blocks: Sequence[Block], console: Console) -> None:
    """Print text and tables; figures are left out."""

    def say(text: str, style: str = "", bold: int = 0, bullet: str = "") -> None:
        # Words are left whole, so that a path or an interval can be copied.
        wrapper = TextWrapper(min(console.width, LONGEST_LINE), bullet, " " * len(bullet))
        wrapper.break_long_words = wrapper.break_on_hyphens = False
        styled = Text(wrapper.fill(text), style)
        styled.stylize("bold", 0, bold)
        console.print(styled, soft_wrap=True)

    shown = [block for block in blocks if not isinstance(block, Figure)]
    for before, block in zip([None, *shown], shown, strict=False):
        # The title and the verdict's answers follow closely, so that all fit on the first screen.
        is_close = all(isinstance(one, Paragraph) and one.tone == "verdict" for one in (before, block))
        if before and not is_close and not (isinstance(before, Heading) and before.level == 1):
            console.print()
        match block:
            case Heading():
                say(block.text, "bold underline" if block.level < 3 else "bold")
            case Paragraph():
                say(str(block), STYLES[block.tone], bold=len(block.lead))
            case Bullets():
                for item in block.items:
                    say(item, bullet="- ")
            case Table():
                say(block.caption, "bold")
                for position, (part, widths) in enumerate(fit_terminal(block, console.width)):
                    if position:
                        console.print()
                    console.print(_grid(part, widths))
                if block.note:
                    say(block.note, STYLES["note"])


def to_text(blocks: Sequence[Block]) -> str:
    """Return what `print_blocks` prints, without colours."""
    file = io.StringIO()
    print_blocks(blocks, Console(file=file, width=LONGEST_LINE, color_system=None))
    return file.getvalue()


def _grid(table: Table, widths: list[int]) -> Grid:
    grid = Grid(box=RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for header, width, is_numeric in zip(table.columns, widths, table.numeric, strict=True):
        grid.add_column(Text(header), justify="right" if is_numeric else "left", overflow="fold", width=width)
    for row in table.rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    return grid
