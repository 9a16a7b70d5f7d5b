"""What every resampling scheme is: its config keys, its splits, its checks, its variance and its words."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.settings import TableSettings
from gastudy.errors import InputError
from gastudy.evaluation.splits import groups_per_class, permute_labels
from gastudy.outcome.follow_up import FollowUp
from gastudy.outcome.outcome import Outcome

Repeats = Annotated[int, Field(ge=1, le=1000)]
# Stratifying by several labels, or by patients of mixed class, can strand a rare class on one side; so draw again.
DRAWS = 50


class LabelledSplit(NamedTuple):
    """Rows of the study's table to train on, rows of the scored table to test on, and what the latter are called."""

    train: np.ndarray
    test: np.ndarray
    label: str


class Scheme(BaseModel):
    """Base of the schemes. A subclass's fields are its keys under `evaluation`."""

    model_config = ConfigDict(extra="forbid", frozen=True)
    name: ClassVar[str]
    # Keys that choose this scheme by themselves, and that no other scheme tolerates.
    implied_by: ClassVar[tuple[str, ...]] = ()
    # Whether, within a repeat, every tested patient also trains the models that test the others. It widens intervals.
    cross_validated: ClassVar[bool] = False
    # Whether each fold is a centre. The centres are then a sample too, which widens intervals further.
    by_centre: ClassVar[bool] = False

    repeats: Repeats = 5

    @property
    def other_table(self) -> Path | None:
        """The table to test on, unless that is the study's own."""
        return None

    @property
    def other_data(self) -> TableSettings | None:
        """How that table differs from the study's own."""
        return None

    @property
    def fixes_class_counts(self) -> bool:
        """Whether the training rows have a class mix of their own rather than the cohort's."""
        return False

    def splits(self, cohort: Cohort, scored: Cohort, needed: int, rng: np.random.Generator) -> list[LabelledSplit]:
        """One repeat's splits, each of which trains on at least `needed` patients of every class."""
        for _ in range(DRAWS):
            splits = self.draw(cohort, scored, rng)
            problem = next(filter(None, (self.fault(cohort, split, needed) for split in splits)), None)
            if problem is None:
                return splits
        key = next(iter(self.model_dump(exclude={"repeats"}, exclude_none=True)), "scheme")
        raise InputError(f"evaluation.{key}: {problem}. Change it, or merge the class with another.")

    def fault(self, cohort: Cohort, split: LabelledSplit, needed: int) -> str | None:
        """Why a split cannot serve, if it cannot."""
        return scarce_class(cohort, split.train, needed, "training rows")

    def draw(self, cohort: Cohort, scored: Cohort, rng: np.random.Generator) -> list[LabelledSplit]:
        raise NotImplementedError

    def check(self, cohort: Cohort, scored: Cohort, needed: int) -> None:
        """Refuse tables that this scheme cannot test, when training takes `needed` patients of every class."""
        raise NotImplementedError

    def shuffled(self, cohort: Cohort, rng: np.random.Generator) -> Cohort:
        """The cohort with its outcomes dealt to other patients, for a permutation test. A time goes with its ending."""
        follow_up = cohort.outcome.follow_up
        if follow_up is None:
            return cohort.with_outcome(Outcome(self._permuted(cohort.y, cohort, rng)))
        times, endings = self._permuted(np.column_stack([follow_up.times, follow_up.status]), cohort, rng).T
        return cohort.with_outcome(Outcome.by_horizon(FollowUp(times, endings.astype(int), follow_up.horizon)))

    def _permuted(self, labels: np.ndarray, cohort: Cohort, rng: np.random.Generator) -> np.ndarray:
        return permute_labels(labels, cohort.groups, rng, keep_row_counts=self.fixes_class_counts)

    def in_words(self) -> str:
        """What follows "Tested with"."""
        raise NotImplementedError

    def describe(self) -> str:
        """The scheme in the words of a Methods section."""
        return f"Performance was estimated by {self.in_words()}, stratified by class."

    def to_manifest(self) -> dict[str, Any]:
        """What run.json keeps, so that a report needs no scheme."""
        design = {"cross_validated": self.cross_validated, "by_centre": self.by_centre}
        return design | {"words": self.in_words(), "method": self.describe()}

    @property
    def _repeated(self) -> str:
        return f", repeated {self.repeats} times" if self.repeats > 1 else ""


def require_patients(cohort: Cohort, needed: int, purpose: str, fix: str = "add patients") -> None:
    """Refuse a table in which some class has too few patients."""
    if problem := scarce_class(cohort, slice(None), needed, cohort.description["file"]):
        if any(source.are_centres for source in cohort.schema.patients):
            raise InputError(
                f"data.group makes {len(np.unique(cohort.groups))} large groups: too few for {purpose}. It is meant "
                "for patients. Name a column of centres in data.centre; `scheme: centres` then tests on each in turn."
            )
        raise InputError(f"{problem}: too few for {purpose}. Merge the class with another, remove its rows, or {fix}.")


def scarce_class(cohort: Cohort, rows: np.ndarray | slice, needed: int, where: str) -> str | None:
    """Name a class that has too few patients among these rows."""
    for labels, target in zip(cohort.y[rows].T, cohort.targets, strict=True):
        patients = groups_per_class(labels, cohort.groups[rows], len(target.classes))
        if (fewest := patients.min()) < needed:
            return (
                f"class '{target.classes[patients.argmin()]}' of '{target.name}' has {fewest} "
                f"patient{'' if fewest == 1 else 's'} in {where} and needs at least {needed}"
            )
    return None
