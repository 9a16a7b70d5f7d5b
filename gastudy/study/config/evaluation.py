"""The keys of a config's `evaluation:` section that every scheme shares."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from gastudy.data.cohort.settings import Names
from gastudy.evaluation.schemes.registry import SCHEME_KEYS
from gastudy.model.zones import Zones

# Each permutation refits the models, so a larger number is more likely a slip than a plan.
_MAX_PERMUTATIONS = 10_000
# One figure cannot show more than six groups' curves and numbers at risk.
_MAX_RISK_CUTS = 5


class RequiredSensitivity(BaseModel):
    """A threshold rule: the highest threshold that finds this share of the positive class."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    sensitivity: Annotated[float, Field(gt=0, le=1)]


class RequiredSpecificity(BaseModel):
    """A rule for a bound: the lowest that leaves out this share of the other class."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    specificity: Annotated[float, Field(gt=0, le=1)]


FixedThreshold = Annotated[float, Field(gt=0, lt=1)]


class EvaluationSettings(BaseModel):
    """What is asked of the tested models."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    # None means `prevalence`, except for models with a `paper` preset, which keep their papers' 0.5.
    threshold: FixedThreshold | Literal["prevalence", "youden"] | RequiredSensitivity | None = None
    rule_out: FixedThreshold | RequiredSensitivity | None = None
    rule_in: FixedThreshold | RequiredSpecificity | None = None
    permutations: Annotated[int, Field(ge=0, le=_MAX_PERMUTATIONS)] = 0
    panel_curve: bool = True
    subgroups: Names = []
    compare: list[tuple[str, str]] = []
    risk_groups: list[float] = []

    @field_validator("risk_groups", mode="before")
    @classmethod
    def _as_list_of_cuts(cls, value: object) -> object:
        """Let `0.1` stand for `[0.1]`."""
        return value if isinstance(value, list | tuple) else [value]

    @field_validator("risk_groups")
    @classmethod
    def _check_cuts(cls, cuts: list[float]) -> list[float]:
        if len(cuts) > _MAX_RISK_CUTS or not all(0 < cut < 1 for cut in cuts):
            raise ValueError(
                f"must list up to {_MAX_RISK_CUTS} risks between 0 and 1, as in `risk_groups: [0.1, 0.2]`."
            )
        return sorted(set(cuts))

    @field_validator("compare", mode="before")
    @classmethod
    def _as_list_of_pairs(cls, value: object) -> object:
        """Let `[a, b]` stand for `[[a, b]]`."""
        pairs = value if isinstance(value, list | tuple) else [value]
        if pairs and all(isinstance(name, str) for name in pairs):
            pairs = [pairs]
        if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in pairs):
            raise ValueError("must list pairs of models, as in `compare: [[with_marker, clinical]]`.")
        return pairs

    @model_validator(mode="after")
    def _check_order_of_zones(self) -> Self:
        if isinstance(self.rule_out, float) and isinstance(self.rule_in, float) and self.rule_out > self.rule_in:
            raise ValueError(f"the risk of `rule_out`, {self.rule_out:g}, is above that of `rule_in`. Swap them.")
        return self

    @property
    def zones(self) -> Zones | None:
        """The zones as the config gives them: each has a fixed bound, or a sensitivity or specificity to be reached."""
        if self.rule_out is None and self.rule_in is None:
            return None
        return Zones(
            rule_out_below=self.rule_out if isinstance(self.rule_out, float) else None,
            rule_in_above=self.rule_in if isinstance(self.rule_in, float) else None,
            sensitivity=self.rule_out.sensitivity if isinstance(self.rule_out, RequiredSensitivity) else None,
            specificity=self.rule_in.specificity if isinstance(self.rule_in, RequiredSpecificity) else None,
        )

    @property
    def decided_between(self) -> list[float | dict[str, float]] | None:
        """What a pathway is to decide about: any zones, or else the threshold; None for the prevalence."""
        has_zones = self.rule_out is not None or self.rule_in is not None
        asked: list[object] = [self.rule_out, self.rule_in] if has_zones else [self.threshold]
        bounds = [bound.model_dump() if isinstance(bound, BaseModel) else bound for bound in asked]
        return [bound for bound in bounds if isinstance(bound, float | dict)] or None

    @property
    def threshold_rule(self) -> Literal["youden"] | float | None:
        """How a threshold is tuned: by Youden's index, or to this sensitivity. None where it is not tuned."""
        if isinstance(self.threshold, RequiredSensitivity):
            return self.threshold.sensitivity
        return "youden" if self.threshold == "youden" else None

    @property
    def patients_to_train(self) -> int:
        """The fewest training patients of each class. Tuning a threshold holds some out, and so needs a second."""
        has_aim = isinstance(self.rule_out, RequiredSensitivity) or isinstance(self.rule_in, RequiredSpecificity)
        return 2 if self.threshold_rule or has_aim else 1


EVALUATION_KEYS = ("scheme", *SCHEME_KEYS, *EvaluationSettings.model_fields)
