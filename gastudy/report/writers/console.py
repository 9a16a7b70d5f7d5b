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
STYLES = {"plain": "", "verdict": "", "warning": "yellow", "note": "dim", "formula": ""}
# A rule under the header and nothing else; the one-space divider and one space of padding make the gap.
RULED = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


def print_blocks(blocks: Sequence[Block], console: Console) -> None:
    """Print text and tables; figures are left out."""
    previous = None
    for block in blocks:
        if isinstance(block, Figure):
            continue
        if _needs_blank_line(previous, block):
            console.print()
        match block:
            case Heading():
                _print_wrapped(console, block.text, "bold underline" if block.level < 3 else "bold")
            case Paragraph():
                _print_wrapped(console, str(block), STYLES[block.tone], bold_length=len(block.lead))
            case Bullets():
                for item in block.items:
                    _print_wrapped(console, item, bullet="- ")
            case Table():
                _print_table(console, block)
        previous = block


def to_text(blocks: Sequence[Block]) -> str:
    """Return what `print_blocks` prints, without colours."""
    file = io.StringIO()
    print_blocks(blocks, Console(file=file, width=LONGEST_LINE, color_system=None))
    return file.getvalue()


def _needs_blank_line(previous: Block | None, block: Block) -> bool:
    """The title and the verdict's answers are followed closely, so that all fit on the first screen."""
    if previous is None:
        return False
    follows_title = isinstance(previous, Heading) and previous.level == 1
    continues_verdict = _is_verdict(previous) and _is_verdict(block)
    return not (follows_title or continues_verdict)


def _is_verdict(block: Block) -> bool:
    return isinstance(block, Paragraph) and block.tone == "verdict"


def _print_wrapped(console: Console, text: str, style: str = "", bold_length: int = 0, bullet: str = "") -> None:
    """Print running text, with its first `bold_length` characters in bold."""
    wrapper = TextWrapper(
        width=min(console.width, LONGEST_LINE),
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        # Words are left whole, so that a path or an interval can be copied.
        break_long_words=False,
        break_on_hyphens=False,
    )
    styled = Text(wrapper.fill(text), style)
    styled.stylize("bold", 0, bold_length)
    console.print(styled, soft_wrap=True)


def _print_table(console: Console, table: Table) -> None:
    _print_wrapped(console, table.caption, "bold")
    for position, (part, widths) in enumerate(fit_terminal(table, console.width)):
        if position > 0:
            console.print()
        console.print(_grid(part, widths))
    if table.note:
        _print_wrapped(console, table.note, STYLES["note"])


def _grid(table: Table, widths: list[int]) -> Grid:
    grid = Grid(box=RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for header, width, is_numeric in zip(table.columns, widths, table.numeric, strict=True):
        grid.add_column(Text(header), justify="right" if is_numeric else "left", overflow="fold", width=width)
    for row in table.rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    return grid
