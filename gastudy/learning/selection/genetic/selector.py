"""Feature selection by evolving masks (Feng and Wu 2018), within a cap and a budget."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from gastudy.errors import InputError
from gastudy.learning.estimator import FeatureBlocks, Population, Preset, SearchCurve
from gastudy.learning.panels import Always, Costs, PanelRules, forced_in
from gastudy.learning.sample import Sample
from gastudy.learning.selection.genetic.paper import select_as_published
from gastudy.learning.selection.genetic.tuned import select_against_reference
from gastudy.learning.selection.selector import Selection, Selector, panel_of

# The published search starts with half of all columns in every network.
MAX_PAPER_CELLS = 1_000_000


@dataclass(kw_only=True, eq=False, repr=False)
class GeneticSelector(Selector):
    """Evolves masks over the features.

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
        if settings["preset"] == "paper":
            return "a genetic search over subsets, scored within the training rows"
        return (
            "a genetic search (NSGA-II) for the leanest panel that reproduced a reference model, a shrunken logistic "
            "regression of the training rows on all predictors and on any products of two or three that were "
            "significant"
        )

    def gives_soft_labels(self) -> bool:
        return self.preset != "paper"

    def idle_settings(self) -> dict[str, str]:
        if self.preset == "paper":
            return {}
        idle = {"folds": "only `preset: paper` uses it"}
        return idle if self.settings()["generations"] else idle | {"population": "`generations` is 0"}

    def check_features(self, names: Sequence[str]) -> None:
        super().check_features(names)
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
        priced = _rules(settings, list(sample.blocks))
        rules = _rules(settings | {"costs": None}, list(sample.blocks)) if settings["n_features"] else priced
        select = select_as_published if settings["preset"] == "paper" else select_against_reference
        found = select(sample, rules, settings, rng)
        self.curves_ += [SearchCurve.of(search, "masks", node) for node, search in enumerate(found.searches, 1)]
        self.search_auc_ = None if settings["n_features"] else found.inner_auc
        self.n_masks_scored_, selection = found.n_masks_scored, found.selection
        kept = (selection.path or {}).get(settings["n_features"], np.isin(range(len(always)), selection.chosen))
        self.tables_["front"] = [
            {
                "cost": cost if len(priced.prices) else None,
                "n_features": int(panel.sum()),
                "features": panel_of(panel, sample),
                "chosen": bool((panel == kept).all()),
                **scores,
            }
            for panel, cost, scores in zip(found.front, priced.cost(found.front).tolist(), found.scores, strict=True)
        ]
        return selection


def _rules(settings: dict[str, Any], names: Sequence[str]) -> PanelRules:
    return PanelRules.of(
        names, forced_in(settings, names), settings["max_features"], settings["costs"], settings["budget"]
    )
