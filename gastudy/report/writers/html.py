"""Blocks as one HTML file that loads nothing from anywhere."""

import base64
import re
from collections.abc import Mapping, Sequence
from importlib.resources import files

import jinja2

from gastudy.report.document import Block, title_of
from gastudy.report.writers.columns import fit_page

INTERVAL = re.compile(r"([\d.]+–[\d.]+)")


def to_html(blocks: Sequence[Block], pictures: Mapping[str, bytes]) -> str:
    """Return the page; `pictures` holds each figure's SVG by name."""
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, keep_trailing_newline=True)
    return template.render(
        title=title_of(blocks),
        blocks=[(type(block).__name__, block) for block in blocks],
        pictures={name: base64.b64encode(svg).decode() for name, svg in pictures.items()},
        around_intervals=INTERVAL.split,
        parts=lambda table: [part for part, _ in fit_page(table)],
    )
