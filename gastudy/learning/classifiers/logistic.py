"""Logistic regression as a model to publish: an equation in the user's units, with odds ratios."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat

from gastudy.errors import InputError
from gastudy.evaluation.rubin import PooledEstimates, pooled_by_rubins_rules
from gastudy.learning.estimator import Classifier, FeatureBlocks
from gastudy.learning.likelihood import Likelihood
from gastudy.learning.linear import tuned_ridge
from gastudy.learning.panels import place_of
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Equation
from gastudy.model.scaling import Rescale

# A coefficient whose standard error for one standard deviation is above this has no finite, or no single, estimate.
LARGEST_STANDARD_ERROR = 100
# Such a fit is made again with a normal prior of 2.5 for two standard deviations, the scale of Gelman et al. (2008).
WEAK_PENALTY = 1 / 1.25**2
# Up to this many columns, that prior can stand in for too few rows. More need a row each, or else a tuned penalty.
MOST_COLUMNS_FOR_FEW_ROWS = 100
# Heuristic: `log: auto` takes a column that is more skewed than this, and has at most this share of zeros.
LEAST_SKEWNESS = 1.0
MOST_ZEROS = 0.1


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
        A negative value in a named feature is refused, and a zero counts as about its smallest positive value.
    steps : dict
        The rise in a feature that its odds ratio is for. By default, a round number near its standard deviation.
    inputs : {"prespecified", "all", "selected"}
        How the columns of X were chosen.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int

    Attributes
    ----------
    steps_ : array of shape (columns,)
        The rise in each column's term that its odds ratio is for.
    errors_ : array of shape (columns + 1, classes - 1)
        The standard errors of the weights and then of the intercepts; NaN where no interval would be valid.
    degrees_of_freedom_ : array like `errors_`
        Of each one's t distribution; infinite unless imputations were pooled.
    intervals_ : str
        Their method ("wald", "clustered", "weighted"), or why there is none ("penalised", "selected", "undetermined").
    undetermined_ : bool array of shape (columns,)
        The columns without a finite estimate, as under separation or collinearity.

    References
    ----------
    Gelman A, Jakulin A, Pittau MG, Su YS. A weakly informative default prior distribution for logistic and other
    regression models. Annals of Applied Statistics 2008;2(4):1360–1383.

    Liang KY, Zeger SL. Longitudinal data analysis using generalized linear models. Biometrika 1986;73(1):13–22.
    """

    penalty: Literal["auto", "none", "ridge"] = "auto"
    log: Literal["auto"] | Sequence[str] = "auto"
    steps: Mapping[str, PositiveFloat] | None = None
    inputs: Literal["prespecified", "all", "selected"] = "prespecified"
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    @property
    def _is_unpenalised(self) -> bool:
        return self.penalty == "none" or (self.penalty == "auto" and self.inputs == "prespecified")

    @property
    def _named_logarithms(self) -> Sequence[str]:
        return () if self.log == "auto" else self.log

    @property
    def _logs_skewed_columns(self) -> bool:
        return self.log == "auto" and not self._is_unpenalised

    def describe(self) -> str:
        if self._is_unpenalised:
            method = "fitted by maximum likelihood"
        else:
            method = "with a ridge penalty chosen on inner folds"
        if self._logs_skewed_columns:
            logarithms = ", on logarithms of skewed predictors"
        elif self._named_logarithms:
            logarithms = f", on the logarithm of {', '.join(self._named_logarithms)}"
        else:
            logarithms = ""
        return f"logistic regression {method}{logarithms}"

    def learns_from_follow_up(self) -> bool:
        return False

    def pools_imputations(self) -> bool:
        return self._is_unpenalised and self.inputs != "selected"

    def describe_on_soft_labels(self) -> str:
        return "" if self._is_unpenalised else super().describe_on_soft_labels()

    def check_features(self, names: Sequence[str]) -> None:
        # `place_of` refuses a name that is no feature.
        for name in self._named_logarithms:
            place_of(name, names, "log")
        for name in self.steps or {}:
            place_of(name, names, "steps")

    def check_values(self, feature: str, values: np.ndarray) -> None:
        if feature in self._named_logarithms and (values < 0).any():
            raise InputError(
                f"`log` names {feature!r}, which has negative values, and they have no logarithm. Remove it from "
                "`log`. If they are codes for a missing value, list them under `missing` in data.columns."
            )

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        is_too_wide = n_columns > max(n_rows, MOST_COLUMNS_FOR_FEW_ROWS)
        if is_too_wide and self._is_unpenalised and self.inputs != "selected":
            raise InputError(
                f"{n_rows:,} rows cannot determine {n_columns:,} coefficients without a penalty. "
                "Use `penalty: ridge`, or name fewer `features`."
            )

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Equation:
        for name, columns in sample.blocks.items():
            self.check_values(name, sample.X[:, columns])

        n_columns = sample.X.shape[1]
        # An `Equation` takes the logarithm of each column whose floor is above 0.
        floors = np.where(self._wants_logarithm(sample), _floors(sample.X), 0.0)
        as_terms = Equation(weights=np.empty(0), intercepts=np.empty(0), floors=floors).transform
        terms = as_terms(sample.X)
        rescale = Rescale.standard(terms)

        self.steps_ = _odds_ratio_steps(sample, is_logged=floors > 0, given=settings["steps"] or {})
        self.errors_ = np.full((n_columns + 1, sample.n_classes - 1), np.nan)
        self.degrees_of_freedom_ = np.full_like(self.errors_, np.inf)
        self.undetermined_ = np.zeros(n_columns, dtype=bool)
        if self._is_unpenalised:
            completions = [as_terms(X) for X in sample.imputations] or [terms]
            coefficients = self._maximum_likelihood(completions, rescale, sample)
        else:
            fit = tuned_ridge(rescale.transform(terms), sample, rng)
            coefficients = _against_first_class(fit.weights, sample.n_classes)
            self.intervals_ = "penalised"
        weights, intercepts = rescale.absorb(coefficients)
        return Equation(weights.T, intercepts, floors)

    def _wants_logarithm(self, sample: Sample) -> np.ndarray:
        """Which columns are to enter as logarithms. One with only two values would gain nothing by it."""
        X = sample.X
        if self._logs_skewed_columns:
            is_wanted = _is_skewed_and_positive(X)
        else:
            is_named = np.array([name in self._named_logarithms for name in sample.blocks])
            is_wanted = is_named[sample.feature_of_column]
        is_between_extremes = (X.min(axis=0) < X) & (X.max(axis=0) > X)
        return is_wanted & is_between_extremes.any(axis=0)

    def _maximum_likelihood(self, completions: list[np.ndarray], rescale: Rescale, sample: Sample) -> np.ndarray:
        """The coefficients, (classes - 1, columns + 1), fitted to the labels themselves and never to soft ones.

        They are the mean over the completions of the terms. A constant column is left out, and gets a coefficient of 0.
        """
        varies = rescale.gain > 0
        is_fitted = np.append(varies, True)  # The intercept comes last.
        designs = [rescale.transform(terms)[:, varies] for terms in completions]
        y_true = (sample.y == np.arange(1, sample.n_classes)).astype(float)  # (rows, classes - 1)
        sample_weight = sample.sample_weight[0]
        fits = [Likelihood.maximise(design, y_true, sample_weight) for design in designs]

        variances = np.max([np.abs(fit.covariance.diagonal()) for fit in fits], axis=0)
        is_undetermined = variances.reshape(fits[0].coefficients.shape) > LARGEST_STANDARD_ERROR**2
        if is_undetermined.any():
            self.undetermined_[varies] = is_undetermined[:, :-1].any(axis=0)
            self.intervals_ = "undetermined"
            self.stop_reason_ = "no finite estimate, so a weak penalty was added"
            fits = [Likelihood.maximise(design, y_true, sample_weight, WEAK_PENALTY) for design in designs]
        elif self.inputs == "selected":
            self.intervals_ = "selected"
        else:
            self.intervals_ = _interval_method(sample)
            pooled = self._pooled(fits, rescale.of_columns(varies), sample)
            self.errors_[is_fitted] = pooled.errors
            self.degrees_of_freedom_[is_fitted] = pooled.degrees_of_freedom

        coefficients = np.zeros((sample.n_classes - 1, len(is_fitted)))
        coefficients[:, is_fitted] = np.mean([fit.coefficients for fit in fits], axis=0)
        return coefficients

    def _pooled(self, fits: list[Likelihood], rescale: Rescale, sample: Sample) -> PooledEstimates:
        """The coefficients in the columns' own units, (terms, classes - 1), with their errors."""
        values = []
        errors = []
        for fit in fits:
            covariance = fit.covariance if self.intervals_ == "wald" else fit.sandwich(sample.groups)
            values.append(np.column_stack(rescale.absorb(fit.coefficients)).T)
            errors.append(_standard_errors(covariance, rescale))
        n_patients = len(np.unique(sample.groups))
        return pooled_by_rubins_rules(np.array(values), np.array(errors), max(n_patients - values[0].size, 1))


def _against_first_class(coefficients: np.ndarray, n_classes: int) -> np.ndarray:
    """A row of coefficients for each output, as the log-odds of each further class against the first.

    The outputs are those of the last classes. A class without one, as the first of two is, has coefficients of 0.
    """
    n_outputs, n_terms = coefficients.shape
    by_class = np.zeros((n_classes, n_terms))
    by_class[-n_outputs:] = coefficients
    return by_class[1:] - by_class[0]


def _interval_method(sample: Sample) -> str:
    """Weighted rows, and several rows of one patient, need the sandwich estimator in place of Wald's."""
    if sample.outcome.weights is not None:
        return "weighted"
    if sample.inverse_design_effect < 1:
        return "clustered"
    return "wald"


def _standard_errors(covariance: np.ndarray, rescale: Rescale) -> np.ndarray:
    """In the columns' own units, (terms, classes - 1), from the covariance of the fit on scaled columns."""
    n_terms = len(rescale.gain) + 1
    n_equations = len(covariance) // n_terms
    # Undoing the scaling is a linear map of each class's coefficients. Applied to the identity, it gives its matrix.
    unscale_one = np.column_stack(rescale.absorb(np.eye(n_terms)))
    unscale_all = np.kron(np.eye(n_equations), unscale_one)
    variances = (unscale_all.T @ covariance @ unscale_all).diagonal()
    return np.sqrt(variances).reshape(n_equations, n_terms).T


def _is_skewed_and_positive(X: np.ndarray) -> np.ndarray:
    """Which columns are skewed to the right, with no negative value and few zeros."""
    standardised = Rescale.standard(X).transform(X)
    skewness = (standardised**3).mean(axis=0)
    share_of_zeros = (X == 0).mean(axis=0)
    return (skewness > LEAST_SKEWNESS) & (X >= 0).all(axis=0) & (share_of_zeros <= MOST_ZEROS)


def _floors(X: np.ndarray) -> np.ndarray:
    """Each column's smallest positive value, rounded down to one digit; 0 if it has none."""
    smallest = np.where(X > 0, X, np.inf).min(axis=0)
    floors = np.zeros(len(smallest))
    for column in np.flatnonzero(smallest < np.inf):
        floors[column] = _round_down(smallest[column], leading_digits=range(1, 10))
    return floors


def _odds_ratio_steps(sample: Sample, is_logged: np.ndarray, given: Mapping[str, float]) -> np.ndarray:
    """The rise in each column's term that its odds ratio is for. In a base-2 logarithm it is 1: a doubling."""
    steps = np.array([_round_step(values) for values in sample.X.T])
    for name, step in given.items():
        # A selector may have dropped the feature.
        if name in sample.blocks:
            steps[sample.blocks[name][0]] = step
    steps[is_logged] = 1
    return steps


def _round_step(values: np.ndarray) -> float:
    """The gap between a column's two values, or else the 1, 5, 10 or so below its standard deviation."""
    distinct = np.unique(values)
    if len(distinct) == 1:
        return 1.0
    if len(distinct) == 2:
        return distinct[1] - distinct[0]
    step = _round_down(values.std(), leading_digits=(1, 5))
    holds_whole_numbers = (distinct == distinct.round()).all()
    return max(step, 1.0) if holds_whole_numbers else step


def _round_down(value: float, leading_digits: Sequence[int]) -> float:
    """The largest number up to `value` that is one of these digits times a power of ten."""
    # Going through text gives the very float that the printed number is read as.
    mantissa, exponent = f"{value:.9e}".split("e")
    leading = max(digit for digit in leading_digits if digit <= float(mantissa))
    return float(f"{leading}e{exponent}")
