"""The tuned search: masks evolve toward agreement with a reference model, at every size or cost at once."""

from dataclasses import replace
from typing import Any

import numpy as np

from gastudy.learning.panels import PanelRules
from gastudy.learning.reference import Reference
from gastudy.learning.sample import Sample
from gastudy.learning.selection import points
from gastudy.learning.selection.agreement import Agreement
from gastudy.learning.selection.genetic.search import Found, MaskSearch, ranked

# The default panel may fall short of the best by this share of its agreement, or by this much log-likelihood.
SHORTFALL, NEGLIGIBLE = 0.02, 0.2
# A point of a curve by cost leaves out the features that come free but add less than this share.
CRUMBS = 0.01
# Greedy seeds leave little to find among plain sizes, and much among prices.
PRICED_BREEDING = 5


def select_against_reference(
    sample: Sample, rules: PanelRules, settings: dict[str, Any], rng: np.random.Generator
) -> Found:
    by_cost, always, generations = bool(rules.prices.any()), rules.always, settings["generations"]
    if not settings["max_features"]:
        most = max(points.SIZES[-1] + int(always.sum()), settings["n_features"] or 0)
        rules = replace(rules, max_features=min(most, len(always)))
    reference = Reference.fit(sample, generations, rng)
    agreement = Agreement(reference, sample)
    search = MaskSearch(agreement, rules)
    search.scores(np.vstack([agreement.greedy_panels(rules), _cheapest(rules)]))
    seeds = search.front()
    start = seeds[np.linspace(len(seeds) - 1, 0, settings["population"]).round().astype(int)]
    evolution = search.for_the_front(start, generations * (PRICED_BREEDING if by_cost else 1), rng)

    front = search.front()
    scores = search.scores(front)
    enough = scores[-1] - max(SHORTFALL * scores[-1], NEGLIGIBLE / agreement.information)
    chosen = front[(scores >= enough).argmax()]
    path = _by_cost(front, scores, rules) if by_cost else _by_size(search, points.sizes(always, settings))
    selection = ranked(chosen, front, agreement.added(chosen))
    # Products show which columns bend the boundary, but only roughly how. A classifier learns that from the labels.
    soft = None if reference.products else reference.probabilities
    return Found(
        replace(selection, path=path, by_cost=by_cost, soft=soft),
        [evolution, *filter(None, [reference.search])],
        front,
        [{"inner_loss": None, "agreement": score} for score in scores.tolist()],
        len(search.known),
    )


def _cheapest(rules: PanelRules) -> np.ndarray:
    """A panel that even the lowest cost on the path can buy."""
    alone = np.arange(len(rules.always)) == (rules.buys @ rules.prices).argmin()
    return rules.always if rules.always.any() else alone


def _by_size(search: MaskSearch, sizes: list[int]) -> dict[float, np.ndarray]:
    masks = search.masks()
    best_first = masks[np.argsort(-search.scores(masks), kind="stable")]
    counts = best_first.sum(axis=1)
    path: dict[float, np.ndarray] = {size: best_first[(counts == size).argmax()] for size in sizes}
    return path | {sizes[-1]: np.ones_like(masks[0])}


def _by_cost(front: np.ndarray, scores: np.ndarray, rules: PanelRules) -> dict[float, np.ndarray]:
    costs, path = points.costs(rules), {}
    for cost in costs:
        best = scores[rules.cost(front) <= cost * (1 + 1e-9)].max()
        path[cost] = front[(scores >= (1 - CRUMBS) * best).argmax()]
    return path | {costs[-1]: np.ones_like(front[0])}
