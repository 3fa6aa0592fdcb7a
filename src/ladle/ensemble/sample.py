"""The rows that one run of the loop is fitted to."""

from dataclasses import dataclass, field, replace

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.ensemble.loss import Loss
from ladle.kernels.cells import draw_rows

# The ridge on hard labels is about one row's worth of evidence: enough to keep a faultless rule's points finite.
RIDGE = 1.0


@dataclass(frozen=True, eq=False)
class Sample:
    """``real`` has each row's weight and then its weighted targets. ``fitted`` is the same, or has soft targets."""

    context: Context
    loss: Loss
    real: Array
    fitted: Array
    ridge: float = RIDGE
    # The columns that have been read for refining cuts.
    values: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, context: Context, loss: Loss, size: int) -> "Sample":
        """At most ``size`` rows with their own labels, those of rare classes being drawn more often.

        Weights are scaled to the effective sample size, so that chance gains as much as on that many people of one row.
        """
        rates = context.totals / context.totals.sum()
        squares = context.weight**2 / context.count
        if len(context) > size:
            rows, shares = draw_rows(context.weight * (1 / rates)[context.y], size)
            context, squares = context.subset(rows), squares[rows] / shares**2
            context = replace(context, weight=context.weight / shares, count=context.count / shares)
        squared_error = (1 - 2 * rates + rates @ rates)[context.y]
        noise = (squares * squared_error).sum()
        if context.person is not None:  # a person's errors add up before they are squared
            own = np.bincount(context.person, context.weight)
            by_class = (
                np.bincount(context.person, context.weight * (context.y == k)) - own * rate
                for k, rate in enumerate(rates)
            )
            noise = max(noise, sum(np.square(errors).sum() for errors in by_class))
        scale = round((context.weight * squared_error).sum() / noise, 9)
        context = replace(context, weight=context.weight * scale)
        real = np.vstack([context.weight, context.weight * loss.encode(context.y)])
        return cls(context, loss, real, real)

    def excess(self, covered: Array) -> Array:
        """For each output, the real target of the ``covered`` rows less what it would be at the mean."""
        sums, totals = np.einsum("ki,i->k", self.real, covered), self.real.sum(axis=1)
        return np.asarray(sums[1:] - sums[0] * totals[1:] / totals[0])
