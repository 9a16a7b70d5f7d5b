"""One plane of a hyperplane network as an inequality in the user's units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Rule(NamedTuple):
    """Holds where the sum of the terms, each (feature, level or None, coefficient), is at least or at most `bound`."""

    terms: Sequence[tuple[str, str | None, float]]
    at_least: bool
    bound: float

    def left_side(self, most: int | None = None) -> str:
        """The sum, or its first terms. The leading coefficient is always 1."""
        return "".join(
            (f" {'-' if size < 0 else '+'} {plain(abs(size))} × " if place else "") + term_name(feature, level)
            for place, (feature, level, size) in enumerate(self.terms[:most])
        )

    def __str__(self) -> str:
        return f"{self.left_side() or 0} {'≥' if self.at_least else '≤'} {plain(self.bound)}"


def term_name(feature: str, level: str | None) -> str:
    """How an inequality names a number, or the 0/1 switch of a level."""
    return f"[{feature}]" if level is None else f"[{feature} = {level}]"


def plain(value: float, digits: int | None = None) -> str:
    """A number without an exponent, to so many significant digits or else exactly."""
    return np.format_float_positional(value + 0.0, precision=digits, fractional=False, trim="-")
