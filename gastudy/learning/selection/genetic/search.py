"""The search over masks that both presets run, and the Pareto front of all that it scored."""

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
class MaskSearchSettings:
    """The parameters of `GeneticSelector` that a preset's search reads, beside its `PanelRules`."""

    max_features: int | None
    n_features: int | None
    population: int
    generations: int
    folds: int


@dataclass(frozen=True)
class FrontPanel:
    """A mask on the Pareto front, with its score: an inner loss for `paper`, and an agreement for `tuned`."""

    mask: np.ndarray
    inner_loss: float | None = None
    agreement: float | None = None


@dataclass(frozen=True)
class MaskSearchResult:
    """A preset's selection, the searches that led to it, and its Pareto front, cheapest first."""

    selection: Selection
    evolutions: list[Evolution]
    front: list[FrontPanel]
    n_masks_scored: int
    inner_auc: float | None = None


class MaskSearch:
    """Scores each distinct mask once, and remembers them all. Higher scores are better."""

    def __init__(self, score: Callable[[np.ndarray], np.ndarray], rules: PanelRules) -> None:
        self.rules = rules
        self._score = score
        self._known_scores: dict[bytes, float] = {}

    @property
    def n_scored(self) -> int:
        return len(self._known_scores)

    def add(self, masks: np.ndarray) -> None:
        """Score the masks that are new, all together, and make them candidates for `front`."""
        keys = [mask.tobytes() for mask in masks]
        row_of_new_key = {key: row for row, key in enumerate(keys) if key not in self._known_scores}
        if row_of_new_key:
            new_scores = self._score(masks[list(row_of_new_key.values())])
            self._known_scores.update(zip(row_of_new_key, new_scores.tolist(), strict=True))

    def scores(self, masks: np.ndarray) -> np.ndarray:
        """The score of each mask, after adding any that is new."""
        self.add(masks)
        return np.array([self._known_scores[mask.tobytes()] for mask in masks])

    def scored_masks(self) -> np.ndarray:
        """Every mask scored so far, read back from its key."""
        all_keys = b"".join(self._known_scores)
        return np.frombuffer(all_keys, dtype=bool).reshape(self.n_scored, -1)

    def front(self, including: np.ndarray | None = None) -> np.ndarray:
        """The Pareto front, cheapest first: masks that no cheaper one scores as well as. `including` is added to it."""
        masks = self.scored_masks()
        front = masks[pareto_front(self._objectives(masks))]
        if including is not None:
            front = np.unique(np.vstack([front, including]), axis=0)
        return front[np.argsort(self.rules.burden(front), kind="stable")]

    def evolve_best(self, start: np.ndarray, generations: int, stall: int, rng: np.random.Generator) -> Evolution:
        """Evolve on the score alone."""
        return evolve(
            start,
            score=self.scores,
            mate=uniform_crossover,
            mutate=self._mutate_features,
            generations=generations,
            stall=stall,
            distinct=True,
            rng=rng,
        )

    def evolve_front(self, start: np.ndarray, generations: int, rng: np.random.Generator) -> Evolution:
        """Evolve by NSGA-II, on the score against the cost or the size. All parents compete with their children."""
        return evolve(
            start,
            score=self._objectives,
            mate=uniform_crossover,
            mutate=self._mutate_features_and_tests,
            generations=generations,
            stall=generations,
            elite=len(start),
            distinct=True,
            rng=rng,
        )

    def _objectives(self, masks: np.ndarray) -> np.ndarray:
        return np.column_stack([self.scores(masks), -self.rules.burden(masks)])

    def _mutate_features(self, masks: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        return self.rules.repaired(flip_mutation(masks, progress, rng), rng)

    def _mutate_features_and_tests(self, masks: np.ndarray, progress: float, rng: np.random.Generator) -> np.ndarray:
        """Flip single features, and also whole tests: a test of several features may be worth its price only whole."""
        masks = flip_mutation(masks, progress, rng)
        if len(self.rules.prices) > 0:
            old_tests = self.rules.tests_needed(masks)  # (masks, tests)
            new_tests = flip_mutation(old_tests.copy(), progress, rng)
            is_mutated = rng.random((len(masks), 1)) < TEST_MUTATION
            follows_its_test = is_mutated & self._features_of(new_tests != old_tests)
            masks = np.where(follows_its_test, self._features_of(new_tests), masks)
        return self.rules.repaired(masks, rng)

    def _features_of(self, tests: np.ndarray) -> np.ndarray:
        """The features that these (masks, tests) yield, (masks, features)."""
        return tests @ self.rules.needs_test.T > 0


def ranked(chosen: np.ndarray, front: np.ndarray, strengths: np.ndarray) -> Selection:
    """The mask `chosen` as a selection.

    Its features rank first. Within them and within the rest, a feature ranks by the share of the front's masks that
    hold it, and then by its entry in `strengths`.
    """
    share_of_front = front.mean(axis=0)
    importances = np.where(chosen, 1 + share_of_front, share_of_front) / 2
    # lexsort sorts by its last key first.
    ranking = np.lexsort((-strengths, -importances)).tolist()
    return Selection([feature for feature in ranking if chosen[feature]], ranking, importances)
