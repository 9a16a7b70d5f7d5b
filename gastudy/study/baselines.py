"""The ordinary methods that a model has to beat. They share the networks' interface, and so their splits."""

import threading
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from gastudy.networks.estimator import Classifier, FeatureBlocks
from gastudy.networks.predictors import Network
from gastudy.networks.sample import Sample
from gastudy.networks.scaling import Rescale
from gastudy.splits import inner_splits

INNER_FOLDS = 5
TREES = 200
# liblinear keeps one random generator for the whole process, and the warning filters are as global.
_SOLVER_LOCK = threading.Lock()


class Baseline(Classifier):
    """A baseline has no settings, no hidden nodes and no search to report."""

    layer_nodes_ = (0, 0)
    stop_reason_ = ""

    def __init__(self, *, random_state: int | None = None, feature_blocks: FeatureBlocks | None = None) -> None:
        self.random_state = random_state
        self.feature_blocks = feature_blocks


class Majority(Baseline):
    """Gives everyone the class shares of the training rows."""

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Network:
        log_counts = np.log(np.bincount(sample.y[:, 0]))
        bias = np.diff(log_counts) if sample.n_outputs == 1 else log_counts
        return _linear_network(np.zeros((sample.X.shape[1], len(bias))), bias)


class Logistic(Baseline):
    """Ridge logistic regression on standardised columns, with the penalty that has the lowest inner log loss."""

    # scikit-learn's C, from the strongest penalty to the weakest.
    path: ClassVar[np.ndarray] = np.logspace(-3, 2, 11)

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Network:
        seed = int(rng.integers(2**31))
        with (
            _SOLVER_LOCK,
            warnings.catch_warnings(),
            config_context(assume_finite=True, skip_parameter_validation=True),
        ):
            warnings.simplefilter("ignore", ConvergenceWarning)
            return next(self._fit_path(sample, np.array([self._tune(sample, seed, rng)]), seed))

    def _tune(self, sample: Sample, seed: int, rng: np.random.Generator) -> float:
        splits = inner_splits(sample.y, sample.groups, INNER_FOLDS, rng)
        tests = [sample.take(test) for _, test in splits]
        paths = [self._fit_path(sample.take(train), self.path, seed) for train, _ in splits]
        losses: list[float] = []
        for networks in zip(*paths, strict=True):
            losses.append(sum(map(_log_loss, networks, tests)))
            # Weak penalties are the slow ones to fit, so the path ends once it has clearly passed its best.
            if len(losses) > 2 and losses[-1] > losses[-2] > 1.001 * min(losses):
                break
        return float(self.path[np.argmin(losses)]) if losses else 1.0

    def _fit_path(self, sample: Sample, path: np.ndarray, seed: int) -> Iterator[Network]:
        rescale = Rescale.standard(sample.X)
        X = rescale.transform(sample.X)
        solver = self._solver(sample.n_classes, seed)
        for strength in path:
            solver.C = strength
            solver.fit(X, sample.y[:, 0])
            slopes, offsets = rescale.absorb(np.column_stack([solver.coef_, solver.intercept_]))
            yield _linear_network(slopes.T, offsets)

    def _solver(self, n_classes: int, seed: int) -> LogisticRegression:
        return LogisticRegression(warm_start=True, max_iter=300)


class Lasso(Logistic):
    """Like `Logistic`, with an L1 penalty, which sets weights to zero."""

    def _solver(self, n_classes: int, seed: int) -> LogisticRegression:
        if n_classes > 2:
            return LogisticRegression(l1_ratio=1, solver="saga", tol=1e-3, warm_start=True, random_state=seed)
        # liblinear penalises the intercept too; a large constant column makes that negligible.
        return LogisticRegression(l1_ratio=1, solver="liblinear", intercept_scaling=100, random_state=seed)


class Forest(Baseline):
    """scikit-learn's random forest with its default settings, apart from more trees."""

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        self.calibrated_ = False
        return RandomForestClassifier(TREES, random_state=int(rng.integers(2**31))).fit(sample.X, sample.y[:, 0])


def without_unused(network: Network, blocks: dict[str, list[int]]) -> tuple[Network, list[str]]:
    """A linear model without the features whose weights are all zero, and the features that remain."""
    weights, bias = network.first_layer()
    is_used = np.count_nonzero(weights, axis=1)
    used = [name for name, columns in blocks.items() if is_used[columns].any()]
    return _linear_network(weights[[column for name in used for column in blocks[name]]], bias), used


def _linear_network(weights: np.ndarray, bias: np.ndarray) -> Network:
    return Network([(weights, bias)], "sigmoid" if len(bias) == 1 else "softmax")


def _log_loss(network: Network, test: Sample) -> float:
    right = network.predict_proba(test.X)[np.arange(len(test)), test.y[:, 0]]
    return float(-np.log(right.clip(1e-15)).sum())
