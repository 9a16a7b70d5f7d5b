"""A regression as the terms of an equation, with their ratios, by the user's column and class names."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
from scipy.special import stdtr, stdtrit

from gastudy.evaluation.level import ALPHA
from gastudy.model.encoder import Category, Encoder, NumericFeature
from gastudy.model.predictors import Equation
from gastudy.study.explanation.effects import JointEffect, joint_effects
from gastudy.study.fit_record import NamedTables
from gastudy.study.pipeline import Trained
from gastudy.study.runfolder.result_table import Row

if TYPE_CHECKING:
    from gastudy.learning.classifiers.regression import Regression

# An equation is printed with as few digits as leave every training row's risk within this of the model's.
RISK_TOLERANCE = 2e-4
FEWEST_DIGITS = 4
MOST_DIGITS = 16
# The exponential of anything much larger overflows.
_LARGEST_LOG_RATIO = 700


def equation_tables(trained: Trained, ratio: str = "odds_ratio") -> NamedTables:
    """The terms of each class's linear predictor against the reference class, and the curves of the joint effects.

    `ratio` is the column of equation.csv that takes the ratios.
    """
    (decision,) = trained.part.decisions
    classes = decision.target.classes
    sign = 1
    if decision.target.positive_code == 0:
        # The fit is against the first class, but the odds to report are the positive class's.
        classes = classes[::-1]
        sign = -1
    reference_class, *other_classes = classes

    classifier = cast("Regression", trained.classifier)
    shared = {
        "against": reference_class,
        "intervals": classifier.intervals_,
        "centres": classifier.centres_,
        "digits": _digits_needed(cast(Equation, trained.part.predictor), trained.X),
        "imputations": len(trained.learner.imputations),
        "complete_rows": np.count_nonzero(~trained.learner.imputation.is_incomplete),
    }
    complete = _complete_case_fit(trained)
    effects = list(joint_effects(trained))
    terms = []
    curves = []
    for output, name in enumerate(other_classes):
        terms += [shared | {"class": name} | term for term in _term_rows(trained, complete, effects, output, sign)]
        for effect in effects:
            curves += [{"class": name} | point for point in _curve_rows(effect, output, sign)]
    for term in terms:
        term[ratio] = term.pop("ratio", None)
        term[f"complete_{ratio}"] = term.pop("complete_ratio", None)
    return {"equation": terms, "effect_curves": curves}


def _term_rows(
    trained: Trained, complete: "Regression | None", effects: list[JointEffect], output: int, sign: int
) -> Iterator[Row]:
    """One linear predictor's terms, the intercept first. A pooled ratio comes with the complete cases' ratio.

    Ratios within centres come from a fit of their own. The equation's coefficients then have no standard error.
    """
    classifier = cast("Regression", trained.classifier)
    equation = cast(Equation, trained.part.predictor)
    (_, intercept_error, _), *estimates = _estimates(classifier, classifier.used_columns_, sign)[:, output].tolist()

    def in_equation(coefficient: float, error: float) -> Row:
        return {"coefficient": sign * coefficient, "standard_error": error if classifier.centres_ is None else np.nan}

    # Unlike the classifier's, the part's intercept has any prior correction.
    yield {"feature": "", "undetermined": False} | in_equation(float(equation.intercepts[output]), intercept_error)

    joint_cells: dict[int, Row] = {}
    for effect in effects:
        joint_cells |= dict.fromkeys(effect.places, _joint_cells(effect, output))
    splines = {spline.column: spline for spline in equation.splines}
    of_complete_cases = _estimates(complete, classifier.used_columns_, sign)[1:, output] if complete else None
    for place, term in enumerate(_terms(classifier, trained.part.encoder, equation)):
        coefficient, error, degrees = estimates[place]
        row = term | in_equation(float(equation.weights[place, output]), error)
        if place in joint_cells:
            row |= joint_cells[place]
        else:
            row |= _ratio(coefficient, error, degrees, term["step"])
            if of_complete_cases is not None:
                coefficient, error, degrees = of_complete_cases[place].tolist()
                ratio = _ratio(coefficient, error, degrees, term["step"])
                row |= {f"complete_{key}": ratio[key] for key in ("ratio", "low", "high")}
        yield row
        if place in splines:
            for knot, weights in zip(splines[place].knots, splines[place].weights, strict=True):
                yield row | {"knot": knot, "coefficient": sign * weights[output]}


def _joint_cells(effect: JointEffect, output: int) -> Row:
    """What each term of a joint effect has in place of a ratio."""
    cells: Row = {"made_from": effect.column, "step": None}
    test = effect.test(output)
    if test is not None:
        cells |= {"joint_degrees": test.degrees, "joint_p": test.p}
    return cells


def _curve_rows(effect: JointEffect, output: int, sign: int) -> Iterator[Row]:
    curve = effect.curve()
    if curve is None:
        return
    differences, errors, degrees = (estimates[:, output] for estimates in curve.differences)
    for point, value in enumerate(curve.values):
        ratio, low, high = _ratio_and_limits(sign * differences[point], errors[point], degrees[point])
        if value == curve.reference and not np.isnan(errors).all():
            low = high = ratio
        yield {
            "feature": effect.column,
            "value": value,
            "reference": curve.reference,
            "ratio": ratio,
            "low": low,
            "high": high,
        }


def _estimates(classifier: "Regression", columns: np.ndarray, sign: int) -> np.ndarray:
    """The log ratio, error and degrees of freedom of the intercept and of these columns: (terms, classes - 1, 3)."""
    equation = classifier.ratio_equation_
    slopes = np.where(classifier.between_centres_[:, None], np.nan, equation.weights)
    coefficients = np.vstack([slopes, equation.intercepts])
    estimates = np.stack([sign * coefficients, classifier.errors_, classifier.degrees_of_freedom_], axis=2)
    # The classifier keeps the intercept last, so index -1 brings it to the front.
    return estimates[np.append(-1, columns)]


def _complete_case_fit(trained: Trained) -> "Regression | None":
    """The same regression on the rows without missing values; None if nothing was pooled, or it has no estimate."""
    learner = trained.learner
    rows = np.flatnonzero(~learner.imputation.is_incomplete)
    has_every_class = len(np.unique(learner.outcome.codes[rows])) >= len(np.unique(learner.outcome.codes))
    if not learner.imputations or not has_every_class or len(rows) <= learner.X.shape[1]:
        return None
    complete = replace(
        learner,
        X=learner.X[rows],
        imputations=[],
        outcome=learner.outcome.take(rows),
        groups=learner.groups[rows],
        centres=None if learner.centres is None else learner.centres[rows],
    )
    classifier = cast("Regression", complete.fit(list(learner.encoder.features)))
    is_comparable = classifier.used_ == trained.classifier.used_ and not classifier.undetermined_.any()
    return classifier if is_comparable else None


def _terms(classifier: "Regression", encoder: Encoder, equation: Equation) -> list[Row]:
    """What each term is, for each of the encoder's columns."""
    terms: list[Row] = []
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
    """What a term's column holds where the feature is missing; NaN if it is imputed, as it is unless informative."""
    if not feature.marks_missing:
        return np.nan
    if isinstance(feature, Category):
        return 1.0 if level == feature.if_missing else 0.0
    # A number's only level is its missing indicator.
    return 1.0 if level else feature.median


def _ratio(coefficient: float, error: float, degrees_of_freedom: float, step: float) -> Row:
    """The ratio for a rise of `step`, exp(step × coefficient), with Wald's interval and p-value."""
    ratio, low, high = _ratio_and_limits(step * coefficient, step * error, degrees_of_freedom)
    p = 2 * stdtr(degrees_of_freedom, -abs(coefficient) / error)
    return {"ratio": ratio, "low": low, "high": high, "p": p}


def _ratio_and_limits(log_ratio: float, error: float, degrees_of_freedom: float) -> list[float]:
    margin = -stdtrit(degrees_of_freedom, ALPHA / 2) * error
    log_ratios = log_ratio + np.array([0, -margin, margin])
    return np.exp(log_ratios.clip(-_LARGEST_LOG_RATIO, _LARGEST_LOG_RATIO)).tolist()


def _digits_needed(equation: Equation, X: np.ndarray) -> int:
    """The significant digits with which the printed equation gives the model's risks for these rows."""
    exact = equation.predict_proba(X)
    for digits in range(FEWEST_DIGITS, MOST_DIGITS):
        weights = _rounded(equation.weights, digits)
        intercepts = _rounded(equation.intercepts, digits)
        splines = [replace(spline, weights=_rounded(spline.weights, digits)) for spline in equation.splines]
        printed = replace(equation, weights=weights, intercepts=intercepts, splines=splines)
        if np.abs(printed.predict_proba(X) - exact).max() <= RISK_TOLERANCE:
            return digits
    return MOST_DIGITS


def _rounded(values: np.ndarray, digits: int) -> np.ndarray:
    rounded = [float(f"{value:.{digits}g}") for value in values.flat]
    return np.reshape(rounded, values.shape)
