"""The keys of a config's `evaluation:` section that every scheme shares."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from gastudy.data.cohort.settings import Names
from gastudy.evaluation.schemes.registry import SCHEME_KEYS


class RequiredSensitivity(BaseModel):
    """A threshold rule: the highest threshold that finds this share of the positive class."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    sensitivity: Annotated[float, Field(gt=0, le=1)]


class EvaluationSettings(BaseModel):
    """What is asked of the tested models."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    # None is `prevalence`, but for the models with a `paper` preset, which keep their papers' 0.5.
    threshold: Annotated[float, Field(gt=0, lt=1)] | Literal["prevalence", "youden"] | RequiredSensitivity | None = None
    permutations: Annotated[int, Field(ge=0, le=10_000)] = 0
    panel_curve: bool = True
    subgroups: Names = []
    compare: list[tuple[str, str]] = []

    @field_validator("compare", mode="before")
    @classmethod
    def _pairs(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            value = [value]
        pairs = [value] if value and all(isinstance(name, str) for name in value) else value
        if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
            raise ValueError("must list pairs of models, as in `compare: [[with_marker, clinical]]`.")
        return pairs

    @property
    def threshold_rule(self) -> Literal["youden"] | float | None:
        """What `choose_threshold` takes; None where the threshold is fixed."""
        if isinstance(self.threshold, RequiredSensitivity):
            return self.threshold.sensitivity
        return "youden" if self.threshold == "youden" else None

    @property
    def patients_to_train(self) -> int:
        """Of every class. Choosing a threshold holds each training patient out in turn, which takes two."""
        return 1 if self.threshold_rule is None else 2


EVALUATION_KEYS = ("scheme", *SCHEME_KEYS, *EvaluationSettings.model_fields)
