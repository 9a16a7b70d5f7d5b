"""A calculator as one HTML file that loads and sends nothing."""

import base64
import hashlib
from dataclasses import asdict
from importlib.resources import files

import jinja2

from gastudy.model.export.about import About
from gastudy.model.export.calculator import Calculator
from gastudy.terminal import printable


def to_page(calculator: Calculator, about: About) -> bytes:
    """The page. Its one script is the same for every model, and its policy lets no other run."""
    source, script = (
        files(__package__).joinpath(name).read_text(encoding="utf-8") for name in ("page.html", "calculator.js")
    )
    page = jinja2.Template(source, autoescape=True, trim_blocks=True, keep_trailing_newline=True).render(
        about=about,
        calculator=calculator,
        data=asdict(calculator),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return printable(page).encode()
