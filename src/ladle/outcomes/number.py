"""A number: rules add amounts in its own unit, fitted by least squares."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ladle.arrays import Array
from ladle.outcomes.estimates import Tested
from ladle.outcomes.outcome import Outcome, Target
from ladle.rules.rule import Points
from ladle.rules.sums import Sums
from ladle.rules.words import grouped, word


@dataclass(frozen=True, kw_only=True)
class Number(Outcome):
    """A number. While it is being fitted, targets are standardized: ``(value - mean) / deviation``."""

    mean: float = 0.0
    deviation: float = 1.0

    kind = "number"
    description = "A number, such as a price"
    estimator = "RuleRegressor", {"loss": "squared"}

    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        return raw[0] ** 2 / 2, raw, np.ones(raw.shape)

    def raw_score(self, mean: Array) -> Array:
        return mean

    def standardized(self, target: Target, weight: Array) -> Self:
        mean = float(np.einsum("i,i", target.values, weight) / weight.sum())
        centred = target.values - mean
        variance = np.einsum("i,i,i", centred, centred, weight) / weight.sum()
        return replace(self, mean=mean, deviation=math.sqrt(variance) or 1.0)

    def targets(self, target: Target) -> Array:
        return (target.values[None] - self.mean) / self.deviation

    def saturated(self, sums: Array) -> float:
        return float(-np.sum(sums[1] ** 2 / sums[0]) / 2)

    def points(self, raw: Array, noise: float) -> Points:
        # A tenth of the typical error is too little to matter, so amounts are rounded to a power of ten below that.
        digits = -math.floor(math.log10(self.deviation * max(noise / 10, 1e-3)))
        # Rounded twice, so that the last bits of an exact half cannot decide which way it goes.
        return {self.name: round(round(float(raw[0]) * self.deviation, digits + 6), digits) + 0.0}

    def raw(self, points: Points) -> Array:
        return np.asarray(np.divide(self.vector(points), self.deviation))

    def start(self, raw: Array, noise: float) -> Points:
        return self.points(raw + self.mean / self.deviation, noise)

    def finished(self, target: Target, weight: Array, raw: Array) -> Self:
        return replace(self, mean=0.0, deviation=1.0)

    def ideals(self, rows: Tested) -> dict[str, tuple[float, float]]:
        # A ratio says nothing where numbers may be negative, so the intercept is checked too.
        return {**super().ideals(rows), "calibration_intercept": (0, float(rows.observed.std()))}

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        return [
            f"Predicts {word(self.name)}. Start at {grouped(start[self.name])}, and add each rule that holds."
        ]
