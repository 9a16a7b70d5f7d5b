"""Logistic regression as a model to publish: an equation in the user's units, with odds ratios."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from gastudy.learning.centres import CentreIntercepts
from gastudy.learning.classifiers.regression import Regression
from gastudy.learning.likelihood import Likelihood
from gastudy.learning.linear import tuned_ridge
from gastudy.learning.sample import Sample


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticClassifier(Regression):
    """Logistic regression with its equation and odds ratios; multinomial for three or more classes.

    With `features` and no `select`, it is the plain regression on the table's own values, with intervals.

    Parameters
    ----------
    penalty : {"auto", "none", "ridge"}
        `auto` is plain maximum likelihood for fixed `features`, and otherwise ridge, tuned on inner folds.
    log : list of str
        The features that enter as base-2 logarithms. `auto` takes the skewed ones under ridge, and else none.
        A negative value in a named feature is refused, and a zero counts as about its smallest positive value.
    curved : list of str
        The features whose effect may bend. Each enters as a restricted cubic spline, with one test and a plot.
    steps : dict
        The rise in a feature that its odds ratio is for. By default, a round number near its standard deviation.
    inputs : {"prespecified", "all", "selected"}
        How the columns of X were chosen.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int

    References
    ----------
    Liang KY, Zeger SL. Longitudinal data analysis using generalized linear models. Biometrika 1986;73(1):13–22.
    """

    method: ClassVar[str] = "logistic regression"
    likelihood: ClassVar[str] = "likelihood"

    def learns_from_follow_up(self) -> bool:
        return False

    def describe_on_soft_labels(self) -> str:
        return "" if self._is_unpenalised else super().describe_on_soft_labels()

    def _maximise(self, design: np.ndarray, sample: Sample, penalty: float) -> Likelihood:
        y_true = (sample.y == np.arange(1, sample.n_classes)).astype(float)  # (rows, classes - 1)
        return Likelihood.maximise(design, y_true, sample.sample_weight[0], penalty)

    def _maximise_within(
        self, centres: list[np.ndarray], centred: np.ndarray, sample: Sample, penalty: float
    ) -> CentreIntercepts:
        return CentreIntercepts.maximise(centred, sample, centres, partial(self._maximise, penalty=penalty))

    def _tells_ratios(self, sample: Sample, rows: np.ndarray) -> bool:
        return bool(np.ptp(sample.y[rows]) > 0)

    def _tuned_ridge(self, design: np.ndarray, sample: Sample, rng: np.random.Generator) -> np.ndarray:
        return _against_first_class(tuned_ridge(design, sample, rng).weights, sample.n_classes)


def _against_first_class(coefficients: np.ndarray, n_classes: int) -> np.ndarray:
    """Turn a row of coefficients for each output into the log-odds of each further class against the first class.

    Three or more classes have an output each. Two classes have one output, for the second, and the first gets zeros.
    """
    n_outputs, n_terms = coefficients.shape
    by_class = np.zeros((n_classes, n_terms))
    by_class[-n_outputs:] = coefficients
    return by_class[1:] - by_class[0]
