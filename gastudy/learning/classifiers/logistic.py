"""Logistic regression as a model to publish: an equation in the user's units, with odds ratios."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from gastudy.errors import InputError
from gastudy.learning.estimator import Classifier, FeatureBlocks
from gastudy.learning.likelihood import Likelihood
from gastudy.learning.linear import tuned_ridge
from gastudy.learning.panels import place_of
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Equation
from gastudy.model.scaling import Rescale

# A coefficient whose standard error for one standard deviation is above this has no finite, or no single, estimate.
UNDETERMINED = 100
# Such a fit is made again with a normal prior of 2.5 for two standard deviations, the scale of Gelman et al. (2008).
WEAK_PENALTY = 1 / 1.25**2
# Heuristic: a column is logged if it is more skewed than this and has few zeros.
SKEWED, MOST_ZEROS = 1.0, 0.1


@dataclass(kw_only=True, eq=False, repr=False)
class LogisticClassifier(Classifier):
    """Logistic regression with its equation and odds ratios; multinomial for three or more classes.

    With `features` and no `select`, it is the plain regression on the table's own values, with intervals.

    Parameters
    ----------
    penalty : {"auto", "none", "ridge"}
        `auto` is plain maximum likelihood for fixed `features`, and otherwise ridge, tuned on inner folds.
    log : list of str
        The features that enter as base-2 logarithms. `auto` takes the skewed ones under ridge, and else none.
    steps : dict
        The rise in a feature that its odds ratio is for. By default, a round number near its standard deviation.
    inputs : {"prespecified", "all", "selected"}
        How the columns of X were chosen.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int
    """

    penalty: Literal["auto", "none", "ridge"] = "auto"
    log: Literal["auto"] | Sequence[str] = "auto"
    steps: Mapping[str, PositiveFloat] | None = None
    inputs: Literal["prespecified", "all", "selected"] = "prespecified"
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    @property
    def _is_plain(self) -> bool:
        return self.penalty == "none" or (self.penalty == "auto" and self.inputs == "prespecified")

    def describe(self) -> str:
        fitted = "fitted by maximum likelihood" if self._is_plain else "with a ridge penalty chosen on inner folds"
        if self.log == "auto":
            return f"logistic regression {fitted}" + ("" if self._is_plain else ", on logarithms of skewed predictors")
        return f"logistic regression {fitted}" + (f", on the logarithm of {', '.join(self.log)}" if self.log else "")

    def describe_on_soft_labels(self) -> str:
        return "" if self._is_plain else super().describe_on_soft_labels()

    def check_features(self, names: Sequence[str]) -> None:
        for setting, named in (("log", () if self.log == "auto" else self.log), ("steps", self.steps or ())):
            for name in named:
                place_of(name, names, setting)

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        if self._is_plain and self.inputs != "selected" and n_columns > max(n_rows, 100):
            raise InputError(
                f"{n_rows:,} rows cannot determine {n_columns:,} coefficients without a penalty. "
                "Use `penalty: ridge`, or name fewer `features`."
            )

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Equation:
        """Also sets `errors_`, the standard errors of the weights and then the intercepts, and `intervals_`.

        That names their method or, where they are NaN, why no interval would be valid.
        """
        floors = _floors(sample.X) * self._logged(sample)
        terms = Equation(np.empty(0), np.empty(0), floors).transform(sample.X)
        rescale = Rescale.standard(terms)
        self.steps_ = np.where(floors > 0, 1, _round_steps(sample.X))
        for name, step in (settings["steps"] or {}).items():
            if name in sample.blocks and not floors[sample.blocks[name][0]]:
                self.steps_[sample.blocks[name][0]] = step
        self.errors_ = np.full((len(floors) + 1, sample.n_classes - 1), np.nan)
        self.undetermined_ = np.zeros(len(floors), dtype=bool)
        if self._is_plain:
            coefficients = self._maximum_likelihood(rescale.transform(terms), rescale, sample)
        else:
            coefficients, self.intervals_ = tuned_ridge(rescale.transform(terms), sample, rng).weights, "penalised"
            coefficients = coefficients[1:] - coefficients[0] if sample.n_classes > 2 else coefficients
        weights, intercepts = rescale.absorb(coefficients.astype(float))
        return Equation(weights.T, intercepts, floors)

    def _logged(self, sample: Sample) -> np.ndarray:
        """Which columns enter as logarithms. One with two values gains nothing by it."""
        X = sample.X
        logged = ((X.min(axis=0) < X) & (X.max(axis=0) > X)).any(axis=0)
        if self.log != "auto":
            return logged & np.isin(list(sample.blocks), self.log)[sample.feature_of_column]
        if self._is_plain:
            return np.zeros_like(logged)
        skewness = (Rescale.standard(X).transform(X) ** 3).mean(axis=0)
        return logged & (skewness > SKEWED) & (X >= 0).all(axis=0) & ((X == 0).mean(axis=0) <= MOST_ZEROS)

    def _maximum_likelihood(self, scaled: np.ndarray, rescale: Rescale, sample: Sample) -> np.ndarray:
        """On the labels themselves, whatever a selector offers in their place."""
        varies = np.append(rescale.gain > 0, True)
        rows = (
            scaled[:, varies[:-1]],
            (sample.y == np.arange(1, sample.n_classes)).astype(float),
            sample.sample_weight[0],
        )
        fit = Likelihood.maximise(*rows)
        is_undetermined = np.abs(fit.covariance.diagonal()).reshape(fit.coefficients.shape) > UNDETERMINED**2
        if is_undetermined.any():
            self.undetermined_[varies[:-1]] = is_undetermined[:, :-1].any(axis=0)
            self.intervals_, self.stop_reason_ = "undetermined", "no finite estimate, so a weak penalty was added"
            fit = Likelihood.maximise(*rows, WEAK_PENALTY)
        elif self.inputs == "selected":
            self.intervals_ = "selected"
        else:
            self._set_errors(fit, varies, rescale.of_columns(varies[:-1]), sample)
        coefficients = np.zeros((sample.n_classes - 1, len(varies)))
        coefficients[:, varies] = fit.coefficients
        return coefficients

    def _set_errors(self, fit: Likelihood, varies: np.ndarray, rescale: Rescale, sample: Sample) -> None:
        is_weighted, is_clustered = sample.outcome.weights is not None, sample.inverse_design_effect < 1
        self.intervals_ = "weighted" if is_weighted else "clustered" if is_clustered else "wald"
        covariance = fit.covariance if self.intervals_ == "wald" else fit.sandwich(sample.groups)
        to_units = np.kron(np.eye(len(fit.coefficients)), np.column_stack(rescale.absorb(np.eye(varies.sum()))))
        self.errors_[varies] = np.sqrt((to_units.T @ covariance @ to_units).diagonal()).reshape(-1, varies.sum()).T


def _floors(X: np.ndarray) -> np.ndarray:
    """Each column's smallest positive value, rounded down to one digit; 0 if it has none."""
    smallest = np.where(X > 0, X, np.inf).min(axis=0)
    return np.array([_round_down(value, range(1, 10)) if value < np.inf else 0.0 for value in smallest.tolist()])


def _round_steps(X: np.ndarray) -> np.ndarray:
    """The gap between a column's two values, or else the 1, 5, 10 or so below its standard deviation."""
    steps = []
    for values in X.T:
        distinct = np.unique(values)
        step = _round_down(values.std(), (1, 5)) if len(distinct) > 2 else np.ptp(distinct) or 1.0
        steps.append(max(step, 1.0) if (distinct == distinct.round()).all() else step)
    return np.array(steps)


def _round_down(value: float, digits: Sequence[int]) -> float:
    mantissa, exponent = f"{value:.9e}".split("e")
    return float(f"{max(digit for digit in digits if digit <= float(mantissa))}e{exponent}")
