"""Slopes before they have round steps: their values, and the best one in a feature's histogram."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import kernel
from ladle.kernels.ties import exceeds

# A slope starts and ends at one of at most about this many bins.
KNOTS = 24


@kernel
def per_unit(centres: Array, first: int, last: int) -> float:
    """How fast a slope rises in the design.

    It runs from 0 up to between 1 and 2, by the share of the bins that it spans. It then varies about as much as a
    condition does, so one ridge suits both.
    """
    return float((1 + (last - first) / (len(centres) - 1)) / (centres[last] - centres[first]))


@kernel
def slope_table(centres: Array, first: int, last: int) -> Array:
    """A slope's value for each code."""
    table, rise = np.zeros(256, np.float32), per_unit(centres, first, last)
    for code in range(first, len(centres)):
        table[code] = (centres[min(code, last)] - centres[first]) * rise
    return table


@kernel
def best_slope(
    sums: Array, centres: Array, taken: Array, per_hessian: Array, ridge: float, sign: float, gains: Array
) -> tuple[float, int, int]:
    """The gain, first bin and last bin of the best slope. ``gains`` is scratch space with a place for each bin.

    ``sums`` is the feature's cumulative histogram, laid out as in ``beam``, and ``centres`` has a value for each bin.
    ``taken[b]`` numbers the model's slope that runs from bin b to the next, or is 0. A new slope lies outside those,
    or within one and at one of its ends. Unless ``sign`` is 0, the slope's points must have that sign. A slope spans
    a quarter of the bins or more, since a shorter one is better said by a cut.
    """
    top, outputs, stride = len(sums) - 1, len(per_hessian), len(sums) // KNOTS + 1
    best, best_first, best_last = -np.inf, 0, 0
    for first in range(0, top - 1, stride):
        end = first
        while end < top and taken[end] == taken[first]:
            end += 1
            gains[end] = 0.0
        for k in range(outputs):
            # The slope's value z rises by the distance between two centres for all the rows above the lower one.
            zg = zh = zzh = z = 0.0
            for last in range(first + 1, end + 1):
                rise = centres[last] - centres[last - 1]
                above = sums[top, 1 + outputs + k] - sums[last - 1, 1 + outputs + k]
                zg += rise * (sums[top, 1 + k] - sums[last - 1, 1 + k])
                zh += rise * above
                zzh += rise * (2 * z + rise) * above
                z += rise
                if last % stride == 0 or last == end:
                    spread = zzh - zh * zh * per_hessian[k] + ridge * (z * top / (top + last - first)) ** 2
                    gains[last] += -np.inf if sign * zg > 0 else zg * zg / (2 * spread + 1e-300)
        is_inside = first > 0 and taken[first] > 0 and taken[first - 1] == taken[first]
        for last in range(max(end if is_inside else 0, first + max(len(sums) // 4, 2)), end + 1):
            is_new = is_inside or not taken[first] or last < end
            if is_new and (last % stride == 0 or last == end) and exceeds(gains[last], best):
                best, best_first, best_last = gains[last], first, last
    return best, best_first, best_last
