"""Every feature over all rows and within each class, with nothing that would describe one or two patients."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.quantiles import column_quantiles
from gastudy.data.small_groups import FEWEST_PATIENTS, POOLED, concealed, pooled
from gastudy.outcome.target import Target
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.result_table import Row

# A number with no more distinct values than this is a grade, and its values are counted as levels are.
MOST_GRADES = 6
# With fewer patients, the quartiles, mean and SD between them would give back every single value.
FEWEST_FOR_QUARTILES = 2 * FEWEST_PATIENTS + 1


def cohort_table(cohort: Cohort) -> pd.DataFrame:
    """Summarise every feature over all labelled rows (class "") and within each class.

    `n` counts the rows with a value. `ratio` is a class's mean, or its share of a level, over that of all rows;
    a feature with negative values has none, since a ratio of its means says nothing.
    """
    parts = []
    for target, labels in zip(cohort.targets, cohort.y.T, strict=True):
        # Those who were lost to follow-up are part of the cohort, though of no class.
        rows = np.flatnonzero((labels >= 0) | (len(cohort.targets) == 1))
        part = pd.DataFrame(_described(cohort.features.iloc[rows], labels[rows], cohort.groups[rows], target))
        parts.append(part.assign(target=target.name))
    return pd.concat(parts, ignore_index=True).reindex(columns=list(tables.COHORT.kinds))


def _described(features: pd.DataFrame, labels: np.ndarray, groups: np.ndarray, target: Target) -> list[Row]:
    classes = {"": np.full(len(labels), True)} | {name: labels == code for code, name in enumerate(target.classes)}
    strata = [*list(classes.values())[1:], labels < 0]
    numeric = features.select_dtypes("number")
    values = numeric.to_numpy(float)
    statistics = {name: dict(zip(numeric, _numbers(values[mask]), strict=True)) for name, mask in classes.items()}
    n_distinct = (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0) + 1
    columns = {name: features[name].array for name in features.columns.difference(numeric.columns)}
    columns |= dict(zip(numeric, values.T, strict=True))
    measured = set(numeric.columns[n_distinct > MOST_GRADES])

    rows: dict[str, list[Row]] = {name: [] for name in classes}
    for feature in features:
        column = columns[feature]
        known = ~pd.isna(column)
        withheld = {place + 1 for place in concealed([[set(groups[known & stratum])] for stratum in strata])}
        if len(set(groups[known])) < FEWEST_PATIENTS:
            withheld.add(0)
        levels = {} if feature in measured else _levels(column, groups)
        hidden = concealed([[set(groups[mask & stratum]) for stratum in strata] for mask in levels.values()])
        # A grade's mean would give away the counts that are withheld.
        withheld |= set(range(POOLED not in levels, len(classes))) if hidden or POOLED in levels else set()
        for place, (name, within) in enumerate(classes.items()):
            n = int((known & within).sum())
            key = {"feature": feature, "level": "", "class": name, "n": n, "missing": int(within.sum()) - n}
            if feature in statistics[name]:
                own, overall = statistics[name][feature], statistics[""][feature]
                ratio = own["mean"] / overall["mean"] if overall["mean"] > 0 and not (column < 0).any() else np.nan
                if len(np.unique(groups[known & within])) < FEWEST_FOR_QUARTILES:
                    own = {"mean": own["mean"]}
                rows[name].append(key if place in withheld else key | own | {"ratio": ratio})
            for number, (level, mask) in enumerate(levels.items()):
                row = key | {"level": level}
                if n and not (name and number in hidden):
                    share = (count := int((mask & within).sum())) / n
                    row |= {"count": count, "share": share, "ratio": share * known.sum() / mask.sum()}
                rows[name].append(row)
    return [row for of_class in rows.values() for row in of_class]


def _numbers(values: np.ndarray) -> Iterator[Row]:
    n = np.count_nonzero(~np.isnan(values), axis=0)
    described = np.where(n > 1, n, np.nan)
    mean = np.nansum(values, axis=0) / described
    sd = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (described - 1))
    for numbers in zip(mean, sd, *column_quantiles(values, (0.5, 0.25, 0.75)), strict=True):
        yield dict(zip(("mean", "sd", "median", "q1", "q3"), numbers, strict=True))


def _levels(column: pd.Categorical | np.ndarray, groups: np.ndarray) -> dict[str, np.ndarray]:
    """The rows of each level, in the levels' order, with the rare ones pooled."""
    codes, names = pd.factorize(column, sort=True)
    return pooled(
        {name if isinstance(name, str) else f"{name:.15g}": codes == code for code, name in enumerate(names)}, groups
    )
