"""What the three selectors share: choosing among the user's columns, never among their dummy columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from gastudy.errors import InputError
from gastudy.evaluation.auc import auc
from gastudy.learning.estimator import Estimator
from gastudy.learning.panels import always_in_words, forced_in
from gastudy.learning.sample import Sample
from gastudy.learning.selection.panel_path import PanelPath, path_sizes, ranked_path


@dataclass(frozen=True)
class Selection:
    """What a search found. A feature is given by its position in the sample's blocks.

    Attributes
    ----------
    chosen : sequence of int
    ranking : sequence of int
        All the features, best first.
    importances : array of shape (features,)
    path : dict, optional
        The best panel at each point, where that is not simply the start of the ranking.
    by_cost : bool
        Whether the points of `path` are costs, and not sizes.
    soft : array of shape (outputs, rows), optional
        Probabilities that a classifier should learn in place of the labels.
    completed : array of shape (1, rows), optional
        With follow-up, as in `Outcome`.
    out_of_fold : array of shape (sizes, outputs, rows), optional
        As in `Outcome`.
    """

    chosen: Sequence[int]
    ranking: Sequence[int]
    importances: np.ndarray
    path: PanelPath | None = None
    by_cost: bool = False
    soft: np.ndarray | None = None
    completed: np.ndarray | None = None
    out_of_fold: np.ndarray | None = None

    def full_path(self, always: np.ndarray, max_features: int | None, n_features: int | None) -> PanelPath:
        """`path` or, if the search gave none, the starts of the ranking."""
        if self.path is not None:
            return self.path
        return ranked_path(np.array(self.ranking), always, path_sizes(always, max_features, n_features))


class Selector(SelectorMixin, Estimator):
    """Base of the selectors. A subclass supplies `_select` and `_method`.

    Attributes
    ----------
    selected_, ranking_ : lists of str
        The chosen features, and all the features from the best down.
    importances_ : dict
        A score for each feature.
    path_ : dict
        A panel for each size or, if `by_cost_`, for each cost. These points follow from the settings and the features
        alone, and the last has every feature.
    outcome_ : Outcome
        What a classifier should learn.
    tables_ : dict
        The record of the search: for each table's name, its rows.
    """

    multi_label = True

    tables_: dict[str, Sequence[Mapping[str, Any]]]

    def check_features(self, names: Sequence[str]) -> None:
        settings = self.settings()
        n_forced = forced_in(settings, names).sum()
        for limit in ("n_features", "max_features"):
            if settings[limit] is not None and n_forced > settings[limit]:
                raise InputError(f"`always` names {n_forced} features, but `{limit}` is {settings[limit]}. Raise it.")

        n_features = settings["n_features"]
        max_features = settings["max_features"]
        if n_features is None:
            return
        if n_features > len(names):
            raise InputError(f"`n_features` is {n_features}, but there are only {len(names)} to choose from. Lower it.")
        if max_features is not None and n_features > max_features:
            raise InputError(f"`n_features` is {n_features}, but `max_features` is {max_features}. Remove one of them.")

    def describe(self) -> str:
        settings = self.settings()
        limits = []
        if settings["n_features"]:
            limits.append(f"exactly {settings['n_features']}")
        elif settings["max_features"]:
            limits.append(f"at most {settings['max_features']}")
        if settings.get("budget"):
            limits.append(f"costing at most {settings['budget']:g}")
        forced = always_in_words(settings)
        if forced:
            limits.append(f"always including {forced}")
        within_limits = f" ({'; '.join(limits)})" if limits else ""
        return f"predictors{within_limits} chosen by {self._method(settings)}"

    def gives_soft_labels(self) -> bool:
        """Whether `outcome_` may hold a reference model's probabilities."""
        return False

    def learns_from_follow_up(self) -> bool:
        return self.gives_soft_labels()

    def _method(self, settings: dict[str, Any]) -> str:
        """The words that complete "predictors chosen by" in a Methods section."""
        raise NotImplementedError

    def _fit(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> None:
        names = list(sample.blocks)
        self.check_features(names)
        self.tables_ = {}
        always = forced_in(settings, names)
        selection = self._select(sample, always, settings, rng)

        n_features = settings["n_features"]
        ranking = np.array(selection.ranking)
        path = selection.full_path(always, settings["max_features"], n_features)
        # Each panel lists its features in the order of the ranking.
        panels = {point: ranking[mask[ranking]].tolist() for point, mask in path.items()}
        chosen = selection.chosen if n_features is None else panels[n_features]
        chosen_first = dict.fromkeys([*chosen, *selection.ranking])

        self.path_ = {point: tuple(names[feature] for feature in panel) for point, panel in panels.items()}
        self.by_cost_ = selection.by_cost
        self.selected_ = [names[feature] for feature in chosen]
        self.ranking_ = [names[feature] for feature in chosen_first]
        self.importances_ = dict(zip(names, selection.importances.tolist(), strict=True))
        self.support_ = np.isin(sample.feature_of_column, chosen)
        soft = sample.outcome.soft if selection.soft is None else selection.soft
        self.outcome_ = replace(
            sample.outcome, soft=soft, completed=selection.completed, out_of_fold=selection.out_of_fold
        )

    def _select(
        self, sample: Sample, always: np.ndarray, settings: dict[str, Any], rng: np.random.Generator
    ) -> Selection:
        """Search as if `n_features` were not set. `_fit` then takes the panel of that size from the path."""
        raise NotImplementedError

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


def feature_names(mask: np.ndarray, sample: Sample) -> tuple[str, ...]:
    """The names of the features under a mask."""
    return tuple(compress(sample.blocks, mask))


def inner_auc(outputs: np.ndarray, held_out: np.ndarray, sample: Sample) -> float | None:
    """The mean AUC of (folds, outputs, rows) on the held-out rows; None if no output has both classes there.

    The held-out rows guided the search, so this AUC is optimistic.
    """
    held_out_outputs = np.where(held_out[:, None, :], outputs, 0)
    times_held_out = held_out.sum(axis=0)
    pooled = held_out_outputs.sum(axis=0) / times_held_out.clip(1)  # (outputs, rows)
    areas = []
    for y_true, sample_weight, risks in zip(sample.y_true, sample.sample_weight, pooled, strict=True):
        is_scored = (sample_weight > 0) & (times_held_out > 0)
        has_both_classes = 0 < y_true[is_scored].sum() < is_scored.sum()
        if has_both_classes:
            areas.append(auc(y_true[is_scored], risks[is_scored], sample_weight[is_scored]))
    return float(np.mean(areas)) if areas else None
