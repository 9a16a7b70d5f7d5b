"""What a Cox model has beyond a logistic one: hazard ratios, baseline risks and a check of proportional hazards."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import numpy as np

from gastudy.study.explanation.effects import JointEffect, joint_effects
from gastudy.study.explanation.equations import equation_tables
from gastudy.study.fit_record import NamedTables
from gastudy.study.pipeline import Trained
from gastudy.study.runfolder.result_table import Row

if TYPE_CHECKING:
    from gastudy.learning.classifiers.cox import CoxClassifier

# The `feature` cell of the global test.
ALL_PREDICTORS = ""


def hazard_tables(trained: Trained) -> NamedTables:
    """The tables of a Cox model that was fitted on all rows."""
    classifier = cast("CoxClassifier", trained.classifier)
    tables = equation_tables(trained, ratio="hazard_ratio")
    of_model = {
        "subdistribution": classifier.has_competing_events_,
        "censoring_strata": int(classifier.censoring_strata_.max()) + 1,
    }
    # Risk = 1 − exp(−cumulative hazard).
    tables["baseline_risks"] = [
        of_model | {"horizon": horizon, "risk": float(-np.expm1(-classifier.baseline_hazard(horizon)))}
        for horizon in trained.rows.schema.horizon.times
    ]
    tables["proportional_hazards"] = list(_tests(trained, classifier))
    return tables


def _tests(trained: Trained, classifier: "CoxClassifier") -> Iterator[Row]:
    """A test for each predictor, and then a global test of all predictors together."""
    effect_of = {name: effect for effect in joint_effects(trained) for name in effect.features}
    terms_by_name = {}
    for name in trained.part.encoder.features:
        effect = effect_of.get(name, JointEffect(trained, name, [name]))
        terms_by_name[effect.column] = effect.terms
    if terms_by_name:
        terms_by_name[ALL_PREDICTORS] = np.arange(len(classifier.terms_.column_of_term))
    for name, terms in terms_by_name.items():
        test = classifier.proportional_hazards_test(terms)
        if test is not None:
            yield {"feature": name, "chi_square": test.statistic * test.degrees, "degrees": test.degrees, "p": test.p}
