"""Losses: all that the default learner knows of an outcome.

Each is the negative log likelihood of an exponential family in its natural parameter: ``cumulant(raw) - target · raw``.
That is linear in the target, so soft labels need nothing more, and rows with one score can be summed into one.
Arrays have shape (outputs, rows).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.model.measures import cumulative_hazard


@dataclass(frozen=True)
class Loss(ABC):
    """With one output a rule's points may have either sign. With more they are at least 0.

    The outcome is ``origin`` plus ``unit`` times its target.
    """

    n_outputs: int = 1
    origin: float = 0.0
    unit: float = 1.0

    # Whether the noise about the mean is unknown, and shrinks as rules are added.
    has_dispersion: ClassVar[bool] = False

    def values(self, context: Context) -> Array:
        return context.labels.outcome

    def encode(self, context: Context) -> Array:
        """The targets."""
        return (self.values(context)[None] - self.origin) / self.unit

    def exposure(self, context: Context, raw: Array | None = None) -> Array | None:
        """What each row's mean is multiplied by, if anything, given the scores so far."""
        return None

    def saturated(self, per_row: Array) -> float:
        """The least loss that any scores could give these weights and weighted targets."""
        return 0.0

    @abstractmethod
    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        """The cumulant of each row, and its first and second derivative in each output: the mean and the variance."""

    @abstractmethod
    def link(self, mean: Array) -> Array:
        """The raw score that has this mean."""


class BinomialLoss(Loss):
    """Two classes. The score is the log odds of the second."""

    def values(self, context: Context) -> Array:
        return context.y

    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        odds = np.exp(np.minimum(raw, 700))
        other = 1 / (1 + odds)
        mean = odds * other
        return -np.log(other[0]), mean, mean * other

    def link(self, mean: Array) -> Array:
        return np.asarray(np.log(mean / (1 - mean)))


class MultinomialLoss(Loss):
    """More classes, with an output for each."""

    def encode(self, context: Context) -> Array:
        return np.asarray(context.y == np.arange(self.n_outputs)[:, None], float)

    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        top = raw.max(axis=0)
        mean = np.exp(raw - top)
        total = mean.sum(axis=0)
        mean /= total
        return top + np.log(total), mean, mean * (1 - mean)

    def link(self, mean: Array) -> Array:
        return np.asarray(np.log(mean))


class SquaredLoss(Loss):
    """A number, in standard deviations from its mean."""

    has_dispersion = True

    def saturated(self, per_row: Array) -> float:
        return float(-np.sum(per_row[1] ** 2 / per_row[0]) / 2)

    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        return raw[0] ** 2 / 2, raw, np.ones(raw.shape)

    def link(self, mean: Array) -> Array:
        return mean


class PoissonLoss(Loss):
    """A count. The score is the logarithm of its rate."""

    has_dispersion = True

    def saturated(self, per_row: Array) -> float:
        return float(np.sum(per_row[1] * (1 - np.log(per_row[1] / per_row[0] + 1e-300))))

    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        mean = np.exp(np.minimum(raw, 300))
        return mean[0], mean, mean

    def link(self, mean: Array) -> Array:
        return np.asarray(np.log(mean))


class CoxLoss(PoissonLoss):
    """A time to an event: a count of 0 or 1, whose exposure is the cumulative baseline hazard at that time."""

    has_dispersion = False

    def encode(self, context: Context) -> Array:
        return np.asarray(context.labels.events, float)[None]

    def exposure(self, context: Context, raw: Array | None = None) -> Array:
        risks = context.weight * (1 if raw is None else np.exp(raw))
        hazard = cumulative_hazard(context.time_ranks, context.weight * context.labels.strata, risks)
        return np.asarray(np.maximum(hazard, 1e-9 * hazard[-1]).take(context.time_ranks))


def class_loss(n_classes: int) -> Loss:
    return BinomialLoss() if n_classes == 2 else MultinomialLoss(n_classes)


def loss_of(context: Context) -> Loss:
    if context.n_classes > 1:
        return class_loss(context.n_classes)
    if context.task != "number":
        return PoissonLoss() if context.task == "count" else CoxLoss()
    values, weight = context.labels.outcome, context.weight
    mean = np.einsum("i,i", values, weight) / weight.sum()
    values -= mean  # in its own copy, as a large table has no room for another
    return SquaredLoss(1, mean, np.sqrt(np.einsum("i,i,i", values, values, weight) / weight.sum()) or 1.0)
