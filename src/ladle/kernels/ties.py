"""Comparisons that do not depend on the last bits of a score.

NumPy's ``exp`` and ``log``, BLAS and LAPACK round differently on different processors, so scores that are equal in
exact arithmetic, such as those of a column and its copy, may come out in either order. Scores within ``TOLERANCE`` are
therefore tied, and the first of them wins.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from ladle.arrays import Array
from ladle.kernels.jit import kernel

# Absolute for scores below 1, and relative above. Rounding errors are some thousands of times smaller.
DIGITS = 9
TOLERANCE = 10.0**-DIGITS


def exceeds(score: Any, other: Any) -> Any:
    """``score > other`` by more than the tolerance. It takes numbers or arrays, and kernels can call it."""
    return score - TOLERANCE * (1 + abs(score)) > other


register_jitable(exceeds)


@kernel
def first_best(scores: Array) -> int:
    """``argmax``, with ties going to the first."""
    top, best = scores.max(), 0
    while exceeds(top, scores[best]):
        best += 1
    return best


def dense_ranks(scores: Array) -> Array:
    """0 for the highest score and those tied with it, 1 for the next, and so on."""
    order, ranks = np.argsort(-scores), np.zeros(len(scores), np.int64)
    ranks[order[1:]] = exceeds(scores[order[:-1]], scores[order[1:]]).cumsum()
    return ranks


def descending(scores: Array) -> Array:
    """The positions of the scores from the highest to the lowest. Tied scores keep their order."""
    return np.argsort(dense_ranks(scores), kind="stable")


def rounded(values: Any, digits: int = 0) -> Any:
    """``np.round``, except that a value within the tolerance of a half is rounded as an exact half is."""
    return np.round(np.round(values, digits + DIGITS), digits)
