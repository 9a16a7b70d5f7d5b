"""Blocks as one HTML file that loads nothing from anywhere."""

import base64
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files

import jinja2

from gastudy.report.document import Block, Figure, Table, title_of
from gastudy.report.numbering import MENTION
from gastudy.report.writers.columns import fit_page, least_width

# An interval, which must not be broken, or the mention of a table or figure, which becomes a link.
INTERVAL_OR_MENTION = re.compile(rf"([\d.]+–[\d.]+|{MENTION.pattern})")
# This figure is shown under the verdict too, as a journal shows a graphical abstract.
LEAD_FIGURE = "panel_curve"
# In characters. A table that needs more gets a sign, on a phone, that it scrolls.
PHONE_WIDTH = 44


def to_html(blocks: Sequence[Block], pictures: Mapping[str, bytes]) -> str:
    """Return the page; `pictures` holds each figure's SVG by name."""
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, keep_trailing_newline=True)
    figures = {block.name: block for block in blocks if isinstance(block, Figure)}
    labels = [block.label for block in blocks if isinstance(block, Table | Figure)]
    return template.render(
        title=title_of(blocks),
        blocks=[(type(block).__name__, block) for block in blocks],
        pictures={name: base64.b64encode(svg).decode() for name, svg in pictures.items()},
        anchors={label: label.lower().replace(" ", "-") for label in labels},
        lead=figures.get(LEAD_FIGURE),
        # The pattern has one group, so the pieces alternate between plain text and a match.
        pieces=INTERVAL_OR_MENTION.split,
        parts=_page_wide_parts,
        is_wide=lambda table: least_width(table) > PHONE_WIDTH,
    )


def _page_wide_parts(table: Table) -> list[Table]:
    return [part for part, _ in fit_page(table)]
