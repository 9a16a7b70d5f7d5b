"""How well a panel can reproduce the reference, in closed form."""

import numpy as np
from scipy.special import rel_entr

from gastudy.learning.panels import PanelRules
from gastudy.learning.reference import Reference
from gastudy.learning.sample import Sample
from gastudy.learning.selection.scatter import Scatter, total

RIDGE = 0.02
# In a search by gain for the price, a free feature is charged this share of the average price, for its place.
HANDLING = 0.05


class Agreement:
    """The share of the variance of the reference's log-odds that a panel explains by least squares.

    A panel has each of the reference's products whose columns it has. Outputs count by their `information`: the
    log-likelihood, over all the patients, that the reference expects to gain on the class shares.
    """

    def __init__(self, reference: Reference, sample: Sample) -> None:
        self.feature_of_column, n_features = sample.feature_of_column, len(sample.blocks)
        self.factors = np.zeros((len(reference.products), n_features), dtype=bool)
        for factors, product in zip(self.factors, reference.products, strict=True):
            factors[self.feature_of_column[product]] = True
        risks, shares = reference.probabilities, sample.shares.clip(1e-9, 1 - 1e-9)
        gains = rel_entr(risks, shares) + (rel_entr(1 - risks, 1 - shares) if sample.n_classes == 2 else shares - risks)
        gains = (gains * sample.sample_weight).sum(axis=1).clip(1e-12) * sample.inverse_design_effect
        self.information = float(gains.sum())
        responses = sample.centred(reference.log_odds.T)
        responses *= np.sqrt(gains / self.information / np.square(responses).sum(axis=0).clip(1e-20))
        blocks = [*sample.blocks.values(), *([sample.X.shape[1] + place] for place in range(len(self.factors)))]
        self.scatter = Scatter(sample.centred(reference.columns), responses, blocks, RIDGE, total)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        has_product = ~(~masks @ self.factors.T)
        return self.scatter(np.hstack([masks[:, self.feature_of_column], has_product]))

    def added(self, mask: np.ndarray) -> np.ndarray:
        """What each feature outside the mask would add to it, leaving aside the products that it would complete."""
        inside = np.flatnonzero(np.r_[mask, ~(~mask @ self.factors.T)]).tolist()
        return self.scatter.forward(inside, len(inside)).gains[: len(mask)] * ~mask

    def greedy_panels(self, rules: PanelRules) -> np.ndarray:
        """The nested panels of forward searches: with and without the products, by gain and by gain for the price."""
        orders = [
            self._greedy_order(rules, by_price=by_price, with_products=with_products)
            for by_price in sorted({False, bool(rules.prices.any())})
            for with_products in sorted({False, bool(len(self.factors))})
        ]
        masks = np.zeros((sum(map(len, orders)), len(rules.always)), dtype=bool)
        for order, first in zip(orders, np.cumsum([0, *map(len, orders)]), strict=False):
            masks[first : first + len(order), order] = np.tri(len(order), dtype=bool)
        masks |= rules.always
        return masks[rules.allows(masks)]

    def _greedy_order(self, rules: PanelRules, *, by_price: bool, with_products: bool) -> list[int]:
        """A step takes a feature, or a product with all its features."""
        n_features = len(rules.always)
        brings = [[feature] for feature in range(n_features)] + [np.flatnonzero(row).tolist() for row in self.factors]
        tests = np.vstack([rules.buys, self.factors @ rules.buys > 0])

        def worth(gains: np.ndarray, taken: list[int]) -> np.ndarray:
            if not with_products:
                gains[n_features:] = -np.inf
            if not rules.prices.any():
                return gains
            bought = tests[taken].any(axis=0)
            extra = tests @ (rules.prices * ~bought)
            gains[rules.prices @ bought + extra > rules.budget] = -np.inf
            return gains / (extra + HANDLING * rules.prices.mean()) if by_price else gains

        # A product's features may still take steps of their own, which add nothing to the order.
        steps = rules.max_features + with_products * len(self.factors)
        taken = self.scatter.forward(np.flatnonzero(rules.always).tolist(), steps, worth).order
        return list(dict.fromkeys(feature for step in taken for feature in brings[step]))
