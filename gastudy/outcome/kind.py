"""The kinds of outcome, and the one check that a setting or a model suits the kind at hand."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

from gastudy.errors import InputError
from gastudy.outcome.target import Target


class Need(Enum):
    """What a setting or a model may need of the outcome."""

    ONE_TARGET = auto()
    TWO_CLASSES = auto()
    FOLLOW_UP = auto()
    NO_FOLLOW_UP = auto()


@dataclass(frozen=True)
class OutcomeKind:
    """The shape of an outcome. `n_classes` is the most that any target has; with follow-up, that is two."""

    n_targets: int
    n_classes: int = 2
    horizons: Sequence[float] = ()

    @classmethod
    def of(cls, targets: Sequence[Target], horizons: Sequence[float] = ()) -> Self:
        """The kind of these targets, read at any horizons."""
        most_classes = max(len(target.classes) for target in targets)
        return cls(len(targets), most_classes, horizons)

    def require_supported(self, refusal: str) -> None:
        """Refuse several targets, unless each is a plain yes/no label."""
        if self.n_targets > 1:
            self.require(Need.TWO_CLASSES, Need.NO_FOLLOW_UP, refusal=refusal)

    def require(self, *needs: Need, refusal: str) -> None:
        """Raise InputError with the text of `refusal`, unless the outcome meets every need."""
        is_met = {
            Need.ONE_TARGET: self.n_targets == 1,
            Need.TWO_CLASSES: self.n_classes == 2,
            Need.FOLLOW_UP: bool(self.horizons),
            Need.NO_FOLLOW_UP: not self.horizons,
        }
        if not all(is_met[need] for need in needs):
            raise InputError(refusal)
