"""Whether the terms that one prespecified regression adds to another matter, tested on all the development rows.

A difference in held-out AUC says how much a marker adds, but has far too little power to say whether it does. With
centres, the regressions compare patients within them, and so does the test.

References
----------
Pepe MS, Kerr KF, Longton G, Wang Z (2013). Testing for improvement in prediction model performance. Statistics in
Medicine 32:1467-1482.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
from scipy.special import chdtrc

from gastudy.study.config.recipes import Recipe
from gastudy.study.pipeline import Trained
from gastudy.study.plan import Study
from gastudy.study.runfolder.result_table import Row

if TYPE_CHECKING:
    from gastudy.learning.classifiers.regression import Regression

# For terms that cannot be told from the centres.
NO_TEST: Row = {"test": "none", "degrees": 0, "p": np.nan}


def nested_tests(study: Study, recipe: Recipe, trained: Trained) -> Iterator[Row]:
    """For a fit on all rows, a test against each model that it extends and that the config compares it with."""
    partners = [name for pair in study.config.evaluation.compare if recipe.name in pair for name in pair]
    for name in dict.fromkeys(partners):
        smaller = study.config.recipes[name]
        if not _extends(recipe, smaller):
            continue
        added = [feature for feature in recipe.features if feature not in smaller.features]
        bent = [feature for feature in _newly_curved(recipe, smaller) if feature not in added]
        is_untestable = _differ_only_between_centres(trained, [*added, *bent])
        test = NO_TEST if is_untestable else _added_terms_test(trained, smaller)
        if test:
            pair = {"target": trained.rows.targets[0].name, "baseline": name, "added": added, "curved": bent}
            yield pair | {"centres": cast("Regression", trained.classifier).centres_} | test


def _differ_only_between_centres(trained: Trained, features: list[str]) -> bool:
    return bool(cast("Regression", trained.classifier).between_centres_[trained.learner.columns(features)].all())


def _extends(larger: Recipe, smaller: Recipe) -> bool:
    """Whether both are one kind of unpenalised regression, and the first has every term of the second, and more."""
    if larger.classifier.estimator is not smaller.classifier.estimator:
        return False
    if not (_is_prespecified_regression(larger) and _is_prespecified_regression(smaller)):
        return False
    shared = set(smaller.features)
    has_every_term = (
        shared <= set(larger.features)
        and _named(larger, "log") & shared == _named(smaller, "log")
        and _named(larger, "curved") >= _named(smaller, "curved")
    )
    # Otherwise a marker would get the credit for a published formula's new slope.
    is_updated_alike = larger.classifier.settings.get("update") == smaller.classifier.settings.get("update")
    has_more = len(larger.features) > len(shared) or bool(_newly_curved(larger, smaller))
    return has_every_term and is_updated_alike and has_more


def _is_prespecified_regression(recipe: Recipe) -> bool:
    """Whether it is a maximum-likelihood regression on columns named in advance. Only those pool imputations."""
    return recipe.classifier.inputs == "prespecified" and recipe.classifier.build().pools_imputations()


def _named(recipe: Recipe, setting: str) -> set[str]:
    names = recipe.classifier.settings.get(setting)
    return set() if names == "auto" else set(names or ())


def _newly_curved(larger: Recipe, smaller: Recipe) -> list[str]:
    newly = _named(larger, "curved") - _named(smaller, "curved")
    return [feature for feature in larger.features if feature in newly]


def _added_terms_test(trained: Trained, smaller: Recipe) -> Row | None:
    """The likelihood-ratio test where the rows are complete and independent, and else Wald's; None if neither holds."""
    larger = cast("Regression", trained.classifier)
    if larger.maximum_ is None:
        return _wald_test(trained, smaller)
    reduced = cast("Regression", replace(trained.learner, step=smaller.classifier).fit(smaller.features)).maximum_
    if reduced is None or larger.maximum_.rank == reduced.rank:
        return None
    degrees = larger.maximum_.rank - reduced.rank
    chi_square = max(2 * (larger.maximum_.log_likelihood - reduced.log_likelihood), 0.0)
    return {"test": "likelihood_ratio", "chi_square": chi_square, "degrees": degrees, "p": chdtrc(degrees, chi_square)}


def _wald_test(trained: Trained, smaller: Recipe) -> Row | None:
    """Wald's test of the added terms, from the larger model's variances. Imputations are pooled by the D1 statistic."""
    larger = cast("Regression", trained.classifier)
    estimates = larger.estimates_
    # The covariances between several classes' coefficients are not kept.
    if estimates is None or estimates.values.shape[1] > 1:
        return None
    blocks = trained.learner.encoder.blocks
    kept = [column for name in smaller.features for column in blocks[name]]
    kept_curved = [blocks[name][0] for name in _named(smaller, "curved")]
    # Each column has a term of its own, and a spline's further terms come after all those.
    own, further = np.split(larger.terms_.column_of_term, [larger.n_features_in_])
    is_added = np.append(~np.isin(own, kept), ~np.isin(further, kept_curved))
    test = estimates.joint_test(np.flatnonzero(is_added), output=0)
    if test is None:
        return None
    return {
        "test": "wald" if larger.intervals_ == "wald" else "robust_wald",
        "imputations": len(trained.learner.imputations),
        "chi_square": test.statistic * test.degrees,
        "degrees": test.degrees,
        "p": test.p,
    }
