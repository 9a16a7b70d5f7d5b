"""Panels of clinical tests: what they cost, and how one is made to fit the user's limits.

A panel is a boolean mask over the features, and `masks` is always an array of shape (panels, features).
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NotRequired, Self

import numpy as np
from pydantic import NonNegativeFloat

from gastudy.data.cohort.settings import Bundle
from gastudy.errors import InputError

# A budget is raised by this share, which keeps 0.1 + 0.2 within a budget of 0.3.
BUDGET_MARGIN = 1e-12
# Each feature adds this share of the summed prices to `PanelRules.burden`, so that of two equal costs the smaller wins.
TIE_BREAK = 1e-9

# The `always` setting: one feature or several, by name or by position.
Always = Sequence[str | int] | str | int | None


class Test(Bundle[str | int]):
    """A clinical test that yields several columns for one price.

    If it is `shared`, its columns may need other tests as well, as a ratio of two results does.
    """

    shared: NotRequired[bool]


# The `costs` setting: a feature with its price, or a name with its bundle.
Costs = Mapping[str | int, NonNegativeFloat | Test]


@dataclass(frozen=True)
class PanelRules:
    """The limits that every panel must keep to, and the prices of the tests.

    Attributes
    ----------
    always : bool array of shape (features,)
        The features that are forced in.
    max_features : int
    needs_test : array of shape (features, tests)
        1 where a feature needs a test, and 0 elsewhere. A feature that needs none is free.
    prices : array of shape (tests,)
        A test is paid for once, however many of its features a panel has.
    budget : float
        Infinite if there is none.
    """

    always: np.ndarray
    max_features: int
    needs_test: np.ndarray
    prices: np.ndarray
    budget: float

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        always: np.ndarray,
        max_features: int | None,
        costs: Costs | None,
        budget: float | None,
    ) -> Self:
        """From the user's settings. Raises InputError if no panel can keep to them."""
        if budget is not None and not costs:
            raise InputError("`budget` needs prices. Give them under `data.costs`, such as {troponin: 12}.")
        needs_test, prices = _price_list(names, costs or {})
        limit = np.inf if budget is None else budget * (1 + BUDGET_MARGIN)
        rules = cls(always, max_features or len(names), needs_test, prices, limit)
        if rules.least_cost > limit:
            what = "The features in `always` cost" if always.any() else "The cheapest feature costs"
            raise InputError(
                f"{what} {rules.least_cost:g}, which is over the `budget` of {budget:g}. Raise the budget."
            )
        return rules

    @property
    def n_features(self) -> int:
        """How many features there are to choose from."""
        return len(self.always)

    @property
    def has_prices(self) -> bool:
        return bool(self.prices.any())

    @property
    def feature_costs(self) -> np.ndarray:
        """What each feature costs by itself."""
        return self.needs_test @ self.prices

    @property
    def least_cost(self) -> float:
        """The cost of the cheapest panel: the forced features or, if there are none, the cheapest single one."""
        if self.always.any():
            return float(self.cost(self.always[None])[0])
        return float(self.feature_costs.min())

    def tests_needed(self, masks: np.ndarray) -> np.ndarray:
        """Whether each panel needs each test, (panels, tests)."""
        return masks @ self.needs_test > 0

    def cost(self, masks: np.ndarray) -> np.ndarray:
        return self.tests_needed(masks) @ self.prices

    def further_cost(self, masks: np.ndarray) -> np.ndarray:
        """What each feature would add to the cost of each panel, (panels, features)."""
        unpaid_prices = np.where(self.tests_needed(masks), 0, self.prices)
        return unpaid_prices @ self.needs_test.T

    def relative_cost(self, masks: np.ndarray) -> np.ndarray:
        """The cost as a multiple of the average test's price; 0 if nothing has a price."""
        average_price = self.prices.mean() if self.has_prices else 1
        return self.cost(masks) / average_price

    def burden(self, masks: np.ndarray) -> np.ndarray:
        """What a search tries to lower: the cost, and at equal cost the number of features."""
        sizes = masks.sum(axis=1)
        if not self.has_prices:
            return sizes
        return self.cost(masks) + TIE_BREAK * self.prices.sum() * sizes

    def allows(self, masks: np.ndarray) -> np.ndarray:
        """Whether each panel is within both the cap and the budget."""
        return (masks.sum(axis=1) <= self.max_features) & (self.cost(masks) <= self.budget)

    def repaired(self, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Force the `always` features in, drop others at random until the limits hold, and leave no panel empty."""
        masks = masks | self.always
        too_large = np.flatnonzero(~self.allows(masks))
        masks[too_large] = self._trimmed(masks[too_large], rng)

        empty = np.flatnonzero(~masks.any(axis=1))
        if len(empty) > 0:
            affordable = np.flatnonzero(self.feature_costs <= self.budget)
            masks[empty, rng.choice(affordable, len(empty))] = True
        return masks

    def _trimmed(self, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Put each panel's features in a random order, and keep as many from the front as the limits allow."""
        sort_keys = rng.random(masks.shape)
        # The forced features sort first, then the panel's others, and last those that it does not have.
        sort_keys[masks] -= 1
        sort_keys[:, self.always] -= 1
        # Sorting twice gives each feature's rank in that order, so `ranks < k` is the mask of the first k features.
        ranks = np.argsort(np.argsort(sort_keys, axis=1), axis=1)

        # Bisect between a size that is allowed and one that is not.
        allowed_size = np.full(len(masks), self.always.sum())
        refused_size = masks.sum(axis=1)
        while (refused_size - allowed_size > 1).any():
            size = (allowed_size + refused_size) // 2
            is_allowed = self.allows(ranks < size[:, None])
            allowed_size = np.where(is_allowed, size, allowed_size)
            refused_size = np.where(is_allowed, refused_size, size)
        return ranks < allowed_size[:, None]


def _price_list(names: Sequence[str], costs: Costs) -> tuple[np.ndarray, np.ndarray]:
    """The `needs_test` and `prices` of `PanelRules`."""
    needs_test = np.zeros((len(names), len(costs)))
    times_priced = np.zeros(len(names))
    prices = []
    for position, (name, entry) in enumerate(costs.items()):
        test: Test = entry if isinstance(entry, Mapping) else {"columns": [name], "cost": entry}
        features = [place_of(column, names, "costs") for column in test["columns"]]
        needs_test[features, position] = 1
        prices.append(test["cost"])
        if not test.get("shared"):
            times_priced += needs_test[:, position]

    priced_twice = np.flatnonzero(times_priced > 1)
    if len(priced_twice) > 0:
        name = names[priced_twice[0]]
        raise InputError(f"`costs` prices {name!r} twice. Give it one price, or put it in one bundle.")
    return needs_test, np.array(prices)


def always_named(settings: Mapping[str, Any]) -> Sequence[str | int]:
    """The `always` of an estimator's settings, as a sequence."""
    always = settings["always"]
    if isinstance(always, str | int):
        return [always]
    return always or []


def always_in_words(settings: Mapping[str, Any]) -> str:
    """The `always` of an estimator's settings, as in "age, sex"; empty if there is none."""
    return ", ".join(str(feature) for feature in always_named(settings))


def forced_in(settings: Mapping[str, Any], names: Sequence[str]) -> np.ndarray:
    """The `always` of an estimator's settings, as a mask over the features."""
    mask = np.zeros(len(names), dtype=bool)
    for feature in always_named(settings):
        mask[place_of(feature, names, "always")] = True
    return mask


def place_of(feature: str | int, names: Sequence[str], setting: str) -> int:
    """Where a feature, given by name or by position, stands among `names`. `setting` is named in the error."""
    if feature in names:
        return names.index(feature)
    if isinstance(feature, int) and 0 <= feature < len(names):
        return feature
    near_misses = get_close_matches(str(feature), names, n=1)
    hint = f" Did you mean {near_misses[0]!r}?" if near_misses else ""
    raise InputError(f"`{setting}` names {feature!r}, which is not one of the features.{hint}")
