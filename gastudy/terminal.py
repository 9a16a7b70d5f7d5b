"""A terminal on which users' text stays text."""

import re
from collections.abc import Iterator

from rich.console import Console, ConsoleOptions, RenderableType
from rich.segment import Segment

# Control characters other than tab and newline, lone surrogates, and the two non-characters that XML forbids.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Put U+FFFD in place of the characters that a terminal would obey, or that XML and UTF-8 cannot hold."""
    return _UNPRINTABLE.sub("\ufffd", text)


class PlainConsole(Console):
    """A console that reads no markup, emoji codes or escape sequences in what it prints."""

    def __init__(self, *, stderr: bool = False) -> None:
        super().__init__(stderr=stderr, markup=False, emoji=False, highlight=False)

    def render(self, renderable: RenderableType, options: ConsoleOptions | None = None) -> Iterator[Segment]:
        for segment in super().render(renderable, options):
            yield segment if segment.control else Segment(printable(segment.text), segment.style)
