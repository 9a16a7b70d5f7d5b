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
        return np.column_stack([1 - output, output] if self.positive else [output, 1 - output])


def as_output(values: Any, is_probability: bool) -> Any:
    """A probability as it is; anything else by one increasing map into 0 to 1, which keeps values of any size apart."""
    return values if is_probability else 0.5 + np.arctan(np.arcsinh(values)) / np.pi


def as_value(output: Any) -> float:
    """Undo that map."""
    return float(f"{np.sinh(np.tan(np.pi * (np.clip(output, 0.01, 0.99) - 0.5))):.10g}")
