"""A selector's path: a panel at each of several sizes or costs, which are its points.

The points never depend on the rows, so every split of a study has the same.
"""

import numpy as np

from gastudy.learning.panels import PanelRules

# For each point, its panel as a mask over the features.
PanelPath = dict[float, np.ndarray]

# Every point costs a fit in each split, so the sizes thin out where one more feature changes little.
SIZES = (*range(1, 13), 15, 20)
# The costs are these numbers times powers of ten, thinned evenly to at most `MOST_COSTS`.
ROUND_NUMBERS = (1, 1.5, 2, 3, 5, 7)
MOST_COSTS = 12


def path_sizes(always: np.ndarray, max_features: int | None, n_features: int | None) -> list[int]:
    """From the number of forced features up to the cap, and then the number of all the features."""
    n_available = len(always)
    fewest = max(int(always.sum()), 1)
    most = n_available if max_features is None else min(max_features, n_available)
    wanted = {*SIZES, fewest, most}
    if n_features is not None:
        wanted.add(n_features)
    allowed = {size for size in wanted if fewest <= size <= most}
    return sorted(allowed | {n_available})


def path_costs(rules: PanelRules) -> list[float]:
    """The least that a panel can cost, round numbers from there up to the budget, and the cost of all the features.

    The caller guarantees `rules.has_prices`.
    """
    cost_of_all = float(rules.prices.sum())
    lowest_price = rules.prices[rules.prices > 0].min()
    lowest = max(rules.least_cost, lowest_price)
    highest = min(rules.budget, cost_of_all)

    ladder = [lowest]
    for power in range(int(np.floor(np.log10(lowest))), int(np.log10(cost_of_all)) + 1):
        round_costs = [number * 10.0**power for number in ROUND_NUMBERS]
        ladder += [cost for cost in round_costs if cost > lowest]
    ladder = [cost for cost in ladder if cost < highest]
    stride = len(ladder) // MOST_COSTS + 1

    costs = [rules.least_cost, *ladder[::stride], highest, cost_of_all]
    # Ten digits drop the rounding error of sums such as 0.1 + 0.2.
    return sorted({float(f"{cost:.10g}") for cost in costs})


def ranked_path(ranking: np.ndarray, always: np.ndarray, sizes: list[int]) -> PanelPath:
    """Nested panels: at each size, the forced features and the best of the rest."""
    is_forced = always[ranking]
    forced_first = np.concatenate([ranking[is_forced], ranking[~is_forced]])
    rank_of_feature = np.argsort(forced_first)
    return {size: rank_of_feature < size for size in sizes}
