"""A column of the table in the place of a model's output."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class AsItStands:
    """The first column as the output for the class of code `positive`. If `is_reversed`, low means that class."""

    is_probability: bool
    is_reversed: bool
    positive: int

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        output = self.output(X[:, 0])
        probabilities = np.empty((len(X), 2))
        probabilities[:, self.positive] = output
        probabilities[:, 1 - self.positive] = 1 - output
        return probabilities

    def output(self, values: Any) -> Any:
        """Return a probability unchanged. Map any other score into 0 to 1, keeping its order.

        The map is 1/2 + arctan(asinh(x)) / π. Unlike the logistic function, it keeps very large scores apart.
        """
        output = values if self.is_probability else 0.5 + np.arctan(np.arcsinh(values)) / np.pi
        return 1 - output if self.is_reversed else output

    def score(self, output: Any) -> float:
        """The score that is no probability and has this output, to ten digits."""
        # Nearer to 0 or 1, the score would be too large to print.
        angle = np.pi * (np.clip(1 - output if self.is_reversed else output, 0.01, 0.99) - 0.5)
        return float(f"{np.sinh(np.tan(angle)):.10g}")
