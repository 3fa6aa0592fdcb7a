"""A count: rules multiply the expected count, as in Poisson's regression."""

import math
from dataclasses import dataclass

import numpy as np

from ladle.arrays import Array
from ladle.outcomes.outcome import Outcome
from ladle.rules.formula import Formula
from ladle.rules.rule import Points
from ladle.rules.sums import Sums
from ladle.rules.words import grouped, word


def poisson_moments(raw: Array) -> tuple[Array, Array, Array]:
    mean = np.exp(np.minimum(raw, 300))
    return mean[0], mean, mean


def poisson_saturated(sums: Array) -> float:
    return float(np.sum(sums[1] * (1 - np.log(sums[1] / sums[0] + 1e-300))))


@dataclass(frozen=True, kw_only=True)
class Count(Outcome):
    """A count. Its score is the logarithm, to base 2, of the product of the factors."""

    kind = "count"
    description = "A count, such as visits in a year"
    estimator = "RuleRegressor", {"loss": "poisson"}
    least = 0
    multiplies = True
    unit = "log₂ of the rate"
    points_prompt = "It multiplies the count by"

    moments = staticmethod(poisson_moments)
    saturated = staticmethod(poisson_saturated)

    def raw_score(self, mean: Array) -> Array:
        return np.asarray(np.log(mean))

    def points(self, raw: Array, noise: float) -> Points:
        factor = math.exp(raw[0])
        return {self.name: float(f"{factor:.{3 if factor > 1 else 2}g}")}

    def raw(self, points: Points) -> Array:
        return np.asarray(np.log([points[self.name]]))

    def start(self, raw: Array, noise: float) -> Points:
        return {self.name: float(f"{math.exp(raw[0]):.3g}")}

    def vector(self, points: Points) -> list[float]:
        return [math.log2(points[self.name])]

    def divisor(self, vectors: list[list[float]]) -> int:
        return 10**12

    def prediction_formula(self) -> Formula:
        return "exp2", ("score", 0)

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        first = grouped(start[self.name])
        return [
            f"The expected count of {word(self.name)}. Start at {first}, and multiply by each rule that holds."
        ]
