"""The ordinary methods that a model has to beat. They share the networks' interface, and so their splits."""

import threading
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gastudy.learning.classifiers.classifier import Classifier
from gastudy.learning.estimator import FeatureBlocks
from gastudy.learning.linear import FOLDS, PENALTIES, UNTUNED_PENALTY, held_out_losses, tuned_ridge
from gastudy.learning.losses import loss_for
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Network
from gastudy.model.scaling import PREPROCESSING_IN_WORDS, asinh_standardised

TREES = 200
# The lasso's walk over the grid of penalties starts here, near the middle.
FIRST_LASSO_PENALTY = 10
# The walk ends once a loss is over this multiple of the lowest. The margin carries it across the plateau on which
# all the weights are zero.
LASSO_LOSS_MARGIN = 1.001
# scikit-learn's solver for an L1 penalty, by the model's link function.
_LASSO_SOLVERS = {
    # liblinear penalises the intercept too; a large constant column makes that negligible.
    "sigmoid": {"solver": "liblinear", "intercept_scaling": 100},
    "softmax": {"solver": "saga", "tol": 1e-3},
}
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

    def learns_from_follow_up(self) -> bool:
        return False

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Network:
        loss = loss_for(sample.n_classes)
        no_weights = np.zeros((sample.X.shape[1], sample.n_outputs))
        intercepts = loss.activations(sample.shares[:, 0])
        return Network([(no_weights, intercepts)], loss.link)


class Logistic(Baseline):
    """Ridge logistic regression on the networks' inputs, with the penalty that has the lowest inner log loss.

    References
    ----------
    le Cessie S, van Houwelingen JC. Ridge estimators in logistic regression. Applied Statistics 1992;41(1):191–201.
    """

    def describe(self) -> str:
        return (
            f"ridge logistic regression on all predictors, {PREPROCESSING_IN_WORDS}, its penalty chosen on inner folds"
        )

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Network:
        scaled, rescale, asinh = asinh_standardised(sample.X)
        slopes, intercepts = rescale.absorb(self._coefficients(scaled, sample, rng))
        return Network([(slopes.T, intercepts)], loss_for(sample.n_classes).link, asinh)

    def _coefficients(self, scaled: np.ndarray, sample: Sample, rng: np.random.Generator) -> np.ndarray:
        """The fit on the scaled columns, (outputs, columns + 1), with the intercept last."""
        return tuned_ridge(scaled, sample, rng).weights


class Lasso(Logistic):
    """Like `Logistic`, with an L1 penalty, which sets weights to zero.

    References
    ----------
    Tibshirani R. Regression shrinkage and selection via the lasso. Journal of the Royal Statistical Society, Series B
    1996;58(1):267–288.
    """

    selects = True
    learns_reference_risks = False

    def describe(self) -> str:
        return f"lasso logistic regression on predictors {PREPROCESSING_IN_WORDS}, its penalty chosen on inner folds"

    def _coefficients(self, scaled: np.ndarray, sample: Sample, rng: np.random.Generator) -> np.ndarray:
        seed = int(rng.integers(2**31))
        held_out = sample.inner_folds(FOLDS, rng)
        has_folds = len(held_out) > 0
        penalty = _best_lasso_penalty(scaled, sample, held_out, seed) if has_folds else UNTUNED_PENALTY
        return _fit_lasso(scaled, sample, penalty, seed)


class Forest(Baseline):
    """scikit-learn's random forest with its default settings, apart from more trees.

    References
    ----------
    Breiman L. Random forests. Machine Learning 2001;45(1):5–32.
    """

    learns_reference_risks = False

    def describe(self) -> str:
        return "a random forest"

    def _is_used(self) -> np.ndarray:
        return np.ones(self.n_features_in_, dtype=bool)

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Any:
        """Returns scikit-learn's forest, which predicts but is no `Predictor`: it cannot be saved."""
        from sklearn.ensemble import RandomForestClassifier

        self.calibrated_ = False
        rows = _with_hard_labels(sample.X, sample)
        forest = RandomForestClassifier(n_estimators=TREES, random_state=int(rng.integers(2**31)))
        return forest.fit(rows.X, rows.y, sample_weight=rows.sample_weight)


def _best_lasso_penalty(scaled: np.ndarray, sample: Sample, held_out: np.ndarray, seed: int) -> float:
    """Walk downhill on the grid of penalties, which takes a third of the fits that scoring all of it would."""
    training_sets = [(scaled[rows], sample.take(rows)) for rows in ~held_out]
    losses: dict[float, float] = {}

    def walk(penalties: np.ndarray) -> None:
        for penalty in penalties:
            fits = np.array([_fit_lasso(inputs, rows, penalty, seed) for inputs, rows in training_sets])
            by_fold_and_penalty = fits[:, None]
            losses[penalty] = held_out_losses(by_fold_and_penalty, scaled, sample, held_out)[0]
            if losses[penalty] > LASSO_LOSS_MARGIN * min(losses.values()):
                return

    # `PENALTIES` runs from strong to weak. Stronger ones are tried only if no weaker one did better than the first.
    walk(PENALTIES[PENALTIES <= FIRST_LASSO_PENALTY])
    weaker_did_better = min(losses.values()) < losses[FIRST_LASSO_PENALTY]
    if not weaker_did_better:
        walk(PENALTIES[PENALTIES > FIRST_LASSO_PENALTY][::-1])
    return min(losses, key=lambda penalty: losses[penalty])


def _fit_lasso(scaled: np.ndarray, sample: Sample, penalty: float, seed: int) -> np.ndarray:
    """The coefficients, (outputs, columns + 1), with the intercept last."""
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    solver = _LASSO_SOLVERS[loss_for(sample.n_classes).link]
    regression = LogisticRegression(C=1 / penalty, l1_ratio=1, random_state=seed, **solver)
    rows = _with_hard_labels(scaled, sample)
    with (
        _SOLVER_LOCK,
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        config_context(assume_finite=True, skip_parameter_validation=True),
    ):
        regression.fit(rows.X, rows.y, sample_weight=rows.sample_weight)
    return np.column_stack([regression.coef_, regression.intercept_])


class _HardLabelledRows(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    sample_weight: np.ndarray


def _with_hard_labels(X: np.ndarray, sample: Sample) -> _HardLabelledRows:
    """The rows with 0/1 labels, for scikit-learn. A soft label of 0.3 gives two rows, with weights of 0.7 and 0.3."""
    rows, labels = np.nonzero(sample.class_weights.T)
    return _HardLabelledRows(X[rows], labels, sample.class_weights[labels, rows])
