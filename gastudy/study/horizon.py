"""What a study of risk by a horizon cannot do, refused before the run."""

import numpy as np

from gastudy.data.cohort.cohort import Cohort
from gastudy.errors import InputError
from gastudy.study.config.study import StudyConfig

# Those who reach the horizon stand in for all who were lost, so they must not be a handful, nor each stand for many.
FEWEST_AT_HORIZON, GREATEST_WEIGHT = 10, 10


def check_follow_up(config: StudyConfig, cohort: Cohort, scored: Cohort) -> None:
    """Refuse a horizon that too few patients reach, and the settings that cannot allow for censoring."""
    if cohort.outcome.follow_up is None:
        return
    check_horizon(cohort)
    check_horizon(scored)
    if config.scheme.fixes_class_counts:
        raise InputError("evaluation.train_per_class: a censored patient has no class to count. Use test_size instead.")
    for name, recipe in config.models.items():
        if not all(step.build().weighs_rows() for step in (recipe.selector, recipe.classifier) if step):
            raise InputError(
                f"models.{name}: a `paper` preset trains as its paper did, and cannot allow for censored patients "
                "(data.time). Remove the preset."
            )


def check_horizon(cohort: Cohort, *, is_settled: bool = False) -> None:
    """Refuse a table in which too few patients reach the horizon. A saved model's `is_settled`, and cannot move."""
    follow_up, groups = cohort.outcome.follow_up, cohort.groups
    if follow_up is None:
        return
    last_seen = np.zeros(groups.max() + 1)
    np.maximum.at(last_seen, groups, follow_up.times)
    reached = int((last_seen >= follow_up.horizon).sum())
    if reached >= FEWEST_AT_HORIZON and follow_up.weights.max() <= GREATEST_WEIGHT:
        return
    problem = (
        f"{reached:,} of the {len(set(groups)):,} patients in {cohort.description['file']} were followed to "
        f"{follow_up.horizon:g}, too few to tell the risk by then."
    )
    if is_settled:
        raise InputError(f"{problem} Check that the times are in the model's unit, or give a longer follow-up.")
    too_heavy = np.minimum(follow_up.times, follow_up.horizon)[follow_up.weights > GREATEST_WEIGHT].min(initial=np.inf)
    light = follow_up.times[~follow_up.censored & (follow_up.times < too_heavy)]
    longest = min(np.sort(last_seen)[-FEWEST_AT_HORIZON:][0], light.max(initial=0))
    raise InputError(
        f"data.horizon: {problem} Give a shorter horizon, in the unit of data.time"
        + (f": the follow-up supports one of up to {longest:g}." if 0 < longest < follow_up.horizon else ".")
    )
