"""What a model remembers of a training column. Every figure is rounded, so that none is one person's."""

import math
from dataclasses import replace

import numpy as np

from ladle.arrays import Array
from ladle.limits import MIN_PEOPLE
from ladle.numerals import rounded
from ladle.table.column import Column, Profile

# A number is far outside the training range if it is this many times beyond an end of it.
FAR = 3


def roundest(low: float, high: float) -> float:
    """The number from ``low`` to ``high`` that is a multiple of the largest 10ᵏ or 5·10ᵏ."""
    if low <= 0 <= high:
        return 0.0
    top = math.floor(math.log10(max(abs(low), abs(high))))
    for exponent in range(top, max(top - 17, -300), -1):
        for step in (10.0**exponent, 10.0**exponent / 2):
            number = round(round((low / 2 + high / 2) / step) * step, 1 - exponent)
            if low <= number <= high:
                return number
    return low


def profiled(
    column: Column, values: Array, weights: Array | None = None, fills: bool | None = None
) -> Column:
    """The column with the profile of ``values``, as ``read`` gave them.

    The profile has a typical value if ``fills`` is true or, by default, if the column has no gaps.
    """
    gaps = column.gaps(values)
    rows = len(values) if weights is None else weights.sum()
    profile = Profile(gap_share=round(float(np.average(gaps, weights=weights)), 3))
    known = ~gaps & (values != column.unseen) if column.is_coded else np.abs(values) < 1e300
    if column.is_coded:
        # Half a row more, since new data may hold a category that training missed.
        unseen = np.average(values == column.unseen, weights=weights) + 0.5 / rows
        profile = replace(profile, unseen_share=float(f"{unseen:.1g}"))
    if column.is_structured or not known.any():
        return replace(column, profile=profile)

    values, weights = values[known], None if weights is None else weights[known]
    if not gaps.any() if fills is None else fills:
        profile = replace(profile, typical=_typical(column, values, weights))
    # The usual range serves to detect a change of unit, so it leaves out zeros. Dates get none: later ones are
    # normal.
    if column.kind == "number" and (measured := values != 0).any():
        shares, weights = [0, 0.025, 0.975, 1], None if weights is None else weights[measured]
        least, low, high, most = _quantiles(values[measured], weights, shares)
        slack, reach = (high - low or abs(high)) / 10, (FAR - 1) * (most - least or abs(most))
        usual = (
            roundest(low - min(slack, abs(low) / 4), low),
            roundest(high, high + min(slack, abs(high) / 4)),
        )
        floor = least - reach
        if (
            least > 0
        ):  # a column that was never negative has its floor at 0 or, if it kept clear of 0, above it
            floor = max(floor, least / FAR if least > (most - least) / 10 else 0)
        lowest = roundest(floor - min(reach, abs(floor)) / 4, floor)
        highest = roundest(most + reach, most + 1.25 * reach)
        limits = min(lowest, usual[0]), max(highest, usual[1])
        marks = _marks(np.abs(values[measured]), weights)
        profile = replace(profile, usual=usual, limits=limits, marks=marks, has_zeros=not measured.all())
    return replace(column, profile=profile)


def _marks(sizes: Array, weights: Array | None) -> tuple[tuple[float, float], ...]:
    """A round number near each quartile, with the share of ``sizes`` up to it.

    Each is the roundest in a stretch that holds a tenth of the rows, so a short column gets none.
    """
    if (len(sizes) if weights is None else weights.sum()) < 10 * MIN_PEOPLE:
        return ()
    ends = _quantiles(sizes, weights, [0.2, 0.3, 0.45, 0.55, 0.7, 0.8])
    marks = sorted(set(map(roundest, ends[::2], ends[1::2])))
    return tuple((mark, round(float(np.average(sizes <= mark, weights=weights)), 3)) for mark in marks)


def _quantiles(values: Array, weights: Array | None, shares: list[float]) -> list[float]:
    if weights is None:  # sorting is faster than np.quantile's partitions
        places = np.ceil(np.multiply(shares, len(values))).astype(int).clip(1) - 1
        return [*np.sort(values)[places].tolist()]
    order = np.argsort(values)
    reached = weights[order].cumsum()
    return [*values[order[reached.searchsorted(np.multiply(shares, reached[-1]))]].tolist()]


def _typical(column: Column, values: Array, weights: Array | None) -> float | str:
    """The commonest category, the middle rank, or the roundest number or day near the median."""
    if column.kind == "category":
        return column.categories[np.bincount(values, weights).argmax()]
    low, middle, high = _quantiles(values, weights, [0.45, 0.5, 0.55])
    if column.kind == "ordinal":
        return column.categories[int(middle)]
    if column.kind == "date":
        return middle - middle % 86400
    typical = roundest(low, high)
    if (
        typical % 1
        and rounded(typical, 4) != typical
        and low == high
        and (others := values[values != low]).size
    ):
        # Many rows share a long value, such as the logarithm of 4. Its last digits part it from no other value.
        slack = np.abs(others - low).min() / 50
        return next((own for n in range(3, 15) if abs((own := rounded(low, n)) - low) <= slack), low)
    return typical
