"""A forest of randomized trees that keeps only its verdicts on the rows that each tree did not see."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import random_below, random_share
from ladle.kernels.jit import inner_kernel, kernel

IN_BAG = 0.632


@inner_kernel
def split_merit(
    column: Array, low: int, high: int, rows: Array, y: Array, weight: Array, totals: Array, inside: Array
) -> float:
    """The Gini purity of parting the codes from ``low`` to ``high`` from the rest; -1 if a side is empty."""
    for k in range(len(totals)):
        inside[k] = 0.0
    first, span = np.uint8(low), np.uint8(high - low)
    if len(totals) == 2:  # sums in registers are several times faster
        both = second = 0.0
        for j in range(len(rows)):
            mass = weight[j] * (np.uint8(column[rows[j]] - first) <= span)
            both += mass
            second += mass * y[j]
        inside[0], inside[1] = both - second, second
    else:
        for j in range(len(rows)):
            inside[y[j]] += weight[j] * (np.uint8(column[rows[j]] - first) <= span)
    size_in = size_out = squares_in = squares_out = 0.0
    for k in range(len(totals)):
        size_in += inside[k]
        size_out += totals[k] - inside[k]
        squares_in += inside[k] ** 2
        squares_out += (totals[k] - inside[k]) ** 2
    return squares_in / size_in + squares_out / size_out if min(size_in, size_out) > 1e-9 else -1.0


@inner_kernel
def partition(column: Array, low: int, high: int, rows: Array) -> int:
    """Move the rows with codes from ``low`` to ``high`` to the front, and count them."""
    front = 0
    for j in range(len(rows)):
        row = rows[j]
        rows[j], rows[front] = rows[front], row
        front += (column[row] >= low) & (column[row] <= high)
    return front


@kernel
def out_of_bag(
    codes: Array,
    levels: Array,
    nominal: Array,
    y: Array,
    weight: Array,
    count: Array,
    n_classes: int,
    trees: int,
    tries: int,
    state: Array,
) -> Array:
    """For each row, the sum of the class shares in its leaves, over the trees that did not see all of it.

    A node takes the best of ``tries`` random conditions, each of which passes through one of its rows.
    """
    n = len(y)
    votes, bagged = np.zeros((n, n_classes)), np.zeros(n)
    seen, unseen = np.zeros(n, np.uint32), np.zeros(n, np.uint32)
    node_y, node_weight = np.zeros(n, np.uint8), np.zeros(n)
    totals, inside, stack = np.zeros(n_classes), np.zeros(n_classes), np.zeros((n + 1, 4), np.int64)
    for _ in range(trees):
        n_seen = n_unseen = 0
        for i in range(n):
            drawn = np.floor(count[i] * IN_BAG + random_share(state))
            bagged[i] = weight[i] * drawn / max(count[i], 1.0)
            seen[n_seen], unseen[n_unseen] = i, i
            n_seen += drawn > 0
            n_unseen += drawn < count[i] or not drawn
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, n_seen, 0, n_unseen
        depth = 1 if n_seen and n_unseen else 0
        while depth:
            depth -= 1
            start, stop, first, last = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
            rows, asked = seen[start:stop], unseen[first:last]
            size = largest = 0.0
            for k in range(n_classes):
                totals[k] = 0.0
            for j in range(len(rows)):
                node_y[j], node_weight[j] = y[rows[j]], bagged[rows[j]]
                totals[node_y[j]] += node_weight[j]
            for k in range(n_classes):
                size, largest = size + totals[k], max(largest, totals[k])

            best, chosen, low, high, tried = 0.0, -1, 0, 0, 0
            for _ in range(2 * tries + 2 if largest < size else 0):
                f = random_below(state, len(levels))
                code = codes[f, rows[random_below(state, len(rows))]] + 0
                a, b = code, code
                if not nominal[f] and code < levels[f]:
                    other = codes[f, rows[random_below(state, len(rows))]] + 0
                    if other < levels[f] and other != code:
                        code = min(code, other) + random_below(state, abs(code - other))
                    elif code == levels[f] - 1:
                        code -= 1
                    a, b = (0, code) if random_share(state) < 0.5 else (code + 1, levels[f] - 1)
                if a > b:
                    continue
                merit = split_merit(codes[f], a, b, rows, node_y, node_weight, totals, inside)
                if merit > best:
                    best, chosen, low, high = merit, f, a, b
                tried += merit > 0
                if tried == tries:
                    break
            if chosen < 0:
                for row in asked:
                    for k in range(n_classes):
                        votes[row, k] += totals[k] / size
                continue
            middle = start + partition(codes[chosen], low, high, rows)
            between = first + partition(codes[chosen], low, high, asked)
            for side in ((start, middle, first, between), (middle, stop, between, last)):
                if side[3] > side[2]:  # a branch that no unseen row takes is never grown
                    stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] = side
                    depth += 1
    return votes
