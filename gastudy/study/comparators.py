"""Checking a comparator (a published score or formula) against the tables, before anything is fitted or written."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.published import PublishedRisk
from gastudy.data.cohort.questions import Answer, Keys, OpenQuestions, Question
from gastudy.data.cohort.schema import Schema, lineage
from gastudy.data.files.labels import caseless, listing
from gastudy.errors import InputError
from gastudy.evaluation.auc import auc
from gastudy.evaluation.metrics import CHANCE_AUC
from gastudy.outcome.kind import Need
from gastudy.study.config.recipes import Recipe
from gastudy.study.refusals import require_positive_classes


def checked_comparator(recipe: Recipe, cohorts: Sequence[Cohort]) -> Recipe:
    """Refuse a score or formula that cannot be tested on these tables. A score's recipe is completed from them."""
    if recipe.comparator is None:
        return recipe
    if isinstance(recipe.comparator, PublishedRisk):
        _check_formula(recipe.comparator, cohorts)
        return recipe
    return _checked_score(recipe, cohorts)


def _checked_score(recipe: Recipe, cohorts: Sequence[Cohort]) -> Recipe:
    """The recipe with its column in the table's spelling, and with `probability` filled in."""
    schema = cohorts[0].schema
    (written,) = recipe.features
    alike = (name for name in schema.comparators if caseless(name) == caseless(written))
    name = written if written in schema.comparators else next(alike)
    _refuse_outcome(name, schema, key="column")
    require_positive_classes(cohorts[0], which=f"a high '{name}' points to")
    settings = recipe.classifier.settings
    for cohort in cohorts:
        _check_missing_values(name, cohort, may_impute=settings["missing"] == "median")

    values = np.concatenate([cohort.comparators[name] for cohort in cohorts])
    is_probability = _is_probability(name, values, declared=settings["probability"])
    classifier = replace(recipe.classifier, settings=settings | {"probability": is_probability})
    return replace(recipe, classifier=classifier, features=(name,))


def _refuse_outcome(name: str, schema: Schema, key: str) -> None:
    for source in lineage(name, schema.derive):
        if schema.columns[source].role in ("target", "time"):
            raise InputError(f"{key}: '{source}' is part of the outcome. Use only what was known beforehand.")


def _is_probability(name: str, values: np.ndarray, declared: bool | None) -> bool:
    """Whether a column holds probabilities: as the config declares or, if it does not, as the values suggest."""
    is_within_0_and_1 = bool(np.nanmin(values) >= 0 and np.nanmax(values) <= 1)
    if declared is None:
        # A column of nothing but 0 and 1 is a test's result, and no probability.
        has_fractions = bool((values % 1 > 0).any())
        return is_within_0_and_1 and has_fractions
    if declared and not is_within_0_and_1:
        raise InputError(
            f"probability: '{name}' has values outside 0 to 1. If it is a percentage, add "
            f"`{name}: {{scale: 0.01}}` under data.columns; otherwise remove `probability`."
        )
    return declared


def _check_missing_values(name: str, cohort: Cohort, *, may_impute: bool) -> None:
    values = cohort.comparators[name]
    file = cohort.description["file"]
    n_missing = int(np.isnan(values).sum())
    if n_missing == len(values):
        raise InputError(f"column: '{name}' is empty in {file}. Name another column.")
    if n_missing and not may_impute:
        codes = cohort.schema.columns[name].missing
        as_codes = f" (counting {listing(codes)} as missing)" if codes else ""
        raise InputError(
            f"column: '{name}' is missing in {n_missing:,} of the {len(values):,} rows of {file}{as_codes}, and "
            "filling it in would make it look worse than it is. To test all models on the rows that have it, add "
            f'"is_known(`{name}`)" to data.where. To give the others its median, add `missing: median` to '
            "this model."
        )


def _check_formula(risk: PublishedRisk, cohorts: Sequence[Cohort]) -> None:
    own = cohorts[0]
    own.schema.outcome_kind.require(
        Need.ONE_TARGET,
        refusal="risk: a formula gives one risk, and data.target names several labels. Study one at a time.",
    )
    require_positive_classes(own, which="the formula gives the risk of")
    _refuse_outcome(risk.log_odds_column, own.schema, key="risk")
    if not all(own.schema.is_computed(name) for name in risk.derive):
        raise InputError(
            "risk: it names a date, the centre or what seems to identify patients. Make a number of that in "
            "data.derive, and name the number here."
        )
    for cohort in cohorts:
        _check_risks(risk.log_odds_column, cohort)


def _check_risks(log_odds: str, cohort: Cohort) -> None:
    """Refuse a formula that gives no risk for some row, unless imputation will complete that row."""
    file = cohort.description["file"]
    ingredients = [name for name in cohort.schema.ingredients(log_odds) if name in cohort.ingredients]
    is_missing = cohort.ingredients[ingredients].isna()
    for name in is_missing.columns[is_missing.all()]:
        raise InputError(f"risk: '{name}' is empty in {file}. Put a typical value in its place in the formula.")

    will_be_imputed = is_missing.drop(columns=list(cohort.schema.informative), errors="ignore").any(axis=1)
    has_no_risk = np.isnan(cohort.comparators[log_odds]) & ~will_be_imputed.to_numpy()
    if has_no_risk.any():
        first = int(has_no_risk.argmax())
        values = ", ".join(f"{name} = {cohort.ingredients[name].iloc[first]}" for name in ingredients)
        example = f"data row {cohort.rows[first]} ({values})" if values else f"data row {cohort.rows[first]}"
        raise InputError(
            f"risk: the formula gives no risk from 0 to 1 for {has_no_risk.sum():,} of the {len(has_no_risk):,} rows "
            f"of {file}, such as {example}. Write a linear predictor L as "
            "1 / (1 + exp(-(L))), and divide a percentage by 100. If those rows have the logarithm of 0, a division "
            "by 0 or a blank that is not imputed, correct them or leave them out with data.where."
        )


def ask_about_direction(recipe: Recipe, cohorts: Sequence[Cohort]) -> None:
    """Ask about a score or formula that ranks the patients the wrong way round, since any model would beat it."""
    if recipe.comparator is None or recipe.classifier.settings["direction"] is not None:
        return
    for cohort in cohorts:
        best_auc = _best_auc(cohort.comparators[recipe.features[0]], cohort)
        if best_auc < CHANCE_AUC:
            question = _direction_question(recipe, cohort, best_auc)
            raise OpenQuestions(cohort.description["file"], [question], section=f"models.{recipe.name}")


def _best_auc(values: np.ndarray, cohort: Cohort) -> float:
    """The AUC in the rows that have a value, for the target that the values predict best."""
    is_known = ~np.isnan(values)
    weights = cohort.outcome.row_weights[is_known]
    aucs = []
    for labels, target in zip(cohort.y[is_known].T, cohort.targets, strict=True):
        # 1 for the positive class and 0 for the other. An unknown class keeps the code -1, which `auc` leaves out.
        codes = np.where(labels < 0, -1, labels == target.thresholded_code)
        aucs.append(auc(codes, values[is_known], weights))
    return max(aucs)


def _direction_question(recipe: Recipe, cohort: Cohort, best_auc: float) -> Question:
    target = cohort.schema.written_targets[0]
    evidence = (
        f"patients with {target.name} = {target.positive} have the lower values (AUC {best_auc:.2f}), and gastudy "
        "takes higher values to point to that outcome."
    )
    answers = [
        Answer(
            "if lower values point to it, as with a score of fitness or a chance of survival", ("direction",), "lower"
        ),
        Answer("if higher values are meant to point to it, and fail to here", ("direction",), "higher"),
    ]
    for other in target.classes:
        if other != target.positive:
            answers.append(
                Answer(f"if the outcome to predict is '{other}', under `data:` instead", ("positive",), other)
            )
    name = recipe.comparator if isinstance(recipe.comparator, str) else recipe.name
    return Question(name, evidence, answers)


@contextmanager
def answered_in_the_model(comparators: Sequence[str | PublishedRisk]) -> Iterator[None]:
    """An answer that rewrites a published formula belongs to its model, and not under ``data.derive``."""
    published = [one for one in comparators if isinstance(one, PublishedRisk)]
    model_of_keys: dict[Keys, str] = {("derive", name): one.model for one in published for name in one.derive}

    def redirected(answer: Answer) -> Answer:
        model = model_of_keys.get(answer.keys)
        if model is None:
            return answer
        return Answer(f"{answer.meaning}, under `models:` for {model} and its updates", ("risk",), answer.value)

    try:
        yield
    except OpenQuestions as asked:
        questions = [one._replace(answers=list(map(redirected, one.answers))) for one in asked.questions]
        raise OpenQuestions(asked.source, questions, asked.section) from None
