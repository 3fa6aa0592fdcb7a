"""Quantile cuts. A table may have thousands of short columns, too many for a dozen NumPy calls on each."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import kernel

SMALLEST_TAIL = 5


@kernel
def all_whole(values: Array) -> bool:
    for value in values:
        if value != np.floor(value):
            return False
    return True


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
