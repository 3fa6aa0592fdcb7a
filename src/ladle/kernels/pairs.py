"""The constraints of a support set (Kuzmich et al., 2022, section 2.2), streamed over pairs of rows.

Two rows differ in a binary feature that is true of one and false of the other; a gap is neither.
Rows are sorted by class, and row x is paired with the ``starts[x]`` rows of earlier classes.
"""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import FULL, ONE, ZERO, popcount
from ladle.kernels.jit import inline_kernel, kernel


@kernel
def shared_features(true: Array, false: Array, chosen: Array) -> Array:
    """Which of the first 64 ``chosen`` features are true, and which false, of all the rows in a run of words.

    The runs form a binary tree: node 1 is all words, node n has the halves 2n and 2n + 1, and the second half of the
    nodes are single words.
    """
    leaves = 1
    while leaves < len(true):
        leaves *= 2
    shared = np.zeros((2 * leaves, 2), np.uint64)
    for w in range(len(true)):
        for place, j in enumerate(chosen[:64]):
            shared[leaves + w, 0] |= np.uint64(true[w, j] == FULL) << np.uint64(place)
            shared[leaves + w, 1] |= np.uint64(false[w, j] == FULL) << np.uint64(place)
    for node in range(leaves - 1, 0, -1):
        for side in range(2):
            shared[node, side] = shared[2 * node, side] & shared[2 * node + 1, side]
    return shared


@inline_kernel
def _next_word(shared: Array, word: int, end: int, true: np.uint64, false: np.uint64, separation: int) -> int:
    """The first word from this one on, or ``end`` or more, that ``shared`` does not show to be separated from a row."""
    node, span = len(shared) // 2 + word, 1
    while word < end:
        if popcount((true & shared[node, 1]) | (false & shared[node, 0])) >= separation:
            node, word = node + 1, word + span
            while not node & 1:
                node, span = node // 2, span * 2
        elif span > 1:
            node, span = node * 2, span // 2
        else:
            break
    return word


@kernel
def count_unmet(
    true: Array, false: Array, starts: Array, rows: Array, chosen: Array, separation: int, shared: Array
) -> tuple[Array, Array]:
    """Count the pairs of ``rows`` that differ in fewer than ``separation`` of the ``chosen`` features.

    ``true`` and ``false`` have shape (words, features), with a bit for each row, so that 64 pairs are
    compared at once. Returns how many such pairs differ in each feature, and how many each row has.
    ``shared`` is from ``shared_features``.
    """
    n_features = true.shape[1]
    by_feature, by_row = np.zeros(n_features, np.int64), np.zeros(len(rows), np.int64)
    is_true, is_false = np.empty(n_features, np.uint64), np.empty(n_features, np.uint64)
    # Each of a word's pairs has a binary counter, a digit in each plane, that overflows at the separation.
    n_planes = 0
    while 1 << n_planes < separation:
        n_planes += 1
    planes, preset = np.empty(n_planes, np.uint64), (1 << n_planes) - separation
    for at, x in enumerate(rows):
        own_true, own_false, bit = true[x >> 6], false[x >> 6], np.uint64(x & 63)
        for j in range(n_features):
            is_true[j], is_false[j] = ZERO - (own_true[j] >> bit & ONE), ZERO - (own_false[j] >> bit & ONE)
        first_true = first_false = ZERO
        for place, j in enumerate(chosen[:64]):
            first_true |= is_true[j] & ONE << np.uint64(place)
            first_false |= is_false[j] & ONE << np.uint64(place)
        w, end = -1, (starts[x] + 63) >> 6
        while True:
            w = _next_word(shared, w + 1, end, first_true, first_false, separation)
            if w >= end:
                break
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
                    by_feature[j] += popcount(
                        unmet & ((is_true[j] & false[w, j]) | (is_false[j] & true[w, j]))
                    )
    return by_feature, by_row


@kernel
def missed_entries(
    true: Array, false: Array, starts: Array, rows: Array, chosen: Array, separation: int, quota: int
) -> Array:
    """For each of ``rows``, up to ``quota`` pairs that need more of their features than are ``chosen``.

    ``true`` and ``false`` have shape (rows, words), with a bit for each feature, as ``chosen`` has. A pair
    is returned as its entry: the features in which it differs.
    """
    entries, size = np.empty((len(rows) * quota, len(chosen)), np.uint64), 0
    for x in rows:
        full = size + quota
        for step in range(starts[x]):
            y = (x * 7919 + step) % starts[x]  # rows start at different places, so the sample is spread out
            differ, spare = 0, ZERO
            for w in range(len(chosen)):
                entries[size, w] = (true[x, w] & false[y, w]) | (false[x, w] & true[y, w])
                differ += popcount(entries[size, w] & chosen[w])
                spare |= entries[size, w] & ~chosen[w]
            if differ < separation and spare:
                size += 1
                if size == full:
                    break
    return entries[:size]
