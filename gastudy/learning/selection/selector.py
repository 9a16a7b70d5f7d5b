"""What the three selectors share: choosing among the user's columns, never among their dummy columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from gastudy.errors import InputError
from gastudy.learning.estimator import Estimator
from gastudy.learning.panels import always_named, forced_in
from gastudy.learning.sample import Sample
from gastudy.learning.selection.points import sizes


@dataclass(frozen=True)
class Selection:
    """Features by their place in the sample's blocks: those chosen, all of them best first, and a score for each.

    `path` holds a mask for each point, where the best panels are not simply the starts of the ranking, and `soft` the
    probabilities that a classifier should learn in place of the labels.
    """

    chosen: Sequence[int]
    ranking: Sequence[int]
    importances: np.ndarray
    path: Mapping[float, np.ndarray] | None = None
    by_cost: bool = False
    soft: np.ndarray | None = None


class Selector(SelectorMixin, Estimator):
    """Base of the selectors.

    After `fit`, `selected_` and `ranking_` hold feature names, `importances_` a score for each, and `tables_` the
    record of the search. `path_` holds a panel for each size or, if `by_cost_`, each cost; its points follow from the
    settings and the features alone, and the last has every feature. `outcome_` is what a classifier should learn.
    """

    multi_label = True

    def check_features(self, names: Sequence[str]) -> None:
        settings = self.settings()
        forced, exactly = forced_in(settings, names).sum(), settings["n_features"]
        for limit in ("n_features", "max_features"):
            if settings[limit] is not None and forced > settings[limit]:
                raise InputError(f"`always` names {forced} features, but `{limit}` is {settings[limit]}. Raise it.")
        if exactly and exactly > len(names):
            raise InputError(f"`n_features` is {exactly}, but there are only {len(names)} to choose from. Lower it.")
        if exactly and exactly > (settings["max_features"] or exactly):
            raise InputError(
                f"`n_features` is {exactly}, but `max_features` is {settings['max_features']}. Remove one of them."
            )

    def describe(self) -> str:
        settings = self.settings()
        exactly, most = settings["n_features"], settings["max_features"]
        forced = ", ".join(map(str, always_named(settings)))
        limits = [
            f"exactly {exactly}" if exactly else most and f"at most {most}",
            settings.get("budget") and f"costing at most {settings['budget']:g}",
            forced and f"always including {forced}",
        ]
        within = f" ({'; '.join(filter(None, limits))})" if any(limits) else ""
        return f"predictors{within} chosen by {self._method(settings)}"

    def gives_soft_labels(self) -> bool:
        """Whether `outcome_` may hold a reference model's probabilities."""
        return False

    def _method(self, settings: dict[str, Any]) -> str:
        raise NotImplementedError

    def _fit(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> None:
        names = list(sample.blocks)
        self.check_features(names)
        self.tables_: dict[str, list[dict[str, Any]]] = {}
        always = forced_in(settings, names)
        selection = self._select(sample, always, settings, rng)
        ranking = np.array(selection.ranking)
        path = selection.path or ranked_path(ranking, always, settings)
        panels = {point: ranking[mask[ranking]].tolist() for point, mask in path.items()}
        chosen = panels[settings["n_features"]] if settings["n_features"] else selection.chosen
        self.path_ = {point: tuple(names[feature] for feature in panel) for point, panel in panels.items()}
        self.by_cost_ = selection.by_cost
        self.selected_ = [names[feature] for feature in chosen]
        self.ranking_ = [names[feature] for feature in dict.fromkeys([*chosen, *selection.ranking])]
        self.importances_ = dict(zip(names, selection.importances.tolist(), strict=True))
        self.support_ = np.isin(sample.feature_of_column, chosen)
        self.outcome_ = sample.outcome if selection.soft is None else replace(sample.outcome, soft=selection.soft)

    def _select(
        self, sample: Sample, always: np.ndarray, settings: dict[str, Any], rng: np.random.Generator
    ) -> Selection:
        """Choose as if `n_features` were not set, so that its panel is the very one that the path would hold anyway."""
        raise NotImplementedError

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


def ranked_path(ranking: np.ndarray, always: np.ndarray, settings: dict[str, Any]) -> dict[float, np.ndarray]:
    """At each size, the forced features and the best of the rest."""
    turn = np.argsort(ranking[np.argsort(~always[ranking], kind="stable")])
    return {size: turn < size for size in sizes(always, settings)}


def panel_of(mask: np.ndarray, sample: Sample) -> tuple[str, ...]:
    return tuple(compress(sample.blocks, mask))
