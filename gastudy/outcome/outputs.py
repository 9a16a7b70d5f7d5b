"""Which of a predictor's outputs is the risk of which class. `Outcome.y_true` lays the labels out in the same way."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from gastudy.outcome.target import Event, Target

# One patient's risk in any form, such as a cell of a calculator.
Risk = TypeVar("Risk")


def with_positive_second(targets: Sequence[Target]) -> tuple[Target, ...]:
    """Several targets have one output each, for the second class, so a positive class is put there."""
    if len(targets) == 1:
        return tuple(targets)
    return tuple(
        replace(target, classes=target.classes[::-1]) if target.positive_code == 0 else target for target in targets
    )


def with_class_order(targets: Sequence[Target], orders: Mapping[str, Sequence[str]]) -> tuple[Target, ...]:
    """A lone target with the classes of its order first. Several stay as `with_positive_second` left them."""
    if len(targets) > 1:
        return tuple(targets)
    (target,) = targets
    first = [name for name in orders[target.name] if name in target.classes]
    rest = [name for name in target.classes if name not in first]
    return (replace(target, classes=(*first, *rest)),)


def with_both_classes(risks: np.ndarray) -> np.ndarray:
    """Risks of shape (rows, outputs). A lone output is the second of two classes, and gains a column for the first."""
    return np.hstack([1 - risks, risks]) if risks.shape[1] == 1 else risks


def by_target(outputs: np.ndarray, n_targets: int) -> list[np.ndarray]:
    """A predictor's outputs as an array of shape (rows, classes) for each of its targets."""
    if n_targets == 1:
        return [outputs]
    return [np.column_stack([1 - risk, risk]) for risk in outputs.T]


def row_with_both_classes(risks: list[Risk], complement: Callable[[Risk], Risk]) -> list[Risk]:
    """As `with_both_classes`, for one patient. `complement` gives one minus a risk."""
    return [complement(risks[0]), *risks] if len(risks) == 1 else risks


def row_by_target(outputs: list[Risk], n_targets: int, complement: Callable[[Risk], Risk]) -> list[list[Risk]]:
    """As `by_target`, for one patient."""
    if n_targets == 1:
        return [outputs]
    return [[complement(risk), risk] for risk in outputs]


def event_outputs(targets: Sequence[Target]) -> Iterator[tuple[Event, int, int]]:
    """Each event of the targets that one predictor serves, the output that gives its risk, and a sign.

    A lone target has an output for each class. Several have one each, for the second class, so the risk of a first
    class falls as that output rises: its sign is -1.
    """
    for position, target in enumerate(targets):
        for event in target.events():
            if len(targets) == 1:
                yield event, event.code, 1
            else:
                yield event, position, 1 if event.code == 1 else -1
