"""A forest of randomized trees that keeps only its out-of-bag predictions."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import random_below, random_share
from ladle.kernels.jit import inline_kernel, inner_kernel, kernel
from ladle.kernels.ties import exceeds

IN_BAG = 0.632


@inline_kernel
def split_merit(
    column: Array,
    low: int,
    high: int,
    rows: Array,
    node: Array,
    outputs: Array,
    totals: Array,
    inside: Array,
    leaf: float,
) -> float:
    """The sum of squares explained by parting the codes from ``low`` to ``high`` from the rest; -1 if
    a side weighs no more than ``leaf``.

    ``node`` has the rows' weights and weighted targets, and ``totals`` their weight and then each output's sum.
    """
    first, span = np.uint8(low), np.uint8(high - low)
    size = total = 0.0
    if len(totals) == 2:  # sums in registers are several times faster
        for j in range(len(rows)):
            passes = np.uint8(column[rows[j]] - first) <= span
            size += node[0, j] * passes
            total += node[1, j] * passes
        inside[1] = total
    else:
        for k in range(len(totals)):
            inside[k] = 0.0
        for j in range(len(rows)):
            passes = np.uint8(column[rows[j]] - first) <= span
            size += node[0, j] * passes
            inside[1 + outputs[rows[j]]] += node[1, j] * passes
    squares_in = squares_out = 0.0
    for k in range(1, len(totals)):
        squares_in += inside[k] * inside[k]
        squares_out += (totals[k] - inside[k]) * (totals[k] - inside[k])
    return (
        squares_in / size + squares_out / (totals[0] - size)
        if exceeds(size, leaf) and exceeds(totals[0], size + leaf)
        else -1.0
    )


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
    per_row: Array,
    outputs: Array,
    count: Array,
    person: Array,
    trees: int,
    tries: int,
    leaf: float,
    state: Array,
) -> Array:
    """For each row: how many trees held it out, and then the sums of their leaves' mean targets.

    ``per_row`` has the rows' weights and weighted targets, which are 0 but for each row's one of ``outputs``.
    A row stands for ``count`` identical copies. A draw for each ``person`` decides whether a tree holds one copy out,
    and the tree is fitted on ``IN_BAG`` of the other copies. So no prediction uses the label of the copy it is for.
    A node takes the best of ``tries`` random conditions, each of which passes through one of its rows.
    """
    n, width = len(count), len(per_row)
    votes, bagged, node = np.zeros((width, n)), np.zeros((2, n)), np.zeros((2, n))
    seen, unseen, draws = np.zeros(n, np.uint32), np.zeros(n, np.uint32), np.zeros(n)
    totals, inside, stack = np.zeros(width), np.zeros(width), np.zeros((n + 1, 4), np.int64)
    for _ in range(trees):
        n_seen = n_unseen = 0
        for i in range(n):
            draws[i] = random_share(state)
        for i in range(n):
            is_held, copies = draws[person[i]] + IN_BAG < 1, max(count[i], 1.0)
            share = (1 - is_held + (copies - 1) * IN_BAG) / copies
            bagged[0, i], bagged[1, i] = per_row[0, i] * share, per_row[1 + outputs[i], i] * share
            seen[n_seen] = unseen[n_unseen] = i
            n_seen += share > 0
            n_unseen += is_held
        stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, n_seen, 0, n_unseen
        depth = 1 if n_seen and n_unseen else 0
        while depth:
            depth -= 1
            start, stop, first, last = stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3]
            rows, asked = seen[start:stop], unseen[first:last]
            for k in range(width):
                totals[k] = 0.0
            size, is_mixed = 0.0, False
            for j in range(len(rows)):
                node[0, j], node[1, j] = bagged[0, rows[j]], bagged[1, rows[j]]
                size += node[0, j]
                totals[1 + outputs[rows[j]]] += node[1, j]
                target, first_target = (
                    node[1, j] * node[0, 0],
                    node[1, 0] * node[0, j],
                )  # cross-multiplied means
                is_mixed |= outputs[rows[j]] != outputs[rows[0]]
                is_mixed |= exceeds(target, first_target) | exceeds(first_target, target)
            totals[0] = size

            best, chosen, low, high, tried = -1.0, -1, 0, 0, 0
            for _ in range(2 * tries + 2 if is_mixed and exceeds(size, 2 * leaf) else 0):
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
                merit = split_merit(codes[f], a, b, rows, node, outputs, totals, inside, leaf)
                if exceeds(merit, best):
                    best, chosen, low, high = merit, f, a, b
                tried += merit >= 0
                if tried == tries:
                    break
            if chosen < 0:
                for row in asked:
                    for k in range(width):
                        votes[k, row] += totals[k] / size
                continue
            middle = start + partition(codes[chosen], low, high, rows)
            between = first + partition(codes[chosen], low, high, asked)
            for side in ((start, middle, first, between), (middle, stop, between, last)):
                if side[3] > side[2]:  # a branch that no unseen row takes is never grown
                    stack[depth, 0], stack[depth, 1], stack[depth, 2], stack[depth, 3] = side
                    depth += 1
    return votes
