"""The two directions of Anikin and Chapkin's input reduction, and its two recoveries from a cut that went too far."""

import math
from dataclasses import dataclass

import numpy as np

from gastudy.learning.selection.sensitivity.stages import ReductionStage, StageTrainer

# Top-down under inner validation ends after this many additions in a row that do not help.
PATIENCE = 3


@dataclass(frozen=True)
class ReductionStep:
    """What was done, the mask of the features that it was done to, the result, and whether that result may be kept."""

    action: str
    changed: np.ndarray
    stage: ReductionStage
    may_be_kept: bool


def bottom_up(trainer: StageTrainer, fewest: int, most: int, cut: float, recovery: str) -> list[ReductionStep]:
    """Cut the least significant inputs while the accuracy holds, and in any case until at most `most` are left.

    Each step cuts the share `cut` of the inputs, but leaves at least `fewest`.
    """
    current = trainer.first_stage()
    steps = [_first_step(current)]
    accepted = [current]
    # After a cut that went too far, no later one may be as large.
    largest_cut = current.size
    action = "cut"
    while True:
        n_cut = min(math.ceil(cut * current.size), current.size - fewest, largest_cut)
        if n_cut <= 0:
            return steps
        is_over_cap = current.size > most
        if is_over_cap:
            n_cut = min(n_cut, current.size - most)

        stage = trainer.train(current.most_significant(current.size - n_cut))
        holds = is_over_cap or trainer.accepts(stage, accepted)
        steps.append(_judged_step(action, current, stage, holds))

        if not holds and recovery == "halve":
            # Step back, and cut half as many.
            largest_cut = n_cut // 2
            action = "halve"
            continue
        if not holds:
            steps += _restore(trainer, current, stage, accepted)
            if not steps[-1].may_be_kept:
                return steps
            stage = steps[-1].stage
            largest_cut = current.size - stage.size

        if is_over_cap:
            # A stage above the cap cannot be kept, so forget its inner loss. Under the tolerance rule, keep the first
            # stage: if it missed the tolerance, its error is the limit for the later stages.
            accepted = accepted[:1] if trainer.stops_by_tolerance else []
        accepted.append(stage)
        current = stage
        action = "cut"


def _restore(
    trainer: StageTrainer, before_cut: ReductionStage, stage: ReductionStage, accepted: list[ReductionStage]
) -> list[ReductionStep]:
    """Train on the cut inputs alone and bring back their more significant half, until the accuracy holds again.

    It gives up when only one input is still missing, since bringing that back would undo the cut.
    """
    steps = []
    while before_cut.size - stage.size > 1:
        cut_inputs = trainer.train(before_cut.masks & ~stage.masks)
        n_restored = (before_cut.size - stage.size) // 2
        restored = trainer.train(stage.masks | cut_inputs.most_significant(n_restored))
        holds = trainer.accepts(restored, accepted)
        steps.append(_judged_step("restore", stage, restored, holds))
        if holds:
            break
        stage = restored
    return steps


def top_down(trainer: StageTrainer, fewest: int, most: int, cut: float) -> list[ReductionStep]:
    """Start from the `fewest` most significant inputs of a network with all of them, and add more until they suffice.

    Each step adds as many as a cut by the share `cut` would take away again.
    """
    first = trainer.first_stage()
    steps = [_first_step(first)]
    most = min(most, first.size)
    stages: list[ReductionStage] = []
    previous_mask = np.zeros_like(first.mask)
    size = fewest
    while True:
        stage = trainer.train(first.most_significant(size))
        stages.append(stage)
        if trainer.has_inner_folds:
            # Any size may be kept, and the inner loss picks among them afterwards.
            is_last = size == most or trainer.best(stages) not in stages[-PATIENCE:]
            may_be_kept = True
        else:
            is_last = size == most or trainer.accepts(stage, [first])
            may_be_kept = is_last
        steps.append(ReductionStep("add", stage.mask & ~previous_mask, stage, may_be_kept))
        if is_last:
            return steps
        previous_mask = stage.mask
        size = min(math.ceil(size / (1 - cut)), most)


def _first_step(stage: ReductionStage) -> ReductionStep:
    """The step that starts a reduction. `changed` marks any features that were screened out of a very wide table."""
    return ReductionStep("start", ~stage.mask, stage, may_be_kept=True)


def _judged_step(action: str, before: ReductionStage, after: ReductionStage, holds: bool) -> ReductionStep:
    label = action if holds else f"{action}, too far"
    return ReductionStep(label, before.mask != after.mask, after, may_be_kept=holds)
