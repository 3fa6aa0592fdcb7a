"""The constraints of a support set (Kuzmich et al., 2022, section 2.2), streamed over pairs of rows.

Two rows differ in a binary feature that is true of one and false of the other; a gap is neither.
Rows are sorted by class, and row x is paired with the ``starts[x]`` rows of earlier classes.
"""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import FULL, ONE, ZERO, popcount
from ladle.kernels.jit import kernel


@kernel
def count_unmet(
    true: Array, false: Array, starts: Array, rows: Array, chosen: Array, separation: int, shared: Array
) -> tuple[Array, Array]:
    """Count the pairs of ``rows`` that differ in fewer than ``separation`` of the ``chosen`` features.

    ``true`` and ``false`` have shape (words, features), with a bit for each row, so that 64 pairs are
    compared at once. Returns how many such pairs differ in each feature, and how many each row has.
    ``shared[w]`` says which of the first 64 chosen features are true of all the rows in word w, and which are false of
    all. A word is passed over if those alone separate it from a row, or from the row's whole word.
    """
    n_features = true.shape[1]
    by_feature, by_row = np.zeros(n_features, np.int64), np.zeros(len(rows), np.int64)
    is_true, is_false = np.empty(n_features, np.uint64), np.empty(n_features, np.uint64)
    # Each of a word's pairs has a binary counter, a digit in each plane, that overflows at the separation.
    n_planes = 0
    while 1 << n_planes < separation:
        n_planes += 1
    planes, preset = np.empty(n_planes, np.uint64), (1 << n_planes) - separation
    near, n_near = np.empty(len(true), np.int64), 0
    for at, x in enumerate(rows):
        if not at or x >> 6 != rows[at - 1] >> 6:
            all_true, all_false, n_near = shared[x >> 6, 0], shared[x >> 6, 1], 0
            for w in range((x >> 6) + 1):
                near[n_near] = w
                n_near += popcount((all_true & shared[w, 1]) | (all_false & shared[w, 0])) < separation
        own_true, own_false, bit = true[x >> 6], false[x >> 6], np.uint64(x & 63)
        for j in range(n_features):
            is_true[j], is_false[j] = ZERO - (own_true[j] >> bit & ONE), ZERO - (own_false[j] >> bit & ONE)
        first_true = first_false = ZERO
        for place, j in enumerate(chosen[:64]):
            first_true |= is_true[j] & ONE << np.uint64(place)
            first_false |= is_false[j] & ONE << np.uint64(place)
        for w in near[:n_near]:
            known = popcount((first_true & shared[w, 1]) | (first_false & shared[w, 0]))
            if known >= separation or 64 * w >= starts[x]:
                continue
            unmet = FULL >> np.uint64(max(64 * (w + 1) - starts[x], 0))
            for p in range(n_planes):
                planes[p] = FULL if preset >> p & 1 else ZERO
            for j in chosen:
                carry = (is_true[j] & false[w, j]) | (is_false[j] & true[w, j])
                for p in range(n_planes):
                    planes[p], carry = planes[p] ^ carry, planes[p] & carry
                unmet &= ~carry
                if not unmet:
                    break
            if unmet:
                by_row[at] += popcount(unmet)
                for j in range(n_features):
                    differ = (is_true[j] & false[w, j]) | (is_false[j] & true[w, j])
                    by_feature[j] += popcount(unmet & differ)
    return by_feature, by_row
