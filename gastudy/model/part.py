"""The steps from a patient's measurements to a class: imputer, encoder, predictor and decision."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from gastudy.data.cohort.schema import Schema
from gastudy.model.checks import Check
from gastudy.model.earlier_risks import EarlierRisks
from gastudy.model.encoder import Encoder
from gastudy.model.imputation.column_model import N_DRAWS, range_of_draws
from gastudy.model.imputation.imputers import Imputer
from gastudy.model.imputation.saved import imputer_from_dict, imputer_to_dict
from gastudy.model.predictors import Predictor
from gastudy.model.saved_predictors import predictor_from_dict
from gastudy.model.wording import class_in_words
from gastudy.model.zones import Zones
from gastudy.outcome.outputs import by_target
from gastudy.outcome.target import Target


class Prediction(NamedTuple):
    """One target's probabilities, and where they may lie depending on what a row's missing values are.

    Attributes
    ----------
    probabilities : ndarray of shape (rows, classes)
    low, high : ndarray of shape (rows, classes)
        The ends of the 95% range; NaN for a complete row.
    earlier : ndarray of shape (rows, earlier horizons)
        The risk by each horizon before the longest, of which most models have none.
    ordered : mapping of arrays of shape (rows,)
        Of a pathway: each row's last stage, measurements and cost, as predictions.csv names them.
    """

    probabilities: np.ndarray
    low: np.ndarray
    high: np.ndarray
    earlier: np.ndarray
    ordered: Mapping[str, np.ndarray] = {}


@dataclass(frozen=True)
class Decision:
    """From probabilities to a class: by `threshold` on the positive class of two, or else the likeliest.

    Where neither of two classes is known to be the positive one, the threshold is on the second class. Any `zones`
    divide the same class's risk. A `threshold` of 0 calls everybody positive.
    """

    target: Target
    threshold: float | None
    ties_to: str
    zones: Zones | None = None

    def codes(self, probabilities: np.ndarray) -> np.ndarray:
        """The predicted class code of each row."""
        favoured = self.target.classes.index(self.ties_to)
        if self.threshold is None:
            is_tied = probabilities[:, favoured] == probabilities.max(axis=1)
            return np.where(is_tied, favoured, probabilities.argmax(axis=1))
        positive = self.target.thresholded_code
        margin = probabilities[:, positive] - self.threshold
        return np.select([margin > 0, margin < 0], [positive, 1 - positive], default=favoured)

    def in_words(self, schema: Schema) -> list[str]:
        """A sentence for the threshold, and one for each bound of the zones."""
        label = class_in_words(schema, self.target, self.target.classes[self.target.thresholded_code])
        rules = []
        if self.threshold == 0:
            rules.append(
                f"'{label}' is predicted for everybody, since no useful threshold reached the required sensitivity"
            )
        elif self.threshold is not None:
            rules.append(f"'{label}' is predicted above a probability of {self.threshold:.3g}")
        if self.zones:
            rules += self.zones.in_words(label)
        name = schema.label(self.target.name)
        return [f"{rule[0].upper()}{rule[1:]}." if name == label else f"{name}: {rule}." for rule in rules]

    def zone_column(self, probabilities: np.ndarray) -> dict[str, np.ndarray]:
        """The column `zone`, with the name of each row's zone; nothing if there are no zones."""
        if self.zones is None:
            return {}
        return {"zone": self.zones.names(probabilities[:, self.target.thresholded_code])}

    def to_dict(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        zones = asdict(self.zones) if self.zones else None
        return {**asdict(self.target), "threshold": self.threshold, "ties_to": self.ties_to, "zones": zones}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        """The inverse of `to_dict`."""
        target = Target(saved["name"], tuple(saved["classes"]), saved["positive"])
        zones = Zones(**saved["zones"]) if saved.get("zones") else None
        return cls(target, saved["threshold"], saved["ties_to"], zones)


@dataclass(frozen=True)
class Part:
    """One chain of steps. It serves one target, or all the labels of a multi-label study.

    Each step knows only what the one before hands it, so a step can be replaced or wrapped without the others.
    """

    imputer: Imputer
    encoder: Encoder
    predictor: Predictor
    decisions: tuple[Decision, ...]
    earlier: EarlierRisks = field(default_factory=EarlierRisks)

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        """What the predictor sees of these rows, if they are complete."""
        return self.imputer.fill(self.encoder.transform(table))

    def checks(self) -> Iterator[Check]:
        """What decides whether a patient gets this part's risks, and what is flagged."""
        return self.imputer.checks()

    def probabilities(self, table: pd.DataFrame) -> list[np.ndarray]:
        """For each target, an array of shape (rows, classes). `table` holds the features and their ingredients."""
        return [prediction.probabilities for prediction in self.predict(table)]

    def predict(self, table: pd.DataFrame) -> list[Prediction]:
        """A prediction for each target. An incomplete row's probabilities are the mean over its completions.

        Only a model of follow-up has earlier horizons, and its event is always the last class.
        """
        predictions = [
            Prediction(
                shares,
                low=np.full_like(shares, np.nan),
                high=np.full_like(shares, np.nan),
                earlier=self.earlier.risks(shares[:, -1]),
            )
            for shares in self._of_complete_rows(table)
        ]
        for rows, completed in self.imputer.completions(table):
            for prediction, shares in zip(predictions, self._of_complete_rows(completed), strict=True):
                by_draw = shares.reshape(len(rows), N_DRAWS, -1)
                prediction.probabilities[rows] = by_draw.mean(axis=1)
                prediction.low[rows], prediction.high[rows] = range_of_draws(by_draw)
                earlier_by_draw = self.earlier.risks(shares[:, -1]).reshape(
                    len(rows), N_DRAWS, len(self.earlier.shares)
                )
                prediction.earlier[rows] = earlier_by_draw.mean(axis=1)
        return predictions

    def _of_complete_rows(self, table: pd.DataFrame) -> list[np.ndarray]:
        return by_target(self.predictor.predict_proba(self.matrix(table)), len(self.decisions))

    def to_dict(self) -> dict[str, Any]:
        """A form that JSON can hold."""
        return {
            "targets": [decision.to_dict() for decision in self.decisions],
            "imputer": imputer_to_dict(self.imputer),
            "preprocessing": self.encoder.to_dict(),
            "predictor": self.predictor.to_dict(),
            "earlier": self.earlier.to_list(),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any], schema: Schema) -> Self:
        """The inverse of `to_dict`."""
        encoder = Encoder.from_dict(saved["preprocessing"])
        return cls(
            imputer=imputer_from_dict(saved.get("imputer"), encoder, schema),
            encoder=encoder,
            predictor=predictor_from_dict(saved["predictor"]),
            decisions=tuple(Decision.from_dict(entry) for entry in saved["targets"]),
            earlier=EarlierRisks.from_list(saved.get("earlier", [])),
        )
