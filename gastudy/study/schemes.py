"""The outer splits of each evaluation scheme, which every model and baseline shares."""

import numpy as np

from gastudy.cohort.cohort import Cohort
from gastudy.config.evaluation import EvaluationSettings
from gastudy.errors import InputError
from gastudy.splits import Split, cross_validation, groups_per_class, holdout
from gastudy.tables.labels import caseless, suggestion

# Stratifying by several labels, or by patients of mixed class, can strand a rare class on one side; so draw again.
DRAWS = 50


def draw_splits(cohort: Cohort, external: Cohort | None, settings: EvaluationSettings, seed: int) -> list[Split]:
    """One repeat's splits. With an external table, the test indices are that table's."""
    if external is not None:
        return [(np.arange(len(cohort.y)), np.arange(len(external.y)))]
    rng = np.random.default_rng(seed)
    for _ in range(DRAWS):
        if settings.scheme == "cv":
            splits = cross_validation(cohort.y, cohort.groups, settings.folds, rng)
            problem = None
        else:
            quota = _training_quota(cohort, settings)
            splits = [holdout(cohort.y, cohort.groups, rng, test_size=settings.test_size, train_per_class=quota)]
            problem = _scarce_class(cohort, splits[0][1], 1, "test rows")
        for train, _ in splits:
            problem = problem or _scarce_class(cohort, train, _needed_for_training(settings), "training rows")
        if problem is None:
            return splits
    key = "folds" if settings.scheme == "cv" else "test_size" if settings.test_size else "train_per_class"
    raise InputError(f"evaluation.{key}: {problem}. Change it, or merge the class with another.")


def check_class_sizes(cohort: Cohort, external: Cohort | None, settings: EvaluationSettings) -> None:
    """Refuse a class with too few patients for the scheme."""
    training = _needed_for_training(settings)
    needed, purpose, fix = {
        "cv": (settings.folds, f"{settings.folds}-fold cross-validation", "lower evaluation.folds"),
        "holdout": (training + 1, "a hold-out split", "add patients"),
        "external": (training, "training", "add patients"),
    }[settings.scheme]
    if problem := _scarce_class(cohort, slice(None), needed, cohort.description["file"]):
        raise InputError(f"{problem}: too few for {purpose}. Merge the class with another, remove its rows, or {fix}.")
    if external is not None:
        for labels, target in zip(external.y.T, external.targets, strict=True):
            if len(np.unique(labels[labels >= 0])) < 2:
                raise InputError(
                    f"evaluation.test_path: '{target.name}' has a single class in {external.description['file']}, "
                    "so no model can be scored there. Give a table with at least two classes."
                )


def _needed_for_training(settings: EvaluationSettings) -> int:
    """Choosing a threshold holds each training patient out in turn, which takes two of every class."""
    return 1 if settings.threshold_rule is None else 2


def _scarce_class(cohort: Cohort, rows: np.ndarray | slice, needed: int, where: str) -> str | None:
    for labels, target in zip(cohort.y[rows].T, cohort.targets, strict=True):
        patients = groups_per_class(labels, cohort.groups[rows], len(target.classes))
        if (fewest := patients.min()) < needed:
            return (
                f"class '{target.classes[patients.argmin()]}' of '{target.name}' has {fewest} "
                f"patient{'' if fewest == 1 else 's'} in {where} and needs at least {needed}"
            )
    return None


def _training_quota(cohort: Cohort, settings: EvaluationSettings) -> list[int] | None:
    """`train_per_class` as a count for each class code."""
    wanted, target = settings.train_per_class, cohort.targets[0]
    if wanted is None:
        return None
    key = "evaluation.train_per_class"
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
