"""Losses: all that the default learner knows of an outcome.

Each is the negative log likelihood of an exponential family in its natural parameter: ``cumulant(raw) - target · raw``.
That is linear in the target, so soft labels need nothing more, and rows with one score can be summed into one.
Arrays have shape (outputs, rows).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ladle.arrays import Array


@dataclass(frozen=True)
class Loss(ABC):
    """With one output a rule's points may have either sign. With more they are at least 0."""

    n_outputs: int = 1

    @abstractmethod
    def encode(self, y: Array) -> Array:
        """The targets of a context's ``y``."""

    @abstractmethod
    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        """The cumulant of each row, and its first and second derivative in each output: the mean and the variance."""

    @abstractmethod
    def link(self, mean: Array) -> Array:
        """The raw score that has this mean."""


class BinomialLoss(Loss):
    """Two classes. The score is the log odds of the second."""

    def encode(self, y: Array) -> Array:
        return y[None].astype(float)

    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        odds = np.exp(np.minimum(raw, 700))
        other = 1 / (1 + odds)
        mean = odds * other
        return -np.log(other[0]), mean, mean * other

    def link(self, mean: Array) -> Array:
        return np.asarray(np.log(mean / (1 - mean)))


class MultinomialLoss(Loss):
    """More classes, with an output for each."""

    def encode(self, y: Array) -> Array:
        return np.asarray(y == np.arange(self.n_outputs)[:, None], float)

    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        top = raw.max(axis=0)
        mean = np.exp(raw - top)
        total = mean.sum(axis=0)
        mean /= total
        return top + np.log(total), mean, mean * (1 - mean)

    def link(self, mean: Array) -> Array:
        return np.asarray(np.log(mean))


def class_loss(n_classes: int) -> Loss:
    return BinomialLoss() if n_classes == 2 else MultinomialLoss(n_classes)
