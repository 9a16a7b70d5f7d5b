"""A published score, tested as it stands. Nothing is fitted to it."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import NonNegativeInt

from gastudy.errors import InputError
from gastudy.learning.classifiers.classifier import Classifier
from gastudy.learning.estimator import FeatureBlocks
from gastudy.learning.sample import Sample
from gastudy.model.as_it_stands import AsItStands


@dataclass(kw_only=True, eq=False, repr=False)
class ColumnClassifier(Classifier):
    """A published score, tested as it stands.

    Parameters
    ----------
    column : str
        Its name in the table; required. It need not be a feature, so `data.drop` can keep it from the other models.
    probability : bool
        Whether its values are risks; by default, if they lie between 0 and 1. If not, it gets no calibration, Brier
        score or net benefit.
    cut : float
        The published value from which a patient is called positive. By default a probability takes the study's
        threshold, and any other score Youden's from the training rows.
    missing : {"refuse", "median"}
        Where rows lack it, stop and say so, or give them its median.
    direction : {"higher", "lower"}
        Which values point to the positive class. By default it is `higher`, and gastudy asks if the AUC is then below
        0.5.
    positive : {0, 1}
        The code of the class whose risk it tells.
    """

    multi_class: ClassVar = False

    column: str | None = None
    probability: bool | None = None
    cut: float | None = None
    missing: Literal["refuse", "median"] = "refuse"
    direction: Literal["higher", "lower"] | None = None
    positive: int = 1
    feature_blocks: FeatureBlocks | None = None
    random_state: NonNegativeInt | None = None

    def describe(self) -> str:
        kind = "a probability" if self.probability else "a ranking that gives no risks"
        is_reversed = self.direction == "lower"
        if is_reversed:
            kind = f"{kind}, with lower values pointing to the outcome"
        if self.cut is not None:
            cut_off = f", and called positive {'up to' if is_reversed else 'from'} {self.cut:g}"
        elif self.probability:
            cut_off = ""
        else:
            cut_off = ", with only its cut-off chosen in the training rows"
        imputation = "; where it was missing, it took the median" if self.missing == "median" else ""
        return f"the column {self.column} as it stands, taken as {kind}{cut_off}{imputation}"

    def comparator(self, model: str) -> str:
        """What a study must read for the model of this name."""
        if not self.column:
            raise InputError("column: is required. Name the column that holds the published score.")
        return self.column

    @property
    def as_it_stands(self) -> AsItStands:
        """Its predictor, which needs no fitting."""
        return AsItStands(bool(self.probability), self.direction == "lower", self.positive)

    def learns_from_follow_up(self) -> bool:
        return False

    def _train(self, sample: Sample, settings: dict[str, Any], rng: np.random.Generator) -> Any:
        """Returns `AsItStands`, which predicts but is no `Predictor`: it has no layers, and cannot be saved."""
        self.calibrated_ = bool(self.probability)
        return self.as_it_stands

    def _is_used(self) -> np.ndarray:
        return np.ones(self.n_features_in_, dtype=bool)
