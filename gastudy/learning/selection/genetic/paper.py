"""The published search: random masks evolve on the loss of small networks."""

from dataclasses import replace
from typing import Any

import numpy as np

from gastudy.learning.panels import PanelRules
from gastudy.learning.sample import Sample
from gastudy.learning.selection.genetic.mask_scores import InnerNetworks
from gastudy.learning.selection.genetic.search import Found, MaskSearch, ranked
from gastudy.learning.selection.genetic.tuned import select_against_reference
from gastudy.learning.selection.scatter import Scatter
from gastudy.learning.selection.selector import ranked_path
from gastudy.model.scaling import asinh_standardised

STALL = 20


def select_as_published(sample: Sample, rules: PanelRules, settings: dict[str, Any], rng: np.random.Generator) -> Found:
    scaled, rows = asinh_standardised(sample.X)[0], sample.search_rows(rng)
    searched = sample.take(rows)
    held_out = searched.inner_folds(settings["folds"], rng)
    if not len(held_out):
        # Too few rows for inner folds leave only the closed form.
        found = select_against_reference(sample, rules, settings | {"generations": 0}, rng)
    else:
        networks = InnerNetworks(scaled[rows], searched, held_out, rng)
        search = MaskSearch(lambda masks: 1 / networks.losses(masks), rules)
        start = rules.repaired(rng.random((settings["population"], len(rules.always))) < 0.5, rng)
        evolution = search.for_the_best(start, settings["generations"], STALL, rng)
        front = search.front(including=evolution.best)
        selection = ranked(evolution.best, front, Scatter.of_classes(sample, 0).forward([], 0).gains)
        scores = [{"inner_loss": 1 / score, "agreement": None} for score in search.scores(front).tolist()]
        found = Found(selection, [evolution], front, scores, len(search.known), networks.auc(evolution.best))
    path = ranked_path(np.array(found.selection.ranking), rules.always, settings)
    return replace(found, selection=replace(found.selection, path=path, by_cost=False, soft=None))
