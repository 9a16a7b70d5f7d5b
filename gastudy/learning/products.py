"""The search for columns that matter together: products of up to three that explain what a model has left."""

import numpy as np
from scipy.special import chdtri

from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.evolution.operators import uniform_crossover
from gastudy.learning.sample import Sample
from gastudy.model.scaling import with_bias

POPULATION = 64
# The place of a column of ones, which stands in for a product's third column.
NONE = -1
# Pairs grow with the square of the columns, so a wide table offers only its most promising ones.
MAX_COLUMNS = 400


def promising_pairs(scaled: np.ndarray, residuals: np.ndarray, count: int) -> np.ndarray:
    """The `count` column pairs whose product best explains the residuals, (outputs, rows); best first.

    A column may pair with itself, which finds outcomes that rise at both of its ends.
    """
    columns = np.argsort(-np.square(residuals @ scaled).sum(axis=0), kind="stable")[:MAX_COLUMNS]
    values = scaled[:, columns].astype(np.float32)
    squares = values * values
    evidence = np.zeros((len(columns), len(columns)), dtype=np.float32)
    for residual in residuals.astype(np.float32):
        # A squared z-score with a sandwich variance, so that a few extreme rows cannot make a pair.
        evidence += np.square((values.T * residual) @ values) / ((squares.T * residual**2) @ squares + 1e-6)
    first, second = np.triu_indices(len(columns))
    best = np.argsort(-evidence[first, second], kind="stable")[:count]
    return columns[np.c_[first[best], second[best]]]


class Products:
    """Judges products, each a row of three column numbers, by a score test on the errors of a model's `outputs`.

    `false_alarm` is the chance that noise alone lifts some product of two columns over the bar, and likewise of three.
    """

    def __init__(self, scaled: np.ndarray, sample: Sample, outputs: np.ndarray, false_alarm: float) -> None:
        self.inputs = with_bias(scaled, np.float32)
        self.squares = np.square(self.inputs)
        errors = (sample.y_true - outputs) * sample.sample_weight
        self.errors = errors.astype(np.float32)
        # Half seen and half expected, so that neither a few wild rows nor a run of quiet ones can make a product.
        variances = (np.square(errors) + outputs * (1 - outputs) * np.square(sample.sample_weight)) / 2
        self.variances = (variances * len(sample) / len(np.unique(sample.groups))).astype(np.float32) + 1e-9
        width = scaled.shape[1]
        pairs = width * (width + 1) / 2
        # Bonferroni's bar, by how many of the three places are empty. One column alone is no product.
        bars = chdtri(len(errors), false_alarm / np.array([pairs * (width + 2) / 3, pairs]))
        self.bars = np.r_[bars, 1e6, 1e6]

    def margins(self, products: np.ndarray) -> np.ndarray:
        """How far each product's chi-square lies above its bar."""
        values = self.inputs[products].prod(axis=1)
        chi_squares = self._chi_squares(values, self.inputs[NONE:], self.squares[NONE:])[:, 0]
        return chi_squares - self.bars[(products == NONE).sum(axis=1)]

    def best_pairs(self, count: int) -> np.ndarray:
        pairs = promising_pairs(self.inputs[:NONE].T, self.errors, count)
        return np.c_[pairs, np.full(len(pairs), NONE)]

    def evolved(self, generations: int, rng: np.random.Generator) -> tuple[Evolution, np.ndarray]:
        """The search, which starts from the best pairs and their best third columns, and all that it met."""
        met = []

        def score(products: np.ndarray) -> np.ndarray:
            met.append(products)
            return self.margins(products)

        pairs = np.resize(self.best_pairs(POPULATION // 2), (POPULATION // 2, 3))
        start = np.vstack([pairs, self._completed(pairs[:, :2])])
        evolution = evolve(
            start,
            score=score,
            mate=uniform_crossover,
            mutate=self._mutate,
            generations=generations,
            stall=generations,
            rng=rng,
        )
        return evolution, np.vstack(met)

    def _mutate(self, products: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        """Keep one column, draw a second, and give them their best third."""
        kept = np.take_along_axis(products, rng.integers(3, size=(len(products), 1)), axis=1)
        return self._completed(np.c_[kept, rng.integers(len(self.inputs) - 1, size=len(products))])

    def _completed(self, pairs: np.ndarray) -> np.ndarray:
        empty = (pairs == NONE).sum(axis=1)
        margins = self._chi_squares(self.inputs[pairs].prod(axis=1), self.inputs, self.squares)
        margins[:, NONE] -= self.bars[empty + 1] - self.bars[empty]
        third = margins.argmax(axis=1)
        return np.c_[pairs, np.where(third == len(self.inputs) - 1, NONE, third)]

    def _chi_squares(self, values: np.ndarray, factors: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """For each row of `values` times each of `factors`, summed over the outputs."""
        total = np.zeros((len(values), len(factors)))
        for errors, variances in zip(self.errors, self.variances, strict=True):
            weighted = values * variances
            spread = (weighted * values) @ squares.T - np.square(weighted @ factors.T) / variances.sum()
            total += np.square((values * errors) @ factors.T) / (spread.clip(0) + variances.sum() / 100)
        return total
