"""The reference: a well-shrunk model of all the columns, whose probabilities small models learn in place of the labels.

The labels' noise has then been filtered once, so a hard search for a small model no longer overfits. This is
projection-predictive selection (Piironen, Paasiniemi and Vehtari 2020).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gastudy.learning.evolution.loop import Evolution
from gastudy.learning.linear import ridge
from gastudy.learning.losses import loss_for
from gastudy.learning.products import NONE, Products
from gastudy.learning.sample import Sample
from gastudy.learning.sparsity import weight_variances
from gastudy.model.scaling import Rescale, asinh_standardised, with_bias

MOST_PRODUCTS, SHORTLIST = 16, 60
# The first product must be beyond doubt. Once the boundary is known to bend, a weak product is likelier to be real.
FIRST_ALARM, LATER_ALARM = 0.02, 0.5


@dataclass(frozen=True)
class Reference:
    """A logistic regression on `columns`: the sample's own, tamed, and then one for each of `products`.

    `log_odds` and `probabilities` are (outputs, rows), on the rows that it learnt from.
    """

    columns: np.ndarray
    log_odds: np.ndarray
    probabilities: np.ndarray
    products: tuple[list[int], ...] = ()
    search: Evolution | None = None

    @classmethod
    def linear(cls, sample: Sample) -> Self:
        """Without products."""
        return cls._on(asinh_standardised(sample.X)[0], sample)

    @classmethod
    def fit(cls, sample: Sample, generations: int, rng: np.random.Generator) -> Self:
        """With the products that a search finds. Each must be significant given those before it."""
        reference, rows = cls.linear(sample), sample.search_rows(rng)
        scaled, searched = reference.columns, sample.take(rows)
        judge = Products(scaled[rows], searched, reference.probabilities[:, rows], FIRST_ALARM)
        search, met = judge.evolved(generations, rng)
        if search.fitness <= 0:
            return replace(reference, search=search)
        met = np.unique(np.sort(met), axis=0)
        shortlist = candidates = met[np.argsort(-judge.margins(met), kind="stable")[:SHORTLIST]]
        products: list[list[int]] = []
        while len(products) < MOST_PRODUCTS and (margins := judge.margins(candidates)).max() > 0:
            best = candidates[margins.argmax()]
            if (product := sorted(best[best != NONE].tolist())) in products:
                break
            products.append(product)
            column = scaled[:, product].prod(axis=1, keepdims=True)
            reference = cls._on(np.c_[reference.columns, Rescale.standard(column).transform(column)], sample)
            judge = Products(scaled[rows], searched, reference.probabilities[:, rows], LATER_ALARM)
            candidates = np.vstack([shortlist, judge.best_pairs(SHORTLIST)])
        return replace(reference, products=tuple(products), search=search)

    @classmethod
    def _on(cls, columns: np.ndarray, sample: Sample) -> Self:
        """Each label has its own sparsity, and so its own fit."""
        weights = []
        for label, codes in enumerate(sample.y.T):
            rows = codes >= 0
            alone = sample if sample.y.shape[1] == 1 else sample.of_label(label).take(rows)
            variances = weight_variances(columns[rows], alone)[None]
            # The variances are for patients, and the likelihood sums over rows.
            penalty = np.array([1 / alone.inverse_design_effect])
            weights.append(ridge(columns[rows], alone, penalty, variances=variances, tolerance=1e-4)[0, 0])
        log_odds = np.vstack(weights) @ with_bias(columns)
        return cls(columns, log_odds, loss_for(sample.n_classes).outputs(log_odds))
