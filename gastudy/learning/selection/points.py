"""The points of a path of panels. They never depend on the rows, so every split of a study has the same."""

from typing import Any

import numpy as np

from gastudy.learning.panels import PanelRules

SIZES = (*range(1, 13), 15, 20)
ROUND_NUMBERS, MOST_COSTS = (1, 1.5, 2, 3, 5, 7), 12


def sizes(always: np.ndarray, settings: dict[str, Any]) -> list[int]:
    """From the forced features to the cap, and then all the features."""
    fewest, most = max(int(always.sum()), 1), min(settings["max_features"] or len(always), len(always))
    wanted = {*SIZES, fewest, most, settings["n_features"] or fewest}
    return sorted({size for size in wanted if fewest <= size <= most} | {len(always)})


def costs(rules: PanelRules) -> list[float]:
    """The least that a panel can cost, round numbers from there up to the budget, and the cost of all the features."""
    least, whole = rules.least_cost, float(rules.prices.sum())
    first, most = max(least, rules.prices[rules.prices > 0].min()), min(rules.budget, whole)
    decades = range(int(np.floor(np.log10(first))), int(np.log10(whole)) + 1)
    ladder = [first, *(cost for decade in decades for step in ROUND_NUMBERS if (cost := step * 10.0**decade) > first)]
    ladder = [cost for cost in ladder if cost < most]
    # Rounding drops the crumbs of floating point, as in 0.1 + 0.2.
    return sorted({float(f"{cost:.10g}") for cost in (least, *ladder[:: len(ladder) // MOST_COSTS + 1], most, whole)})
