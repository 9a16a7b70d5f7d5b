"""How long a study will take, judged from one fit of each model."""

import math
from collections import Counter
from functools import partial
from typing import NamedTuple

from gastudy.study.execution.workers import run_here
from gastudy.study.fitting import attempt_fit
from gastudy.study.plan import Fit, Study

# A first fit also pays for imports and caches, which matters only if it is quick.
_SECONDS_WORTH_REPEATING = 1.0


class Timing(NamedTuple):
    """A model's number of fits and the seconds that one took, or why it failed."""

    model: str
    fits: int
    seconds: float
    failure: str | None


def time_models(study: Study) -> list[Timing]:
    """Run the first split of each model and baseline, keeping nothing but the time."""
    timings = []
    for model, fits in Counter(fit.model for fit in study.fits()).items():
        for _, outcome in run_here(partial(attempt_fit, study), [Fit(model, 0, 1, 1)] * 2):
            if outcome["seconds"] > _SECONDS_WORTH_REPEATING:
                break
        failure = outcome.get("cause")
        timings.append(Timing(model, fits, math.nan if failure else outcome["seconds"], failure))
    return timings
