"""`scheme: holdout`."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field, PositiveInt, model_validator

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.files.labels import caseless, suggestion
from gastudy.errors import InputError
from gastudy.evaluation.schemes.scheme import LabelledSplit, Scheme, require_patients, scarce_class
from gastudy.evaluation.splits import holdout

DEFAULT_TEST_SIZE = 0.3


class Holdout(Scheme):
    """One stratified split a repeat, sized by its test rows or by its training rows of each class."""

    name = "holdout"
    implied_by = ("test_size", "train_per_class")

    test_size: Annotated[float, Field(gt=0, lt=1)] | Annotated[int, Field(ge=2)] | None = None
    train_per_class: PositiveInt | dict[str, PositiveInt] | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_size(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.keys() >= set(cls.implied_by):
            raise ValueError("`test_size` and `train_per_class` both set the size of the split. Keep one.")
        return values if "train_per_class" in values else {"test_size": DEFAULT_TEST_SIZE} | values

    @property
    def fixes_class_counts(self) -> bool:
        return self.train_per_class is not None

    def draw(self, cohort: Cohort, scored: Cohort, rng: np.random.Generator) -> list[LabelledSplit]:
        quota = None if self.train_per_class is None else _training_quota(cohort, self.train_per_class)
        split = holdout(cohort.y, cohort.groups, rng, test_size=self.test_size, train_per_class=quota)
        return [LabelledSplit(*split, "hold-out")]

    def fault(self, cohort: Cohort, split: LabelledSplit, needed: int) -> str | None:
        return scarce_class(cohort, split.test, 1, "test rows") or super().fault(cohort, split, needed)

    def check(self, cohort: Cohort, scored: Cohort, needed: int) -> None:
        require_patients(cohort, needed + 1, "a hold-out split")

    def in_words(self) -> str:
        return f"{self.repeats:,} random hold-out split{'s' * (self.repeats > 1)}"

    def describe(self) -> str:
        counts = self.train_per_class
        shown = ", ".join(f"{name}: {count}" for name, count in counts.items()) if isinstance(counts, dict) else counts
        return super().describe() + f" The training rows drawn from each class were fixed ({shown})." * bool(counts)


def _training_quota(cohort: Cohort, wanted: int | dict[str, int]) -> list[int]:
    """`train_per_class` as a count for each class code."""
    target, key = cohort.targets[0], "evaluation.train_per_class"
    if len(cohort.targets) > 1:
        raise InputError(f"{key}: cannot be met for several targets at once. Use test_size instead.")
    if isinstance(wanted, int):
        wanted = dict.fromkeys(target.classes, wanted)
    by_class = {caseless(name): count for name, count in wanted.items()}
    for name in wanted:
        if caseless(name) not in map(caseless, target.classes):
            raise InputError(f"{key}: '{name}' is no class of '{target.name}'. {suggestion(name, target.classes)}")
    for name, rows in zip(target.classes, np.bincount(cohort.y[:, 0]), strict=True):
        if caseless(name) not in by_class:
            raise InputError(f"{key}: has no count for class '{name}'. Give one for each class, or a single number.")
        if by_class[caseless(name)] >= rows:
            raise InputError(
                f"{key}: class '{name}' has {rows} rows, too few to train on {by_class[caseless(name)]} and test "
                "on the rest. Lower the count."
            )
    return [by_class[caseless(name)] for name in target.classes]
