"""A logistic or Cox model's whole equation, written out so that a reader can compute a risk."""

import math

from gastudy.model.rule import plain, term_name
from gastudy.report.document import see
from gastudy.report.run import Run
from gastudy.report.sections import hazards
from gastudy.report.sections.equation_terms import (
    TERMS_SHOWN,
    EquationTerms,
    grouped,
    is_logarithm,
    modelled_event,
    predictor_name,
    without_intercepts,
)
from gastudy.report.wording import sentences
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row


def equation_in_words(run: Run, equation: EquationTerms, ratio_table: str) -> str:
    """The paragraph that holds the equation. It points to the table of ratios that has this name."""
    pointer = see(table=ratio_table)
    the_model = f"Fitted on {run.whole_cohort}, {run.called(equation.model)}{run.about(equation.target)}{pointer}"
    if len(equation.terms) > TERMS_SHOWN:
        return f"{the_model} has {len(equation.terms):,} terms; {tables.EQUATION.file} in the run folder lists them."

    parts = [f"{the_model} gives {_formula(run, equation)}."]
    if equation.baselines:
        parts.append(hazards.baseline_sentence(run, equation.baselines))
    if any(term["level"] for term in equation.terms):
        parts.append("A term with an equals sign is 1 if true and 0 if not.")
    parts.append(_imputation_sentence(run, equation))
    return sentences(*parts)


def _formula(run: Run, equation: EquationTerms) -> str:
    if not equation.is_multinomial:
        risk = "1 − (1 − R)^exp(L)" if equation.baselines else "1 / (1 + exp(−L))"
        return (
            f"the risk of {modelled_event(run, equation)} as {risk}, where L = {_linear_predictor(run, equation.terms)}"
        )

    definitions = [f"For {equation.reference_class}, L = 0"]
    for class_, terms in equation.by_class.items():
        definitions.append(f"for {class_}, L = {_linear_predictor(run, terms)}")
    return f"each class exp(L) over the sum of them all. {'; '.join(definitions)}"


def _linear_predictor(run: Run, terms: list[Row]) -> str:
    """Return a sum such as "−2.1 + 0.03 × [age] − 0.5 × [sex = male]"."""
    pieces = []
    for position, term in enumerate(terms):
        is_intercept = not term["feature"]
        if term["coefficient"] < 0:
            sign = "−" if is_intercept else "− "
        elif position > 0:
            sign = "+ "
        else:
            sign = ""
        size = plain(abs(term["coefficient"]), int(term["digits"]))
        variable = "" if is_intercept else f" × {_variable(run, term)}"
        pieces.append(f"{sign}{size}{variable}")
    return " ".join(pieces)


def _variable(run: Run, term: Row) -> str:
    name = term_name(predictor_name(run, term), term["level"] or None)
    if is_logarithm(term):
        name = f"log2(max({name}, {plain(term['floor'])}))"
    if math.isnan(term["knot"]):
        return name
    sign = "+" if term["knot"] < 0 else "−"
    return f"max({name} {sign} {plain(abs(term['knot']))}, 0)³"


def _imputation_sentence(run: Run, equation: EquationTerms) -> str:
    # Missing values are imputed alike for every class, so the first will do.
    terms = without_intercepts(equation.by_class[equation.first_class])
    # A missing value is replaced by a constant only in format 2, or where being missing is informative.
    fixed = [term for term in terms if not math.isnan(term["if_missing"])]
    values = [f"{run.label(name)} {_imputed_value(own)}" for name, own in grouped(fixed, "feature").items()]
    return f"A missing value is taken as: {'; '.join(values)}." if values else ""


def _imputed_value(feature_terms: list[Row]) -> str:
    """Return a number's imputed value, or the level whose indicator a missing value sets to 1, or the reference."""
    for term in feature_terms:
        if not term["level"]:
            return plain(term["if_missing"])
    for term in feature_terms:
        if term["if_missing"]:
            return term["level"]
    return feature_terms[0]["reference"]
