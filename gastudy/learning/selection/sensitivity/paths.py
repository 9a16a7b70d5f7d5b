"""The paper's two ways through the inputs, and its two recoveries from a cut that went too far."""

from dataclasses import dataclass

import numpy as np

from gastudy.learning.selection.sensitivity.stages import Stage, StageTrainer

# Top-down under inner validation ends after this many additions in a row that do not help.
PATIENCE = 3


@dataclass(frozen=True)
class Move:
    """What was done, to which features, with what result, and whether that result may be kept."""

    action: str
    changed: np.ndarray
    stage: Stage
    candidate: bool


def bottom_up(trainer: StageTrainer, fewest: int, most: int, cut: float, recovery: str) -> list[Move]:
    """Cut the least significant inputs while the accuracy holds, and in any case until at most `most` are left."""
    current = trainer.first_stage()
    path, accepted = [Move("start", ~current.masks[-1], current, True)], [current]
    largest_cut, action = current.size, "cut"

    def attempt(action: str, masks: np.ndarray, before: Stage) -> Move:
        stage = trainer.train(masks)
        holds = current.size > most or trainer.accepts(stage, accepted)
        path.append(Move(action if holds else f"{action}, too far", before.masks[-1] ^ masks[-1], stage, holds))
        return path[-1]

    while (count := min(int(np.ceil(cut * current.size)), current.size - fewest, largest_cut)) > 0:
        if current.size > most:
            count = min(count, current.size - most)
        step, action = attempt(action, current.strongest(current.size - count), current), "cut"
        while not step.candidate and recovery == "restore" and (missing := current.size - step.stage.size) > 1:
            cut_alone = trainer.train(current.masks & ~step.stage.masks)
            step = attempt("restore", step.stage.masks | cut_alone.strongest(missing // 2), step.stage)
            largest_cut = current.size - step.stage.size
        if step.candidate:
            # Stages above the cap cannot be kept, so later ones need not match their inner loss.
            accepted = [*accepted[: None if current.size <= most else int(trainer.by_tolerance)], step.stage]
            current = step.stage
        elif recovery == "halve":
            largest_cut, action = count // 2, "halve"
        else:
            break
    return path


def top_down(trainer: StageTrainer, fewest: int, most: int, cut: float) -> list[Move]:
    """Start from the most significant inputs of a network with all of them, and add more until they are enough."""
    whole = trainer.first_stage()
    path = [Move("start", ~whole.masks[-1], whole, True)]
    size, before, most = fewest, ~whole.masks[-1], min(most, whole.size)
    while True:
        stage = trainer.train(whole.strongest(size))
        validating = len(trainer.held_out) > 0
        enough = not validating and trainer.accepts(stage, [whole])
        path.append(Move("add", stage.masks[-1] & ~before, stage, validating or enough or size == most))
        added = [step.stage for step in path[1:]]
        if enough or size == most or (validating and trainer.best(added) not in added[-PATIENCE:]):
            return path
        size, before = min(int(np.ceil(size / (1 - cut))), most), stage.masks[-1]
