"""Rank a table's features by one or more methods, with each feature's direction and the stability of its rank.

A ranking uses every row, so it describes the data and is no input for a later evaluation.
"""

from collections.abc import Sequence
from pkgutil import resolve_name
from time import perf_counter
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.files.labels import caseless
from gastudy.evaluation.feature_statistics import mean_differences
from gastudy.evaluation.level import ALPHA
from gastudy.evaluation.splits import bootstrap, derive_seed
from gastudy.model.encoder import Encoder
from gastudy.model.imputation.training import TrainingImputation
from gastudy.outcome.target import Event, Target
from gastudy.study.config.registry import SELECTORS
from gastudy.study.execution.progress import Narrator, OnFitEnded
from gastudy.study.pipeline import labelled_rows
from gastudy.study.plan import Fit

if TYPE_CHECKING:
    from gastudy.learning.selection.selector import Selector

# The divergence search also stops at half as many features as there are patients. With more, the within-class
# scatter nears singularity and the divergence grows without meaning.
MOST_DIVERGENCE_STEPS = 50
# The quantiles over the resamples between which a rank is said to lie.
RANK_LOW_QUANTILE = 0.1
RANK_HIGH_QUANTILE = 0.9


def rank_features(
    cohort: Cohort, methods: Sequence[str], resamples: int, seed: int, narrator: Narrator
) -> pd.DataFrame:
    """Run each method on all rows and on bootstrap samples of the patients, one target at a time.

    Returns
    -------
    DataFrame
        A row for each target, method and feature, with `rank` from 1; `rank_low` and `rank_high`, between which the
        rank lay in 80% of the resamples; `value`, the method's own measure; and `direction` in words, empty unless it
        is clear.
    """
    # `Fit` is reused for its seed and progress: `model` is the method, and `repeat` the resample, or 0 for all rows.
    fits = [
        Fit(method, permutation=0, repeat=resample, fold=0) for resample in range(resamples + 1) for method in methods
    ]
    method_of_each_fit = [fit.model for _ in cohort.targets for fit in fits]
    tables = []
    with narrator.following(method_of_each_fit, len(method_of_each_fit)) as on_fit_ended:
        for column, target in enumerate(cohort.targets):
            labelled = labelled_rows(cohort, [column])
            rankings = _run_selectors(labelled, fits, derive_seed(seed, "rank", target.name), on_fit_ended)
            of_known_class = labelled.with_outcome(labelled.outcome.for_training()).take(labelled.y[:, 0] >= 0)
            direction = directions(of_known_class, of_known_class.y[:, 0], target)
            for method in methods:
                table = _summarise(method, rankings[method])
                table = table.assign(target=target.name, method=method, direction=direction)
                tables.append(table.sort_values("rank").reset_index(names="feature"))
    return pd.concat(tables, ignore_index=True)


def _run_selectors(
    cohort: Cohort, fits: list[Fit], seed: int, on_fit_ended: OnFitEnded
) -> dict[str, list[pd.DataFrame]]:
    """Each method's rankings, the one on all rows first. Every method sees the same resamples."""
    imputation = TrainingImputation.of(cohort)
    encoder = imputation.encoder
    X = imputation.matrix(np.random.default_rng(seed))
    n_patients = len(np.unique(cohort.groups))
    divergence_steps = max(min(MOST_DIVERGENCE_STEPS, n_patients // 2), 1)
    selector_classes = {fit.model: resolve_name(SELECTORS[fit.model]) for fit in fits}

    rankings: dict[str, list[pd.DataFrame]] = {method: [] for method in selector_classes}
    with threadpool_limits(1):
        for fit in fits:
            started = perf_counter()
            rng = np.random.default_rng(derive_seed(seed, fit.repeat))
            rows = np.arange(len(X)) if fit.is_final else bootstrap(cohort.y, cohort.groups, rng)
            selector = selector_classes[fit.model](feature_blocks=encoder.blocks, random_state=derive_seed(seed, *fit))
            if fit.model == "divergence":
                selector.set_params(max_features=divergence_steps)
            selector.fit(X[rows], cohort.outcome.take(rows), cohort.groups[rows])
            rankings[fit.model].append(_ranking_of(selector))
            on_fit_ended(fit.model, perf_counter() - started)
    return rankings


def _ranking_of(selector: "Selector") -> pd.DataFrame:
    """What one fitted selector makes of each feature, indexed by feature in the table's order."""
    ranking = pd.DataFrame({"importance": selector.importances_})
    best_first = ranking["importance"][selector.ranking_]
    ranking["rank"] = pd.Series(np.arange(len(best_first)) + 1, best_first.index)
    # Features that the method cannot tell apart share their places, or the order of the columns would look stable.
    # Each change of importance starts a group: importances 9 5 5 2 give groups 1 2 2 3, and places 1, 2–3, 2–3, 4.
    tie_group = (best_first.diff() != 0).cumsum()
    ranking["first_place"] = ranking["rank"].groupby(tie_group).transform("min")
    ranking["last_place"] = ranking["rank"].groupby(tie_group).transform("max")
    ranking["chosen"] = ranking.index.isin(selector.selected_)
    divergences = {row["feature"]: row["divergence"] for row in selector.tables_.get("divergence", [])}
    ranking["value"] = pd.Series(divergences) if divergences else ranking["importance"]
    return ranking


def _summarise(method: str, rankings: list[pd.DataFrame]) -> pd.DataFrame:
    """Each feature's rank and value on all rows, and the range of its rank over the resamples."""
    on_all_rows, *resampled = rankings
    table = on_all_rows[["rank", "value"]].assign(rank_low=np.nan, rank_high=np.nan)
    if resampled:
        first_places = [ranking["first_place"] for ranking in resampled]
        last_places = [ranking["last_place"] for ranking in resampled]
        table["rank_low"] = np.quantile(first_places, RANK_LOW_QUANTILE, axis=0, method="lower")
        table["rank_high"] = np.quantile(last_places, RANK_HIGH_QUANTILE, axis=0, method="higher")
    if method == "genetic":
        # One search only says in or out, so the measure is how often a feature is in. Importance breaks ties.
        share_chosen = np.mean([ranking["chosen"] for ranking in rankings], axis=0)
        mean_importance = np.mean([ranking["importance"] for ranking in rankings], axis=0)
        best_first = np.lexsort((-mean_importance, -share_chosen))  # The last key sorts first.
        table["value"] = share_chosen
        # The argsort of an order gives each feature's place in it: the order 2 0 1 gives the ranks 2 3 1.
        table["rank"] = np.argsort(best_first) + 1
    return table


def directions(cohort: Cohort, labels: np.ndarray, target: Target) -> pd.Series:
    """Say in which class each feature, taken alone, is higher or lower, if the difference is beyond chance."""
    encoder = Encoder.of(cohort)
    X = _matrix_with_missing_numbers(cohort, encoder)
    tests = [mean_differences(X, labels == event.code, cohort.groups) for event in target.events()]
    differences = np.column_stack([difference for difference, _ in tests])  # (matrix columns, events)
    p_values = np.column_stack([p_value for _, p_value in tests])

    sentences = {}
    for feature, block in encoder.blocks.items():
        # A category is described by the level with the smallest p-value.
        column = block[int(p_values[block].min(axis=1).argmin())]
        _, level = encoder.columns[column]
        # Bonferroni's correction, for the feature's levels and the target's events.
        is_clear = p_values[column] * len(block) * len(target.distinct_events()) < ALPHA
        clear_differences = np.where(is_clear, np.nan_to_num(differences[column]), 0)
        sentences[feature] = _direction_in_words(clear_differences, level, target)
    return pd.Series(sentences)


def _matrix_with_missing_numbers(cohort: Cohort, encoder: Encoder) -> np.ndarray:
    """The encoded features, with NaN for a missing value: imputed values could make a difference of their own."""
    X = encoder.transform(cohort.features)
    names = list(encoder.numbers)
    X[:, [encoder.blocks[name][0] for name in names]] = cohort.features[names].to_numpy(float)
    return X


def _direction_in_words(differences: np.ndarray, level: str | None, target: Target) -> str:
    """Name the events with the greatest and the least difference, given one for each, or 0 where it is unclear."""
    events = target.events()
    more, less = ("higher", "lower") if level is None else ("commoner", "rarer")
    # Where two events mirror each other, "higher in one" already says "lower in the other".
    are_mirrored = events != target.distinct_events()
    claims = []
    if differences.max() > 0:
        claims.append(f"{more} in {_event_name(events[differences.argmax()])}")
    if differences.min() < 0 and not are_mirrored:
        claims.append(f"{less} in {_event_name(events[differences.argmin()])}")
    if claims and level is not None:
        return f"“{level}” {', '.join(claims)}"
    return ", ".join(claims)


def _event_name(event: Event) -> str:
    """A bare `4` or `yes` needs its column's name to be understood."""
    label = event.label
    is_bare = not label[:1].isalpha() or caseless(label) in {"yes", "no", "true", "false"}
    return f"{event.target.name} = {label}" if is_bare else label
