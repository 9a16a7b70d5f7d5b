"""The search for a score card: a few items with whole-number points, whose total correlates best with a given risk.

A genome is one card, (2, slots): each slot's item, and its points. A slot with 0 points is empty. The first slots
belong to the forced features, one each. Everything is a closed form in the items' covariances, so the search never
looks at a row.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from gastudy.learning.classifiers.score.moments import Moments
from gastudy.learning.evolution.loop import Evolution, evolve
from gastudy.learning.panels import PanelRules

# The two rows of a genome.
ITEM = 0
POINTS = 1

# Heuristic: each item, and each test of average price, must raise the fitness by this share.
ITEM_COST = 0.005
# A mutation offers a slot only this random share of the features. Otherwise every child would choose the same item.
OFFERED_SHARE = 0.5
# The chance that a child's slot comes from the father.
SWAP_CHANCE = 0.3
# The search ends after this many generations that gain no more than this.
STALL = 6
LEAST_GAIN = 1e-4
# A total that varies less than this is constant but for rounding.
LEAST_VARIANCE = 1e-4
# Subtracted from the signed R² of an item that may not be chosen. R² lies between -1 and 1, so any other item wins.
HANDICAP = 9


class _Additions(NamedTuple):
    """What each item would do in a card's empty slot."""

    points: np.ndarray  # (cards, items): the points that suit the item best
    r_squared: np.ndarray  # (cards, items): the card's signed R² with the item at those points
    r_squared_without: np.ndarray  # (cards,): the same while the slot is empty


@dataclass(frozen=True)
class CardSearch:
    """A genetic search whose methods take a whole population of cards, (cards, 2, slots), at once.

    Attributes
    ----------
    covariances : array of shape (items, items)
    risk_covariances : array of shape (items,)
        Each item's covariance with the standardised risk that a card is to follow.
    implies : bool array of shape (items, items)
        At [i, j], whether items i and j share a feature and i implies j, as "age ≥ 70" implies "age ≥ 60".
    feature : int array of shape (items,)
        Each item's feature, as a position in `rules`.
    rules : PanelRules
    max_points : int
        The most points between a feature's lowest band and its highest.
    forced : int array
        The features that must be on the card.
    item_cost : float
        The share of the fitness that each item costs.
    """

    covariances: np.ndarray
    risk_covariances: np.ndarray
    implies: np.ndarray
    feature: np.ndarray
    rules: PanelRules
    max_points: int
    forced: np.ndarray
    item_cost: float = ITEM_COST

    @classmethod
    def of(cls, moments: Moments, feature: np.ndarray, risk: np.ndarray, rules: PanelRules, max_points: int) -> Self:
        # Features without an item drop out, so that a wide table costs the search nothing.
        kept_features, renumbered_feature = np.unique(feature, return_inverse=True)
        kept_rules = replace(rules, always=rules.always[kept_features], needs_test=rules.needs_test[kept_features])
        is_same_feature = feature[:, None] == feature
        return cls(
            covariances=moments.covariances,
            risk_covariances=moments.covariances_with_values_and_ranks(risk),
            implies=moments.implies() & is_same_feature,
            feature=renumbered_feature,
            rules=kept_rules,
            max_points=max_points,
            forced=np.flatnonzero(kept_rules.always),
        )

    def run(self, n_slots: int, population: int, generations: int, rng: np.random.Generator) -> Evolution:
        """Build the first generation greedily, slot by slot, and evolve it."""
        cards = np.zeros((population, 2, n_slots), dtype=np.intp)
        for slot in range(n_slots):
            self._refill(cards, np.full(population, slot), rng)
        return evolve(
            self._canonical(cards),
            score=self.fitness,
            mate=_swap_slots,
            mutate=self._mutate,
            generations=generations,
            stall=STALL,
            min_gain=LEAST_GAIN,
            elite=population // 4,
            distinct=True,
            rng=rng,
        )

    def fitness(self, cards: np.ndarray) -> np.ndarray:
        """Each card's signed R², less a share for each item and for its price; -1 if it breaks a rule."""
        points = cards[:, POINTS]
        spans = self._spans(cards)
        panels = self._panels(cards)
        is_within_points = (spans <= self.max_points).all(axis=1)
        gives_points = (points != 0) & (spans != 0)
        has_forced_features = gives_points[:, : len(self.forced)].all(axis=1)
        is_allowed = is_within_points & has_forced_features & self.rules.allows(panels)

        discount = (1 - self.item_cost) ** np.count_nonzero(points, axis=1)
        discount *= (1 - ITEM_COST) ** self.rules.relative_cost(panels)
        return np.where(is_allowed, self.r_squared(cards) * discount, -1)

    def r_squared(self, cards: np.ndarray) -> np.ndarray:
        """The squared correlation of each card's total with the risk, below 0 if they run against each other."""
        items = cards[:, ITEM]
        points = cards[:, POINTS]
        between_slots = self.covariances[items[:, :, None], items[:, None]]  # (cards, slots, slots)
        total_variance = np.einsum("ci,cij,cj->c", points, between_slots, points)
        risk_covariance = (points * self.risk_covariances[items]).sum(axis=1)
        return _signed_r_squared(risk_covariance, total_variance)

    def _spans(self, cards: np.ndarray) -> np.ndarray:
        """For each slot, the points from the lowest band of its feature to the highest, (cards, slots)."""
        # With +2 for age ≥ 60 and +1 for age ≥ 70, the bands of age are worth 0, 2 and 3, and both slots span 3.
        # These three arrays pair each slot, along the middle axis, with every slot of its card, along the last axis.
        own_item = cards[:, ITEM, :, None]
        other_item = cards[:, ITEM, None, :]
        other_points = cards[:, POINTS, None, :]

        # The band that an item opens is worth the points of all the items that it implies, itself included.
        band_points = np.where(self.implies[own_item, other_item], other_points, 0).sum(axis=2)
        is_same_feature = self.feature[own_item] == self.feature[other_item]
        bands_of_feature = np.where(is_same_feature, band_points[:, None, :], 0)
        # The band where no item holds is worth 0.
        return bands_of_feature.max(axis=2, initial=0) - bands_of_feature.min(axis=2, initial=0)

    def _panels(self, cards: np.ndarray) -> np.ndarray:
        """Which features each card needs, (cards, features)."""
        panels = self.rules.always[None].repeat(len(cards), axis=0)
        card, slot = np.nonzero(cards[:, POINTS])
        items_in_use = cards[card, ITEM, slot]
        panels[card, self.feature[items_in_use]] = True
        return panels

    def _mutate(self, cards: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        """In each card, move the points of one slot by -1, 0 or 1, unless it is empty. Then refill one slot."""
        n_cards, _, n_slots = cards.shape
        each_card = np.arange(n_cards)
        nudged_slot, refilled_slot = rng.integers(n_slots, size=(2, n_cards))
        points = cards[each_card, POINTS, nudged_slot]
        nudged = (points + rng.integers(-1, 2, size=n_cards)).clip(-self.max_points, self.max_points)
        cards[each_card, POINTS, nudged_slot] = np.where(points == 0, 0, nudged)
        self._refill(cards, refilled_slot, rng)
        return self._canonical(cards)

    def _refill(self, cards: np.ndarray, slot: np.ndarray, rng: np.random.Generator) -> None:
        """In place, give one slot of each card the item on offer, and the points, that best complete the others."""
        each_card = np.arange(len(cards))
        cards[each_card, POINTS, slot] = 0
        additions = self._additions(cards)
        handicaps = self._handicaps(cards, slot, rng)[:, self.feature]  # (cards, items)
        best_item = (additions.r_squared - handicaps).argmax(axis=1)
        cards[each_card, ITEM, slot] = best_item
        cards[each_card, POINTS, slot] = additions.points[each_card, best_item]
        self._shrink_to_max_points(cards, slot)

        # The slot is emptied again if its item does not pay or breaks a rule, unless its feature is forced.
        pays = additions.r_squared[each_card, best_item] * (1 - self.item_cost) > additions.r_squared_without
        is_allowed = self.rules.allows(self._panels(cards))
        is_kept = (pays & is_allowed) | (slot < len(self.forced))
        cards[~is_kept, POINTS, slot[~is_kept]] = 0

    def _additions(self, cards: np.ndarray) -> _Additions:
        items = cards[:, ITEM]
        points = cards[:, POINTS].astype(np.float32)
        each_card = np.arange(len(cards))[:, None]

        # The second moments of each card's present total, each candidate item, and the risk.
        item_with_total = (points[:, None] @ self.covariances[items])[:, 0]  # (cards, items)
        total_variance = (points * item_with_total[each_card, items]).sum(axis=1, keepdims=True)  # (cards, 1)
        total_with_risk = (points * self.risk_covariances[items]).sum(axis=1, keepdims=True)  # (cards, 1)
        item_with_risk = self.risk_covariances  # (items,)
        item_variance = self.covariances.diagonal()  # (items,)

        # For total T, item I and risk R, p points give R² = (cov(T, R) + p cov(I, R))² / var(T + pI). Setting its
        # derivative to zero gives this p. On an empty card p is huge, so the first item gets the most points allowed.
        numerator = item_with_risk * total_variance.clip(LEAST_VARIANCE) - total_with_risk * item_with_total
        denominator = total_with_risk * item_variance - item_with_risk * item_with_total
        ideal_points = numerator / np.maximum(denominator, 1e-12)
        whole_size = np.rint(np.abs(ideal_points)).clip(1, self.max_points)
        new_points = np.copysign(whole_size, ideal_points)

        new_covariance = total_with_risk + new_points * item_with_risk
        new_variance = total_variance + new_points * (2 * item_with_total + new_points * item_variance)
        return _Additions(
            points=new_points,
            r_squared=_signed_r_squared(new_covariance, new_variance),
            r_squared_without=_signed_r_squared(total_with_risk, total_variance)[:, 0],
        )

    def _handicaps(self, cards: np.ndarray, slot: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """How strongly each feature is kept from each card's slot, (cards, features).

        A feature that is not on offer gets the handicap once, and one that would break the budget gets it twice.
        """
        panels = self._panels(cards)
        is_withheld = rng.random(panels.shape, dtype=np.float32) > OFFERED_SHARE
        cost_with_feature = self.rules.cost(panels)[:, None] + self.rules.further_cost(panels)
        handicaps = np.where(is_withheld, HANDICAP, 0).astype(np.float32)
        handicaps[cost_with_feature > self.rules.budget] += 2 * HANDICAP

        # A forced feature's slot is offered that feature alone.
        with_forced_slot = np.flatnonzero(slot < len(self.forced))
        handicaps[with_forced_slot] = HANDICAP
        handicaps[with_forced_slot, self.forced[slot[with_forced_slot]]] = 0
        return handicaps

    def _shrink_to_max_points(self, cards: np.ndarray, slot: np.ndarray) -> None:
        """In place, move one slot's points toward 0 until its feature's bands are within the limit."""
        each_card = np.arange(len(cards))
        while True:
            points = cards[each_card, POINTS, slot]
            is_over = (self._spans(cards)[each_card, slot] > self.max_points) & (points != 0)
            if not is_over.any():
                return
            cards[is_over, POINTS, slot[is_over]] -= np.sign(points[is_over])

    def _canonical(self, cards: np.ndarray) -> np.ndarray:
        """In place, write each card in one way, so that copies are seen and crossover swaps like for like.

        An empty slot holds item 0, and the slots that are not forced are sorted by item.
        """
        cards[:, ITEM] = np.where(cards[:, POINTS] == 0, 0, cards[:, ITEM])
        free_slots = cards[:, :, len(self.forced) :]  # A view.
        by_item = free_slots[:, ITEM].argsort(axis=1, kind="stable")
        free_slots[:] = np.take_along_axis(free_slots, by_item[:, None, :], axis=2)
        return cards


def _signed_r_squared(risk_covariance: np.ndarray, total_variance: np.ndarray) -> np.ndarray:
    """The squared correlation of a total with a standardised risk, with the correlation's sign."""
    return risk_covariance * np.abs(risk_covariance) / np.maximum(total_variance, LEAST_VARIANCE)


def _swap_slots(mothers: np.ndarray, fathers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    n_cards, _, n_slots = mothers.shape
    from_father = rng.random((n_cards, 1, n_slots)) < SWAP_CHANCE
    return np.where(from_father, fathers, mothers)
