"""Test panels: masks over the features, what they cost, and how one is made to fit the user's limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NotRequired, Self

import numpy as np
from pydantic import NonNegativeFloat

from gastudy.data.cohort.settings import Bundle
from gastudy.errors import InputError

Always = Sequence[str | int] | str | int | None


class Test(Bundle[str | int]):
    """A bundle. If it is `shared`, its columns may need other tests as well, as a ratio of two results does."""

    shared: NotRequired[bool]


Costs = Mapping[str | int, NonNegativeFloat | Test]


@dataclass(frozen=True)
class PanelRules:
    """`buys[feature, test]` says which test yields a feature, and each test is paid for once, at its price."""

    always: np.ndarray
    max_features: int
    buys: np.ndarray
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
        """Raises InputError if no panel can keep to the limits. A feature without a price is free."""
        if budget is not None and not costs:
            raise InputError("`budget` needs prices. Give them under `data.costs`, such as {troponin: 12}.")
        buys, prices = np.zeros((len(names), len(costs or {}))), []
        for test, (name, entry) in enumerate((costs or {}).items()):
            columns, price = (entry["columns"], entry["cost"]) if isinstance(entry, Mapping) else ([name], entry)
            buys[[place_of(column, names, "costs") for column in columns], test] = 1
            prices.append(price)
        own = [not (isinstance(entry, Mapping) and entry.get("shared")) for entry in (costs or {}).values()]
        if twice := [names[feature] for feature in np.flatnonzero(buys @ own > 1).tolist()]:
            raise InputError(f"`costs` prices {twice[0]!r} twice. Give it one price, or put it in one bundle.")
        # The margin keeps 0.1 + 0.2 within a budget of 0.3.
        limit = np.inf if budget is None else budget * (1 + 1e-12)
        rules = cls(always, max_features or len(names), buys, np.array(prices), limit)
        if (cheapest := rules.least_cost) > limit:
            what = "The features in `always` cost" if always.any() else "The cheapest feature costs"
            raise InputError(f"{what} {cheapest:g}, which is over the `budget` of {budget:g}. Raise the budget.")
        return rules

    @property
    def least_cost(self) -> float:
        return float(self.cost(self.always[None])[0] if self.always.any() else (self.buys @ self.prices).min())

    def cost(self, masks: np.ndarray) -> np.ndarray:
        return (masks @ self.buys > 0) @ self.prices

    def further_cost(self, masks: np.ndarray) -> np.ndarray:
        """What each feature would add to the cost of each mask."""
        return ((masks @ self.buys == 0) * self.prices) @ self.buys.T

    def relative_cost(self, masks: np.ndarray) -> np.ndarray:
        """The cost in tests of average price; 0 where nothing has one."""
        return self.cost(masks) / (self.prices.mean() if self.prices.any() else 1)

    def burden(self, masks: np.ndarray) -> np.ndarray:
        """What a search tries to lower: the cost, and at equal cost the number of features."""
        return (
            self.cost(masks) + 1e-9 * self.prices.sum() * masks.sum(axis=1) if self.prices.any() else masks.sum(axis=1)
        )

    def allows(self, masks: np.ndarray) -> np.ndarray:
        return (masks.sum(axis=1) <= self.max_features) & (self.cost(masks) <= self.budget)

    def repaired(self, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Force the `always` features in, drop others at random until the limits hold, and leave no mask empty."""
        masks = masks | self.always
        broken = np.flatnonzero(~self.allows(masks))
        # Each broken mask keeps as long a start of a random order of its features as it can afford.
        turn = np.argsort(
            np.argsort(rng.random((len(broken), len(self.always))) - masks[broken] - self.always, axis=1), axis=1
        )
        fits, too_long = np.full(len(broken), self.always.sum()), masks[broken].sum(axis=1)
        while (too_long - fits > 1).any():
            length = (fits + too_long) // 2
            allowed = self.allows(turn < length[:, None])
            fits, too_long = np.where(allowed, length, fits), np.where(allowed, too_long, length)
        masks[broken] = turn < fits[:, None]
        empty = np.flatnonzero(~masks.any(axis=1))
        if len(empty):
            masks[empty, rng.choice(np.flatnonzero(self.buys @ self.prices <= self.budget), len(empty))] = True
        return masks


def always_named(settings: dict[str, Any]) -> Sequence[str | int]:
    always = settings["always"]
    return [always] if isinstance(always, str | int) else always or []


def forced_in(settings: dict[str, Any], names: Sequence[str]) -> np.ndarray:
    """The `always` setting as a mask over the features."""
    mask = np.zeros(len(names), dtype=bool)
    mask[[place_of(name, names, "always") for name in always_named(settings)]] = True
    return mask


def place_of(feature: str | int, names: Sequence[str], setting: str) -> int:
    """Where a feature, given by name or by place, stands among `names`."""
    if feature in names:
        return names.index(feature)
    if isinstance(feature, int) and 0 <= feature < len(names):
        return feature
    hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(str(feature), names, n=1))
    raise InputError(f"`{setting}` names {feature!r}, which is not one of the features.{hint}")
