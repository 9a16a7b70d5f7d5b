"""The published search (Feng and Wu 2018): random masks evolve on the loss of small networks."""

from dataclasses import replace

import numpy as np

from gastudy.learning.panels import PanelRules
from gastudy.learning.sample import Sample
from gastudy.learning.selection.genetic.mask_scores import InnerNetworks
from gastudy.learning.selection.genetic.search import (
    FrontPanel,
    MaskSearch,
    MaskSearchResult,
    MaskSearchSettings,
    ranked,
)
from gastudy.learning.selection.genetic.tuned import select_against_reference
from gastudy.learning.selection.scatter import Scatter
from gastudy.model.scaling import asinh_standardised

# The search stops after this many generations in a row without a better mask.
STALL = 20
# The first generation's bits are tosses of a fair coin.
FIRST_SHARE_ON = 0.5


def select_as_published(
    sample: Sample, rules: PanelRules, settings: MaskSearchSettings, rng: np.random.Generator
) -> MaskSearchResult:
    """Keep the mask with the lowest loss on inner folds of the training rows."""
    rows = sample.search_rows(rng)
    searched = sample.take(rows)
    held_out = searched.inner_folds(settings.folds, rng)
    if len(held_out) == 0:
        return _select_without_folds(sample, rules, settings, rng)

    scaled, _, _ = asinh_standardised(sample.X)
    networks = InnerNetworks(scaled[rows], searched, held_out, rng)
    # A mask's fitness is the inverse of its networks' loss.
    search = MaskSearch(lambda masks: 1 / networks.losses(masks), rules)
    random_masks = rng.random((settings.population, rules.n_features)) < FIRST_SHARE_ON
    evolution = search.evolve_best(rules.repaired(random_masks, rng), settings.generations, STALL, rng)

    front = search.front(including=evolution.best)
    fitnesses = search.scores(front).tolist()
    divergence_alone = Scatter.of_classes(sample, ridge=0).forward([], steps=0).gains
    return MaskSearchResult(
        selection=ranked(evolution.best, front, divergence_alone),
        evolutions=[evolution],
        front=[FrontPanel(mask, inner_loss=1 / fitness) for mask, fitness in zip(front, fitnesses, strict=True)],
        n_masks_scored=search.n_scored,
        inner_auc=networks.auc(evolution.best),
    )


def _select_without_folds(
    sample: Sample, rules: PanelRules, settings: MaskSearchSettings, rng: np.random.Generator
) -> MaskSearchResult:
    """With too few rows for inner folds, use the greedy part of the `tuned` search, without its path or soft labels."""
    result = select_against_reference(sample, rules, replace(settings, generations=0), rng)
    selection = replace(result.selection, path=None, by_cost=False, soft=None)
    return replace(result, selection=selection)
