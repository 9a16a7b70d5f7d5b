"""Blocks as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from gastudy.report.document import INDENT, Block, Bullets, Figure, Heading, Paragraph, Table

# An underscore inside a word is not emphasis, so the usual column names stay readable in the source.
MARKUP = re.compile(r"[\\`*\[\]<>|$~&#]|(?<![^\W_])_|_(?![^\W_])")
# At the start of a line, these would open a list or draw a rule.
LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?=[\s-]|$)")


def to_markdown(blocks: Sequence[Block], figure_folder: str) -> str:
    """Return the document; figures are links to SVG files in `figure_folder`."""
    return "\n\n".join(_block(block, figure_folder) for block in blocks) + "\n"


def _block(block: Block, figure_folder: str) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {_escape(block.text)}"
        case Paragraph():
            quote_mark = "> " if block.tone == "warning" else ""
            lead = f"**{_escape(block.lead)}** " if block.lead else ""
            return f"{quote_mark}{lead}{_escape(block.text)}"
        case Bullets():
            return "\n".join(f"- {_escape(item)}" for item in block.items)
        case Table():
            return _table(block)
        case Figure():
            return f"![{block.label}]({quote(figure_folder)}/{block.name}.svg)\n\n{_caption(block)}"


def _table(table: Table) -> str:
    alignments = ["---:" if is_numeric else "---" for is_numeric in table.numeric]
    lines = [_row(table.columns), _line(alignments), *map(_row, table.rows)]
    paragraphs = [_caption(table), "\n".join(lines)]
    if table.note:
        paragraphs.append(_escape(table.note))
    return "\n\n".join(paragraphs)


def _caption(block: Table | Figure) -> str:
    return f"**{block.label}.** {_escape(block.caption)}"


def _row(cells: Iterable[object]) -> str:
    return _line(_escape(str(cell)) for cell in cells)


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escape(text: str) -> str:
    """Put a text on one line, with a backslash before whatever Markdown would act on."""
    indent = INDENT if text.startswith(INDENT) else ""
    one_line = " ".join(text.split())
    without_markup = MARKUP.sub(r"\\\g<0>", one_line)
    return indent + LIST_MARKER.sub(r"\1\\\2", without_markup)
