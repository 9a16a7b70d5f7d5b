"""Blocks in a terminal. Everything is printed as `Text`, so that brackets and colons in a name are never markup."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from gastudy.report.document import Block, Bullets, Heading, Paragraph, Table
from gastudy.report.writers.columns import fit_terminal

LONGEST_LINE = 100
STYLES = {"plain": "", "verdict": "", "warning": "yellow", "note": "dim"}
# A rule under the header and nothing else; the one-space divider and one space of padding make the gap.
RULED = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


def print_blocks(blocks: Sequence[Block], console: Console) -> None:
    """Print text and tables; figures are left out."""

    def say(text: Text, first: str = "", later: str = "") -> None:
        for number, line in enumerate(text.wrap(console, min(console.width, LONGEST_LINE) - len(first))):
            line.rstrip()
            console.print(Text(later if number else first) + line)

    for block in blocks:
        match block:
            case Heading():
                say(Text(block.text, "bold underline" if block.level < 3 else "bold"))
            case Paragraph():
                text = Text(str(block), STYLES[block.tone])
                text.stylize("bold", 0, len(block.lead))
                say(text)
            case Bullets():
                for item in block.items:
                    say(Text(item), "- ", "  ")
            case Table():
                say(Text(block.caption, "bold"))
                for part, widths in fit_terminal(block, console.width):
                    if not part.caption:
                        console.print()
                    console.print(_grid(part, widths))
                if block.note:
                    say(Text(block.note, STYLES["note"]))
            case _:
                continue
        console.print()


def _grid(table: Table, widths: list[int]) -> Grid:
    grid = Grid(box=RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column, (header, width) in enumerate(zip(table.columns, widths, strict=True)):
        grid.add_column(
            Text(header), justify="right" if table.numeric[column] else "left", overflow="fold", width=width
        )
    for row in table.rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    return grid
