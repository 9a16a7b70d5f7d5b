"""A logistic model as the terms of an equation, with odds ratios, by the user's column and class names."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from gastudy.data.files.labels import MISSING_LEVEL
from gastudy.evaluation.level import ALPHA
from gastudy.model.encoder import Category, NumericFeature
from gastudy.model.part import Part
from gastudy.model.predictors import Equation
from gastudy.study.runfolder.result_table import Row

# Filled-in values weaken an association while passing for evidence. A rule of thumb allows this share of the rows.
MOST_FILLED_IN = 0.05
# An equation is printed with as few digits as leave every training row's risk within this of the model's.
FEWEST_DIGITS, RISK_TOLERANCE = 4, 2e-4


def equation_terms(part: Part, classifier: Any, X: np.ndarray, features: pd.DataFrame) -> list[Row]:
    """A row for each class and term, the intercept first. `features` holds the training rows with their gaps."""
    equation, encoder, (decision,) = classifier.restricted_predictor(), part.encoder, part.decisions
    filled = [name for name, feature in encoder.features.items() if MISSING_LEVEL not in feature.switches]
    errors, intervals = classifier.errors_[np.append(-1, classifier.used_columns_)], classifier.intervals_
    if np.isfinite(errors).any() and features[filled].isna().any(axis=1).mean() > MOST_FILLED_IN:
        errors, intervals = errors * np.nan, "filled"
    terms: list[Row] = [{"feature": ""}]
    for (name, level), column in zip(encoder.columns, classifier.used_columns_.tolist(), strict=True):
        terms.append(
            {"feature": name, "level": level or "", "reference": encoder.references[name] if level else ""}
            | {"floor": classifier.predictor_.floors[column] or None, "step": classifier.steps_[column]}
            | {"if_missing": _if_missing(encoder.features[name], level)}
            | {"undetermined": bool(classifier.undetermined_[column])}
        )
    classes, is_turned = decision.target.classes, decision.target.positive_code == 0
    coefficients = np.vstack([equation.intercepts, equation.weights]) * (-1 if is_turned else 1)
    against, *others = classes[::-1] if is_turned else classes
    shared = {"against": against, "intervals": intervals, "digits": _digits(equation, X), "undetermined": False}
    return [
        shared | {"class": name} | term | _estimate(coefficient, error, term.get("step"))
        for name, by_term, its_errors in zip(others, coefficients.T.tolist(), errors.T.tolist(), strict=True)
        for term, coefficient, error in zip(terms, by_term, its_errors, strict=True)
    ]


def _if_missing(feature: NumericFeature | Category, level: str | None) -> float:
    """What a term's column holds where the feature is missing."""
    if isinstance(feature, NumericFeature):
        return 1.0 if level else feature.median
    return float(level == feature.if_missing)


def _estimate(coefficient: float, error: float, step: float | None) -> Row:
    row = {"coefficient": coefficient, "standard_error": error}
    if step is None:
        return row
    margin = -ndtri(ALPHA / 2) * error
    ratios = np.exp((step * (coefficient + np.array([0, -margin, margin]))).clip(-700, 700)).tolist()
    return (
        row | dict(zip(("odds_ratio", "low", "high"), ratios, strict=True)) | {"p": 2 * ndtr(-abs(coefficient) / error)}
    )


def _digits(equation: Equation, X: np.ndarray) -> int:
    exact = equation.predict_proba(X)
    for digits in range(FEWEST_DIGITS, 17):
        rounded = np.vectorize(lambda value, digits=digits: float(f"{value:.{digits}g}"), otypes=[float])
        printed = replace(equation, weights=rounded(equation.weights), intercepts=rounded(equation.intercepts))
        if np.abs(printed.predict_proba(X) - exact).max() <= RISK_TOLERANCE:
            break
    return digits
