"""Rank a table's features by one or more methods, with each feature's direction and the steadiness of its rank.

A ranking uses every row, so it describes the data and is no input for a later evaluation.
"""

from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.files.labels import caseless
from gastudy.evaluation.feature_statistics import mean_differences
from gastudy.evaluation.level import ALPHA
from gastudy.evaluation.splits import bootstrap, derive_seed
from gastudy.model.encoder import Encoder
from gastudy.model.imputer import imputed_for_training
from gastudy.outcome.target import Target
from gastudy.study.config.registry import SELECTORS
from gastudy.study.execution.progress import Narrator
from gastudy.study.pipeline import only_labels
from gastudy.study.plan import Fit

MAX_DIVERGENCE_STEPS = 50
RANK_RANGE = (0.1, 0.9)


def rank_features(
    cohort: Cohort, methods: Sequence[str], resamples: int, seed: int, narrator: Narrator
) -> pd.DataFrame:
    """Run each method on all rows and on bootstrap samples of the patients, one target at a time.

    Returns
    -------
    DataFrame
        A row for each target, method and feature, with `rank` from 1; `rank_low` and `rank_high`, between which the
        rank lay in 80% of the resamples; `value`, the method's own measure; and
        `direction` in words, empty unless it is clear.
    """
    fits = [Fit(method, 0, resample, 0) for resample in range(resamples + 1) for method in methods]
    tables = []
    with narrator.following(
        [fit.model for fit in fits] * len(cohort.targets), len(fits) * len(cohort.targets)
    ) as advance:
        for column, target in enumerate(cohort.targets):
            labelled = only_labels(cohort, [column])
            labels = labelled.y[:, 0]
            runs = _run_selectors(labelled, fits, derive_seed(seed, "rank", target.name), advance)
            direction = directions(labelled, labels, target)
            for method in methods:
                table = _summarise(method, runs[method]).assign(target=target.name, method=method, direction=direction)
                tables.append(table.sort_values("rank").reset_index(names="feature"))
    return pd.concat(tables, ignore_index=True)


def _run_selectors(
    cohort: Cohort, fits: list[Fit], seed: int, advance: Callable[[str, float], None]
) -> dict[str, list[pd.DataFrame]]:
    """Return each method's results, the all-rows one first. Every method sees the same resamples."""
    encoder = Encoder.of(cohort)
    X = encoder.transform(imputed_for_training(cohort, encoder, seed).features)
    # With more steps, the within-class scatter nears singularity and the divergence grows without meaning.
    steps = max(min(MAX_DIVERGENCE_STEPS, len(np.unique(cohort.groups)) // 2), 1)
    classes = {fit.model: resolve_name(SELECTORS[fit.model]) for fit in fits}
    runs: dict[str, list[pd.DataFrame]] = {method: [] for method in classes}
    with threadpool_limits(1):
        for fit in fits:
            started, rng = perf_counter(), np.random.default_rng(derive_seed(seed, fit.repeat))
            rows = bootstrap(cohort.y, cohort.groups, rng) if fit.repeat else np.arange(len(X))
            selector = classes[fit.model](feature_blocks=encoder.blocks, random_state=derive_seed(seed, *fit))
            if fit.model == "divergence":
                selector.set_params(max_features=steps)
            runs[fit.model].append(_outcome(selector.fit(X[rows], cohort.outcome.take(rows), cohort.groups[rows])))
            advance(fit.model, perf_counter() - started)
    return runs


def _outcome(selector: Any) -> pd.DataFrame:
    """One fitted selector's view of each feature, in the table's order."""
    outcome = pd.DataFrame({"importance": selector.importances_})
    ranked = outcome["importance"][selector.ranking_]
    outcome["rank"] = pd.Series(np.arange(len(ranked)) + 1, ranked.index)
    # Features that the method cannot tell apart share their places, or the order of the columns would look steady.
    tie = (ranked.diff() != 0).cumsum()
    outcome["first_place"] = outcome["rank"].groupby(tie).transform("min")
    outcome["last_place"] = outcome["rank"].groupby(tie).transform("max")
    outcome["chosen"] = outcome.index.isin(selector.selected_)
    steps = {row["feature"]: row["divergence"] for row in selector.tables_.get("divergence", [])}
    outcome["value"] = pd.Series(steps) if steps else outcome["importance"]
    return outcome


def _summarise(method: str, runs: list[pd.DataFrame]) -> pd.DataFrame:
    whole, *resampled = runs
    table = whole[["rank", "value"]].assign(rank_low=np.nan, rank_high=np.nan)
    if resampled:
        low, high = RANK_RANGE
        table["rank_low"] = np.quantile([run["first_place"] for run in resampled], low, axis=0, method="lower")
        table["rank_high"] = np.quantile([run["last_place"] for run in resampled], high, axis=0, method="higher")
    if method == "genetic":
        # One search only says in or out, so the measure is how often a feature is in.
        chosen, importance = (np.mean([run[name] for run in runs], axis=0) for name in ("chosen", "importance"))
        table["value"], table["rank"] = chosen, np.argsort(np.lexsort((-importance, -chosen))) + 1
    return table


def directions(cohort: Cohort, labels: np.ndarray, target: Target) -> pd.Series:
    """Say in which class each feature, taken alone, is higher or lower, if the difference is beyond chance."""
    encoder = Encoder.of(cohort)
    X = encoder.transform(imputed_for_training(cohort, encoder, 0).features)
    numbers = [column for column, (_, level) in enumerate(encoder.columns) if level is None]
    # Filled-in values could make a difference of their own.
    X[:, numbers] = cohort.features[[encoder.columns[column][0] for column in numbers]].to_numpy(float)
    codes = target.shown_codes
    difference, p = np.array([mean_differences(X, labels == code, cohort.groups) for code in codes]).transpose(1, 2, 0)
    # Of two classes without a positive one, "higher in one" already says "lower in the other".
    mirrored = len(target.classes) == 2 and target.positive_code is None
    sentences = {}
    for feature, block in encoder.blocks.items():
        clear = p[block] * len(block) * (1 if mirrored else len(codes)) < ALPHA
        # A category speaks through its most telling level.
        place = int(p[block].min(axis=1).argmin())
        column, level = block[place], encoder.columns[block[place]][1]
        words = {1: "higher", -1: "lower"} if level is None else {1: "commoner", -1: "rarer"}
        claims = []
        for sign in (1,) if mirrored else (1, -1):
            gaps = sign * np.nan_to_num(difference[column]) * clear[place]
            if gaps.max() > 0:
                claims.append(f"{words[sign]} in {_class_name(target, codes[gaps.argmax()])}")
        sentences[feature] = (f"“{level}” " if claims and level is not None else "") + ", ".join(claims)
    return pd.Series(sentences)


def _class_name(target: Target, code: int) -> str:
    """A bare `4` or `yes` needs its column's name to be understood."""
    label = target.classes[code]
    is_code = not label[:1].isalpha() or caseless(label) in {"yes", "no", "true", "false"}
    return f"{target.name} = {label}" if is_code else label
