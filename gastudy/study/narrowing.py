"""What a study of fewer rows changes in its config, once the tables are read: the complete cases, or a subgroup."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.detection.features import CONSTANT
from gastudy.data.files.labels import listing
from gastudy.study.config.study import StudyConfig


def with_complete_cases(config: StudyConfig, cohorts: Sequence[Cohort]) -> StudyConfig:
    """Under ``data.complete_cases``, add a condition for each measurement that a model may use and some row lacks."""
    if not config.data.complete_cases:
        return config
    schema = cohorts[0].schema
    offered = [name for recipe in config.models.values() for name in recipe.features or schema.features]
    # A name that is no column is refused later, with the other faults of its model.
    needed = schema.measurements(name for name in offered if name in schema.columns)
    conditions = [
        f"is_known({name})" if name.isidentifier() else f"is_known(`{name}`)"
        for name in needed
        if name not in schema.informative and any(_has_blanks(cohort, name) for cohort in cohorts)
    ]
    where = list(dict.fromkeys([*config.data.where, *conditions]))
    return replace(config, data=config.data.model_copy(update={"where": where}))


def _has_blanks(cohort: Cohort, name: str) -> bool:
    values = cohort.measurements.get(name, cohort.comparators.get(name))
    return values is not None and bool(pd.isna(values).any())


def without_constants(config: StudyConfig, cohort: Cohort) -> StudyConfig:
    """Take from the models what ``data.where`` has made the same for everyone, as sex is in a study of women."""
    if not config.data.where:
        return config
    constant = {name for name, reason in cohort.schema.left_out.items() if reason == CONSTANT}
    narrowed = replace(config, models={name: recipe.without(constant) for name, recipe in config.models.items()})
    lost = sorted(config.columns_named_by_models - narrowed.columns_named_by_models)
    if not lost:
        return config
    return replace(narrowed, remarks=[*config.remarks, f"The models do without {listing(lost)}: {CONSTANT}."])
