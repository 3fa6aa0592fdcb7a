"""Quantile cuts. A table may have thousands of short columns, too many for a dozen NumPy calls on each."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import kernel

SMALLEST_TAIL = 5


@kernel
def quantile_gaps(mass: Array, n_cuts: int, tails: bool) -> Array:
    """Whether to cut after each distinct value but the last, for bins of equal ``mass``.

    A very common value counts for one bin, and leaves the rest theirs. With ``tails``, the outermost bins
    are halved again and again, so that rare extremes can make a rule.
    """
    n = len(mass)
    chosen = np.zeros(n - 1, np.bool_)
    whole = largest = 0.0
    for i in range(n):
        whole, largest = whole + mass[i], max(largest, mass[i])
    total = cap = whole
    for _ in range(8):
        if min(cap, largest) <= total / (n_cuts + 1):
            break
        cap, total = total / (n_cuts + 1), 0.0
        for i in range(n):
            total += min(mass[i], cap)
    at, reached = 0, min(mass[0], cap)
    for cut in range(1, n_cuts + 1 if n > n_cuts + 1 else 0):
        target = cut * (total / (n_cuts + 1))
        while reached < target and at < n - 1:
            at += 1
            reached += min(mass[at], cap)
        is_past = at > 0 and reached - target > target - (reached - min(mass[at], cap))
        chosen[min(at - is_past, n - 2)] = True
    for i in range(n - 1 if n <= n_cuts + 1 else 0):
        chosen[i] = True

    size = whole / (n_cuts + 1) / 2
    for _ in range(7 * tails):
        for upper in range(2 * (size >= SMALLEST_TAIL)):
            at, reached = -1, 0.0
            while reached < size and at < n - 2:
                at += 1
                reached += mass[n - 1 - at if upper else at]
            chosen[n - 2 - at if upper else at] = True
        size /= 2
    return chosen


@kernel
def round_numbers(marks: Array) -> Array:
    """For each two neighbours in ``marks``, the roundest number above the first and up to the second.

    That is a multiple of the largest 10ᵏ or 5·10ᵏ, and of those the nearest to the middle.
    """
    found = marks[1:].copy()
    for i in range(len(found)):
        low, high = marks[i], marks[i + 1]
        size = max(abs(low), abs(high))
        if low < 0 <= high or not 1e-280 < size < np.inf:
            found[i] = 0.0 if low < 0 <= high else high
            continue
        top = int(np.floor(np.log10(size)))
        for trial in range(32):
            exponent, multiple = top - trial // 2, 1 if trial & 1 else 5
            power = 10.0 ** abs(exponent)
            step = multiple * power if exponent >= 0 else multiple / power
            # Just past the middle, so that a tie goes to the end that is allowed.
            units = np.floor((low / 2 + high / 2) / step + 0.500001) * multiple
            number = units * power if exponent >= 0 else units / power
            if low < number <= high:
                found[i] = number
                break
    return found
