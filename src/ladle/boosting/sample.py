"""The rows that one run of the loop is fitted to."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.kernels.design import scatter
from ladle.kernels.sampling import draw_rows
from ladle.outcomes.outcome import Outcome, Tuning
from ladle.table.column import Column

# The ridge on hard labels is about one row's worth of evidence: enough to keep a faultless rule's points finite.
RIDGE = 1.0


@dataclass(frozen=True, eq=False)
class Sample:
    """``real`` has each row's weight and then its weighted targets. ``fitted`` is the same, or has soft targets."""

    context: Context
    outcome: Outcome
    real: Array
    fitted: Array
    copies: Array  # how many independent rows each row stands for
    ridge: float = RIDGE
    # What the weights were multiplied by, and the least loss that any scores could have.
    scale: float = 1.0
    saturated: float = 0.0
    # The share of each fitted label that is the row's real one.
    own_label: float = 1.0
    # The columns that have been read for refining cuts.
    values: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, context: Context, outcome: Outcome, size: int) -> "Sample":
        """At most ``size`` rows with their own labels, those of rare classes or events being drawn more often.

        Weights are scaled to the effective sample size: by the gradient's variance under the loss, over its real
        variance. Chance then gains about as much on any table.
        """
        copies = np.ones(len(context)) if context.has_people else context.count
        if len(context) > size:
            strata = context.target.strata
            totals = np.bincount(strata, context.weight)[strata]
            rows, shares = draw_rows(np.divide(context.weight, totals, out=totals), size)
            context, copies = context.subset(rows), copies[rows]
            context = replace(context, weight=context.weight / shares, count=context.count / shares)
        real = outcome.row_sums(context.target, context.weight)
        totals = real.sum(axis=1, keepdims=True)
        noise = np.sum(np.square(_excess(real)) / copies)
        variance = totals[0, 0] * outcome.moments(outcome.raw_score(totals[1:] / totals[0]))[2].sum()
        scale = float(f"{variance / noise:.9g}") if noise > 1e-12 * variance else 1.0
        real *= scale
        context = replace(context, weight=context.weight * scale)
        return cls(context, outcome, real, real, copies, RIDGE, scale, outcome.saturated(real))

    @cached_property
    def tuning(self) -> Tuning:
        """The outcome's settings. A fragment is in few rows, so even a sound rule on one explains little."""
        usual = self.outcome.tuning
        if self.context.has_fragments:
            return usual._replace(rule_share=usual.rule_share / 3, is_thorough=True)
        return usual

    def reweighted(self, factors: Array | None) -> "Sample":
        """The sample with each row's sums multiplied by its factor, if there are any."""
        if factors is None:
            return self
        real = self.real * factors
        return replace(self, real=real, fitted=real if self.fitted is self.real else self.fitted * factors)

    def loss(self, raw: Array) -> float:
        """The loss of these raw scores on the real labels."""
        cumulant, natural, *_ = self.outcome.likelihood(raw)
        return float(self.real[0] @ cumulant - np.vdot(self.real[1:], natural) - self.saturated)

    def column_values(self, column: Column) -> Array:
        if column.name not in self.values:
            self.values[column.name] = self.context.values(column)
        return self.values[column.name]

    @cached_property
    def excess(self) -> Array:
        return _excess(self.real)

    def dispersion(self, mean: Array, variance: Array) -> float:
        """The ``scatter`` of the real labels, or 1 for an outcome whose mean settles its variance."""
        return scatter(self.real, self.copies, mean, variance) if self.outcome.has_dispersion else 1.0


def _excess(real: Array) -> Array:
    """Each row's real targets, less what they would be at the mean."""
    totals = real.sum(axis=1, keepdims=True)
    return np.asarray(real[1:] - real[0] * (totals[1:] / totals[0]))
