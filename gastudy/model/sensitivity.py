"""The five sensitivity measures (Anikin and Chapkin): how far the outputs move when one input is shifted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gastudy.model.predictors import Member, Predictor

# Longer tables are thinned evenly: the measures are averages, and their cost is rows times columns times nodes.
MAX_ROWS = 2000
CHUNK_ACTIVATIONS = 200_000


@dataclass(frozen=True)
class Sensitivities:
    """With d an output's change on one row, the first four are (matrix columns, outputs) summaries over the rows.

    `overall` is the fifth measure, `mean_abs` averaged over the outputs. `per_sd` is the same for each training
    standard deviation of the shift, which lets a switch from no to yes be compared with a nudge. `importance` joins
    the `per_sd` of a feature's columns.
    """

    min_abs: np.ndarray
    max_abs: np.ndarray
    mean: np.ndarray
    mean_abs: np.ndarray
    overall: np.ndarray
    per_sd: np.ndarray
    is_switch: np.ndarray
    importance: dict[str, float]


def sensitivities(
    predictor: Predictor, X: np.ndarray, blocks: Mapping[str, Sequence[int]], shift: float = 0.1
) -> Sensitivities:
    """Shift each number by `shift` times its range in X, and switch each category from its reference level.

    A feature is switched if it has only two values, or if its columns are the 0/1 indicators of its levels. Columns
    that are in no block are left alone, and their measures are zero.
    """
    low, high, spread = X.min(axis=0), X.max(axis=0), X.std(axis=0)
    is_switch = ((low == X) | (high == X)).all(axis=0)
    for block in blocks.values():
        if len(block) > 1:
            is_switch[block] = np.isin(X[:, block], (0, 1)).all() and X[:, block].sum(axis=1).max() <= 1
    X = X[:: -(-len(X) // MAX_ROWS)]
    before, after = np.where(is_switch, low, X), np.where(is_switch, high, X + shift * (high - low))

    changes = [_changes(member, X, before, after, list(blocks.values())) for member in predictor.members]
    measures = np.zeros((4, X.shape[1], predictor.predict_proba(X[:1]).shape[1]))
    for by_member in zip(*changes, strict=True):
        columns, change = by_member[0][0], np.mean([change for _, change in by_member], axis=0)
        size = np.abs(change)
        measures[:, columns] = size.min(axis=2), size.max(axis=2), change.mean(axis=2), size.mean(axis=2)
    overall = measures[3].mean(axis=1)
    per_sd = overall * spread / (np.where(is_switch, 1, shift) * (high - low)).clip(1e-300)
    importance = {name: float(np.hypot.reduce(per_sd[block])) for name, block in blocks.items()}
    return Sensitivities(measures[0], measures[1], measures[2], measures[3], overall, per_sd, is_switch, importance)


def _changes(
    member: Member, X: np.ndarray, before: np.ndarray, after: np.ndarray, blocks: list[Sequence[int]]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of columns with their changes, (columns, outputs, rows).

    The first layer is linear, so a shifted column only adds its own term to the activations.
    """
    weights, offsets = member.first_layer()
    inputs, start = member.transform(X), member.transform(before)
    to_start, to_end = (start - inputs).T, (member.transform(after) - start).T
    activations = inputs @ weights + offsets
    unshifted = member.respond(activations)
    # Members of one committee must agree on the batches, so their size cannot depend on the member.
    per_batch = max(CHUNK_ACTIVATIONS // (16 * len(X)), 1)
    for first in range(0, len(blocks), per_batch):
        batch = blocks[first : first + per_batch]
        columns = np.concatenate(batch)
        block_of_column = np.repeat(np.arange(len(batch)), [len(block) for block in batch])
        at_start = np.repeat(activations[None], len(batch), axis=0)
        outputs_at_start = np.repeat(unshifted[None], len(batch), axis=0)
        switched = np.unique(block_of_column[to_start[columns].any(axis=1)])
        for place in switched:
            at_start[place] += to_start[batch[place]].T @ weights[batch[place]]
        if len(switched):
            outputs_at_start[switched] = _respond(member, at_start[switched])
        at_end = at_start[block_of_column] + to_end[columns, :, None] * weights[columns, None, :]
        yield columns, (_respond(member, at_end) - outputs_at_start[block_of_column]).transpose(0, 2, 1).copy()


def _respond(member: Member, activations: np.ndarray) -> np.ndarray:
    return member.respond(activations.reshape(-1, activations.shape[2])).reshape(*activations.shape[:2], -1)
