"""A points score as the lines of a card, by the user's column and class names."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from gastudy.model.encoder import Category, Encoder, Number
from gastudy.model.model import thresholded_code
from gastudy.model.predictors import Score
from gastudy.model.rule import plain
from gastudy.outcome import Target
from gastudy.runfolder.result_table import Row
from gastudy.tables.labels import MISSING_LEVEL


def card_tables(
    score: Score, X: np.ndarray, encoder: Encoder, target: Target, cost: float | None
) -> dict[str, list[Row]]:
    """The bands of a score that was fitted on `X`, those of them that give points, and each total's risk."""
    bands, totals = [], {0}
    for name, block in encoder.blocks.items():
        own, feature = score.of_columns(np.array(block)), encoder.features[name]
        lines = list(_levels(own, feature) if isinstance(feature, Category) else _bands(own, feature, X[:, block[0]]))
        bands += [{"feature": name} | line for line in lines]
        totals = {total + line["points"] for total in totals for line in lines}
    code, ordered = thresholded_code(target), sorted(totals)
    risks = score.respond(np.array(ordered)[:, None])[:, code].tolist()
    return {
        "score_bands": bands,
        "score_items": [band | {"item": _in_words(band)} for band in bands if band["points"] and _is_item(band, bands)],
        "score_risks": [
            {"class": target.classes[code], "total": total, "risk": risk, "cost": cost}
            for total, risk in zip(ordered, risks, strict=True)
        ],
    }


def _bands(own: Score, number: Number, values: np.ndarray) -> Iterator[Row]:
    """A band holds the values from `low` to just under `high`. Two values are named as levels."""

    def points(value: float, *, missing: bool = False) -> int:
        return int(own.totals(np.array([[value, missing][: len(own.cuts)]]))[0])

    distinct = np.unique(values).tolist()
    for low, high in pairwise([-np.inf, *own.cuts[0].tolist(), np.inf]):
        if len(distinct) == 2 and len(own.cuts[0]):
            yield {"levels": [plain(distinct[high == np.inf])], "missing": False, "points": points(low)}
        else:
            limits = {name: limit for name, limit in (("low", low), ("high", high)) if np.isfinite(limit)}
            yield limits | {"levels": [], "missing": False, "points": points(low)}
    yield {"levels": [], "missing": True, "points": points(number.median, missing=True)}


def _levels(own: Score, category: Category) -> Iterator[Row]:
    """Levels with equal points share a line."""
    is_level = np.array(category.levels)[:, None] == np.array(category.switches)
    points = dict(zip(category.levels, own.totals(is_level).tolist(), strict=True))
    when_missing = points.pop(MISSING_LEVEL) if MISSING_LEVEL in points else points[category.commonest]
    for worth in dict.fromkeys(points.values()):
        yield {"levels": [level for level in points if points[level] == worth], "missing": False, "points": worth}
    yield {"levels": [], "missing": True, "points": when_missing}


def _is_item(band: Row, bands: list[Row]) -> bool:
    """A gap is an item only where it has points of its own, and not just those of the usual value."""
    return (
        not band["missing"] or sum((b["feature"], b["points"]) == (band["feature"], band["points"]) for b in bands) == 1
    )


def _in_words(band: Row) -> str:
    name, low, high = band["feature"], band.get("low"), band.get("high")
    if band["levels"]:
        return f"{name} = {' or '.join(band['levels'])}"
    if high is not None:
        return f"{'' if low is None else f'{plain(low)} <= '}{name} < {plain(high)}"
    return f"{name} is {'missing' if band['missing'] else 'measured'}" if low is None else f"{name} >= {plain(low)}"
