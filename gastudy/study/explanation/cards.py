"""A points score as the lines of a card, by the user's column and class names."""

from dataclasses import asdict, dataclass, field
from itertools import pairwise

import numpy as np

from gastudy.data.files.labels import MISSING_LEVEL
from gastudy.model.earlier_risks import EarlierRisks
from gastudy.model.encoder import Category, Encoder, NumericFeature
from gastudy.model.predictors import Score
from gastudy.model.rule import plain
from gastudy.outcome.target import Target
from gastudy.study.fit_record import NamedTables
from gastudy.study.runfolder.result_table import Row


@dataclass(frozen=True)
class _Band:
    """One line of a card: the values of a feature that give so many points.

    The values are the `levels` or, for a number, those from `low` to just under `high`, where None is no limit.
    `missing` says whether a missing value falls in this band too, as it can only where being missing is informative.
    """

    feature: str
    points: int
    missing: bool
    levels: list[str] = field(default_factory=list)
    low: float | None = None
    high: float | None = None

    def in_words(self) -> str:
        if self.levels:
            return f"{self.feature} = {' or '.join(self.levels)}"
        if self.low is not None and self.high is not None:
            return f"{plain(self.low)} <= {self.feature} < {plain(self.high)}"
        if self.high is not None:
            return f"{self.feature} < {plain(self.high)}"
        if self.low is not None:
            return f"{self.feature} >= {plain(self.low)}"
        return f"{self.feature} is missing" if self.missing else f"{self.feature} is measured"


def card_tables(score: Score, X: np.ndarray, encoder: Encoder, target: Target, cost: float | None) -> NamedTables:
    """The bands of a score, those of them that give points, and the risk at each total that can be reached.

    `X` holds some patients in the encoder's columns. A number with only two values in `X` gets a band for each value.
    """
    bands = []
    reachable_totals = {0}
    for name, block in encoder.blocks.items():
        feature = encoder.features[name]
        feature_score = score.of_columns(np.array(block))
        if isinstance(feature, Category):
            own_bands = _category_bands(name, feature, feature_score)
        else:
            own_bands = _number_bands(name, feature, feature_score, X[:, block[0]])
        bands += own_bands
        reachable_totals = {total + band.points for total in reachable_totals for band in own_bands}

    code = target.thresholded_code
    totals = sorted(reachable_totals)
    probabilities = score.respond(np.array(totals)[:, np.newaxis])  # (totals, classes)
    return {
        "score_bands": [asdict(band) for band in bands],
        "score_items": [asdict(band) | {"item": band.in_words()} for band in bands if band.points],
        "score_risks": [
            {"class": target.classes[code], "total": total, "risk": risk, "cost": cost}
            for total, risk in zip(totals, probabilities[:, code].tolist(), strict=True)
        ],
    }


def earlier_card_risks(card: list[Row], earlier: EarlierRisks) -> list[Row]:
    """Given a card's rows of score_risks.csv, each total's risk by each earlier horizon."""
    risks = earlier.risks(np.array([line["risk"] for line in card]))  # (totals, horizons)
    rows = []
    for line, of_total in zip(card, risks.tolist(), strict=True):
        for horizon, risk in zip(earlier.horizons, of_total, strict=True):
            rows.append({"total": line["total"], "horizon": horizon, "risk": risk})
    return rows


def _number_bands(name: str, number: NumericFeature, feature_score: Score, values: np.ndarray) -> list[_Band]:
    """A band between each two cuts of a number.

    Where being missing is informative, a missing value gets a band of its own if its points differ from the median's.
    Otherwise it joins the median's band.
    """

    def points_at(value: float, *, is_missing: bool = False) -> int:
        columns = [value, float(is_missing)] if number.marks_missing else [value]
        return int(feature_score.totals(np.array([columns]))[0])

    points_if_missing = points_at(number.median, is_missing=True)
    missing_has_own_band = points_if_missing != points_at(number.median)
    cuts = feature_score.cuts[0].tolist()
    distinct = np.unique(values)
    is_two_valued = len(distinct) == 2 and cuts == [distinct[1]]

    bands = []
    for place, (low, high) in enumerate(pairwise([-np.inf, *cuts, np.inf])):
        holds_missing = number.marks_missing and not missing_has_own_band and low <= number.median < high
        if is_two_valued:
            bands.append(_Band(name, points_at(low), holds_missing, levels=[plain(distinct[place])]))
        else:
            bands.append(_Band(name, points_at(low), holds_missing, low=_if_finite(low), high=_if_finite(high)))
    if missing_has_own_band:
        bands.append(_Band(name, points_if_missing, missing=True))
    return bands


def _if_finite(limit: float) -> float | None:
    return limit if np.isfinite(limit) else None


def _category_bands(name: str, category: Category, feature_score: Score) -> list[_Band]:
    """Levels with equal points share a band."""
    indicators = np.array(category.levels)[:, np.newaxis] == np.array(
        category.indicated_levels
    )  # (levels, matrix columns)
    points_of = dict(zip(category.levels, feature_score.totals(indicators).tolist(), strict=True))
    bands = []
    for points in dict.fromkeys(points_of.values()):
        levels = [level for level in category.levels if points_of[level] == points and level != MISSING_LEVEL]
        bands.append(_Band(name, points, missing=points == points_of.get(MISSING_LEVEL), levels=levels))
    return bands
