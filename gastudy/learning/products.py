"""The search for interactions: products of two or three columns that explain a model's residuals.

A product is a row of three column numbers. A column may appear twice, and `NO_COLUMN` fills an empty place.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtri

from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.evolution.operators import uniform_crossover
from gastudy.learning.sample import Sample
from gastudy.model.scaling import with_bias

POPULATION = 64
PLACES = 3
# As an index into `ProductSearch.inputs`, -1 picks the last row: all ones, which leave a product unchanged.
NO_COLUMN = -1
# Pairs grow with the square of the columns, so a wide table offers only its most promising ones.
MAX_COLUMNS = 400
# The critical value where fewer than two places are filled. Such a term is no interaction, and must never pass.
UNREACHABLE = 1e6
# A typical column's score variance, divided by this, is added to every product's. Else a near-constant one could win.
VARIANCE_FLOOR_DIVISOR = 100


def promising_pairs(scaled: np.ndarray, residuals: np.ndarray, count: int) -> np.ndarray:
    """The `count` column pairs whose product best explains the residuals, (outputs, rows); best first.

    A column may pair with itself, which finds outcomes that rise at both of its ends.
    """
    evidence_alone = np.square(residuals @ scaled).sum(axis=0)
    columns = np.argsort(-evidence_alone, kind="stable")[:MAX_COLUMNS]
    values = scaled[:, columns].astype(np.float32)
    squares = values * values

    evidence = np.zeros((len(columns), len(columns)), dtype=np.float32)
    for residual in residuals.astype(np.float32):
        # A squared z-score with a sandwich variance, so that a few extreme rows cannot make a pair.
        scores = (values.T * residual) @ values
        variances = (squares.T * residual**2) @ squares
        evidence += np.square(scores) / (variances + 1e-6)

    first, second = np.triu_indices(len(columns))
    best = np.argsort(-evidence[first, second], kind="stable")[:count]
    return columns[np.column_stack([first[best], second[best]])]


class Residuals(NamedTuple):
    """What a model leaves unexplained in each row, and the variance that it expects: each (outputs, rows)."""

    values: np.ndarray
    variances: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.values[:, rows], self.variances[:, rows])


class ProductSearch:
    """Judges products by Rao's score test on a model's residuals, and searches for the best.

    `alpha` is the family-wise error rate: the chance that noise alone makes some product of two columns significant,
    and likewise of three.
    """

    def __init__(self, scaled: np.ndarray, sample: Sample, of_model: Residuals, alpha: float) -> None:
        self.n_columns = scaled.shape[1]
        self.inputs = with_bias(scaled, np.float32)  # (columns + 1, rows)
        self.squares = np.square(self.inputs)

        residuals = of_model.values * sample.sample_weight  # (outputs, rows)
        # Centre the residuals. On a subsample their sum is not 0, and a near-constant product would seem to explain it.
        information = of_model.variances * sample.sample_weight
        excess = residuals.sum(axis=1, keepdims=True) / information.sum(axis=1, keepdims=True).clip(1e-9)
        self.residuals = (residuals - excess * information).astype(np.float32)
        # Average the sandwich and the model's variances. The first guards against outliers, and the second against
        # residuals that are small by chance.
        expected = of_model.variances * np.square(sample.sample_weight)
        variances = (np.square(residuals) + expected) / 2
        self.variances = (variances * len(sample) / sample.n_patients).astype(np.float32) + 1e-9

        # Bonferroni's critical values of chi-square, for a product with 0, 1, 2 or 3 empty places.
        n_pairs = self.n_columns * (self.n_columns + 1) / 2
        n_triples = n_pairs * (self.n_columns + 2) / 3
        degrees_of_freedom = len(residuals)
        of_triple, of_pair = chdtri(degrees_of_freedom, alpha / np.array([n_triples, n_pairs]))
        self.critical_values = np.array([of_triple, of_pair, UNREACHABLE, UNREACHABLE])

    def margins(self, products: np.ndarray) -> np.ndarray:
        """How far each product's chi-square lies above its critical value. A positive margin is significant."""
        values = self.inputs[products].prod(axis=1)  # (products, rows)
        ones = self.inputs[NO_COLUMN:]
        chi_squares = self._chi_squares(values, factors=ones, squared_factors=ones)[:, 0]
        return chi_squares - self.critical_values[_empty_places(products)]

    def best_pairs(self, count: int) -> np.ndarray:
        """The most promising products of two columns, by a closed form."""
        scaled = self.inputs[: self.n_columns].T
        pairs = promising_pairs(scaled, self.residuals, count)
        return np.column_stack([pairs, np.full(len(pairs), NO_COLUMN)])

    def evolved(self, generations: int, rng: np.random.Generator) -> tuple[Evolution, np.ndarray]:
        """A genetic search, and every product that it scored.

        Half of the first generation is the best pairs. The other half is those pairs with their best third columns.
        """
        scored = []

        def score(products: np.ndarray) -> np.ndarray:
            scored.append(products)
            return self.margins(products)

        n_pairs = POPULATION // 2
        # A narrow table has fewer pairs than that, so they are repeated.
        pairs = np.resize(self.best_pairs(n_pairs), (n_pairs, PLACES))
        start = np.vstack([pairs, self._with_best_third(pairs[:, :2])])
        evolution = evolve(
            start,
            score=score,
            mate=uniform_crossover,
            mutate=self._mutate,
            generations=generations,
            stall=generations,
            rng=rng,
        )
        return evolution, np.vstack(scored)

    def _mutate(self, products: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        """Keep one column of each product, draw a second at random, and add the best third column for that pair."""
        kept_place = rng.integers(PLACES, size=(len(products), 1))
        kept = np.take_along_axis(products, kept_place, axis=1)
        drawn = rng.integers(self.n_columns, size=len(products))
        return self._with_best_third(np.column_stack([kept, drawn]))

    def _with_best_third(self, pairs: np.ndarray) -> np.ndarray:
        """Each of these (pairs, 2) with the third column that gives it the widest margin, which may be none."""
        values = self.inputs[pairs].prod(axis=1)
        merits = self._chi_squares(values, self.inputs, self.squares)  # (pairs, columns + 1)
        # Leaving the third place empty changes the critical value.
        n_empty = _empty_places(pairs)
        merits[:, NO_COLUMN] -= self.critical_values[n_empty + 1] - self.critical_values[n_empty]
        third = merits.argmax(axis=1)
        third[third == self.n_columns] = NO_COLUMN
        return np.column_stack([pairs, third])

    def _chi_squares(self, values: np.ndarray, factors: np.ndarray, squared_factors: np.ndarray) -> np.ndarray:
        """The score statistic of each of `values` times each of `factors`, summed over outputs: (values, factors)."""
        chi_squares = np.zeros((len(values), len(factors)))
        for residuals, variances in zip(self.residuals, self.variances, strict=True):
            scores = (values * residuals) @ factors.T
            # A score's variance is its term's weighted sum of squares, less the part that the intercept explains.
            total_variance = variances.sum()
            weighted = values * variances
            sums_of_squares = (weighted * values) @ squared_factors.T
            of_intercept = np.square(weighted @ factors.T) / total_variance
            score_variances = (sums_of_squares - of_intercept).clip(0) + total_variance / VARIANCE_FLOOR_DIVISOR
            chi_squares += np.square(scores) / score_variances
        return chi_squares


def columns_of(product: np.ndarray) -> list[int]:
    """The two or three columns of one product, in order."""
    return sorted(product[product != NO_COLUMN].tolist())


def _empty_places(products: np.ndarray) -> np.ndarray:
    return np.count_nonzero(products == NO_COLUMN, axis=1)
