"""A hyperplane network whose rows belong to regions by degrees, and its fit by penalised likelihood.

Throughout, `inputs` is (columns + 1, rows): standardised columns, and then a row of ones. The labels come as
`class_weights`, (classes, rows): how much each row counts toward each class.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from gastudy.learning.batch import rprop
from gastudy.model.predictors import softmax

# Pseudo-counts of each class in each region, which keep the shares off 0 and 1.
PRIOR_ROWS = 0.25
# A region's starting shares are kept off 0 and 1 too: this much is spread evenly over all the classes.
FIRST_SMOOTHING = 0.01
# Each further plane could double the regions, and so the work. Only this many regions are kept: those with most rows.
MAX_REGIONS = 64
# Four classes have six planes between them, and so already 64 regions.
MAX_PAIRWISE_CLASSES = 4


@dataclass(frozen=True)
class SoftRegions:
    """A row's membership of a region is the product of the sigmoids of its signed distances from the planes.

    Attributes
    ----------
    planes : array of shape (planes, columns + 1)
        The weights and then the offset. A plane's length is its sharpness. A weight of zero stays zero, so sparse
        planes stay readable.
    decay : array of the same shape
        The ridge penalty on each.
    addresses : bool array of shape (regions, planes)
        Whether each region lies above each plane.
    shares : array of shape (regions, classes)
        Each region's class probabilities.
    """

    planes: np.ndarray
    decay: np.ndarray
    addresses: np.ndarray
    shares: np.ndarray

    @classmethod
    def from_linear(cls, coefficients: np.ndarray, decay: np.ndarray, inputs: np.ndarray) -> Self:
        """A logistic regression, (outputs, columns + 1), as a network whose crisp regions give nearly its classes."""
        n_outputs = len(coefficients)
        if n_outputs == 1:
            return cls(coefficients.copy(), decay, _all_addresses(1), _first_shares(votes=np.eye(2)))
        if n_outputs <= MAX_PAIRWISE_CLASSES:
            return cls._one_vs_one(coefficients, decay)
        return cls._one_vs_rest(coefficients, decay, inputs)

    @classmethod
    def _one_vs_one(cls, coefficients: np.ndarray, decay: np.ndarray) -> Self:
        """A plane for each pair of classes, and a region for every combination of sides, which refining may fill."""
        n_classes = len(coefficients)
        class_above, class_below = np.triu_indices(n_classes, 1)
        planes = coefficients[class_above] - coefficients[class_below]
        addresses = _all_addresses(len(planes))
        # Each plane votes for the class on the region's side of it.
        class_voted_for = np.where(addresses, class_above, class_below)  # (regions, planes)
        votes = np.array([np.bincount(classes, minlength=n_classes) for classes in class_voted_for])
        return cls(planes, decay[class_above] / n_classes, addresses, _first_shares(votes))

    @classmethod
    def _one_vs_rest(cls, coefficients: np.ndarray, decay: np.ndarray, inputs: np.ndarray) -> Self:
        """A plane and a region for each class."""
        # Adding one constant to all the offsets changes no probability. Choose it so that a typical row lies above the
        # plane of its likeliest class and below the others.
        two_highest_logits = np.sort(coefficients @ inputs, axis=0)[-2:]  # (2, rows)
        planes = coefficients.copy()
        planes[:, -1] -= np.median(two_highest_logits.mean(axis=0))
        n_classes = len(coefficients)
        return cls(planes, decay, np.eye(n_classes, dtype=bool), _first_shares(votes=np.eye(n_classes)))

    def membership(self, inputs: np.ndarray) -> np.ndarray:
        """How much each row belongs to each region, (regions, rows)."""
        distances = self.planes.astype(inputs.dtype) @ inputs  # (planes, rows)
        # sigmoid(d) = eᵈ / (1 + eᵈ) above a plane, and 1 / (1 + eᵈ) below it. All regions share the denominators, so
        # the normalised product is the softmax of the summed distances from the planes that a region lies above.
        return softmax(self.addresses.astype(inputs.dtype) @ distances, axis=0)

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """Each row's class probabilities, (classes, rows)."""
        return self.shares.T @ self.membership(inputs)

    def log_likelihood(self, inputs: np.ndarray, class_weights: np.ndarray) -> float:
        """The log-likelihood less the ridge penalty."""
        fit = np.vdot(class_weights, np.log(self.probabilities(inputs)))
        penalty = 0.5 * (self.decay * self.planes**2).sum()
        return float(fit - penalty)

    def with_planes(self, planes: np.ndarray, decay: np.ndarray, inputs: np.ndarray) -> Self:
        """Cut every region by more planes. Each part starts with the class shares of the region that it came from."""
        new_sides = _all_addresses(len(planes))
        n_regions = len(self.addresses)
        parent = np.repeat(np.arange(n_regions), len(new_sides))
        cut = type(self)(
            planes=np.vstack([self.planes, planes]),
            decay=np.vstack([self.decay, decay]),
            addresses=np.hstack([self.addresses[parent], np.tile(new_sides, (n_regions, 1))]),
            shares=self.shares[parent],
        )
        return cut.without_empty_regions(inputs)

    def without_empty_regions(self, inputs: np.ndarray) -> Self:
        """The regions that hold at least one row, fullest first, but no fewer of them than there are classes."""
        rows_held = self.membership(inputs).sum(axis=1)
        n_classes = self.shares.shape[1]
        n_kept = np.clip(np.count_nonzero(rows_held >= 1), n_classes, MAX_REGIONS)
        kept = np.argsort(-rows_held, kind="stable")[:n_kept]
        return replace(self, addresses=self.addresses[kept], shares=self.shares[kept])

    def without_plane(self, plane: int, inputs: np.ndarray) -> Self:
        """Drop a plane, and merge the regions that only it tells apart."""
        shortened = np.delete(self.addresses, plane, axis=1)
        addresses, merged_into = np.unique(shortened, axis=0, return_inverse=True)
        # The 1e-9 keeps the shares of an empty region from being 0 / 0.
        rows_held = self.membership(inputs).sum(axis=1)[:, None] + 1e-9
        counts = np.zeros((len(addresses), self.shares.shape[1]))
        np.add.at(counts, merged_into, self.shares * rows_held)
        return type(self)(
            planes=np.delete(self.planes, plane, axis=0),
            decay=np.delete(self.decay, plane, axis=0),
            addresses=addresses,
            shares=counts / counts.sum(axis=1, keepdims=True),
        )

    def gradient_and_counts(self, inputs: np.ndarray, class_weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the expected counts for a step of `refined`, computed together because they share work.

        Returns
        -------
        gradient : array of shape (planes, columns + 1)
            Of minus `log_likelihood`, by the planes.
        expected_counts : array of shape (regions, classes)
            The rows of each class that each region accounts for: the E step of expectation-maximisation.
        """
        membership = self.membership(inputs)
        shares = self.shares.astype(inputs.dtype)
        probabilities = shares.T @ membership
        # The chain rule. Each `by_` array is a derivative by that quantity, for every row.
        by_probability = class_weights / probabilities  # (classes, rows), of the log-likelihood itself
        by_region_logit = membership * (class_weights.sum(axis=0) - shares @ by_probability)  # (regions, rows)
        by_distance = self.addresses.T.astype(inputs.dtype) @ by_region_logit  # (planes, rows)
        gradient = by_distance @ inputs.T + self.decay * self.planes
        expected_counts = shares * (membership @ by_probability.T)
        return gradient, expected_counts

    def refined(self, inputs: np.ndarray, class_weights: np.ndarray, steps: int) -> Self:
        """Move the planes by Rprop and the shares by expectation-maximisation, in turn."""
        class_weights = class_weights.astype(inputs.dtype)
        may_move = self.planes != 0
        may_move[:, -1] = True
        # For speed, the columns that no plane weighs are set aside.
        is_used = may_move.any(axis=0)
        used_inputs = inputs[is_used]
        network = replace(self, planes=self.planes[:, is_used], decay=self.decay[:, is_used])

        rprop_step = rprop(may_move[:, is_used].astype(float))
        for _ in range(steps):
            gradient, expected_counts = network.gradient_and_counts(used_inputs, class_weights)
            counts = expected_counts.astype(float) + PRIOR_ROWS
            shares = counts / counts.sum(axis=1, keepdims=True)
            network = type(self)(network.planes + rprop_step(gradient), network.decay, network.addresses, shares)

        planes = np.zeros(self.planes.shape)
        planes[:, is_used] = network.planes
        return replace(self, planes=planes, shares=network.shares)


def _all_addresses(n_planes: int) -> np.ndarray:
    """Every combination of sides, (2 ** planes, planes)."""
    return np.array(list(product((False, True), repeat=n_planes)))


def _first_shares(votes: np.ndarray) -> np.ndarray:
    """Class shares, (regions, classes), that go almost wholly to the classes with the most votes in each region."""
    is_winner = votes == votes.max(axis=1, keepdims=True)
    n_winners = np.count_nonzero(is_winner, axis=1, keepdims=True)
    winners_shares = np.where(is_winner, (1 - FIRST_SMOOTHING) / n_winners, 0.0)
    return winners_shares + FIRST_SMOOTHING / votes.shape[1]
