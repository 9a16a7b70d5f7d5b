"""The evolved diagnostic pathway."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Annotated, Any, ClassVar, Literal, cast

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, NonNegativeFloat, NonNegativeInt
from sklearn.utils.validation import check_is_fitted, validate_data

from gastudy.errors import InputError
from gastudy.learning.classifiers.classifier import Classifier, mean_over_completions
from gastudy.learning.classifiers.pathway.planner import Planner
from gastudy.learning.estimator import FeatureBlocks, Population, SearchCurve
from gastudy.learning.panels import BUDGET_MARGIN, Always, Costs, PanelRules, always_in_words, forced_in
from gastudy.learning.sample import Sample
from gastudy.learning.selection.genetic.selector import GeneticSelector
from gastudy.learning.selection.panel_path import SIZES
from gastudy.model.pathway import Pathway, Walk

Risk = Annotated[float, Field(gt=0, lt=1)]
Aim = Annotated[
    dict[Literal["sensitivity", "specificity"], Annotated[float, Field(gt=0, le=1)]], Field(min_length=1, max_length=1)
]
# A fixed panel for comparison takes a fit of its own at each budget, and a few show the curve.
MOST_FIXED_PANELS = 7


@dataclass(kw_only=True, eq=False, repr=False)
class PathwayClassifier(Classifier):
    """An order of tests for two classes, with a risk below and above which to stop after each stage.

    By default it is the cheapest pathway that decides as well as the whole panel. A test that was not ordered is never
    looked at.

    Parameters
    ----------
    max_stages : int
        The most rounds of tests, such as visits. A stage may hold several tests.
    mean_budget : float
        The most that a training patient costs on average. Without prices, each measurement counts as 1.
    always : list of str or int
        Features that everybody gets, in the first stage. So do those that are free.
    costs : dict
        A price for each feature, or `{"cost": 8, "columns": [...]}` for a bundle that is paid once. Others are free.
    population, generations : int
        Of the search. With `generations=0`, the pathway is the best of the first, greedily built generation.
    thresholds : list
        The risk from which a patient is called positive, by default the prevalence; or the two ends of an undecided
        zone, of which `predict` takes the lower. `{"sensitivity": 0.9}` or `{"specificity": 0.9}` stands for the risk
        at which the reference model expects it, which is no guarantee: a study sets such thresholds out of fold.
    prevalence : float
        In the population that risks and mean costs are for, if cases were over-sampled.
    positive : label
        The class that risks and bounds are of; by default, the second of `classes_`.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int

    Attributes
    ----------
    stages_ : list of lists of str
        The features that each stage adds. Their bounds are in `predictor_.stages`.
    thresholds_ : list of float

    References
    ----------
    The search is gastudy's own. The first paper has the idea of stopping at a bound, the second that of weighing the
    prices of tests by a genetic algorithm, and the third that of following a reference model in place of the labels.

    Wald A. Sequential tests of statistical hypotheses. Annals of Mathematical Statistics 1945;16(2):117–186.

    Turney PD. Cost-sensitive classification: empirical evaluation of a hybrid genetic decision tree induction
    algorithm. Journal of Artificial Intelligence Research 1995;2:369–409.

    Piironen J, Paasiniemi M, Vehtari A. Projective inference in high-dimensional problems: prediction and feature
    selection. Electronic Journal of Statistics 2020;14(1):2155–2197.

    Examples
    --------
    In these simulated patients, a cheap blood test and a dear scan tell as much as each other.

    >>> import numpy as np
    >>> import pandas as pd
    >>> from gastudy import PathwayClassifier
    >>> X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 2)), columns=["scan", "blood"])
    >>> y = X["scan"] + X["blood"] > 0
    >>> model = PathwayClassifier(costs={"scan": 200, "blood": 5}, random_state=0).fit(X, y)
    >>> model.stages_
    [['blood'], ['scan']]
    >>> model.tests_used(pd.DataFrame({"scan": [np.nan, 0.4], "blood": [3.0, 0.1]}))
    [['blood'], ['blood', 'scan']]
    """

    selects: ClassVar[bool] = True
    multi_class: ClassVar[bool] = False

    max_stages: Annotated[int, Field(ge=1, le=12)] = 8
    mean_budget: NonNegativeFloat | None = None
    always: Always = ()
    costs: Costs | None = None
    population: Population = 24
    generations: NonNegativeInt = 10
    thresholds: Annotated[list[Risk | Aim], Field(min_length=1, max_length=2)] | None = None
    prevalence: Risk | None = None
    positive: Any = None
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def describe(self) -> str:
        forced_names = always_in_words(self.settings())
        forced = f", always starting with {forced_names}" if forced_names else ""
        budget = "" if self.mean_budget is None else f" within a mean cost of {self.mean_budget:g}"
        found = "evolved (NSGA-II)" if self.generations else "built greedily, without breeding,"
        return (
            f"a pathway of at most {self.max_stages} stages of tests, each with a logistic model of the results so far "
            f"and bounds on its risk at which to stop; order, stages and bounds were {found} for the cheapest pathway "
            f"that decided as well as a shrunken regression on all its tests{budget}{forced}"
        )

    def check_features(self, names: Sequence[str]) -> None:
        # This refuses names that are no features, and a budget that no pathway can keep to.
        _panel_rules(self.settings(), names)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """The probabilities where each row stops. A blank that it needs is imputed from the tests ordered so far."""
        return self._walk(X).probabilities

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The positive class where the risk reaches the threshold, and else the other."""
        probabilities = self.predict_proba(X)
        positive = self._pathway.positive
        return self.classes_[np.where(probabilities[:, positive] >= self.thresholds_[0], positive, 1 - positive)]

    def tests_used(self, X: ArrayLike) -> list[list[str]]:
        """For each row, the features that the pathway orders. No other has any effect on its prediction."""
        last_stages = self._walk(X).last_stage
        return [[name for stage in self.stages_[: last + 1] for name in stage] for last in last_stages]

    def fixed_panels(self) -> dict[float, Pathway]:
        """For comparison: at each of some budgets, the genetic selector's panel as a pathway of one stage."""
        sample = self.planner_.sample
        selector = GeneticSelector(
            always=self.always, costs=self.costs, feature_blocks=sample.blocks, random_state=self.random_state
        )
        path = selector.fit(sample.X, sample.outcome, sample.groups).path_
        # The last panel has every feature, which on a wide table would dwarf the others.
        budgets = list(path) if len(sample.blocks) <= max(SIZES) else list(path)[:-1]
        # They lie closer together at the cheap end, where the curve is steep.
        wanted = np.interp(np.linspace(0, 1, MOST_FIXED_PANELS) ** 2, [0, 1], [budgets[0], budgets[-1]])
        places = np.abs(wanted[:, None] - budgets).argmin(axis=1)
        kept = [budgets[place] for place in np.unique(places)]
        return {budget: self.planner_.fixed(np.isin(list(sample.blocks), path[budget])) for budget in kept}

    @property
    def _pathway(self) -> Pathway:
        return cast(Pathway, self.predictor_)

    def _walk(self, X: ArrayLike) -> Walk:
        check_is_fitted(self)
        matrix = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite="allow-nan")
        used = matrix[:, self.used_columns_]
        pathway = self._pathway.of_columns(self.used_columns_)

        def probabilities_at(position: int, rows: np.ndarray) -> np.ndarray:
            stage = pathway.stages[position]
            column_model = self.column_model_.of_columns(stage.columns.tolist())
            return mean_over_completions(stage.network, column_model, used[np.ix_(rows, stage.columns)])

        return pathway.walk(np.full(len(matrix), len(pathway.stages)), probabilities_at)

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Pathway:
        self._require_two_classes(sample, "A pathway")
        planner = Planner(
            sample, _panel_rules(settings, list(sample.blocks)), self._code_of(self.positive), self.prevalence
        )
        self.thresholds_ = sorted(_as_risk(asked, planner) for asked in settings["thresholds"] or [planner.prevalence])
        evolution = planner.search(self.thresholds_, self.max_stages, self.population, self.generations, rng)
        pathway = planner.cheapest_as_good_as_any(_limit(self.mean_budget))

        self.planner_ = planner
        self.curves_ = [SearchCurve.of(evolution, "pathways")]
        self.stop_reason_ = "the last generation was reached"
        self.stages_ = []
        is_ordered = np.zeros(len(sample.blocks), dtype=bool)
        for stage in pathway.stages:
            is_known = np.isin(np.arange(len(sample.blocks)), sample.feature_of_column[stage.columns])
            self.stages_.append(list(compress(sample.blocks, is_known & ~is_ordered)))
            is_ordered = is_known
        return pathway

    def _is_used(self) -> np.ndarray:
        return np.isin(np.arange(self.n_features_in_), self._pathway.stages[-1].columns)


def _as_risk(threshold: float | dict[str, float], planner: Planner) -> float:
    if not isinstance(threshold, dict):
        return threshold
    ((aim, share),) = threshold.items()
    return planner.risk_for(aim, share)


def _limit(mean_budget: float | None) -> float:
    return np.inf if mean_budget is None else mean_budget * (1 + BUDGET_MARGIN)


def _panel_rules(settings: dict[str, Any], names: Sequence[str]) -> PanelRules:
    rules = PanelRules.of(names, forced_in(settings, names), max_features=None, costs=settings["costs"], budget=None)
    least_cost = rules.least_cost if rules.has_prices else max(1, rules.always.sum())
    if least_cost > _limit(settings["mean_budget"]):
        raise InputError(
            f"The cheapest first stage costs {least_cost:g}, which is over the `mean_budget` of "
            f"{settings['mean_budget']:g}. Raise it."
        )
    return rules
