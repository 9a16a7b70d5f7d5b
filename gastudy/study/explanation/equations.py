"""A logistic model as the terms of an equation, with odds ratios, by the user's column and class names."""

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from gastudy.evaluation.level import ALPHA
from gastudy.model.encoder import Category, Encoder, NumericFeature
from gastudy.model.part import Part
from gastudy.model.predictors import Equation
from gastudy.study.runfolder.result_table import Row

if TYPE_CHECKING:
    from gastudy.learning.classifiers.logistic import LogisticClassifier

# Imputed values weaken an association while passing for evidence. A rule of thumb allows them in this share of the
# rows; with more, no intervals are given.
MOST_IMPUTED_SHARE = 0.05
# An equation is printed with as few digits as leave every training row's risk within this of the model's.
RISK_TOLERANCE = 2e-4
FEWEST_DIGITS = 4
MOST_DIGITS = 16
# The exponential of anything much larger overflows.
_LARGEST_LOG_ODDS_RATIO = 700


def equation_terms(part: Part, classifier: "LogisticClassifier", X: np.ndarray, features: pd.DataFrame) -> list[Row]:
    """A row for each term of each class's log-odds against the reference class, the intercept first.

    `X` holds the training rows as the predictor saw them, and `features` the same rows before imputation.
    """
    equation = cast(Equation, part.predictor)
    (decision,) = part.decisions
    classes = decision.target.classes
    coefficients = np.vstack([equation.intercepts, equation.weights])  # (terms, classes - 1)
    if decision.target.positive_code == 0:
        # The fit is against the first class, but the odds to report are those of the positive one.
        classes = classes[::-1]
        coefficients = -coefficients
    reference_class, *other_classes = classes

    errors, interval_method = _standard_errors(classifier, part.encoder, features)
    terms = _terms(classifier, part.encoder, equation)
    shared = {"against": reference_class, "intervals": interval_method, "digits": _digits_needed(equation, X)}
    rows = []
    for output, name in enumerate(other_classes):
        for place, term in enumerate(terms):
            coefficient = float(coefficients[place, output])
            error = float(errors[place, output])
            row = shared | term | {"class": name, "coefficient": coefficient, "standard_error": error}
            if "step" in term:
                row |= _odds_ratio(coefficient, error, term["step"])
            rows.append(row)
    return rows


def _standard_errors(
    classifier: "LogisticClassifier", encoder: Encoder, features: pd.DataFrame
) -> tuple[np.ndarray, str]:
    """The errors, of shape (terms, classes - 1), and the name of their method or of why they are NaN."""
    # The classifier keeps the intercept's errors last.
    errors = classifier.errors_[np.append(-1, classifier.used_columns_)]
    imputed_features = [name for name, feature in encoder.features.items() if not feature.marks_missing]
    imputed_share = features[imputed_features].isna().any(axis=1).mean()
    if np.isfinite(errors).any() and imputed_share > MOST_IMPUTED_SHARE:
        return np.full(errors.shape, np.nan), "filled"
    return errors, classifier.intervals_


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
    """What a term's column holds where the feature is missing."""
    if isinstance(feature, Category):
        return 1.0 if level == feature.if_missing else 0.0
    # A number's only level is its missing indicator.
    return 1.0 if level else feature.median


def _odds_ratio(coefficient: float, error: float, step: float) -> Row:
    """The odds ratio for a rise of `step`, with Wald's interval and p-value."""
    margin = -ndtri(ALPHA / 2) * error
    log_odds_ratios = step * (coefficient + np.array([0, -margin, margin]))
    odds_ratio, low, high = np.exp(log_odds_ratios.clip(-_LARGEST_LOG_ODDS_RATIO, _LARGEST_LOG_ODDS_RATIO)).tolist()
    return {"odds_ratio": odds_ratio, "low": low, "high": high, "p": 2 * ndtr(-abs(coefficient) / error)}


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
