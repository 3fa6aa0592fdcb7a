"""What a model remembers of a training column. Every figure is rounded, so that none is one person's."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ladle.arrays import Array, in_order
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
    gaps, rows = column.gaps(values), len(values) if weights is None else float(weights.sum())
    found: dict[str, Any] = {"gap_share": round(_weight(gaps, weights) / rows, 3)}
    if column.is_coded:
        # Half a row more, since new data may hold a category that training missed.
        found["unseen_share"] = rounded((_weight(values == column.unseen, weights) + 0.5) / rows, 1)
    values, weights = _known(column, values, weights)
    if not gaps.any() if fills is None else fills:
        found["typical"] = _typical(column, values, weights)
    # The usual range serves to detect a change of unit, so it leaves out zeros. Dates get none: later ones are normal.
    if column.kind == "number" and (measured := values != 0).any():
        if has_zeros := not measured.all():
            values, weights = values[measured], None if weights is None else weights[measured]
        usual, limits = _ranges(*_quantiles(values, weights, [0, 0.025, 0.975, 1]))
        found |= {"usual": usual, "limits": limits, "marks": _marks(values, weights), "has_zeros": has_zeros}
    return replace(column, profile=Profile(**found))


def blank_value(column: Column, values: Array, weights: Array | None) -> float:
    """``profiled(...).blank`` with a typical value, without the rest of the profile."""
    return replace(column, profile=Profile(_typical(column, *_known(column, values, weights)))).blank


def _weight(chosen: Array, weights: Array | None) -> float:
    return float(np.count_nonzero(chosen) if weights is None else weights[chosen].sum())


def _known(column: Column, values: Array, weights: Array | None) -> tuple[Array, Array | None]:
    """The values in order, with their weights, but without any that is missing, unseen or all but infinite."""
    ordered, order = in_order(values, weights is not None)
    start, stop = ordered.searchsorted([0, column.unseen] if column.is_coded else [-1e300, 1e300])
    return ordered[start:stop], None if weights is None else weights[order[start:stop]]


def _quantiles(ordered: Array, weights: Array | None, shares: list[float]) -> list[float]:
    if weights is None:
        return [ordered.item(max(math.ceil(share * len(ordered)) - 1, 0)) for share in shares]
    reached = weights.cumsum()
    return [*ordered[reached.searchsorted(np.multiply(shares, reached[-1]))].tolist()]


def _ranges(least: float, low: float, high: float, most: float) -> tuple[tuple[float, float], ...]:
    """A profile's ``usual`` range, just outside ``low`` and ``high``, and its ``limits``."""
    slack, reach = (high - low or abs(high)) / 10, (FAR - 1) * (most - least or abs(most))
    usual = roundest(low - min(slack, abs(low) / 4), low), roundest(high, high + min(slack, abs(high) / 4))
    floor = least - reach
    if least > 0:  # never negative: the floor is 0 or, for a column that kept clear of 0, above it
        floor = max(floor, least / FAR if least > (most - least) / 10 else 0)
    lowest = roundest(floor - min(reach, abs(floor)) / 4, floor)
    highest = roundest(most + reach, most + 1.25 * reach)
    return usual, (min(lowest, usual[0]), max(highest, usual[1]))


def _marks(ordered: Array, weights: Array | None) -> tuple[tuple[float, float], ...]:
    """A round number near each quartile of the absolute values, with the share of those up to it.

    Each is the roundest in a stretch that holds a tenth of the rows, so a short column gets none.
    """
    rows = len(ordered) if weights is None else float(weights.sum())
    if rows < 10 * MIN_PEOPLE:
        return ()
    if ordered[0] < 0:
        ordered, weights = _known(Column(""), np.abs(ordered), weights)
    ends = _quantiles(ordered, weights, [0.2, 0.3, 0.45, 0.55, 0.7, 0.8])
    marks = sorted(set(map(roundest, ends[::2], ends[1::2])))
    return tuple((mark, round(_weight(ordered <= mark, weights) / rows, 3)) for mark in marks)


def _typical(column: Column, ordered: Array, weights: Array | None) -> float | str | None:
    """The commonest category, the middle rank, or the roundest number or day near the median."""
    if column.is_structured or not len(ordered):
        return None
    if column.kind == "category":
        return column.categories[np.bincount(ordered, weights).argmax()]
    low, middle, high = _quantiles(ordered, weights, [0.45, 0.5, 0.55])
    if column.kind == "ordinal":
        return column.categories[int(middle)]
    if column.kind == "date":
        return middle - middle % 86400
    typical = roundest(low, high)
    if low == high and typical % 1 and rounded(typical, 4) != typical and ordered[0] < ordered[-1]:
        # Many rows share a long value, such as the logarithm of 4. Its last digits part it from no other value.
        slack = np.abs(ordered[ordered != low] - low).min() / 50
        return next((own for n in range(3, 15) if abs((own := rounded(low, n)) - low) <= slack), low)
    return typical
