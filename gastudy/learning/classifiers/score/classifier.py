"""The evolved points score."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from gastudy.errors import InputError
from gastudy.learning.classifiers.score.items import Items
from gastudy.learning.classifiers.score.moments import Moments
from gastudy.learning.classifiers.score.search import CardSearch
from gastudy.learning.estimator import Classifier, FeatureBlocks, Population, SearchCurve
from gastudy.learning.likelihood import Likelihood
from gastudy.learning.panels import Always, Costs, PanelRules, always_named, forced_in
from gastudy.learning.sample import Sample
from gastudy.model.predictors import Score
from gastudy.model.scaling import Rescale

# Keeps the risks of a card that separates its training rows short of 0 and 1. In units of the total's variance.
SLOPE_PENALTY = 0.1
# The log of a Bayes factor of 20, which is strong evidence by Kass and Raftery's scale.
STRONG = 3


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
    """

    selects: ClassVar = True
    multi_class: ClassVar = False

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
        always = ", ".join(map(str, always_named(self.settings())))
        return (
            f"a score of at most {self.max_items} items, each a round cut or a category worth up to {self.max_points} "
            "points, evolved to follow a ridge regression on all the candidate items (or the outcome itself, where a "
            "few steps explained it far better)"
            + ("" if self.budget is None else f" at a cost of at most {self.budget:g}")
            + (always and f", always including {always}")
        )

    def check_features(self, names: Sequence[str]) -> None:
        _rules(self.settings(), names)

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Score:
        if sample.n_classes > 2:
            # scikit-learn's checks look for the first sentence.
            raise InputError("Only binary classification is supported. A score needs two classes: merge the others.")
        if self.positive is not None and self.positive not in self.classes_.tolist():
            raise InputError(f"`positive` is {self.positive!r}, which is not one of {self.classes_.tolist()}.")
        rules, rows = _rules(settings, list(sample.blocks)), sample.search_rows(rng)
        searched = sample.take(rows)
        items = Items.of(searched, rules)
        # Rows that the search has not seen keep their own labels, which it cannot have flattered.
        risk, (chosen, points) = sample.y_true[0].copy(), np.empty((2, 0), dtype=int)
        self.stop_reason_ = "no item sets three patients apart"
        if len(items):
            chosen, points, risk[rows] = self._search(items, searched, rules, rng)
        panel = np.isin(np.arange(len(sample.blocks)), items.feature[chosen])
        self.cost_ = float(rules.cost(panel[None])[0]) if self.costs else None
        card = items.card(chosen, points, sample.X)
        totals = card.totals(sample.X)[:, None].astype(float)
        rescale = Rescale.standard(totals)
        fit = Likelihood.maximise(rescale.transform(totals), risk[:, None], sample.sample_weight[0], SLOPE_PENALTY)
        slope, intercept = rescale.absorb(fit.coefficients)
        return replace(card, intercept=intercept.item(), slope=slope.item())

    def _search(
        self, items: Items, sample: Sample, rules: PanelRules, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The best card's items, their points in lowest terms, and the risks that it was made to follow."""
        moments = Moments.of(items.hold_for(sample.X), sample.sample_weight[0])
        sign, patients = -1 if self.positive == self.classes_[0] else 1, len(sample) * sample.inverse_design_effect
        risk, evidence = moments.smoothed(sample.y_true[0], patients)
        search = CardSearch.of(moments, items.feature, sign * risk, rules, self.max_points)
        evolution = search.run(self.max_items, self.population, self.generations, rng)
        # Where risk truly rises in a few steps, smoothing blurs them. The card then explains the labels better than the
        # ridge does, even after paying for the choice of each item, and the search is made again on the labels.
        on_labels = replace(search, with_risk=moments.with_values(sign * sample.y_true[0]))
        gain = -patients / 2 * np.log1p(-on_labels.explained(evolution.best[None]).item() * (1 - 1e-4))
        price = np.log1p(len(items) * self.max_points / self.max_items)
        if gain - price * np.count_nonzero(evolution.best[1]) > max(evidence, 0) + STRONG:
            risk, search = sample.y_true[0], replace(on_labels, item_cost=min(price / gain, 0.5))
            evolution = search.run(self.max_items, self.population, self.generations, rng)
        self.curves_ = [SearchCurve.of(evolution, "items")]
        is_early = len(evolution.best_by_generation) <= self.generations
        self.stop_reason_ = "the score stopped improving" if is_early else "the last generation was reached"
        chosen, points = evolution.best[:, evolution.best[1] != 0]
        return chosen, points // np.gcd.reduce(points), risk

    def _is_used(self) -> np.ndarray:
        return np.array([len(cuts) > 0 for cuts in cast(Score, self.predictor_).cuts])


def _rules(settings: dict[str, Any], names: Sequence[str]) -> PanelRules:
    always = forced_in(settings, names)
    if always.sum() > settings["max_items"]:
        raise InputError(
            f"`always` names {always.sum()} features, but `max_items` is {settings['max_items']}. Raise it."
        )
    return PanelRules.of(names, always, None, settings["costs"], settings["budget"])
