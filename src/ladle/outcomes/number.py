"""A number: rules add amounts in its own unit, fitted by least squares."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ladle.arrays import Array
from ladle.errors import Note, excerpt, setting
from ladle.numerals import grouped
from ladle.outcomes.estimates import Tested
from ladle.outcomes.outcome import Outcome, Target
from ladle.rules.formula import Formula
from ladle.rules.rule import Points
from ladle.rules.sums import Sums
from ladle.rules.words import word

# A target whose skewness is over this is better fitted as an amount.
VERY_SKEWED = 1.5


@dataclass(frozen=True, kw_only=True)
class Number(Outcome):
    """A number. While it is being fitted, targets are standardized: ``(value - mean) / deviation``.

    If no training value was negative, it ``is_floored``: a total below 0 predicts 0.
    """

    mean: float = 0.0
    deviation: float = 1.0
    is_floored: bool = False

    kind = "number"
    description = "A number, such as a price"
    estimator = "RuleRegressor", {"loss": "squared"}

    def prepared(self, target: Target, count: Array | None, row_names: Any) -> tuple[Target, list[str]]:
        target, notes = super().prepared(target, count, row_names)
        values, weights = target.values[:100_000], None if count is None else count[:100_000]
        centred = values - np.average(values, weights=weights)
        variance, third = (np.average(centred**power, weights=weights) for power in (2, 3))
        if values.min() >= 0 and third > VERY_SKEWED * variance**1.5 and len(np.unique(values)) > 20:
            advice = f"Rules that multiply often suit such an amount better: {setting('loss', 'tweedie')}."
            text = f"Target {excerpt(self.name)} is very skewed and never negative. {advice}"
            notes.append(Note("data", text))
        return target, notes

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
        # The start's error is in every prediction, so it gets up to two more digits to come within 1%.
        raw = raw + self.mean / self.deviation
        starts = (self.points(raw, noise / finer) for finer in (1, 10))
        near = (own for own in starts if abs(self.raw(own)[0] - raw[0]) <= abs(raw[0]) / 100)
        return next(near, self.points(raw, noise / 100))

    def finished(self, target: Target, weight: Array, raw: Array) -> Self:
        return replace(self, mean=0.0, deviation=1.0, is_floored=bool(target.actual.min() >= 0))

    def ideals(self, rows: Tested) -> dict[str, tuple[float, float]]:
        # A ratio says nothing where numbers may be negative, so the intercept is checked too.
        return {**super().ideals(rows), "calibration_intercept": (0, float(rows.observed.std()))}

    def prediction_formula(self) -> Formula:
        return ("case", ("ge", ("score", 0), 0), ("score", 0), 0) if self.is_floored else ("score", 0)

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        floor = " A total below 0 counts as 0." if self.is_floored and sums.reach()[0] < 0 else ""
        return [
            f"Predicts {word(self.name)}. Start at {grouped(start[self.name])}, and add each rule that holds.{floor}"
        ]
