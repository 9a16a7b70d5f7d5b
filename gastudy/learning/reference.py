"""The reference: a well-shrunk model of all the columns, whose probabilities small models learn in place of the labels.

The labels' noise has then been filtered once, so a hard search for a small model no longer overfits. This is
projection-predictive selection. With follow-up, the reference is a model of the hazard, and gives the censored a
probability too.

References
----------
Piironen J, Paasiniemi M, Vehtari A. Projective inference in high-dimensional problems: prediction and feature
selection. Electronic Journal of Statistics 2020;14(1):2155-2197.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gastudy.learning.evolution.loop import Evolution
from gastudy.learning.hazards import CauseHazard, horizon_risks
from gastudy.learning.linear import ridge
from gastudy.learning.products import ProductSearch, Residuals, columns_of
from gastudy.learning.sample import Sample
from gastudy.learning.sparsity import weight_variances
from gastudy.model.scaling import Rescale, asinh_standardised, with_bias
from gastudy.outcome.follow_up import EVENT, FollowUp

# Every product costs a new fit, so their number is capped.
MOST_PRODUCTS = 16
# After each product, this many of the search's best are tested again, and as many fresh pairs.
SHORTLIST = 60
# The first product must be beyond doubt. Once the boundary is known to curve, a weak product is likelier to be real.
FIRST_ALPHA = 0.02
LATER_ALPHA = 0.5
# In log-likelihood. Only the probabilities are used, and they settle long before the weights' last digits do.
FIT_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Reference:
    """A penalised logistic or, with follow-up, Cox regression, as seen on the rows that it learnt from.

    Attributes
    ----------
    columns : array of shape (rows, columns + products)
        The sample's own columns, asinh-transformed and standardised, and then one for each product.
    log_odds, probabilities : arrays of shape (outputs, rows)
    residuals : Residuals
    completed : array of shape (1, rows), optional
        With follow-up, as in `Outcome`.
    products : tuple of lists of int
        The columns that each product multiplies.
    search : Evolution, optional
        The record of the search for products.
    """

    columns: np.ndarray
    log_odds: np.ndarray
    probabilities: np.ndarray
    residuals: Residuals
    completed: np.ndarray | None = None
    products: tuple[list[int], ...] = ()
    search: Evolution | None = None

    @property
    def soft(self) -> np.ndarray | None:
        """The probabilities, for a classifier to learn in place of the labels; None if there are products.

        Products show which columns curve the boundary, but only roughly how. A classifier learns that from the labels.
        """
        return None if self.products else self.probabilities

    def completing(self, sample: Sample) -> Sample:
        """The sample that this was fitted on, with a label for any row that was censored."""
        return replace(sample, outcome=replace(sample.outcome, completed=self.completed))

    @classmethod
    def linear(cls, sample: Sample) -> Self:
        """Without products."""
        scaled, _, _ = asinh_standardised(sample.X)
        return cls._fit_columns(scaled, sample)

    @classmethod
    def fit(cls, sample: Sample, generations: int, rng: np.random.Generator) -> Self:
        """With the products that a search finds. Each must be significant given those before it."""
        reference = cls.linear(sample)
        scaled = reference.columns
        rows = sample.search_rows(rng)
        searched = sample.take(rows)
        search = ProductSearch(scaled[rows], searched, reference.residuals.take(rows), FIRST_ALPHA)
        evolution, scored = search.evolved(generations, rng)
        if evolution.fitness <= 0:
            return replace(reference, search=evolution)

        distinct = np.unique(np.sort(scored), axis=0)
        best_first = np.argsort(-search.margins(distinct), kind="stable")
        shortlist = distinct[best_first[:SHORTLIST]]
        candidates = shortlist
        products: list[list[int]] = []
        while len(products) < MOST_PRODUCTS:
            margins = search.margins(candidates)
            product = columns_of(candidates[margins.argmax()])
            is_significant = margins.max() > 0
            if not is_significant or product in products:
                break
            products.append(product)
            values = scaled[:, product].prod(axis=1, keepdims=True)
            new_column = Rescale.standard(values).transform(values)
            reference = cls._fit_columns(np.hstack([reference.columns, new_column]), sample)
            # The next product is tested on what this one has left unexplained.
            search = ProductSearch(scaled[rows], searched, reference.residuals.take(rows), LATER_ALPHA)
            candidates = np.vstack([shortlist, search.best_pairs(SHORTLIST)])
        return replace(reference, products=tuple(products), search=evolution)

    @classmethod
    def _fit_columns(cls, columns: np.ndarray, sample: Sample) -> Self:
        follow_up = sample.outcome.follow_up
        if follow_up is None:
            return cls._fit_labels(columns, sample)
        return cls._fit_follow_up(columns, sample, follow_up)

    @classmethod
    def _fit_follow_up(cls, columns: np.ndarray, sample: Sample, follow_up: FollowUp) -> Self:
        hazard = CauseHazard.of(columns, sample, follow_up, EVENT)
        risks = horizon_risks(hazard, columns, sample, follow_up)
        likelihood = hazard.fit.likelihood
        residuals = Residuals(likelihood.martingale_residuals[None], likelihood.expected[None])
        log_odds = risks.log_odds[None]
        return cls(columns, log_odds, sample.cross_entropy.outputs(log_odds), residuals, risks.completed[None])

    @classmethod
    def _fit_labels(cls, columns: np.ndarray, sample: Sample) -> Self:
        """Each label has its own sparsity, and so its own fit, on the rows where it is known."""
        n_labels = sample.y.shape[1]
        weights = []
        for label in range(n_labels):
            is_known = sample.y[:, label] >= 0
            labelled = sample if n_labels == 1 else sample.of_label(label).take(is_known)
            variances = weight_variances(columns[is_known], labelled)
            # The variances are for patients, and the likelihood sums over rows.
            penalty = np.array([1 / labelled.inverse_design_effect])
            fits = ridge(columns[is_known], labelled, penalty, variances=variances[None], tolerance=FIT_TOLERANCE)
            weights.append(fits[0, 0])
        log_odds = np.vstack(weights) @ with_bias(columns)
        probabilities = sample.cross_entropy.outputs(log_odds)
        residuals = Residuals(sample.y_true - probabilities, probabilities * (1 - probabilities))
        return cls(columns, log_odds, probabilities, residuals)
