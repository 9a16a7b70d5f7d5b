"""Held-out figures among the patients who have all of a model's measurements, where many others do not."""

import math
from typing import NamedTuple

from gastudy.outcome.target import Target
from gastudy.report.document import Number
from gastudy.report.run import Run
from gastudy.report.wording import METRICS, with_interval
from gastudy.study.runfolder import tables


class Measured(NamedTuple):
    """A figure, and a sentence that gives it. They are NaN and empty where the run has none."""

    figure: Number
    sentence: str


def among_measured(run: Run, model: str, target: Target, metric: str, of_zone: str = "") -> Measured:
    """A metric of the threshold or the pathway, or else of a zone such as "rule out"."""
    filed_as = f"{of_zone} {metric}".strip().replace(" ", "_")
    row = run.row(tables.MEASURED, model=model, target=target.name, metric=filed_as)
    if not row or math.isnan(row["value"]):
        return Measured(Number(math.nan), "")
    figure = Number(row["value"], METRICS[metric].spec, row["low"], row["high"])
    share = run.row(tables.MEASURED, model=model, target=target.name, metric="share")["value"]
    name = "mean number" if metric == "mean_measurements" else METRICS[metric].label.lower()
    return Measured(
        figure,
        f"In the {share:.0%} of patients who have all its measurements, the {name} is {with_interval(figure)}.",
    )
