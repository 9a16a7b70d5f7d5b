"""A points score as the lines of a card, by the user's column and class names."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from gastudy.data.files.labels import MISSING_LEVEL
from gastudy.model.encoder import Category, Encoder, NumericFeature
from gastudy.model.predictors import Score
from gastudy.model.rule import plain
from gastudy.outcome.target import Target
from gastudy.study.runfolder.result_table import Row


def card_tables(
    score: Score, X: np.ndarray, encoder: Encoder, target: Target, cost: float | None
) -> dict[str, list[Row]]:
    """The bands of a score, those of them that give points, and each total's risk.

    A number that takes only two values in `X` is named by them.
    """
    bands, totals = [], {0}
    for name, block in encoder.blocks.items():
        own, feature = score.of_columns(np.array(block)), encoder.features[name]
        lines = list(_levels(own, feature) if isinstance(feature, Category) else _bands(own, feature, X[:, block[0]]))
        bands += [{"feature": name} | line for line in lines]
        totals = {total + line["points"] for total in totals for line in lines}
    code, ordered = target.thresholded_code, sorted(totals)
    risks = score.respond(np.array(ordered)[:, None])[:, code].tolist()
    return {
        "score_bands": bands,
        "score_items": [band | {"item": _in_words(band)} for band in bands if band["points"]],
        "score_risks": [
            {"class": target.classes[code], "total": total, "risk": risk, "cost": cost}
            for total, risk in zip(ordered, risks, strict=True)
        ],
    }


def _bands(own: Score, number: NumericFeature, values: np.ndarray) -> Iterator[Row]:
    """A band holds the values from `low` to just under `high`, and a `missing` one if it holds the median."""

    def points(value: float, *, missing: bool = False) -> int:
        return int(own.totals(np.array([[value, missing][: len(own.cuts)]]))[0])

    distinct, when_missing = np.unique(values), points(number.median, missing=True)
    is_apart = when_missing != points(number.median)
    is_two_valued = len(distinct) == 2 and own.cuts[0].tolist() == [distinct[1]]
    for place, (low, high) in enumerate(pairwise([-np.inf, *own.cuts[0].tolist(), np.inf])):
        limits = {name: limit for name, limit in (("low", low), ("high", high)) if np.isfinite(limit)}
        named = {"levels": [plain(distinct[place])]} if is_two_valued else limits | {"levels": []}
        yield named | {"missing": not is_apart and low <= number.median < high, "points": points(low)}
    if is_apart:
        yield {"levels": [], "missing": True, "points": when_missing}


def _levels(own: Score, category: Category) -> Iterator[Row]:
    """Levels with equal points share a line."""
    is_level = np.array(category.levels)[:, None] == np.array(category.switches)
    points = dict(zip(category.levels, own.totals(is_level).tolist(), strict=True))
    for worth in dict.fromkeys(points.values()):
        levels = [level for level in points if points[level] == worth and level != MISSING_LEVEL]
        yield {"levels": levels, "missing": worth == points[category.if_missing], "points": worth}


def _in_words(band: Row) -> str:
    name, low, high = band["feature"], band.get("low"), band.get("high")
    if band["levels"]:
        return f"{name} = {' or '.join(band['levels'])}"
    if high is not None:
        return f"{'' if low is None else f'{plain(low)} <= '}{name} < {plain(high)}"
    return f"{name} is {'missing' if band['missing'] else 'measured'}" if low is None else f"{name} >= {plain(low)}"
