"""One plane of a hyperplane network as an inequality in the user's units."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Rule(NamedTuple):
    """Holds where the sum of the terms is at least, or at most, `bound`.

    A term is (feature, level or None, coefficient) and, for a number that is unskewed first, its centre and width.
    """

    terms: Sequence[Sequence[Any]]
    at_least: bool
    bound: float

    @property
    def is_bent(self) -> bool:
        return any(bend for _, _, _, *bend in self.terms)

    def left_side(self, most: int | None = None) -> str:
        """The sum, or its first terms. The leading coefficient is always 1."""
        return "".join(
            (f" {'-' if size < 0 else '+'} {plain(abs(size))} × " if place else "") + term_name(feature, level, *bend)
            for place, (feature, level, size, *bend) in enumerate(self.terms[:most])
        )

    def __str__(self) -> str:
        return f"{self.left_side() or 0} {'≥' if self.at_least else '≤'} {plain(self.bound)}"


def term_name(feature: str, level: str | None, centre: float = 0, width: float = 0) -> str:
    """How an inequality names a number, as it is or unskewed, or the 0/1 switch of a level."""
    name = f"[{feature}]" if level is None else f"[{feature} = {level}]"
    if centre:
        name = f"({name} {'+' if centre < 0 else '-'} {plain(abs(centre))})"
    return f"asinh({name} / {plain(width)})" if width else name


def plain(value: float, digits: int | None = None) -> str:
    """A number without an exponent, to so many significant digits or else exactly."""
    return np.format_float_positional(value + 0.0, precision=digits, fractional=False, trim="-")
