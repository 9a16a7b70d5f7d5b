"""The `evaluation:` section of a config."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

from gastudy.cohort.settings import Names
from gastudy.evidence.thresholds import DEFAULT_THRESHOLD

Share = Annotated[float, Field(gt=0, lt=1)]
SCHEME_OF_KEY = {"test_path": "external", "test_size": "holdout", "train_per_class": "holdout"}
DEFAULT_TEST_SIZE = 0.3


class RequiredSensitivity(BaseModel):
    """A threshold rule: the highest threshold that finds this share of the positive class."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    sensitivity: Annotated[float, Field(gt=0, le=1)]


class EvaluationSettings(BaseModel):
    """How models are tested."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    scheme: Literal["cv", "holdout", "external"] = "cv"
    folds: Annotated[int, Field(ge=2)] = 5
    repeats: Annotated[int, Field(ge=1, le=1000)] = 5
    test_size: Share | Annotated[int, Field(ge=2)] | None = None
    train_per_class: PositiveInt | dict[str, PositiveInt] | None = None
    test_path: Path | None = None
    threshold: Share | Literal["youden"] | RequiredSensitivity = DEFAULT_THRESHOLD
    permutations: Annotated[int, Field(ge=0, le=10_000)] = 0
    subgroups: Names = []

    @model_validator(mode="before")
    @classmethod
    def _fill_in_by_scheme(cls, values: dict[str, Any]) -> dict[str, Any]:
        implied = next((scheme for key, scheme in SCHEME_OF_KEY.items() if values.get(key) is not None), "cv")
        scheme = values.get("scheme", implied)
        if scheme == "external":
            return {"scheme": scheme, "repeats": 1} | values
        if scheme == "holdout" and values.get("train_per_class") is None:
            return {"scheme": scheme, "test_size": DEFAULT_TEST_SIZE} | values
        return {"scheme": scheme} | values

    @model_validator(mode="after")
    def _check_scheme(self) -> Self:
        for key, scheme in SCHEME_OF_KEY.items():
            if getattr(self, key) is not None and scheme != self.scheme:
                raise ValueError(f"`{key}` belongs to `scheme: {scheme}`, not {self.scheme}. Remove one of the two.")
        if self.test_size is not None and self.train_per_class is not None:
            raise ValueError("`test_size` and `train_per_class` both set the size of the split. Keep one.")
        if self.scheme == "external" and self.test_path is None:
            raise ValueError("`scheme: external` needs the table to test on. Add `test_path`.")
        return self

    @property
    def splits_per_repeat(self) -> int:
        """The folds of cross-validation, or the single split of the other schemes."""
        return self.folds if self.scheme == "cv" else 1

    @property
    def threshold_rule(self) -> Literal["youden"] | float | None:
        """What `choose_threshold` takes; None where the threshold is fixed."""
        if isinstance(self.threshold, RequiredSensitivity):
            return self.threshold.sensitivity
        return "youden" if self.threshold == "youden" else None

    def to_dict(self) -> dict[str, Any]:
        """The section, without the keys of other schemes."""
        return self.model_dump(mode="json", exclude_none=True, exclude=set() if self.scheme == "cv" else {"folds"})
