"""The ordinary methods that a model has to beat. They share the networks' interface, and so their splits."""

import threading
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from gastudy.learning.estimator import Classifier, FeatureBlocks
from gastudy.learning.linear import FOLDS, PENALTIES, UNTUNED_PENALTY, held_out_losses, tuned_ridge
from gastudy.learning.losses import loss_for
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Network
from gastudy.model.scaling import PREPROCESSING_IN_WORDS, asinh_standardised

FIRST_LASSO_PENALTY = 10
TREES = 200
# liblinear keeps one random generator for the whole process, and the warning filters are as global.
_SOLVER_LOCK = threading.Lock()


@dataclass(kw_only=True, eq=False, repr=False)
class Baseline(Classifier):
    """A baseline has no settings, no hidden nodes and no search to report."""

    random_state: int | None = None
    feature_blocks: FeatureBlocks | None = None


class Majority(Baseline):
    """Gives everyone the class shares of the training rows."""

    def describe(self) -> str:
        return "always naming the commonest training class"

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Network:
        loss, weights = loss_for(sample.n_classes), np.zeros((sample.X.shape[1], sample.n_outputs))
        return Network([(weights, loss.activations(sample.shares[:, 0]))], loss.link)


class Logistic(Baseline):
    """Ridge logistic regression on the networks' inputs, with the penalty that has the lowest inner log loss."""

    def describe(self) -> str:
        return (
            f"ridge logistic regression on all predictors, {PREPROCESSING_IN_WORDS}, its penalty chosen on inner folds"
        )

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Network:
        scaled, rescale, asinh = asinh_standardised(sample.X)
        slopes, offsets = rescale.absorb(self._weights(scaled, sample, rng))
        return Network([(slopes.T, offsets)], loss_for(sample.n_classes).link, asinh)

    def _weights(self, scaled: np.ndarray, sample: Sample, rng: np.random.Generator) -> np.ndarray:
        return tuned_ridge(scaled, sample, rng).weights


class Lasso(Logistic):
    """Like `Logistic`, with an L1 penalty, which sets weights to zero."""

    selects = True

    def describe(self) -> str:
        return f"lasso logistic regression on predictors {PREPROCESSING_IN_WORDS}, its penalty chosen on inner folds"

    def _weights(self, scaled: np.ndarray, sample: Sample, rng: np.random.Generator) -> np.ndarray:
        """Walk downhill on the grid of penalties, which takes a third of the fits that scoring all of it would."""
        seed, held_out = int(rng.integers(2**31)), sample.inner_folds(FOLDS, rng)
        if not len(held_out):
            return _lasso(scaled, sample, UNTUNED_PENALTY, seed)
        folds = [(scaled[rows], sample.take(rows)) for rows in ~held_out]
        losses: dict[float, float] = {}
        for side in (PENALTIES[PENALTIES <= FIRST_LASSO_PENALTY], PENALTIES[PENALTIES > FIRST_LASSO_PENALTY][::-1]):
            for penalty in side:
                fits = np.array([[_lasso(*fold, penalty, seed)] for fold in folds])
                losses[penalty] = held_out_losses(fits, scaled, sample, held_out)[0]
                # The margin carries the walk across the plateau on which all the weights are zero.
                if losses[penalty] > 1.001 * min(losses.values()):
                    break
            if min(losses.values()) < losses[FIRST_LASSO_PENALTY]:
                break
        return _lasso(scaled, sample, min(losses, key=losses.__getitem__), seed)


class Forest(Baseline):
    """scikit-learn's random forest with its default settings, apart from more trees."""

    def describe(self) -> str:
        return "a random forest"

    def _is_used(self) -> np.ndarray:
        return np.ones(self.n_features_in_, dtype=bool)

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Any:
        from sklearn.ensemble import RandomForestClassifier

        self.calibrated_ = False
        return RandomForestClassifier(TREES, random_state=int(rng.integers(2**31))).fit(*_labelled(sample.X, sample))


def _lasso(scaled: np.ndarray, sample: Sample, penalty: float, seed: int) -> np.ndarray:
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    # liblinear penalises the intercept too; a large constant column makes that negligible.
    solver = (
        {"solver": "saga", "tol": 1e-3} if sample.n_classes > 2 else {"solver": "liblinear", "intercept_scaling": 100}
    )
    with (
        _SOLVER_LOCK,
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        fit = LogisticRegression(C=1 / penalty, l1_ratio=1, random_state=seed, **solver).fit(*_labelled(scaled, sample))
    return np.column_stack([fit.coef_, fit.intercept_])


def _labelled(X: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows, labels and weights for scikit-learn: a row with a soft label comes once for each class."""
    rows, labels = np.nonzero(sample.class_weights.T)
    return X[rows], labels, sample.class_weights[labels, rows]
