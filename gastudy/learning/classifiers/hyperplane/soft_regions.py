"""A hyperplane network whose rows belong to regions by degrees, and its fit by penalised likelihood."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from gastudy.learning.batch import rprop
from gastudy.model.predictors import softmax

# Imaginary rows of each class in each region, which keep the shares off 0 and 1.
PRIOR_ROWS = 0.25
MAX_REGIONS, MAX_PAIRWISE_CLASSES = 64, 4


@dataclass(frozen=True)
class SoftRegions:
    """Planes on standardised inputs with the bias last, each weight's decay, and each region's address and shares.

    A plane's length is its sharpness. A weight of zero stays zero, so sparse planes stay readable. The rows' labels
    come as `class_weights`, (classes, rows): how much each row counts toward each class.
    """

    planes: np.ndarray
    decay: np.ndarray
    addresses: np.ndarray
    shares: np.ndarray

    @classmethod
    def from_linear(cls, logits: np.ndarray, decay: np.ndarray, inputs: np.ndarray) -> Self:
        """Logistic regression as a network whose crisp regions give the same classes, or nearly."""
        planes = logits.copy()
        if len(logits) == 1:
            addresses, wins = _all_addresses(1), np.eye(2)
        elif len(logits) <= MAX_PAIRWISE_CLASSES:
            # A plane between each two classes. Refining moves them apart, so every address needs a region of its own.
            (first, second), one_hot = np.triu_indices(len(logits), 1), np.eye(len(logits))
            planes, decay = logits[first] - logits[second], decay[first] / len(logits)
            addresses = _all_addresses(len(planes))
            wins = addresses @ one_hot[first] + ~addresses @ one_hot[second]
        else:
            # A plane for each class. One shift of them all changes no probability, and puts most rows above just one.
            planes[:, -1] -= np.median(np.sort(logits @ inputs, axis=0)[-2:].mean(axis=0))
            addresses, wins = np.eye(len(logits), dtype=bool), np.eye(len(logits))
        is_winner = wins == wins.max(axis=1, keepdims=True)
        return cls(planes, decay, addresses, 0.99 * is_winner / is_winner.sum(axis=1)[:, None] + 0.01 / wins.shape[1])

    def membership(self, inputs: np.ndarray) -> np.ndarray:
        """(regions, rows)"""
        return softmax(self.addresses.astype(inputs.dtype) @ (self.planes.astype(inputs.dtype) @ inputs), axis=0)

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """(classes, rows)"""
        return self.shares.T @ self.membership(inputs)

    def log_likelihood(self, inputs: np.ndarray, class_weights: np.ndarray) -> float:
        """Less the weight decay."""
        fit = np.vdot(class_weights, np.log(self.probabilities(inputs)))
        return float(fit - 0.5 * (self.decay * self.planes**2).sum())

    def with_planes(self, planes: np.ndarray, decay: np.ndarray, inputs: np.ndarray) -> Self:
        """Cut every region by more planes."""
        sides = _all_addresses(len(planes))
        parent = np.repeat(np.arange(len(self.addresses)), len(sides))
        addresses = np.hstack([self.addresses[parent], np.tile(sides, (len(self.addresses), 1))])
        cut = type(self)(
            np.vstack([self.planes, planes]), np.vstack([self.decay, decay]), addresses, self.shares[parent]
        )
        return cut.occupied(inputs)

    def occupied(self, inputs: np.ndarray) -> Self:
        """Without the regions that hold less than one row, and with the fullest first."""
        mass = self.membership(inputs).sum(axis=1)
        kept = np.argsort(-mass, kind="stable")[: np.clip((mass >= 1).sum(), self.shares.shape[1], MAX_REGIONS)]
        return replace(self, addresses=self.addresses[kept], shares=self.shares[kept])

    def without_plane(self, plane: int, inputs: np.ndarray) -> Self:
        """Merge the regions that only this plane tells apart."""
        addresses, merged = np.unique(np.delete(self.addresses, plane, axis=1), axis=0, return_inverse=True)
        counts = np.zeros((len(addresses), self.shares.shape[1]))
        np.add.at(counts, merged, self.shares * (self.membership(inputs).sum(axis=1)[:, None] + 1e-9))
        planes, decay = np.delete(self.planes, plane, axis=0), np.delete(self.decay, plane, axis=0)
        return type(self)(planes, decay, addresses, counts / counts.sum(axis=1, keepdims=True))

    def gradient(self, inputs: np.ndarray, class_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of minus the log-likelihood by the planes, and the rows of each class that each region accounts for."""
        membership, shares = self.membership(inputs), self.shares.astype(inputs.dtype)
        surprise = class_weights / (shares.T @ membership)
        by_region = membership * (class_weights.sum(axis=0) - shares @ surprise)
        by_distance = self.addresses.T.astype(inputs.dtype) @ by_region
        return by_distance @ inputs.T + self.decay * self.planes, shares * (membership @ surprise.T)

    def refined(self, inputs: np.ndarray, class_weights: np.ndarray, steps: int) -> Self:
        """Move the planes by Rprop and the shares by expectation-maximisation, in turn."""
        class_weights = class_weights.astype(inputs.dtype)
        free = self.planes != 0
        free[:, -1] = True
        used = free.any(axis=0)
        step, inputs = rprop(free[:, used].astype(float)), inputs[used]
        network = replace(self, planes=self.planes[:, used], decay=self.decay[:, used])
        for _ in range(steps):
            gradient, counts = network.gradient(inputs, class_weights)
            counts = counts.astype(float) + PRIOR_ROWS
            shares = counts / counts.sum(axis=1, keepdims=True)
            network = type(self)(network.planes + step(gradient), network.decay, network.addresses, shares)
        planes = np.zeros(self.planes.shape)
        planes[:, used] = network.planes
        return replace(self, planes=planes, shares=network.shares)


def _all_addresses(n_planes: int) -> np.ndarray:
    return np.array(list(product((False, True), repeat=n_planes)))
