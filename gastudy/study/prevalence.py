"""Risks for a population whose prevalence is not the sample's, as where cases and controls were drawn apart.

References
----------
Prentice RL, Pyke R (1979). Logistic disease incidence models and case-control studies. Biometrika 66:403-411.

King G, Zeng L (2001). Logistic regression in rare events data. Political Analysis 9:137-163. (Prior correction.)
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from gastudy.data.cohort.cohort import Cohort
from gastudy.errors import InputError
from gastudy.model.part import Decision
from gastudy.model.pathway import Pathway
from gastudy.model.predictors import Equation, Predictor, Recalibrated, Score
from gastudy.study.config.recipes import Recipe


def check_correctable(prevalence: float | None, recipes: Iterable[Recipe]) -> None:
    """Refuse a prevalence for a paper's network, whose outputs are no risks and so have no odds to correct."""
    for recipe in recipes:
        if prevalence is not None and recipe.follows_paper:
            raise InputError(
                f"models.{recipe.name}: `preset: paper` gives no risks that data.prevalence could correct. "
                "Use `preset: tuned`, or remove data.prevalence."
            )


def prior_correction(rows: Cohort, prevalence: float | None) -> float:
    """What to add to the second class's log-odds, if they were learnt from these rows, to suit this prevalence.

    It is logit(the class's share of the population) − logit(its share of the rows).
    """
    if prevalence is None:
        return 0.0
    (target,) = rows.targets  # `check_prevalence` allows only one target, of two classes.
    in_population = target.shares_at(prevalence)[1]
    in_sample = rows.outcome.class_shares(0)[1]
    return float(logit(in_population) - logit(in_sample))


def population_weights(rows: Cohort, prevalence: float | None) -> np.ndarray:
    """How much of a population of this prevalence each row stands for; without one, all count alike."""
    if prevalence is None:
        return np.ones(len(rows.y))
    (target,) = rows.targets
    by_class = np.array(target.shares_at(prevalence)) / rows.outcome.class_shares(0)
    return np.where(rows.y[:, 0] >= 0, by_class[rows.y[:, 0]], 0)


def corrected(predictor: Predictor, correction: float) -> Predictor:
    """The predictor with its log-odds moved. An equation or a card gets a new intercept, and so stays printable."""
    # A pathway is told the prevalence, and has allowed for it.
    if correction == 0 or isinstance(predictor, Pathway):
        return predictor
    if isinstance(predictor, Equation):
        return replace(predictor, intercepts=predictor.intercepts + correction)
    if isinstance(predictor, Score | Recalibrated):
        return replace(predictor, intercept=predictor.intercept + correction)
    return Recalibrated(predictor, intercept=correction, slope=1.0)


def before_correction(decision: Decision, correction: float) -> Decision:
    """The decision that gives the same classes from the uncorrected risks."""
    if decision.threshold is None:
        return decision
    of_thresholded = correction if decision.target.thresholded_code == 1 else -correction
    return replace(decision, threshold=float(expit(logit(decision.threshold) - of_thresholded)), zones=None)
