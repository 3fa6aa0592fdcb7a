"""How often each band of scores occurred in training, and how its rows turned out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.limits import MIN_PEOPLE
from ladle.numerals import digits_to_show, grouped, rounded

STORED_BANDS = 100


class Band(NamedTuple):
    """The rows whose scores run from ``low`` to ``high``, with the means of what was observed and expected."""

    low: float
    high: float
    rows: int
    observed: float
    expected: float

    @property
    def name(self) -> str:
        ends = (grouped(end, digits=digits_to_show(end, self.high - self.low, 3)) for end in self[:2])
        return " to ".join(dict.fromkeys(ends))


def tally(keys: Array, count: Array, observed: Array, expected: Array) -> Array:
    """A row for each distinct score. Its columns are those of a ``Band``, but hold sums in place of means."""
    distinct, inverse = np.unique(keys, return_inverse=True)
    sums = (np.bincount(inverse, count * per_row) for per_row in (1, observed, expected))
    return np.column_stack([distinct, distinct, *sums])


def banded(tallies: Iterable[Array], most: int = STORED_BANDS) -> tuple[Band, ...]:
    """Neighbouring scores joined into bands of about equal size, none of under five rows."""
    table = np.vstack([*tallies])
    table = table[np.argsort(table[:, 0], kind="stable")]
    reached, starts = np.append(0, table[:, 2].cumsum()), [0]
    size = max(reached[-1] / most, MIN_PEOPLE)
    # Where the next band starts, if one starts at each line of the table. Equal scores stay together.
    last = reached[1:-1].searchsorted(reached[:-1] + size - 1e-6)
    following = table[:, 0].searchsorted(table[last, 0], "right")
    while reached[-1] - reached[following[starts[-1]]] >= max(size / 2, MIN_PEOPLE):
        starts.append(following[starts[-1]])
    lows, highs = table[starts, 0].tolist(), np.maximum.reduceat(table[:, 1], starts).tolist()
    sums = np.add.reduceat(table[:, 2:], starts)
    step = float(np.ptp(sums[:, 1:] / sums[:, :1])) / 10
    return tuple(
        Band(low, high, round(rows), *(rounded(total / rows, 4, step) for total in totals))
        for low, high, (rows, *totals) in zip(lows, highs, sums.tolist(), strict=True)
    )


def coarse(bands: Sequence[Band], most: int = 10) -> tuple[Band, ...]:
    table = np.array([(*band[:3], band.rows * band.observed, band.rows * band.expected) for band in bands])
    return banded([table], most) if bands else ()
