"""What a study must settle before it can test a column of its table as a model."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.files.labels import caseless
from gastudy.errors import InputError
from gastudy.study.config.recipes import Recipe


def with_only(cohort: Cohort, column: str) -> Cohort:
    """The cohort as such a model sees it."""
    return replace(cohort, features=pd.DataFrame({column: cohort.extras[column]}))


def settled(recipe: Recipe, cohorts: Sequence[Cohort]) -> Recipe:
    """The recipe with `probability` filled in. Raises InputError unless the column can be tested as it stands."""
    name, settings = str(recipe.column), recipe.classifier.settings
    if recipe.selector or recipe.features:
        raise InputError("a column is tested as it stands. Remove `select` and `features`.")
    outcome = [other for other, column in cohorts[0].schema.columns.items() if column.role in ("target", "time")]
    if caseless(name) in map(caseless, outcome):
        raise InputError(f"column: '{name}' is part of the outcome. Name a score that was known beforehand.")
    for target in (target for target in cohorts[0].targets if target.positive is None):
        raise InputError(
            f"needs to know which class of '{target.name}' a high '{name}' points to. "
            f"Set data.positive to {' or '.join(target.classes)}."
        )
    for cohort in cohorts:
        _check_gaps(name, cohort, allowed=settings["missing"] == "median")
    values = np.concatenate([cohort.extras[name] for cohort in cohorts])
    low, high, probability = np.nanmin(values), np.nanmax(values), settings["probability"]
    if probability and not 0 <= low <= high <= 1:
        raise InputError(
            f"probability: '{name}' has values outside 0 to 1. If it is a percentage, add "
            f"`{name}: {{scale: 0.01}}` under data.columns; otherwise remove `probability`."
        )
    if probability is None:
        probability = bool(0 <= low <= high <= 1 and (values % 1 > 0).any())
    return replace(recipe, classifier=replace(recipe.classifier, settings=settings | {"probability": probability}))


def _check_gaps(name: str, cohort: Cohort, *, allowed: bool) -> None:
    values, file = cohort.extras[name], cohort.description["file"]
    gaps = int(np.isnan(values).sum())
    if gaps == len(values):
        raise InputError(f"column: '{name}' is empty in {file}. Name another column.")
    if gaps and not allowed:
        raise InputError(
            f"column: '{name}' is missing in {gaps:,} of the {len(values):,} rows of {file}, and filling it in would "
            f'make it look worse than it is. To test all models on the rows that have it, add "`{name}` >= '
            f'{min(math.floor(np.nanmin(values)), 0)}" to data.where. To give the others its median, add '
            "`missing: median` to this model."
        )
