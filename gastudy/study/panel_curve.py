"""What a fit records of its selector's path: each panel tested on the held-out rows, or named if it had all rows."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.errors import InputError
from gastudy.learning.panels import PanelRules
from gastudy.learning.sample import Sample
from gastudy.learning.selection.stand_ins import stand_ins
from gastudy.model.imputer import MedianImputer
from gastudy.model.part import by_target
from gastudy.outcome.target import ranked_classes
from gastudy.study.fit_record import PanelPoint
from gastudy.study.pipeline import Trained
from gastudy.study.runfolder.result_table import Row

# Each member of a panel takes a regression of its own, and a longer panel is no list of tests to order.
LONGEST_WITH_STAND_INS = 30
STAND_INS_EACH = 3


def tested_points(trained: Trained, scored: Cohort, test: np.ndarray) -> Iterator[PanelPoint]:
    """A row for each point and target. An AUC needs only the order within a fold, so `ranks` is all that is kept.

    A point is left out if the classifier refuses its panel, as too wide a one.
    """
    learner, selector, targets = trained.learner, trained.selector, trained.rows.targets
    X, fitted = (
        learner.encoder.transform(MedianImputer(learner.encoder).fill(scored.features.iloc[test])),
        {tuple(selector.selected_): trained.classifier},
    )
    for point, panel in selector.path_.items():
        with suppress(InputError):
            fitted[panel] = fitted[panel] if panel in fitted else learner.fit(panel)
            outputs = fitted[panel].predictor_.predict_proba(X.take(learner.columns(panel), axis=1))
            for target, shares in zip(targets, by_target(outputs, len(targets)), strict=True):
                rows = scored.outcome.is_scored[test, scored.targets.index(target)]
                ranks = [_ranks(shares[rows, code]) for code in ranked_classes(len(target.classes))]
                cost = point if selector.by_cost_ else None
                yield {"target": target.name, "point": point, "cost": cost, "n_features": len(panel), "ranks": ranks}


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def panel_tables(trained: Trained) -> dict[str, list[Row]]:
    """Of a fit on all rows: the panel at each point but the last, which has every feature, and the stand-ins."""
    names, costs = list(trained.learner.encoder.features), trained.learner.costs
    rules = PanelRules.of(names, np.zeros(len(names), dtype=bool), None, costs, None)
    panels = [
        {
            "point": point,
            "n_features": len(panel),
            "cost": float(rules.cost(np.isin(names, panel)[None])[0]) if costs else None,
            "features": panel,
        }
        for point, panel in list(trained.selector.path_.items())[:-1]
    ]
    return {"panels": panels, "stand_ins": list(_stand_ins(trained, rules))}


def _stand_ins(trained: Trained, rules: PanelRules) -> Iterator[Row]:
    learner, rows, panel = trained.learner, trained.rows, list(trained.part.encoder.features)
    if not 0 < len(panel) <= LONGEST_WITH_STAND_INS:
        return
    place = {name: place for place, name in enumerate(learner.encoder.features)}

    def needs(name: str) -> set[Any]:
        """The measurements and priced tests behind a feature. A clinic that lacks one lacks all that rests on it."""
        return {*rows.schema.sources(name), *np.flatnonzero(rules.buys[place[name]]).tolist()}

    sample, found = Sample(learner.X, rows.outcome, rows.groups, learner.encoder.blocks), dict.fromkeys(panel, 0)
    for feature, other, kept in stand_ins(sample, panel, np.random.default_rng(learner.seed)):
        if found[feature] < STAND_INS_EACH and not needs(feature) & needs(other):
            found[feature] += 1
            yield {"feature": feature, "stand_in": other, "kept": kept}
