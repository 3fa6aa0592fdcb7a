"""Streaming over pairs of rows of different classes, to find those that a set of features fails to separate."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import popcount
from ladle.kernels.jit import kernel


@kernel
def unseparated(
    true: Array,
    false: Array,
    chosen_true: Array,
    chosen_false: Array,
    rows: Array,
    others: Array,
    separation: int,
    quota: int,
) -> tuple[Array, Array]:
    """Pairs of one of ``rows`` and one of ``others`` that differ in fewer chosen features than they could.

    ``true`` and ``false`` hold each row's binary features as bits, and the ``chosen`` arrays likewise
    for the chosen features alone. Returns up to ``quota`` such pairs for a row, and the pairs met that
    all the features together cannot separate as far as ``separation``, counted by row.
    """
    pairs = np.empty((len(rows) * quota, 2), np.int64)
    inseparable = np.zeros(len(rows), np.int64)
    size = 0
    for a in range(len(rows)):
        x, room = rows[a], quota
        at = x * 7919 % len(others)  # rows start at different places, so the sample is spread out
        for _ in range(len(others)):
            at = at + 1 if at + 1 < len(others) else 0
            y = others[at]
            differ = 0
            for w in range(chosen_true.shape[1]):
                differ += popcount(
                    (chosen_true[x, w] & chosen_false[y, w]) | (chosen_false[x, w] & chosen_true[y, w])
                )
            if differ >= separation:
                continue
            could = 0
            for w in range(true.shape[1]):
                could += popcount((true[x, w] & false[y, w]) | (false[x, w] & true[y, w]))
            inseparable[a] += could < separation
            if differ < could:
                pairs[size, 0], pairs[size, 1] = x, y
                size += 1
                room -= 1
                if not room:
                    break
    return pairs[:size], inseparable
