"""What the three selectors share: choosing among the user's columns, never among their dummy columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from gastudy.errors import InputError
from gastudy.learning.estimator import Estimator
from gastudy.learning.panels import always_named, forced_in
from gastudy.learning.sample import Sample


@dataclass(frozen=True)
class Selection:
    """Features by their place in the sample's blocks: those chosen, all of them best first, and a score for each."""

    chosen: Sequence[int]
    ranking: Sequence[int]
    importances: np.ndarray


class Selector(SelectorMixin, Estimator):
    """Base of the selectors.

    After `fit`, `selected_` and `ranking_` hold feature names, `importances_` a score for each, and `tables_` the
    record of the search.
    """

    multi_label = True

    def check_features(self, names: Sequence[str]) -> None:
        """Refuse settings that these features cannot meet, before any work is done."""
        settings = self.settings()
        forced = forced_in(settings, names).sum()
        if settings["max_features"] is not None and forced > settings["max_features"]:
            raise InputError(
                f"`always` names {forced} features, but `max_features` is {settings['max_features']}. Raise it."
            )

    def describe(self) -> str:
        settings = self.settings()
        limits = [
            settings["max_features"] and f"at most {settings['max_features']}",
            settings.get("budget") and f"costing at most {settings['budget']:g}",
            always_named(settings) and f"always including {', '.join(map(str, always_named(settings)))}",
        ]
        within = f" ({'; '.join(filter(None, limits))})" if any(limits) else ""
        return f"predictors{within} chosen by {self._method(settings)}"

    def _method(self, settings: dict[str, Any]) -> str:
        raise NotImplementedError

    def _fit(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> None:
        names = list(sample.blocks)
        self.check_features(names)
        self.tables_: dict[str, list[dict[str, Any]]] = {}
        selection = self._select(sample, forced_in(settings, names), settings, rng)
        self.selected_ = [names[feature] for feature in selection.chosen]
        self.ranking_ = [names[feature] for feature in selection.ranking]
        self.importances_ = dict(zip(names, selection.importances.tolist(), strict=True))
        self.support_ = np.isin(sample.feature_of_column, selection.chosen)

    def _select(
        self, sample: Sample, always: np.ndarray, settings: dict[str, Any], rng: np.random.Generator
    ) -> Selection:
        raise NotImplementedError

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


def panel_of(mask: np.ndarray, sample: Sample) -> tuple[str, ...]:
    return tuple(compress(sample.blocks, mask))
