"""The search over masks that both presets run, and the front of all that it scored."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gastudy.learning.evolution.loop import Evolution, evolve, pareto_front
from gastudy.learning.evolution.operators import flip_mutation, uniform_crossover
from gastudy.learning.panels import PanelRules
from gastudy.learning.selection.selector import Selection

# The share of the children in which all the features of one priced test come or go together.
TEST_MUTATION = 0.5


@dataclass(frozen=True)
class Found:
    """A preset's selection, the searches that led to it, and its front of masks with their scores by name."""

    selection: Selection
    searches: list[Evolution]
    front: np.ndarray
    scores: list[dict[str, float | None]]
    n_masks_scored: int
    inner_auc: float | None = None


class MaskSearch:
    """Scores each distinct mask once, and remembers them all. Higher scores are better."""

    def __init__(self, score: Callable[[np.ndarray], np.ndarray], rules: PanelRules) -> None:
        self._score, self.rules = score, rules
        self.known: dict[bytes, float] = {}

    def scores(self, masks: np.ndarray) -> np.ndarray:
        keys = [mask.tobytes() for mask in masks]
        new = {key: place for place, key in enumerate(keys) if key not in self.known}
        if new:
            self.known.update(zip(new, self._score(masks[list(new.values())]).tolist(), strict=True))
        return np.array([self.known[key] for key in keys])

    def masks(self) -> np.ndarray:
        return np.frombuffer(b"".join(self.known), dtype=bool).reshape(len(self.known), -1)

    def front(self, including: np.ndarray | None = None) -> np.ndarray:
        """The masks that nothing cheaper beats; cheapest first."""
        masks = self.masks()
        front = masks[pareto_front(self._aims(masks))]
        front = front if including is None else np.unique(np.vstack([front, including]), axis=0)
        return front[np.argsort(self.rules.burden(front), kind="stable")]

    def for_the_best(self, start: np.ndarray, generations: int, stall: int, rng: np.random.Generator) -> Evolution:
        """Evolve on the score alone."""
        return evolve(
            start,
            score=self.scores,
            mate=uniform_crossover,
            mutate=lambda masks, progress, rng: self.rules.repaired(flip_mutation(masks, progress, rng), rng),
            generations=generations,
            stall=stall,
            distinct=True,
            rng=rng,
        )

    def for_the_front(self, start: np.ndarray, generations: int, rng: np.random.Generator) -> Evolution:
        """Evolve by NSGA-II, on the score against the cost or the size."""
        return evolve(
            start,
            score=self._aims,
            mate=uniform_crossover,
            mutate=self._mutate_by_test,
            generations=generations,
            stall=generations,
            elite=len(start),
            distinct=True,
            rng=rng,
        )

    def _aims(self, masks: np.ndarray) -> np.ndarray:
        return np.c_[self.scores(masks), -self.rules.burden(masks)]

    def _mutate_by_test(self, masks: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        """A bundle may be worth its price only whole, so single flips would never reach it."""
        masks, buys = flip_mutation(masks, progress, rng), self.rules.buys
        if buys.size:
            tests = flip_mutation(masks @ buys > 0, progress, rng)
            changed = (tests ^ (masks @ buys > 0)) @ buys.T * (rng.random((len(masks), 1)) < TEST_MUTATION) > 0
            masks = np.where(changed, tests @ buys.T > 0, masks)
        return self.rules.repaired(masks, rng)


def ranked(chosen: np.ndarray, front: np.ndarray, strengths: np.ndarray) -> Selection:
    """Chosen features rank first; within each part, those that more of the front holds; and then the stronger."""
    importances = (chosen + front.mean(axis=0)) / 2
    ranking = np.lexsort((-strengths, -importances)).tolist()
    return Selection([feature for feature in ranking if chosen[feature]], ranking, importances)
