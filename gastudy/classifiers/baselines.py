"""The ordinary methods that a model has to beat. They share the networks' interface, and so their splits."""

import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from gastudy.learning.estimator import Classifier, FeatureBlocks
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Network
from gastudy.model.scaling import Rescale
from gastudy.splits import inner_splits

INNER_FOLDS = 5
# scikit-learn's C is the inverse of the penalty.
C_GRID = np.array([1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100])
FIRST_C = 0.1
TREES = 200
# liblinear keeps one random generator for the whole process, and the warning filters are as global.
_SOLVER_LOCK = threading.Lock()


@dataclass(kw_only=True, eq=False, repr=False)
class Baseline(Classifier):
    """A baseline has no settings, no hidden nodes and no search to report."""

    random_state: int | None = None
    feature_blocks: FeatureBlocks | None = None

    def _is_used(self) -> np.ndarray:
        return self.predictor_.members[0].first_layer()[0].any(axis=1)


class Majority(Baseline):
    """Gives everyone the class shares of the training rows."""

    def describe(self) -> str:
        return "always naming the commonest training class"

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Network:
        log_counts = np.log(np.bincount(sample.y[:, 0]))
        bias = np.diff(log_counts) if sample.n_outputs == 1 else log_counts
        return _linear_network(np.zeros((sample.X.shape[1], len(bias))), bias)


class Logistic(Baseline):
    """Ridge logistic regression on standardised columns, with the penalty that has the lowest inner log loss."""

    def describe(self) -> str:
        return "ridge logistic regression on all standardised predictors, its penalty chosen on inner folds"

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Network:
        seed = int(rng.integers(2**31))
        with (
            _SOLVER_LOCK,
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
            config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            return self._fitter(sample, seed)(self._tune(sample, seed, rng))

    def _tune(self, sample: Sample, seed: int, rng: np.random.Generator) -> float:
        """Walk downhill on the grid, which takes a third of the fits that scoring all of it would."""
        splits = inner_splits(sample.y, sample.groups, INNER_FOLDS, rng)
        if not splits:
            return 1.0
        folds = [(self._fitter(sample.take(train), seed), sample.take(test)) for train, test in splits]
        losses: dict[float, float] = {}
        for side in (C_GRID[C_GRID >= FIRST_C], C_GRID[C_GRID < FIRST_C][::-1]):
            for C in side:
                losses[C] = sum(_log_loss(fit(C), test) for fit, test in folds)
                # The margin carries a lasso across the plateau on which all its weights are zero.
                if losses[C] > 1.001 * min(losses.values()):
                    break
            if min(losses.values()) < losses[FIRST_C]:
                break
        return min(losses, key=losses.__getitem__)

    def _fitter(self, sample: Sample, seed: int) -> Callable[[float], Network]:
        """A function from C to the model on these rows; each fit starts from the last."""
        rescale, solver = Rescale.standard(sample.X), self._solver(sample.n_classes, seed)
        X, y = rescale.transform(sample.X), sample.y[:, 0]

        def fit(C: float) -> Network:
            solver.C = C
            solver.fit(X, y)
            slopes, offsets = rescale.absorb(np.column_stack([solver.coef_, solver.intercept_]))
            return _linear_network(slopes.T, offsets)

        return fit

    def _solver(self, n_classes: int, seed: int) -> LogisticRegression:
        return LogisticRegression(warm_start=True, max_iter=300)


class Lasso(Logistic):
    """Like `Logistic`, with an L1 penalty, which sets weights to zero."""

    selects = True

    def describe(self) -> str:
        return "lasso logistic regression, its penalty chosen on inner folds"

    def _solver(self, n_classes: int, seed: int) -> LogisticRegression:
        if n_classes > 2:
            return LogisticRegression(l1_ratio=1, solver="saga", tol=1e-3, warm_start=True, random_state=seed)
        # liblinear penalises the intercept too; a large constant column makes that negligible.
        return LogisticRegression(l1_ratio=1, solver="liblinear", intercept_scaling=100, random_state=seed)


class Forest(Baseline):
    """scikit-learn's random forest with its default settings, apart from more trees."""

    def describe(self) -> str:
        return "a random forest"

    def _is_used(self) -> np.ndarray:
        return np.ones(self.n_features_in_, dtype=bool)

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        self.calibrated_ = False
        return RandomForestClassifier(TREES, random_state=int(rng.integers(2**31))).fit(sample.X, sample.y[:, 0])


def _linear_network(weights: np.ndarray, bias: np.ndarray) -> Network:
    return Network([(weights, bias)], "sigmoid" if len(bias) == 1 else "softmax")


def _log_loss(network: Network, test: Sample) -> float:
    right = network.predict_proba(test.X)[np.arange(len(test)), test.y[:, 0]]
    return float(-np.log(right.clip(1e-15)).sum())
