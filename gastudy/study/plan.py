"""A study ready to run: its tables read, its fits listed, and everything that can be refused refused."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.data.cohort.overview import introduction
from gastudy.data.cohort.prices import with_derived
from gastudy.data.intake import load_cohort, load_external
from gastudy.errors import InputError
from gastudy.evaluation.schemes.scheme import LabelledSplit
from gastudy.evaluation.splits import derive_seed
from gastudy.model.encoder import Encoder
from gastudy.study.columns import settled, with_only
from gastudy.study.config.recipes import Recipe, suited
from gastudy.study.config.study import StudyConfig
from gastudy.study.horizon import check_follow_up
from gastudy.study.refusals import check_classes, check_model, check_threshold


class Fit(NamedTuple):
    """One unit of work. Permutation 0 has the true labels; repeat 0 and fold 0 is the fit on all rows."""

    model: str
    permutation: int
    repeat: int
    fold: int

    @property
    def is_final(self) -> bool:
        return self.repeat == 0

    @property
    def key(self) -> dict[str, Any]:
        """The columns that name this fit in a table."""
        return {"model": self.model, "repeat": self.repeat, "fold": self.fold}

    def __str__(self) -> str:
        split = "all rows" if self.is_final else f"repeat {self.repeat}, fold {self.fold}"
        return f"{self.model}, {f'permutation {self.permutation}, ' if self.permutation else ''}{split}"


@dataclass(frozen=True, eq=False)
class Study:
    """The settings and the data: all that any fit depends on."""

    config: StudyConfig
    cohort: Cohort
    external: Cohort | None

    @property
    def scored(self) -> Cohort:
        """The table that test rows come from."""
        return self.external or self.cohort

    @cached_property
    def costs(self) -> dict[str, Any]:
        """The price of each test, with the features that need it."""
        return with_derived(self.config.data.costs, self.config.data.derive)

    @cached_property
    def split_numbers(self) -> list[tuple[int, int]]:
        """The repeat and the fold of every split."""
        return list(product(range(1, self.config.scheme.repeats + 1), range(1, len(self.splits(1)) + 1)))

    def fits(self) -> list[Fit]:
        """Every fit. Models take turns, so that the first few fits tell how long the rest will take."""
        evaluation, splits = self.config.evaluation, self.split_numbers
        return [Fit(name, 0, *split) for split in [(0, 0), *splits] for name in self.config.recipes] + [
            Fit(name, permutation, *split)
            for permutation in range(1, evaluation.permutations + 1)
            for split in splits
            for name in self.config.models
        ]

    def splits(self, repeat: int) -> list[LabelledSplit]:
        """The folds of one repeat, as indices into `cohort` and `scored`."""
        rng = np.random.default_rng(derive_seed(self.config.seed, "splits", repeat))
        return self.config.scheme.splits(self.cohort, self.scored, self.config.evaluation.patients_to_train, rng)

    def splits_sha256(self) -> str:
        """A fingerprint by which two runs can tell that they tested on the same rows."""
        digest = hashlib.sha256()
        for repeat in range(1, self.config.scheme.repeats + 1):
            for train, test, _ in self.splits(repeat):
                digest.update(repr((self.cohort.rows[train].tolist(), self.scored.rows[test].tolist())).encode())
        return digest.hexdigest()

    def permuted(self, permutation: int) -> "Study":
        """The same study with shuffled labels, which are the same for every model."""
        rng = np.random.default_rng(derive_seed(self.config.seed, "permutation", permutation))
        shuffled = self.config.scheme.shuffled
        return Study(self.config, shuffled(self.cohort, rng), self.external and shuffled(self.external, rng))

    def benefit_thresholds(self) -> dict[str, float]:
        """For each target with a positive class: the threshold if a number was given, else about its prevalence."""
        given, outcome = self.config.evaluation.threshold, self.cohort.outcome
        return {
            target.name: given
            if isinstance(given, float)
            else min(float(f"{outcome.class_shares(label)[code]:.2g}"), 0.99)
            for label, target in enumerate(self.cohort.targets)
            if (code := target.positive_code) is not None
        }

    def for_fitting(self) -> "Study":
        """The study without the IDs and subgroups, which no fit needs, so that they never leave this process."""

        def stripped(cohort: Cohort) -> Cohort:
            return replace(cohort, ids=np.full(len(cohort.y), ""), subgroups=cohort.subgroups[[]])

        return Study(self.config, stripped(self.cohort), self.external and stripped(self.external))

    def seen_by(self, recipe: Recipe) -> "Study":
        """The study itself or, for a column that is tested as it stands, with that column as its only feature."""
        if not recipe.column:
            return self
        external = self.external and with_only(self.external, recipe.column)
        return Study(self.config, with_only(self.cohort, recipe.column), external)

    def introduction(self) -> list[str]:
        """How the config and the tables were read, to be said while there is still time to stop."""
        external = self.external.description["notes"] if self.external else []
        return [*self.config.remarks, *introduction(self.cohort), *external]

    def seed(self, fit: Fit) -> int:
        """A fit's own seed, which no other model and no order of work can change."""
        if self.external is not None and fit.repeat == 1:
            # The model that is tested externally is then the very one that is saved.
            fit = fit._replace(repeat=0, fold=0)
        return derive_seed(self.config.seed, "fit", *fit)


def prepare(config: StudyConfig) -> Study:
    """Read the tables and check them against the settings. Nothing is written."""
    evaluation, scheme = config.evaluation, config.scheme
    columns = [recipe.column for recipe in config.models.values() if recipe.column]
    cohort = load_cohort(config.data, evaluation.subgroups, columns)
    if config.has_default_score and "score" not in chain(*evaluation.compare):
        config = replace(config, models=suited(config.models, cohort.targets))
    external = load_external(scheme.other_table, cohort, config.data, scheme.other_data) if scheme.other_table else None
    study = Study(config, cohort, external)
    with _blaming(config.source):
        check_follow_up(config, cohort, study.scored)
        scheme.check(cohort, study.scored, evaluation.patients_to_train)
        check_threshold(config, cohort)
        for repeat in range(1, scheme.repeats + 1):
            study.splits(repeat)
    encoder, models = Encoder.of(cohort), {}
    for name, recipe in config.models.items():
        with _blaming(f"{config.source}: models.{name}"):
            check_classes(recipe, cohort)
            models[name] = settled(recipe, [cohort, study.scored]) if recipe.column else recipe
            check_model(recipe, cohort, encoder, study.costs)
    return replace(study, config=replace(config, models=models))


@contextmanager
def _blaming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
