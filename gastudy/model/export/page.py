"""A calculator as one HTML file that loads and sends nothing. Its template is page.html, beside its scripts."""

import base64
import hashlib
from dataclasses import asdict
from importlib.resources import files

import jinja2

from gastudy.model.export.about import About
from gastudy.model.export.calculator import Calculator
from gastudy.terminal import printable

_SCRIPTS = ("completion.js", "calculator.js", "page.js")


def to_page(calculator: Calculator, about: About) -> bytes:
    """The page. Its one script is the same for every model, and its content security policy lets no other run."""
    template = jinja2.Template(_read("page.html"), autoescape=True, trim_blocks=True, keep_trailing_newline=True)
    script = "\n".join(_read(name) for name in _SCRIPTS)
    script_digest = hashlib.sha256(script.encode()).digest()
    page = template.render(
        about=about,
        calculator=calculator,
        data=asdict(calculator),
        script=script,
        script_hash=base64.b64encode(script_digest).decode(),
    )
    return printable(page).encode()


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
