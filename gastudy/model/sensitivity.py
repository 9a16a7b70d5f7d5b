"""The five sensitivity measures of Anikin and Chapkin: how far the outputs move when one input is shifted."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gastudy.model.predictors import Member, Predictor

# Longer tables are thinned evenly: the measures are averages, and their cost is rows times columns times nodes.
MAX_ROWS = 2000
# Features are shifted in batches of about this many activations, which bounds the memory.
CHUNK_ACTIVATIONS = 200_000
# A committee's members must agree on the batches, so their size assumes this many nodes in each.
TYPICAL_NODES = 16


@dataclass(frozen=True)
class Sensitivities:
    """Summaries over the rows of how much each output changes when each matrix column is shifted.

    Attributes
    ----------
    min_abs, max_abs, mean, mean_abs : ndarray of shape (columns, outputs)
        The paper's first four measures: the least, greatest, mean and mean absolute change.
    overall : ndarray of shape (columns,)
        The paper's fifth measure: `mean_abs` averaged over the outputs.
    per_sd : ndarray of shape (columns,)
        `overall` for a shift of one training standard deviation, so that numbers and categories can be compared.
    is_switch : ndarray of bool, shape (columns,)
        Whether the column was switched from its low to its high value, and not shifted.
    importance : dict
        For each feature, the Euclidean norm of its columns' `per_sd`.
    """

    min_abs: np.ndarray
    max_abs: np.ndarray
    mean: np.ndarray
    mean_abs: np.ndarray
    overall: np.ndarray
    per_sd: np.ndarray
    is_switch: np.ndarray
    importance: dict[str, float]


class _Changes(NamedTuple):
    """Some matrix columns, and the change that shifting each makes: (columns, outputs, rows)."""

    columns: np.ndarray
    values: np.ndarray


def sensitivities(
    predictor: Predictor, X: np.ndarray, blocks: Mapping[str, Sequence[int]], shift: float = 0.1
) -> Sensitivities:
    """Shift each number by `shift` times its range in X, and switch each category from its reference level.

    Columns that are in no block are left alone, and their measures are zero.
    """
    low = X.min(axis=0)
    high = X.max(axis=0)
    deviation = X.std(axis=0)
    is_switch = _switched_columns(X, blocks)

    X = X[:: math.ceil(len(X) / MAX_ROWS)]
    before = np.where(is_switch, low, X)
    after = np.where(is_switch, high, X + shift * (high - low))

    n_outputs = predictor.predict_proba(X[:1]).shape[1]
    min_abs, max_abs, mean, mean_abs = np.zeros((4, X.shape[1], n_outputs))
    batches_by_member = [_changes(member, X, before, after, list(blocks.values())) for member in predictor.members]
    for batch_by_member in zip(*batches_by_member, strict=True):
        columns = batch_by_member[0].columns
        change = np.mean([batch.values for batch in batch_by_member], axis=0)
        size = np.abs(change)
        min_abs[columns] = size.min(axis=2)
        max_abs[columns] = size.max(axis=2)
        mean[columns] = change.mean(axis=2)
        mean_abs[columns] = size.mean(axis=2)

    overall = mean_abs.mean(axis=1)
    distance_moved = np.where(is_switch, 1, shift) * (high - low)
    per_sd = overall * deviation / distance_moved.clip(1e-300)  # A constant column does not move.
    importance = {name: float(np.hypot.reduce(per_sd[block])) for name, block in blocks.items()}
    return Sensitivities(min_abs, max_abs, mean, mean_abs, overall, per_sd, is_switch, importance)


def _switched_columns(X: np.ndarray, blocks: Mapping[str, Sequence[int]]) -> np.ndarray:
    """Which columns have only two values, or are the indicators of one category's levels."""
    is_switch = ((X.min(axis=0) == X) | (X.max(axis=0) == X)).all(axis=0)
    for block in blocks.values():
        if len(block) > 1:
            are_indicators = np.isin(X[:, block], (0, 1)).all()
            is_switch[block] = are_indicators and X[:, block].sum(axis=1).max() <= 1
    return is_switch


def _changes(
    member: Member, X: np.ndarray, before: np.ndarray, after: np.ndarray, blocks: list[Sequence[int]]
) -> Iterator[_Changes]:
    """The change in one member's outputs as each column goes from `before` to `after`, in batches of features.

    The first layer is linear, so a moved column only adds its own term to the activations.
    """
    weights, _ = member.first_layer()
    inputs = member.transform(X)
    start = member.transform(before)
    to_start = (start - inputs).T  # (columns, rows); zero but for switches
    end = member.transform(after)
    to_end = (end - start).T
    activations = member.activations(inputs)
    outputs = member.respond(activations)

    per_batch = max(CHUNK_ACTIVATIONS // (TYPICAL_NODES * len(X)), 1)
    for first in range(0, len(blocks), per_batch):
        batch = blocks[first : first + per_batch]
        columns = np.concatenate(batch)
        feature_of_column = np.repeat(np.arange(len(batch)), [len(block) for block in batch])

        # A number starts from the row as it is, and a category from its reference level: (features, rows, nodes).
        at_start = np.repeat(activations[None], len(batch), axis=0)
        outputs_at_start = np.repeat(outputs[None], len(batch), axis=0)
        switched = np.unique(feature_of_column[to_start[columns].any(axis=1)])
        for feature in switched:
            at_start[feature] += to_start[batch[feature]].T @ weights[batch[feature]]
        if len(switched):
            outputs_at_start[switched] = _respond_to_each(member, at_start[switched])

        at_end = at_start[feature_of_column] + to_end[columns, :, None] * weights[columns, None, :]
        for spline in member.splines:
            at_end[columns == spline.column] += spline.bend(end) - spline.bend(start)
        change = _respond_to_each(member, at_end) - outputs_at_start[feature_of_column]
        yield _Changes(columns, change.transpose(0, 2, 1).copy())


def _respond_to_each(member: Member, activations: np.ndarray) -> np.ndarray:
    """The outputs for a stack of activations, (stack, rows, nodes)."""
    n_stacked, n_rows, n_nodes = activations.shape
    return member.respond(activations.reshape(-1, n_nodes)).reshape(n_stacked, n_rows, -1)
