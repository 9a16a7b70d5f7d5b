"""Feature selection by evolving masks (Feng and Wu 2018), within a cap and a budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypedDict

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from gastudy.errors import InputError
from gastudy.learning.estimator import FeatureBlocks, Population, Preset, SearchCurve
from gastudy.learning.panels import Always, Costs, PanelRules, forced_in
from gastudy.learning.sample import Sample
from gastudy.learning.selection.genetic.paper import select_as_published
from gastudy.learning.selection.genetic.search import FrontPanel, MaskSearchSettings
from gastudy.learning.selection.genetic.tuned import select_against_reference
from gastudy.learning.selection.selector import Selection, Selector, feature_names

# The published search starts with half of all columns in every network.
MAX_PAPER_CELLS = 1_000_000


class FrontRow(TypedDict):
    """A row of `tables_["front"]`: a panel on the Pareto front. Of the two scores, it has that of its preset."""

    cost: float | None
    n_features: int
    features: tuple[str, ...]
    chosen: bool
    inner_loss: float | None
    agreement: float | None


@dataclass(kw_only=True, eq=False, repr=False)
class GeneticSelector(Selector):
    """Selects features by a genetic algorithm, whose genomes are masks over them.

    `tuned` fits a reference model on all the features. NSGA-II then evolves the front of cost, or count, against how
    well a panel reproduces that model, and the leanest panel that nearly matches the best is kept. `paper` evolves
    random masks on the loss of small networks on inner folds.

    Parameters
    ----------
    preset : {"tuned", "paper"}
    max_features : int
        No mask in any generation has more features than this. Left out, `tuned` tries up to 20 beside `always`.
    n_features : int
        Keep exactly this many, whatever they cost: that point of the panel curve.
    always : list of str or int
        Features that are in every mask.
    costs : dict
        A price for each feature, or `{"cost": 8, "columns": [...]}` for a bundle that is paid once. Others are free.
    budget : float
        No mask in any generation costs more than this.
    population : int
        Of the search over masks.
    generations : int
        Of every search; 0 keeps the first generation and breeds nothing. `tuned` breeds five times as long on prices.
    folds : int
        For `paper` only: inner folds that score each mask.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int

    References
    ----------
    Feng Y, Wu W. A fetal health diagnosis model based on the GA-BP algorithm (in Chinese; our translation). 2018.
    Article number 2095-1302(2018)02-00-03.

    Piironen J, Paasiniemi M, Vehtari A. Projective inference in high-dimensional problems: prediction and feature
    selection. Electronic Journal of Statistics 2020;14(1):2155-2197.

    Deb K, Pratap A, Agarwal S, Meyarivan T. A fast and elitist multiobjective genetic algorithm: NSGA-II. IEEE
    Transactions on Evolutionary Computation 2002;6(2):182-197.

    Examples
    --------
    The outcome of these simulated patients depends on two of their eight measurements.

    >>> import numpy as np
    >>> from gastudy import GeneticSelector
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> y = X[:, 2] + X[:, 5] > 0
    >>> selector = GeneticSelector(random_state=0).fit(X, y)
    >>> sorted(selector.selected_)
    ['x2', 'x5']
    >>> selector.transform(X).shape
    (200, 2)

    With prices and a budget, it keeps to what can be afforded.

    >>> costs = {"x2": 40, "x5": 10}
    >>> panel = GeneticSelector(costs=costs, budget=25, random_state=0).fit(X, y).selected_
    >>> "x2" in panel, "x5" in panel
    (False, True)
    """

    presets: ClassVar = {"tuned": {"population": 24, "generations": 8}, "paper": {"population": 20, "generations": 100}}

    preset: Preset = "tuned"
    max_features: PositiveInt | None = None
    n_features: PositiveInt | None = None
    always: Always = ()
    costs: Costs | None = None
    budget: NonNegativeFloat | None = None
    population: Population | None = None
    generations: NonNegativeInt | None = None
    folds: Annotated[int, Field(ge=2)] = 3
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def _method(self, settings: dict[str, Any]) -> str:
        breeds = settings["generations"] > 0
        if settings["preset"] == "paper":
            search = "a genetic search" if breeds else "a random search"
            return f"{search} over subsets, scored within the training rows"
        search = "a genetic search (NSGA-II)" if breeds else "a greedy search, without breeding,"
        return (
            f"{search} for the leanest panel that reproduced a reference model, a shrunken "
            "regression of the training rows on all predictors and on any products of two or three that were "
            "significant"
        )

    def gives_soft_labels(self) -> bool:
        return self.preset != "paper"

    def idle_settings(self) -> dict[str, str]:
        if self.preset == "paper":
            return {}
        idle = {"folds": "only `preset: paper` uses it"}
        if self.settings()["generations"] == 0:
            idle["population"] = "`generations` is 0"
        return idle

    def check_features(self, names: Sequence[str]) -> None:
        super().check_features(names)
        # Making the rules refuses limits that no panel can keep to.
        _rules(self.settings(), names)
        if self.n_features and self.budget is not None:
            raise InputError("`n_features` and `budget` cannot both be promised. Use `max_features` with a budget.")

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        if settings["preset"] == "paper" and n_rows * n_columns > MAX_PAPER_CELLS:
            raise InputError(
                f"The `paper` mask search takes at most {MAX_PAPER_CELLS:,} cells, not {n_rows:,} × {n_columns:,}. "
                "Use `preset: tuned`."
            )

    def _select(
        self, sample: Sample, always: np.ndarray, settings: dict[str, Any], rng: np.random.Generator
    ) -> Selection:
        names = list(sample.blocks)
        n_features = settings["n_features"]
        priced_rules = _rules(settings, names)
        # `n_features` is a point of the path by size, so its search ignores prices.
        search_rules = priced_rules if n_features is None else _rules(settings | {"costs": None}, names)
        search_settings = MaskSearchSettings(
            max_features=settings["max_features"],
            n_features=n_features,
            population=settings["population"],
            generations=settings["generations"],
            folds=settings["folds"],
        )
        select = select_as_published if settings["preset"] == "paper" else select_against_reference
        result = select(sample, search_rules, search_settings, rng)

        for number, evolution in enumerate(result.evolutions, start=1):
            self.curves_.append(SearchCurve.of(evolution, "masks", number))
        # The inner AUC is that of the search's own choice, which `n_features` overrules.
        self.search_auc_ = result.inner_auc if n_features is None else None
        self.n_masks_scored_ = result.n_masks_scored
        if n_features is None:
            kept = np.isin(np.arange(len(names)), result.selection.chosen)
        else:
            kept = result.selection.full_path(always, settings["max_features"], n_features)[n_features]
        self.tables_["front"] = _front_table(result.front, kept, priced_rules, sample)
        return result.selection


def _rules(settings: dict[str, Any], names: Sequence[str]) -> PanelRules:
    always = forced_in(settings, names)
    return PanelRules.of(names, always, settings["max_features"], settings["costs"], settings["budget"])


def _front_table(front: list[FrontPanel], kept: np.ndarray, rules: PanelRules, sample: Sample) -> list[FrontRow]:
    costs = rules.cost(np.array([panel.mask for panel in front])).tolist()
    were_costs_given = len(rules.prices) > 0
    return [
        FrontRow(
            cost=cost if were_costs_given else None,
            n_features=int(panel.mask.sum()),
            features=feature_names(panel.mask, sample),
            chosen=np.array_equal(panel.mask, kept),
            inner_loss=panel.inner_loss,
            agreement=panel.agreement,
        )
        for panel, cost in zip(front, costs, strict=True)
    ]
