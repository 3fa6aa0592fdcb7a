"""A count: rules multiply the expected count, as in Poisson's regression."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.errors import excerpt
from ladle.numerals import grouped, rounded
from ladle.outcomes import estimates
from ladle.outcomes.estimates import Estimate, Tested
from ladle.outcomes.outcome import Outcome, Target
from ladle.rules.formula import Formula
from ladle.rules.rule import Points
from ladle.rules.sums import Sums
from ladle.rules.words import word
from ladle.table.cells import refuse_cell
from ladle.table.kinds import column_name
from ladle.table.measurements import gap_codes, read_exposures
from ladle.table.table import Table


class PoissonLoss:
    """The loss of counts and of times to an event. The raw score is the logarithm of the mean."""

    def moments(self, raw: Array) -> tuple[Array, Array, Array]:
        mean = np.exp(np.minimum(raw, 300))
        return mean[0], mean, mean

    def raw_score(self, mean: Array) -> Array:
        return np.asarray(np.log(mean))

    def saturated(self, sums: Array) -> float:
        return float(np.sum(sums[1] * (1 - np.log(sums[1] / sums[0] + 1e-300))))


def _decimals(noise: float) -> int:
    """The decimals that give a factor to a tenth of ``noise``, which is the typical error as a share of the mean."""
    return min(-math.floor(math.log10(noise / 10)), 11) if noise > 0 else 0


@dataclass(frozen=True, kw_only=True)
class Count(PoissonLoss, Outcome):
    """A count. Its score is the logarithm, to base 2, of the product of the factors.

    ``per`` names the column of exposures, if there is one. The factors then give a rate, and ``actual`` has each row's
    count and its exposure.
    """

    per: str | None = None

    kind = "count"
    description = "A count, such as visits in a year"
    estimator = "RuleRegressor", {"loss": "poisson"}
    options = ("exposure",)
    least = 0
    multiplies = True
    doubling = 1  # the score is a logarithm to base 2
    unit = "log₂ of the rate"
    points_prompt = "It multiplies the count by"

    @property
    def exposed_by(self) -> str | None:
        return self.per

    def settled(self, target: Target, table: Table, options: Mapping[str, Any]) -> Target:
        name = self.per if options.get("exposure") is None else column_name(options["exposure"])
        if name is None or target.actual.ndim > 1:
            return target
        exposure = read_exposures(table, name := table.index.require(name, "for the exposure"))
        if (faulty := (exposure == 0) & (target.actual > 0)).any():
            problem = f"is no exposure, and yet {excerpt(self.name)} is above 0."
            refuse_cell(table[name], name, faulty, problem)
        return Target(replace(self, per=self.per or name), np.column_stack([target.actual, exposure]))

    def amounts(self, actual: Array, label: int) -> Array:
        return actual[:, 0] if self.per else actual

    def exposure(self, actual: Array) -> Array | None:
        return np.maximum(actual[:, 1], 1e-12 * actual[:, 1].max()) if self.per else None

    def prepared(self, target: Target, count: Array | None, row_names: Any) -> tuple[Target, list[str]]:
        if self.per:  # a count may be huge only because its exposure is, so none is winsorized
            return target, [*gap_codes(target.values, self.name)]
        return super().prepared(target, count, row_names)

    def noise(self, error: float, observed: Array, weight: Array | None = None) -> float:
        mean = float(np.average(observed, weights=weight))
        deviation = math.sqrt(np.average((observed - mean) ** 2, weights=weight))
        # The floor keeps the factors of an exact fit short.
        return max(error, deviation / 20) / (mean or 1.0)

    def points(self, raw: Array, noise: float) -> Points:
        # A factor near 1, as for each step of a slope, needs a third decimal to keep its effect.
        factor, digits = math.exp(raw[0]), max(_decimals(noise), 3 if abs(raw[0]) < 0.1 else 2)
        return {self.name: rounded(factor, digits + (factor > 1))}

    def start(self, raw: Array, noise: float) -> Points:
        return {self.name: rounded(math.exp(raw[0]), max(3, _decimals(noise) + 1))}

    def vector(self, points: Points) -> list[float]:
        return [math.log2(points[self.name])]

    def divisor(self, vectors: list[list[float]]) -> int:
        return 10**12

    def prediction_formula(self) -> Formula:
        return "exp2", ("score", 0)

    def deviances(self, observed: Array, expected: Array) -> Array:
        log_ratio = np.log(np.maximum(observed, 1e-300) / expected)
        return np.asarray(2 * (observed * log_ratio - observed + expected))

    def further_figures(self, rows: Tested, main: Estimate) -> dict[str, Estimate]:
        deviance = estimates.mean(self.deviances(rows.observed, rows.expected.clip(1e-12)), rows.units, 0)
        figures = {"deviance": deviance, **super().further_figures(rows, main)}
        if self.per:  # the line is fitted to the rates, since the exposure's own slope is 1 by definition
            exposure = rows.actual[:, 1]
            rates = np.log((rows.expected / exposure.clip(1e-300)).clip(1e-12))
            figures |= estimates.line_figures(self.moments, rates, rows.observed, rows.units, exposure)
        return figures

    @property
    def ratio_name(self) -> str:
        return "rate ratio" if self.per else "ratio of means"

    @property
    def headings(self) -> tuple[str, str]:
        return "times", "rate" if self.per else "mean"

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        first, last = grouped(start[self.name]), f" Then multiply by {word(self.per)}." if self.per else ""
        what = f"The expected {self.kind} of {word(self.name)}."
        return [f"{what} Start at {first}, and multiply by each rule that holds.{last}"]
