"""A column of the table in the place of a model's output."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class AsItStands:
    """The first column as the output for the class of code `positive`."""

    is_probability: bool
    positive: int

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        output = as_output(X[:, 0], self.is_probability)
        probabilities = np.empty((len(X), 2))
        probabilities[:, self.positive] = output
        probabilities[:, 1 - self.positive] = 1 - output
        return probabilities


def as_output(values: Any, is_probability: bool) -> Any:
    """A probability as it is; anything else by one increasing map into 0 to 1, which keeps values of any size apart."""
    return values if is_probability else 0.5 + np.arctan(np.arcsinh(values)) / np.pi


def as_value(output: Any) -> float:
    """Undo the map of `as_output`, to ten digits."""
    # Nearer to 0 or 1, the value would be too large to print.
    angle = np.pi * (np.clip(output, 0.01, 0.99) - 0.5)
    return float(f"{np.sinh(np.tan(angle)):.10g}")
