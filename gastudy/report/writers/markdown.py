"""Blocks as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import quote

from gastudy.report.document import INDENT, Block, Bullets, Figure, Heading, Paragraph, Table

# An underscore inside a word is not emphasis, so the usual column names stay readable in the source.
MARKUP = re.compile(r"[\\`*\[\]<>|$~&#]|(?<![^\W_])_|_(?![^\W_])")
LIST_MARKER = re.compile(r"^(\d*)([-+.)])(?=[\s-]|$)")


def to_markdown(blocks: Sequence[Block], figure_folder: str) -> str:
    """Return the document; figures are links to SVG files in `figure_folder`."""
    return "\n\n".join(_block(block, figure_folder) for block in blocks) + "\n"


def _block(block: Block, figure_folder: str) -> str:
    match block:
        case Heading():
            return f"{'#' * block.level} {_escape(block.text)}"
        case Paragraph():
            lead = f"**{_escape(block.lead)}** " if block.lead else ""
            return ("> " if block.tone == "warning" else "") + lead + _escape(block.text)
        case Bullets():
            return "\n".join(f"- {_escape(item)}" for item in block.items)
        case Table():
            rule = "|" + "".join(" ---: |" if numeric else " --- |" for numeric in block.numeric)
            lines = [_row(block.columns), rule, *map(_row, block.rows)]
            return f"{_caption(block)}\n\n" + "\n".join(lines) + f"\n\n{_escape(block.note)}".rstrip()
        case Figure():
            return f"![{block.label}]({quote(figure_folder)}/{block.name}.svg)\n\n{_caption(block)}"


def _caption(block: Table | Figure) -> str:
    return f"**{block.label}.** {_escape(block.caption)}"


def _row(cells: Iterable[object]) -> str:
    return "| " + " | ".join(_escape(str(cell)) for cell in cells) + " |"


def _escape(text: str) -> str:
    return INDENT * text.startswith(INDENT) + LIST_MARKER.sub(r"\1\\\2", MARKUP.sub(r"\\\g<0>", " ".join(text.split())))
