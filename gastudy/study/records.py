"""The records of a study's finished fits, read from the run folder a part at a time so that memory stays flat."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gastudy.study.config.recipes import references
from gastudy.study.plan import Fit, Study
from gastudy.study.runfolder import tables
from gastudy.study.runfolder.store import FitStore
from gastudy.study.scoring import Predictions, Scores, prediction_lines


@dataclass(frozen=True, eq=False)
class Records:
    """Every finished fit is listed in the tables, but a model is summarised only if none of its fits is missing."""

    study: Study
    store: FitStore
    finished: set[Fit]

    @cached_property
    def planned(self) -> list[Fit]:
        """Model by model, each with its fit on all rows first."""
        order = list(self.study.config.recipes)
        return sorted(self.study.fits(), key=lambda fit: order.index(fit.model))

    @cached_property
    def whole(self) -> list[str]:
        """The models that have all their fits, permutations aside."""
        broken = {fit.model for fit in self.planned if not fit.permutation and fit not in self.finished}
        return [name for name in self.study.config.recipes if name not in broken]

    def each(self, part: str) -> Iterator[tuple[Fit, Any]]:
        """That part of every finished fit's record, permutations aside."""
        fits = (fit for fit in self.planned if fit in self.finished and not fit.permutation)
        return ((fit, value) for fit in fits if (value := self.store.load(fit, part)) is not None)

    def final(self, part: str) -> Iterator[tuple[Fit, Any]]:
        """That part of each whole model's fit on all rows."""
        return ((fit, self.store.load(fit, part)) for fit in (Fit(name, 0, 0, 0) for name in self.whole))

    def lines(self, part: str) -> pd.DataFrame:
        """The scores in that part of the records, as predictions.csv has them."""
        blocks = (
            fit.key | block
            for fit, scores in self.each(part)
            for block in prediction_lines(Scores(*scores), self.study.scored)
        )
        return tables.PREDICTIONS.frame(stacked(blocks, "row"))

    @cached_property
    def predictions(self) -> Predictions:
        config, scored = self.study.config, self.study.scored
        roles: dict[str, str] = {name: config.recipes[name].role for name in self.whole}
        return Predictions(
            self.lines("scores"),
            scored,
            roles,
            config.scheme.cross_validated,
            config.seed,
            by_centre=config.scheme.by_centre,
            rankers=frozenset(name for name, recipe in config.models.items() if not recipe.gives_risks),
            references=references(config.models),
            pairs=config.evaluation.compare,
            benefit_thresholds=self.study.benefit_thresholds(),
        )


def stacked(blocks: Iterable[dict[str, Any]], sized_by: str) -> pd.DataFrame:
    """One table from blocks of lines, in which a column is an array or one value for the whole block."""
    blocks = list(blocks)

    def column(block: dict[str, Any], name: str) -> np.ndarray:
        values = np.asarray(block[name], dtype=object if isinstance(block[name], str) else None)
        return np.broadcast_to(values, len(block[sized_by]))

    names = blocks[0] if blocks else ()
    return pd.DataFrame({name: np.concatenate([column(block, name) for block in blocks]) for name in names})
