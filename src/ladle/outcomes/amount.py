"""An amount, such as a price or a claim: rules multiply, as in Tweedie's regression with a log link."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ladle.arrays import Array
from ladle.outcomes import estimates
from ladle.outcomes.count import Count
from ladle.outcomes.estimates import Estimate, Tested
from ladle.outcomes.outcome import Target
from ladle.rules.rule import Points


@dataclass(frozen=True, kw_only=True)
class Amount(Count):
    """An amount, which may be 0. Its variance is taken to grow as its mean to the power 1.5.

    While it is being fitted, targets are divided by their ``mean``.
    """

    mean: float = 1.0

    kind = "amount"
    description = "An amount, such as a price or a claim, which rules multiply"
    estimator = "RuleRegressor", {"loss": "tweedie"}
    points_prompt = "It multiplies the amount by"

    def likelihood(self, raw: Array) -> tuple[Array, Array, Array, Array, Array | None]:
        root = np.exp(raw.clip(-300, 300) / 2)
        return 2 * root[0], -2 / root, root**2, root**2, 1 / root

    def saturated(self, sums: Array) -> float:
        return float(4 * np.sqrt(sums[0] * sums[1]).sum())

    def standardized(self, target: Target, weight: Array) -> Self:
        exposure = self.exposure(target.actual)
        mean = weight @ target.values / (weight.sum() if exposure is None else weight @ exposure)
        return replace(self, mean=float(f"{mean:.9g}") or 1.0)

    def targets(self, target: Target) -> Array:
        return target.values[None] / self.mean

    def start(self, raw: Array, noise: float) -> Points:
        return super().start(raw + np.log(self.mean), noise)

    def finished(self, target: Target, weight: Array, raw: Array) -> Self:
        return replace(self, mean=1.0)

    def deviances(self, observed: Array, expected: Array) -> Array:
        return np.asarray(4 * (np.sqrt(observed) - np.sqrt(expected)) ** 2 / np.sqrt(expected))

    def leading_figures(self, folds: Sequence[Tested], main: tuple[float, Array]) -> dict[str, Estimate]:
        rows, figures = Tested.pooled(folds), super().leading_figures(folds, main)
        if rows.observed.min() > 0:
            figures["mape"] = estimates.mean(np.abs(rows.expected / rows.observed - 1), rows.units, 0)
        return figures
