"""The search for a card: a few items with whole-number points, whose total follows a risk as closely as it can.

A genome is (2, slots): each slot's item and its points. A slot with 0 points is empty. Everything is a closed form in
the items' covariances, so the search never looks at a row.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gastudy.learning.classifiers.score.moments import Moments
from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.panels import PanelRules

# Heuristic: each item, and each test of average price, must raise the fitness by this share.
ITEM_COST = 0.005
# A slot is refilled from a random share of the features, or every child would make the same choice.
OFFERED = 0.5
STALL = 6
# A total that varies less than this is constant but for rounding.
LEAST_VARIANCE = 1e-4


@dataclass(frozen=True)
class CardSearch:
    """`implies[i, j]` says that item j is of the same feature as item i, and holds wherever that does."""

    covariances: np.ndarray
    with_risk: np.ndarray
    implies: np.ndarray
    feature: np.ndarray
    rules: PanelRules
    max_points: int
    forced: np.ndarray
    item_cost: float = ITEM_COST

    @classmethod
    def of(cls, moments: Moments, feature: np.ndarray, risk: np.ndarray, rules: PanelRules, max_points: int) -> Self:
        implies = moments.implies() & (feature[:, None] == feature)
        # Features without an item drop out, so that a wide table costs the search nothing.
        kept, feature = np.unique(feature, return_inverse=True)
        rules = replace(rules, always=rules.always[kept], buys=rules.buys[kept])
        forced = np.flatnonzero(rules.always)
        return cls(moments.covariances, moments.with_risk(risk), implies, feature, rules, max_points, forced)

    def run(self, slots: int, population: int, generations: int, rng: np.random.Generator) -> Evolution:
        """The first generation is built greedily, slot by slot. The first slots belong to the forced features."""
        start = np.zeros((population, 2, slots), dtype=np.intp)
        for slot in range(slots):
            self._refill(start, np.full(population, slot), rng)
        return evolve(
            self._in_order(start),
            score=self.fitness,
            mate=_swap_slots,
            mutate=self._mutate,
            generations=generations,
            stall=STALL,
            min_gain=1e-4,
            elite=population // 4,
            distinct=True,
            rng=rng,
        )

    def fitness(self, cards: np.ndarray) -> np.ndarray:
        """What a card explains, less a share for each item and for its price; -1 if it breaks a rule."""
        spans, panels = self._spans(cards), self._panels(cards)
        allowed = (spans <= self.max_points).all(axis=1) & (spans * cards[:, 1])[:, : len(self.forced)].all(axis=1)
        kept = (1 - self.item_cost) ** np.count_nonzero(cards[:, 1], axis=1)
        kept *= (1 - ITEM_COST) ** self.rules.relative_cost(panels)
        return np.where(allowed & self.rules.allows(panels), self.explained(cards) * kept, -1)

    def explained(self, cards: np.ndarray) -> np.ndarray:
        """The squared correlation of each card's total with the risk, below 0 if they run against each other."""
        items, points = cards[:, 0], cards[:, 1]
        variance = np.einsum("ci,cij,cj->c", points, self.covariances[items[:, :, None], items[:, None]], points)
        return _signed_square((points * self.with_risk[items]).sum(axis=1), variance)

    def _spans(self, cards: np.ndarray) -> np.ndarray:
        """For each slot, the points from the lowest band of its feature to the highest."""
        items, points = cards[:, 0], cards[:, 1]
        pairs = items[:, :, None], items[:, None]
        bands = (self.implies[pairs] * points[:, None]).sum(axis=2)
        alike = (self.feature[pairs[0]] == self.feature[pairs[1]]) * bands[:, None]
        return alike.max(axis=2, initial=0) - alike.min(axis=2, initial=0)

    def _panels(self, cards: np.ndarray) -> np.ndarray:
        panels = self.rules.always[None].repeat(len(cards), axis=0)
        card, slot = np.nonzero(cards[:, 1])
        panels[card, self.feature[cards[card, 0, slot]]] = True
        return panels

    def _mutate(self, cards: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        """Move one slot's points by one in some cards, then refill a slot of each."""
        nudged, refilled = rng.integers(cards.shape[2], size=(2, len(cards)))
        points = cards[np.arange(len(cards)), 1, nudged]
        points += rng.integers(-1, 2, size=len(cards)) * (points != 0)
        cards[np.arange(len(cards)), 1, nudged] = points.clip(-self.max_points, self.max_points)
        self._refill(cards, refilled, rng)
        return self._in_order(cards)

    def _refill(self, cards: np.ndarray, slot: np.ndarray, rng: np.random.Generator) -> None:
        """Give one slot of each card the item on offer, and the points, that best complete the other slots."""
        card = np.arange(len(cards))
        cards[card, 1, slot] = 0
        items, points = cards[:, 0], cards[:, 1].astype(np.float32)
        with_total = (points[:, None] @ self.covariances[items])[:, 0]
        variance = (points * with_total[card[:, None], items]).sum(axis=1, keepdims=True)
        covariance = (points * self.with_risk[items]).sum(axis=1, keepdims=True)
        own, spread = self.with_risk, self.covariances.diagonal()
        # Where the derivative of the squared correlation is zero. A card's first item gets the most points.
        ideal = own * variance.clip(LEAST_VARIANCE) - covariance * with_total
        ideal /= np.maximum(covariance * spread - own * with_total, 1e-12)
        tried = np.copysign(np.rint(np.abs(ideal)).clip(1, self.max_points), ideal)
        explained = _signed_square(covariance + tried * own, variance + tried * (2 * with_total + tried * spread))
        best = (explained - 9 * self._barred(cards, slot, rng)[:, self.feature]).argmax(axis=1)
        cards[card, 0, slot], cards[card, 1, slot] = best, tried[card, best]
        # The points give way until the feature's bands are within the limit.
        while (over := (self._spans(cards)[card, slot] > self.max_points) & (cards[card, 1, slot] != 0)).any():
            cards[over, 1, slot[over]] -= np.sign(cards[over, 1, slot[over]])
        before = _signed_square(covariance, variance)[:, 0]
        is_idle = (explained[card, best] * (1 - self.item_cost) <= before) | ~self.rules.allows(self._panels(cards))
        cards[card, 1, slot] *= ~is_idle | (slot < len(self.forced))

    def _barred(self, cards: np.ndarray, slot: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """How strongly each feature is kept from each card's slot, (cards, features)."""
        rules, panels = self.rules, self._panels(cards)
        barred = (rng.random(panels.shape, dtype=np.float32) > OFFERED).astype(np.float32)
        barred += 2 * (rules.cost(panels)[:, None] + rules.further_cost(panels) > rules.budget)
        is_forced = slot < len(self.forced)
        barred[is_forced] = np.arange(panels.shape[1]) != self.forced[slot[is_forced], None]
        return barred

    def _in_order(self, cards: np.ndarray) -> np.ndarray:
        """One way to write each card, so that copies are seen and crossover swaps like for like."""
        cards[:, 0] *= cards[:, 1] != 0
        free = cards[:, :, len(self.forced) :]
        free[:] = np.take_along_axis(free, free[:, :1].argsort(axis=2, kind="stable"), axis=2)
        return cards


def _signed_square(covariance: np.ndarray, variance: np.ndarray) -> np.ndarray:
    return covariance * np.abs(covariance) / np.maximum(variance, LEAST_VARIANCE)


def _swap_slots(mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(rng.random((len(mothers), 1, mothers.shape[2])) < 0.3, fathers, mothers)
