"""A pathway on a table of patients. Each stage has an imputer of its own, which knows only the tests so far."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from gastudy.errors import InputError
from gastudy.model.checks import NEEDED_NEXT, Check, EnoughKnownCheck, MissingCheck, StagedChecks
from gastudy.model.imputation.imputers import ConditionalImputer
from gastudy.model.part import Part, Prediction
from gastudy.model.pathway import Pathway


class Progress(NamedTuple):
    """How far new patients have come.

    Attributes
    ----------
    stage : int array of shape (rows,)
        The position of the stage that decided, or of the first one that lacks a result.
    prediction : Prediction
        At that stage.
    is_blank : DataFrame of bool
        For each row and measurement, whether that stage needs it and lacks it.
    """

    stage: np.ndarray
    prediction: Prediction
    is_blank: pd.DataFrame


@dataclass(frozen=True)
class PathwayPart(Part):
    """A part whose predictor is a pathway."""

    @property
    def pathway(self) -> Pathway:
        return cast(Pathway, self.predictor)

    @cached_property
    def stages(self) -> list[Part]:
        """For each stage, a plain part of the features that are known by then."""
        parts = []
        for stage in self.pathway.stages:
            features = dict.fromkeys(self.encoder.columns[column][0] for column in stage.columns)
            imputer = cast(ConditionalImputer, self.imputer).subset(list(features))
            parts.append(Part(imputer, imputer.encoder, stage.network, self.decisions, self.earlier))
        return parts

    @cached_property
    def known_by_stage(self) -> list[list[str]]:
        """The measurements that are known once each stage is done, in their order."""
        imputers = [cast(ConditionalImputer, stage.imputer) for stage in self.stages]
        return [list(imputer.measurements.training.features) for imputer in imputers]

    @property
    def added_by_stage(self) -> list[list[str]]:
        """The measurements that each stage adds."""
        before = [[], *self.known_by_stage[:-1]]
        return [known[len(earlier) :] for known, earlier in zip(self.known_by_stage, before, strict=True)]

    def predict(self, table: pd.DataFrame) -> list[Prediction]:
        """The prediction where each row stops. A blank that it needs counts as ordered, and is imputed."""
        last_stage, prediction = self._walked(table, np.full(len(table), len(self.stages)))
        n_known = np.array([len(known) for known in self.known_by_stage])
        costs = self.pathway.costs if self.pathway.has_prices else np.full(len(self.stages), np.nan)
        ordered = {
            "pathway_stage": last_stage + 1,
            "pathway_measurements": n_known[last_stage],
            "pathway_cost": costs[last_stage],
        }
        return [prediction._replace(ordered=ordered)]

    def progress(self, table: pd.DataFrame) -> Progress:
        """Take each row as far as its results allow: a blank that it needs is a test still to be ordered."""
        by_stage = [cast(ConditionalImputer, stage.imputer).measurements.is_blank(table) for stage in self.stages]
        is_complete = np.array([~is_blank.any(axis=1) for is_blank in by_stage])  # (stages, rows)
        # An absurd value may overflow, but its row gets no risk.
        with np.errstate(over="ignore", invalid="ignore"):
            stage, prediction = self._walked(table, furthest=is_complete.cumprod(axis=0).sum(axis=0))
        is_blank = by_stage[-1].copy()
        for position, of_stage in enumerate(by_stage):
            is_blank.loc[stage == position, ~is_blank.columns.isin(of_stage.columns)] = False
        return Progress(stage, prediction, is_blank)

    def refuse_absent_results(self, progress: Progress, absent: list[str]) -> None:
        """Stop if a row has come to an absent column in which a blank is a result, as in a column of ticks."""
        for position, added in enumerate(self.added_by_stage):
            has_come = progress.stage >= position
            for name in added:
                is_awaited = name in progress.is_blank and progress.is_blank.loc[has_come, name].all()
                if name in absent and has_come.any() and not is_awaited:
                    raise InputError(
                        f"The table has no column '{name}', which some of its patients need next. "
                        "Add it once it is measured: a blank there counts as a result."
                    )

    def with_tests(self, lines: pd.DataFrame, progress: Progress, refused: set[int]) -> pd.DataFrame:
        """The lines of `predict` with `tests_used` and `next_test`. A row that awaits a test gets no class.

        No test is ordered for the `refused` rows, which would get no risk whatever its result.
        """
        tests_used = []
        next_tests = []
        for stage, is_blank in zip(progress.stage, progress.is_blank.to_numpy(), strict=True):
            needed = progress.is_blank.columns[is_blank].tolist()
            tests_used.append("; ".join(name for name in self.known_by_stage[stage] if name not in needed))
            next_tests.append("; ".join(needed))
        lines = lines.assign(tests_used=tests_used, next_test=next_tests)
        lines.loc[lines["next_test"] != "", lines.columns.intersection(["predicted", "zone"])] = np.nan
        lines.loc[sorted(refused), "next_test"] = ""
        return lines

    def checks(self) -> Iterator[Check]:
        """A measurement is checked at the stage that adds it. Whether enough is known is asked of the first stage."""
        first, *later = [list(stage.checks()) for stage in self.stages]
        by_stage = [first]
        for checks in later:
            made = [check for earlier in by_stage for check in earlier]
            by_stage.append([one for one in checks if one not in made and not isinstance(one, EnoughKnownCheck)])
        worded = tuple(tuple(map(_as_test_to_order, checks)) for checks in by_stage)
        yield StagedChecks(self.decisions[0].target.name, worded, lambda table: self.progress(table).stage)

    @property
    def thresholds(self) -> list[float]:
        """The risks that it decides between: the bounds of any zones that hold patients, or else the threshold."""
        (decision,) = self.decisions
        of_zones = [bound for bound in decision.zones.undecided if 0 < bound < 1] if decision.zones else []
        return of_zones or [0.5 if decision.threshold is None else decision.threshold]

    def consistent(self) -> "PathwayPart":
        """With no early stop on the wrong side of its `thresholds`."""
        return replace(self, predictor=self.pathway.around(self.thresholds))

    def _walked(self, table: pd.DataFrame, furthest: np.ndarray) -> tuple[np.ndarray, Prediction]:
        n_rows = len(table)
        low = np.empty((n_rows, 2))
        high = np.empty((n_rows, 2))
        earlier = np.empty((n_rows, len(self.earlier.shares)))

        def probabilities_at(position: int, rows: np.ndarray) -> np.ndarray:
            (prediction,) = self.stages[position].predict(table.iloc[rows])
            low[rows] = prediction.low
            high[rows] = prediction.high
            earlier[rows] = prediction.earlier
            return prediction.probabilities

        last_stage, probabilities = self.pathway.walk(furthest, probabilities_at)
        return last_stage, Prediction(probabilities, low, high, earlier)


def _as_test_to_order(check: Check) -> Check:
    return replace(check, text=NEEDED_NEXT) if isinstance(check, MissingCheck) and check.is_imputed else check


def with_stages(part: Part) -> Part:
    """A new part as a `PathwayPart` if its predictor is a pathway, and else as it is."""
    return PathwayPart(**vars(part)) if isinstance(part.predictor, Pathway) else part
