"""Feature selection by evolving masks (Feng and Wu 2018), within a cap and a budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from gastudy.errors import InputError
from gastudy.evolution.loop import Evolution, Score, evolve, pareto_front
from gastudy.evolution.operators import flip_mutation, uniform_crossover
from gastudy.learning.estimator import Curve, FeatureBlocks, Population, Preset
from gastudy.learning.interactions import promising_pairs
from gastudy.learning.panels import Always, Costs, PanelRules, forced_in
from gastudy.learning.sample import Sample
from gastudy.model.scaling import tamed
from gastudy.selection.genetic.mask_scores import Cached, InnerNetworks, LinearEvidence, paired_z
from gastudy.selection.scatter import Scatter
from gastudy.selection.selector import Selection, Selector, panel_of

# The published search starts with half of all columns in every network.
MAX_PAPER_CELLS = 1_000_000
SCREEN_POPULATION, SCREEN_GENERATIONS, MAX_FORWARD_STEPS = 40, 40, 40
SHORTLIST, PRICED_SEEDS = 15, 400
SCREEN_RIDGE = 0.05
# A panel from the network search must beat the one in hand by this many standard errors, on new folds. It is the
# best of some two hundred on the same patients, so two would not be enough.
WINNING_Z = 3.0
# With thousands of rows nearly everything is significant, so a feature must also explain this share of the entropy.
FEATURE_PRICE = 0.003


@dataclass(kw_only=True, eq=False, repr=False)
class GeneticSelector(Selector):
    """Evolves masks over the features, scored on inner folds of the training rows.

    `tuned` first evolves masks on a closed-form score. NSGA-II then evolves the front of cost, or count, against the
    inner-validation loss of small networks, and a panel from that front replaces the first only if it clearly wins on
    fresh folds. `paper` evolves random masks on the networks' loss alone.

    Parameters
    ----------
    preset : {"tuned", "paper"}
    max_features : int
        No mask in any generation has more features than this.
    always : list of str or int
        Features that are in every mask.
    costs : dict
        A price for each feature, or `{"cost": 8, "columns": [...]}` for a bundle that is paid once. Others are free.
    budget : float
        No mask in any generation costs more than this.
    population, generations : int
        Of the search that is scored by networks. With `generations=0`, `tuned` is a forward search in closed form.
    folds : int
        Inner folds that score each mask.
    feature_blocks : dict or list of lists of int
        Which columns of X make up each of the user's columns.
    random_state : int
    """

    presets: ClassVar = {"tuned": {"population": 24, "generations": 8}, "paper": {"population": 20, "generations": 100}}

    preset: Preset = "tuned"
    max_features: PositiveInt | None = None
    always: Always = ()
    costs: Costs | None = None
    budget: NonNegativeFloat | None = None
    population: Population | None = None
    generations: NonNegativeInt | None = None
    folds: Annotated[int, Field(ge=2)] = 3
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def _method(self, settings: dict[str, Any]) -> str:
        return "a genetic search over subsets, scored within the training rows"

    def idle_settings(self) -> dict[str, str]:
        settings = self.settings()
        if settings["preset"] == "tuned" and not settings["generations"]:
            return {"population": "`generations` is 0"}
        return {}

    def check_features(self, names: Sequence[str]) -> None:
        super().check_features(names)
        _rules(self.settings(), names)

    def _check_size(self, settings: dict[str, Any], n_rows: int, n_columns: int, n_outputs: int) -> None:
        if settings["preset"] == "paper" and n_rows * n_columns > MAX_PAPER_CELLS:
            raise InputError(
                f"The `paper` mask search takes at most {MAX_PAPER_CELLS:,} cells, not {n_rows:,} × {n_columns:,}. "
                "Use `preset: tuned`."
            )

    def _select(
        self, sample: Sample, always: np.ndarray, settings: dict[str, Any], rng: np.random.Generator
    ) -> Selection:
        rules, scaled = _rules(settings, list(sample.blocks)), tamed(sample.X)[0]
        rows = sample.search_rows(rng)
        searched = sample.take(rows)
        held_out = searched.inner_folds(settings["folds"], rng)
        networks = InnerNetworks(scaled[rows], searched, held_out, rng)
        losses, generations = Cached(networks.losses), settings["generations"]
        if settings["preset"] == "paper" and len(held_out):
            start = rules.repaired(rng.random((settings["population"], len(always))) < 0.5, rng)
            chosen = self._evolve(start, lambda masks: 1 / losses(masks), rules, generations, stall=20, rng=rng).best
        else:
            # With more than a column to every third patient, any mask fits by chance.
            most = max(int(len(sample) * sample.patient_share / 3), int(always.sum()), 1)
            rules = replace(rules, max_features=min(rules.max_features, most))
            chosen, nested = self._screen(scaled, sample, rules, evolving=generations > 0, rng=rng)
            if not len(held_out):
                return _selection(chosen, nested)
            if generations:
                start = rules.repaired(_first_panels(chosen, nested, networks, settings["population"], rng), rng)
                aims = partial(_aims, losses, rules)
                self._evolve(start, aims, rules, generations, stall=generations, rng=rng, elite=len(start))
                chosen = _best_on_fresh_folds(chosen, _front(losses, rules), rules, networks, rng)

        losses(chosen[None])
        panels = np.unique(np.vstack([_front(losses, rules), chosen]), axis=0)
        panels = panels[np.argsort(rules.burden(panels), kind="stable")]
        self.search_auc_, self.n_masks_scored_ = networks.auc(chosen), len(losses.known)
        self.tables_["front"] = [
            {
                "cost": float(rules.cost(panel[None])[0]) if len(rules.prices) else None,
                "n_features": int(panel.sum()),
                "inner_loss": loss,
                "features": panel_of(panel, sample),
                "chosen": bool((panel == chosen).all()),
            }
            for panel, loss in zip(panels, losses(panels).tolist(), strict=True)
        ]
        return _selection(chosen, panels)

    def _screen(
        self, scaled: np.ndarray, sample: Sample, rules: PanelRules, *, evolving: bool, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best mask in closed form, and its seeds, which begin with the nested masks of a forward search."""
        scatter = Scatter(scaled, sample, SCREEN_RIDGE)
        forced = np.flatnonzero(rules.always).tolist()
        order = scatter.forward(forced, min(rules.max_features, len(forced) + MAX_FORWARD_STEPS)).order
        nested = np.zeros((len(order), len(rules.always)), dtype=bool)
        nested[:, order] = np.tri(len(order), dtype=bool)
        if rules.prices.any():
            # The forward search is blind to prices, so random affordable parts of its best features join it.
            shortlist = nested[min(len(order) - 1, len(forced) + SHORTLIST)]
            nested = np.vstack([nested, shortlist & (rng.random((PRICED_SEEDS, len(shortlist))) < 0.6)])
        nested, linear_evidence = rules.repaired(nested, rng), LinearEvidence(scatter, sample)
        # Of two tests that tell the same, the cheaper should win.
        evidence = Cached(lambda masks: linear_evidence(masks) - rules.dearness(masks))
        best_first = nested[np.argsort(-evidence(nested), kind="stable")]
        if not evolving:
            return best_first[0], nested
        start = np.resize(best_first[:10], (SCREEN_POPULATION, nested.shape[1]))
        return self._evolve(start, evidence, rules, SCREEN_GENERATIONS, stall=10, rng=rng, elite=10).best, nested

    def _evolve(
        self,
        start: np.ndarray,
        score: Score,
        rules: PanelRules,
        generations: int,
        *,
        stall: int,
        rng: np.random.Generator,
        elite: int = 2,
    ) -> Evolution:
        evolution = evolve(
            start,
            score=score,
            mate=uniform_crossover,
            mutate=lambda masks, progress, rng: rules.repaired(flip_mutation(masks, progress, rng), rng),
            generations=generations,
            stall=stall,
            elite=elite,
            distinct=True,
            rng=rng,
        )
        self.curves_.append(Curve.of(evolution, "masks", len(self.curves_) + 1))
        return evolution


def _rules(settings: dict[str, Any], names: Sequence[str]) -> PanelRules:
    return PanelRules.of(
        names, forced_in(settings, names), settings["max_features"], settings["costs"], settings["budget"]
    )


def _first_panels(
    screened: np.ndarray, nested: np.ndarray, networks: InnerNetworks, population: int, rng: np.random.Generator
) -> np.ndarray:
    """The screen's mask; the same with each of the pairs that best explain its errors; and masks of every size."""
    sample, count = networks.sample, population // 3
    design = np.c_[networks.scaled[:, screened[sample.feature_of_column]], np.ones(len(sample))]
    residuals = (sample.desired - (design @ np.linalg.lstsq(design, sample.desired.T)[0]).T) * sample.known
    pairs = sample.feature_of_column[promising_pairs(networks.scaled, residuals, count)]
    pair_masks = np.zeros((len(pairs), len(screened)), dtype=bool)
    np.put_along_axis(pair_masks, pairs, True, axis=1)
    longest = min(len(nested), 2 * screened.sum() + 4)
    sizes = np.linspace(0, longest - 1, count).astype(int)
    pairs_alone = [pair_masks[0], pair_masks[:2].any(axis=0)]
    seeds = np.vstack([screened, *pairs_alone, pair_masks | screened, nested[sizes]])[:population]
    others = flip_mutation(np.resize(seeds, (population - len(seeds), len(screened))), 0, rng)
    return np.vstack([seeds, others])


def _aims(losses: Cached, rules: PanelRules, masks: np.ndarray) -> np.ndarray:
    return -np.c_[losses(masks), rules.burden(masks)]


def _front(losses: Cached, rules: PanelRules) -> np.ndarray:
    """The masks, of all that were scored, that nothing cheaper beats; cheapest first."""
    masks = losses.masks()
    front = masks[pareto_front(_aims(losses, rules, masks))]
    return front[np.argsort(rules.burden(front), kind="stable")]


def _best_on_fresh_folds(
    screened: np.ndarray, front: np.ndarray, rules: PanelRules, networks: InnerNetworks, rng: np.random.Generator
) -> np.ndarray:
    """The search's own scores flatter its winners, so they are tried again on new folds."""
    sample = networks.sample
    held_out = sample.inner_folds(5, rng)
    if not len(held_out):
        return screened
    panels = np.vstack([screened, front])
    row_losses = InnerNetworks(networks.scaled, sample, held_out, rng).row_losses(panels)
    row_losses += FEATURE_PRICE * sample.entropy * (panels.sum(axis=1) + rules.dearness(panels))[:, None]
    winners = [
        place for place, loss in enumerate(row_losses) if paired_z(row_losses[0] - loss, sample.groups) > WINNING_Z
    ]
    return panels[min(winners, key=lambda place: row_losses[place].sum(), default=0)]


def _selection(chosen: np.ndarray, panels: np.ndarray) -> Selection:
    """Chosen features rank first, and within each part those that more of the good panels hold."""
    importances = (chosen + panels.mean(axis=0)) / 2
    ranking = np.argsort(-importances, kind="stable").tolist()
    return Selection([feature for feature in ranking if chosen[feature]], ranking, importances)
