"""One plane of a hyperplane network as an inequality in the user's units."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Rule(NamedTuple):
    """Holds where the sum of the terms is at least, or at most, `bound`. Result tables store it as a JSON list.

    A term is (feature, level or None, coefficient), and then a centre and a width if it is asinh-transformed.
    """

    terms: Sequence[Sequence[Any]]
    at_least: bool
    bound: float

    @property
    def is_bent(self) -> bool:
        """Whether any term is asinh-transformed, so that the boundary is no flat plane in the user's units."""
        return any(centre_and_width for _feature, _level, _coefficient, *centre_and_width in self.terms)

    def left_side(self, most: int | None = None) -> str:
        """Write out the sum, or only its first `most` terms. Rules are scaled so that the first coefficient is 1."""
        written: list[str] = []
        for feature, level, coefficient, *centre_and_width in self.terms[:most]:
            name = term_name(feature, level, *centre_and_width)
            if written:
                sign = "-" if coefficient < 0 else "+"
                written.append(f"{sign} {plain(abs(coefficient))} × {name}")
            else:
                written.append(name)
        return " ".join(written)

    def __str__(self) -> str:
        relation = "≥" if self.at_least else "≤"
        return f"{self.left_side() or 0} {relation} {plain(self.bound)}"


def term_name(feature: str, level: str | None, centre: float = 0, width: float = 0) -> str:
    """How an inequality names a number, as it is or asinh-transformed, or the 0/1 indicator of a level."""
    name = f"[{feature}]" if level is None else f"[{feature} = {level}]"
    if centre:
        sign = "+" if centre < 0 else "-"
        name = f"({name} {sign} {plain(abs(centre))})"
    if width:
        name = f"asinh({name} / {plain(width)})"
    return name


def plain(value: float, digits: int | None = None) -> str:
    """A number without an exponent, to so many significant digits or else exactly."""
    without_minus_zero = value + 0.0
    return np.format_float_positional(without_minus_zero, precision=digits, fractional=False, trim="-")
