"""A logistic model as the terms of an equation, with odds ratios, by the user's column and class names."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
from scipy.special import stdtr, stdtrit

from gastudy.evaluation.level import ALPHA
from gastudy.model.encoder import Category, Encoder, NumericFeature
from gastudy.model.predictors import Equation
from gastudy.study.pipeline import Trained
from gastudy.study.runfolder.result_table import Row

if TYPE_CHECKING:
    from gastudy.learning.classifiers.logistic import LogisticClassifier

# An equation is printed with as few digits as leave every training row's risk within this of the model's.
RISK_TOLERANCE = 2e-4
FEWEST_DIGITS = 4
MOST_DIGITS = 16
# The exponential of anything much larger overflows.
_LARGEST_LOG_ODDS_RATIO = 700


def equation_terms(trained: Trained) -> list[Row]:
    """A row for each term of each class's log-odds against the reference class, the intercept first.

    Where imputations were pooled, each odds ratio has that of the complete cases beside it.
    """
    classifier = cast("LogisticClassifier", trained.classifier)
    equation = cast(Equation, trained.part.predictor)
    (decision,) = trained.part.decisions
    classes = decision.target.classes
    sign = 1
    if decision.target.positive_code == 0:
        # The fit is against the first class, but the odds to report are those of the positive one.
        classes = classes[::-1]
        sign = -1
    reference_class, *other_classes = classes

    estimates = _estimates(classifier, classifier.used_columns_, sign)
    complete = _complete_case_fit(trained)
    of_complete_cases = _estimates(complete, classifier.used_columns_, sign) if complete else None
    shared = {
        "against": reference_class,
        "intervals": classifier.intervals_,
        "digits": _digits_needed(equation, trained.X),
        "imputations": len(trained.learner.imputations),
        "complete_rows": np.count_nonzero(~trained.learner.imputation.is_incomplete),
    }
    rows = []
    for output, name in enumerate(other_classes):
        for place, term in enumerate(_terms(classifier, trained.part.encoder, equation)):
            coefficient, error, degrees = estimates[place, output].tolist()
            row = shared | term | {"class": name, "coefficient": coefficient, "standard_error": error}
            if "step" in term:
                row |= _odds_ratio(coefficient, error, degrees, term["step"])
            if "step" in term and of_complete_cases is not None:
                coefficient, error, degrees = of_complete_cases[place, output].tolist()
                ratio = _odds_ratio(coefficient, error, degrees, term["step"])
                row |= {f"complete_{key}": ratio[key] for key in ("odds_ratio", "low", "high")}
            rows.append(row)
    return rows


def _estimates(classifier: "LogisticClassifier", columns: np.ndarray, sign: int) -> np.ndarray:
    """The coefficient, error and degrees of freedom of the intercept and of these columns: (terms, classes - 1, 3)."""
    equation = cast(Equation, classifier.predictor_)
    coefficients = np.vstack([equation.weights, equation.intercepts])
    estimates = np.stack([sign * coefficients, classifier.errors_, classifier.degrees_of_freedom_], axis=2)
    # The classifier keeps the intercept last.
    return estimates[np.append(-1, columns)]


def _complete_case_fit(trained: Trained) -> "LogisticClassifier | None":
    """The same regression on the rows without missing values; None if nothing was pooled, or it has no estimate."""
    learner = trained.learner
    rows = np.flatnonzero(~learner.imputation.is_incomplete)
    has_every_class = len(np.unique(learner.outcome.codes[rows])) >= len(np.unique(learner.outcome.codes))
    if not learner.imputations or not has_every_class or len(rows) <= learner.X.shape[1]:
        return None
    complete = replace(
        learner, X=learner.X[rows], imputations=[], outcome=learner.outcome.take(rows), groups=learner.groups[rows]
    )
    classifier = cast("LogisticClassifier", complete.fit(list(learner.encoder.features)))
    is_comparable = classifier.used_ == trained.classifier.used_ and not classifier.undetermined_.any()
    return classifier if is_comparable else None


def _terms(classifier: "LogisticClassifier", encoder: Encoder, equation: Equation) -> list[Row]:
    """What each term is: the intercept, and then one for each of the encoder's columns."""
    terms: list[Row] = [{"feature": "", "undetermined": False}]
    fitted_columns = classifier.used_columns_.tolist()
    for (name, level), column, floor in zip(encoder.columns, fitted_columns, equation.floors, strict=True):
        terms.append(
            {
                "feature": name,
                "level": level or "",
                "reference": encoder.references[name] if level else "",
                "floor": floor or None,
                "step": classifier.steps_[column],
                "if_missing": _value_if_missing(encoder.features[name], level),
                "undetermined": bool(classifier.undetermined_[column]),
            }
        )
    return terms


def _value_if_missing(feature: NumericFeature | Category, level: str | None) -> float:
    """What a term's column holds where the feature is missing; NaN unless that is informative, and so not imputed."""
    if not feature.marks_missing:
        return np.nan
    if isinstance(feature, Category):
        return 1.0 if level == feature.if_missing else 0.0
    # A number's only level is its missing indicator.
    return 1.0 if level else feature.median


def _odds_ratio(coefficient: float, error: float, degrees_of_freedom: float, step: float) -> Row:
    """The odds ratio for a rise of `step`, with Wald's interval and p-value."""
    margin = -stdtrit(degrees_of_freedom, ALPHA / 2) * error
    log_odds_ratios = step * (coefficient + np.array([0, -margin, margin]))
    odds_ratio, low, high = np.exp(log_odds_ratios.clip(-_LARGEST_LOG_ODDS_RATIO, _LARGEST_LOG_ODDS_RATIO)).tolist()
    p = 2 * stdtr(degrees_of_freedom, -abs(coefficient) / error)
    return {"odds_ratio": odds_ratio, "low": low, "high": high, "p": p}


def _digits_needed(equation: Equation, X: np.ndarray) -> int:
    """The significant digits with which the printed equation gives the model's risks for these rows."""
    exact = equation.predict_proba(X)
    for digits in range(FEWEST_DIGITS, MOST_DIGITS):
        weights = _rounded(equation.weights, digits)
        intercepts = _rounded(equation.intercepts, digits)
        printed = replace(equation, weights=weights, intercepts=intercepts)
        if np.abs(printed.predict_proba(X) - exact).max() <= RISK_TOLERANCE:
            return digits
    return MOST_DIGITS


def _rounded(values: np.ndarray, digits: int) -> np.ndarray:
    rounded = [float(f"{value:.{digits}g}") for value in values.flat]
    return np.reshape(rounded, values.shape)
