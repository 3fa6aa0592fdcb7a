"""A random descent through each new row's own concept lattice (Kashnitsky and Kuznetsov, 2016, further work).

What is drawn at a step depends only on the seed and the conditions so far. Rows that take the same steps therefore
share the work, and no row changes another's path.
"""

from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import copy, extent_of, has_bit, random_below, random_share, random_word
from ladle.kernels.jit import inner_kernel, kernel

# Gains are raised at random by up to this share, which settles ties and is above their rounding error.
JITTER = 1e-9


@inner_kernel
def gini_gain(
    below: Array, low: int, high: int, filled: int, negated: bool, totals: Array
) -> tuple[float, float]:
    """The gain of splitting off the codes from ``low`` to ``high``, or the other filled ones, and their rows.

    ``below[code]`` has each class's weight in the lower codes, and then their rows.
    """
    size = rest = inner = outer = whole = part = 0.0
    for k in range(len(totals) + 1):
        part = below[high, k] - below[low, k]
        part = below[filled, k] - part if negated else part
        if k < len(totals):
            size, rest = size + part, rest + (totals[k] - part)
            inner, outer, whole = inner + part**2, outer + (totals[k] - part) ** 2, whole + totals[k] ** 2
    if min(size, rest) <= JITTER * (size + rest):
        return 0.0, part
    return (inner / size + outer / rest - whole / (size + rest)) / (size + rest), part


@kernel
def descend(
    table: Any, described: Array, n_offered: int, min_rows: float, seed: int, paths: Array, ends: Array
) -> None:
    """Write each new row's literals to ``paths``, and the classes' weights and the rows where it stops to ``ends``.

    Feature f has the literals from ``first[f]``. Each has a row in ``spans``: its feature, its lowest code, the code
    after its highest, and whether it is negated. ``described`` has a bit for each literal that is true of a new row.
    """
    codes, y, weight, count, levels, first, spans = table
    (n_new, most), n_classes, n_features = paths.shape, ends.shape[1] - 1, len(levels)
    # Steps yet to take: the depth, the literal, the training rows before it, the state of the random numbers, and
    # the part of ``order`` that lists the new rows that take the step.
    steps = [(0, 0, np.arange(len(y), dtype=np.uint32), np.uint64(seed), 0, n_new)]
    state = np.zeros(1, np.uint64)
    order, features = np.arange(n_new), np.arange(n_features)
    gains, below, totals = np.zeros(len(spans)), np.zeros((257, n_classes + 1)), np.zeros(n_classes)
    offered, labels, weights = np.zeros(len(spans), np.int64), np.empty_like(y), np.empty_like(weight)

    while steps:
        depth, taken, extent, step_seed, start, stop = steps.pop()
        if depth:
            f, low, high, negated = spans[taken]
            column, left, size = codes[f], np.empty_like(extent), 0
            for row in extent:
                left[size] = row
                size += (low <= column[row] < high) != negated and (not negated or column[row] < levels[f])
            state[0] = step_seed + np.uint64(taken)
            extent, step_seed = left[:size], random_word(state)
        state[0], rows = step_seed, 0.0
        totals[:] = 0
        for at, row in enumerate(extent):
            labels[at], weights[at] = y[row], weight[row]
            totals[y[row]] += weight[row]
            rows += count[row]

        drawn = n_features if depth == most or (totals > 0).sum() < 2 or rows <= min_rows else 0
        for f in range(drawn, n_features):
            features[f] = f
        while start < stop and drawn < n_features:  # more are offered until some condition splits the rows
            n_literals = 0
            for _ in range(min(n_offered, n_features - drawn)):
                pick = drawn + random_below(state, n_features - drawn)
                f, features[pick] = features[pick], features[drawn]
                drawn += 1
                column, at = codes[f], 1
                while at < len(extent) and column[extent[at]] == column[extent[0]]:
                    at += 1
                if at == len(extent):  # most fragments are in none of the rows left
                    continue
                for code in range(levels[f] + 2):
                    for k in range(n_classes + 1):
                        below[code, k] = 0
                for at in range(len(extent)):
                    below[column[extent[at]] + 1, labels[at]] += weights[at]
                for row in extent if min_rows > 1 else extent[:0]:
                    below[column[row] + 1, n_classes] += count[row]
                for code in range(1, levels[f] + 2):
                    for k in range(n_classes + 1):
                        below[code, k] += below[code - 1, k]
                for literal in range(first[f], first[f + 1]):
                    low, high, negated = spans[literal, 1], spans[literal, 2], spans[literal, 3] == 1
                    gain, covered = gini_gain(below, low, high, levels[f], negated, totals)
                    if gain > JITTER and (min_rows <= 1 or covered >= min_rows - 1e-9):
                        offered[n_literals] = literal
                        gains[n_literals] = gain * (1 + JITTER * random_share(state))
                        n_literals += 1
            while start < stop and n_literals:  # each row takes the best that is true of it
                best = gains[:n_literals].argmax()
                literal, first_row = offered[best], start
                n_literals -= 1
                offered[best], gains[best] = offered[n_literals], gains[n_literals]
                for at in range(start, stop):
                    new = order[at]
                    if has_bit(described[new], literal):
                        paths[new, depth], order[at], order[start] = literal, order[start], new
                        start += 1
                if start > first_row:
                    steps.append((depth + 1, literal, extent, step_seed, first_row, start))
        for new in order[start:stop]:
            copy(totals, ends[new])
            ends[new, n_classes] = rows


@kernel
def without_redundant(bits: Array, everyone: Array, path: Array) -> list[int]:
    """Drop each literal without which a path has the same extent, the earliest first."""
    later = [everyone]  # the extent of the path from each place on
    for at in range(len(path) - 1, -1, -1):
        later.insert(0, extent_of(bits, later[0], path[at : at + 1]))
    kept, rows = [], everyone
    for at, literal in enumerate(path):
        rest, whole = later[at + 1], later[0]
        for w in range(len(rows)):
            if rows[w] & rest[w] != whole[w]:
                kept.append(literal)
                rows = extent_of(bits, rows, path[at : at + 1])
                break
    return kept
