"""The evolved points score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from gastudy.errors import InputError
from gastudy.learning.classifiers.classifier import Classifier
from gastudy.learning.classifiers.score.items import Items
from gastudy.learning.classifiers.score.moments import LEAST_UNEXPLAINED, Moments
from gastudy.learning.classifiers.score.search import CardSearch
from gastudy.learning.estimator import FeatureBlocks, Population, SearchCurve
from gastudy.learning.evolution.loop import Evolution
from gastudy.learning.likelihood import Likelihood
from gastudy.learning.panels import Always, Costs, PanelRules, always_in_words, forced_in
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Score
from gastudy.model.scaling import Rescale

# Keeps the risks of a card that separates its training rows short of 0 and 1. In units of the total's variance.
SLOPE_PENALTY = 0.1
# The log of a Bayes factor of 20, which is strong evidence by Kass and Raftery's scale.
STRONG_EVIDENCE = 3
# In a search on the labels, an item costs at most this share of the fitness.
HIGHEST_ITEM_COST = 0.5


@dataclass(kw_only=True, eq=False, repr=False)
class ScoreClassifier(Classifier):
    """A bedside score for two classes: whole-number points for a few items, and a risk for each total.

    An item is a round cut in a measurement's own units, or a level of a category.

    Parameters
    ----------
    max_items : int
        The most cuts and levels on the card, and so the most lines that give points.
    max_points : int
        The most points that one measurement can give.
    always : list of str or int
        Features that are on the card, if they set three or more patients apart. By default, those of `select.always`.
    costs : dict
        A price for each feature, or `{"cost": 8, "columns": [...]}` for a bundle that is paid once. Others are free.
    budget : float
        The card's measurements cost no more than this.
    population, generations : int
        Of the search. With `generations=0`, the card is the best of the first, greedily built generation.
    positive : label
        The class whose risk rises with the points; by default, the second of `classes_`.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int

    References
    ----------
    The search is gastudy's own. The first paper poses the problem, the second has the idea of following a reference
    model in place of the labels, and the third has the scale of evidence that decides between the two.

    Ustun B, Rudin C. Learning optimized risk scores. Journal of Machine Learning Research 2019;20(150):1–75.

    Piironen J, Paasiniemi M, Vehtari A. Projective inference in high-dimensional problems: prediction and feature
    selection. Electronic Journal of Statistics 2020;14(1):2155–2197.

    Kass RE, Raftery AE. Bayes factors. Journal of the American Statistical Association 1995;90(430):773–795.

    Examples
    --------
    In these simulated patients, the risk rises from 10% to 70% at the age of 65, and the pulse tells nothing.

    >>> import numpy as np
    >>> import pandas as pd
    >>> from gastudy import ScoreClassifier
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"age": rng.integers(40, 90, 500), "pulse": rng.integers(50, 120, 500)})
    >>> y = rng.random(500) < np.where(X["age"] >= 65, 0.7, 0.1)
    >>> model = ScoreClassifier(max_items=1, random_state=0).fit(X, y)
    >>> model.used_
    ['age']
    >>> model.predictor_.cuts[0].tolist(), model.predictor_.points[0].tolist()
    ([65.0], [0, 1])
    """

    selects: ClassVar = True
    multi_class: ClassVar = False
    learns_reference_risks: ClassVar = False

    max_items: Annotated[int, Field(ge=1, le=30)] = 5
    max_points: Annotated[int, Field(ge=1, le=20)] = 3
    always: Always = ()
    costs: Costs | None = None
    budget: NonNegativeFloat | None = None
    population: Population = 40
    generations: NonNegativeInt = 30
    positive: Any = None
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def describe(self) -> str:
        forced_names = always_in_words(self.settings())
        forced = f", always including {forced_names}" if forced_names else ""
        budget = "" if self.budget is None else f" at a cost of at most {self.budget:g}"
        found = "evolved" if self.generations else "built greedily, without breeding,"
        return (
            f"a score of at most {self.max_items} items, each a round cut or a category worth up to {self.max_points} "
            f"points, {found} to follow a ridge regression on all the candidate items (or the outcome itself, where a "
            f"few steps explained it far better){budget}{forced}"
        )

    def check_features(self, names: Sequence[str]) -> None:
        # This refuses names that are no features, and limits that no card can meet.
        _panel_rules(self.settings(), names)

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Score:
        self._require_two_classes(sample, "A score")
        direction = self._direction()
        rules = _panel_rules(settings, list(sample.blocks))
        search_rows = sample.search_rows(rng)
        search_sample = sample.take(search_rows)
        items = Items.of(search_sample, rules)

        # Fit the card's risks to the values that the search fitted. Rows outside the search's subsample keep their
        # labels, which the search cannot have overfitted.
        followed = sample.y_true[0].copy()
        if len(items) > 0:
            evolution, followed[search_rows] = self._search(items, search_sample, rules, direction, rng)
            chosen, points = _in_lowest_terms(evolution.best)
            self._record_search(evolution)
        else:
            chosen = np.empty(0, dtype=int)
            points = np.empty(0, dtype=int)
            self.stop_reason_ = "no item sets three patients apart"

        is_on_card = np.isin(np.arange(len(sample.blocks)), items.feature[chosen])
        self.cost_ = float(rules.cost(is_on_card[None])[0]) if self.costs else None
        return _with_risks(items.card(chosen, points, sample.X), sample, followed)

    def _direction(self) -> int:
        """1 if points are to rise with the risk of the second class, and -1 if with that of the first."""
        return 1 if self._code_of(self.positive) == 1 else -1

    def _search(
        self, items: Items, sample: Sample, rules: PanelRules, direction: int, rng: np.random.Generator
    ) -> tuple[Evolution, np.ndarray]:
        """The search for the card, and the value that it fitted for each row: a smoothed risk, or else the label."""
        labels = sample.y_true[0]
        n_patients = len(sample) * sample.inverse_design_effect
        moments = Moments.of(items.hold_for(sample.X), sample.sample_weight[0])
        ridge = moments.smoothed(labels, n_patients)
        on_ridge = CardSearch.of(moments, items.feature, direction * ridge.risk, rules, self.max_points)
        evolution = on_ridge.run(self.max_items, self.population, self.generations, rng)

        # Where risk truly rises in a few steps, smoothing blurs them. The card then explains the labels better than the
        # ridge does, even after paying for the choice of each item, and the search is made again on the labels.
        on_labels = replace(on_ridge, risk_covariances=moments.covariances_with(direction * labels))
        r_squared = on_labels.r_squared(evolution.best[None]).item() * (1 - LEAST_UNEXPLAINED)
        # A linear model gains -(n / 2) log(1 - R²). An item is charged the log of the choices open to its slot.
        log_likelihood_gain = -n_patients / 2 * np.log1p(-r_squared)
        price_per_item = np.log1p(len(items) * self.max_points / self.max_items)
        _, points = evolution.best
        card_evidence = log_likelihood_gain - price_per_item * np.count_nonzero(points)
        if card_evidence > max(ridge.log_bayes_factor, 0) + STRONG_EVIDENCE:
            on_labels = replace(on_labels, item_cost=min(price_per_item / log_likelihood_gain, HIGHEST_ITEM_COST))
            return on_labels.run(self.max_items, self.population, self.generations, rng), labels
        return evolution, ridge.risk

    def _record_search(self, evolution: Evolution) -> None:
        self.curves_ = [SearchCurve.of(evolution, "items")]
        generations_bred = len(evolution.best_by_generation) - 1
        if generations_bred < self.generations:
            self.stop_reason_ = "the score stopped improving"
        else:
            self.stop_reason_ = "the last generation was reached"

    def _is_used(self) -> np.ndarray:
        card = cast(Score, self.predictor_)
        return np.array([len(cuts) > 0 for cuts in card.cuts])


def _panel_rules(settings: dict[str, Any], names: Sequence[str]) -> PanelRules:
    is_forced = forced_in(settings, names)
    n_forced = np.count_nonzero(is_forced)
    if n_forced > settings["max_items"]:
        raise InputError(f"`always` names {n_forced} features, but `max_items` is {settings['max_items']}. Raise it.")
    return PanelRules.of(names, is_forced, max_features=None, costs=settings["costs"], budget=settings["budget"])


def _in_lowest_terms(genome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The items of a card's filled slots, and their points divided by any common factor."""
    items, points = genome
    is_filled = points != 0
    return items[is_filled], points[is_filled] // np.gcd.reduce(points)


def _with_risks(card: Score, sample: Sample, y_true: np.ndarray) -> Score:
    """The card with the intercept and slope of a logistic regression of `y_true` on its total."""
    totals = card.totals(sample.X)[:, None].astype(float)
    rescale = Rescale.standard(totals)
    fit = Likelihood.maximise(rescale.transform(totals), y_true[:, None], sample.sample_weight[0], SLOPE_PENALTY)
    slope, intercept = rescale.absorb(fit.coefficients)
    return replace(card, intercept=intercept.item(), slope=slope.item())
