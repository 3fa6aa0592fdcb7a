"""The search of a k-d tree, which finds a row's nearest neighbour without comparing it with every row.

The distance between rows is the largest over their attributes. NaN is no distance from anything, which SciPy's tree
cannot express.
"""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import inline_kernel, kernel


@kernel
def nearest_in_tree(cells: Array, nodes: Array, bounds: Array, points: Array, least: Array) -> Array:
    """Lower each of ``least[x]`` to the distance from point x to the nearest row of a tree, and return ``least``.

    ``cells`` has shape (attributes, rows). A node is the start and stop of its rows, and the first of its two children,
    or 0. ``bounds`` has each node's least and greatest cells in the first attributes, or NaN. The other attributes are
    extras: distance e is over the first attributes and extra e.
    """
    width, apart = bounds.shape[2], np.empty(cells.shape[1])
    waiting, gaps = np.empty(len(nodes), np.int64), np.empty(len(nodes))
    for x in range(len(points)):
        waiting[0], gaps[0], count, radius = 0, 0.0, 1, least[x].max()
        while count:
            count -= 1
            if gaps[count] >= radius:
                continue
            node = waiting[count]
            child = nodes[node, 2]
            if child:
                left = right = 0.0
                for a in range(width):
                    value = points[x, a]
                    left = _max(left, _max(bounds[child, 0, a] - value, value - bounds[child, 1, a]))
                    right = _max(
                        right, _max(bounds[child + 1, 0, a] - value, value - bounds[child + 1, 1, a])
                    )
                # The nearer child goes on top, since what it holds may rule out the other.
                waiting[count], gaps[count] = child + (left <= right), max(left, right)
                waiting[count + 1], gaps[count + 1] = child + (left > right), min(left, right)
                count += 2
                continue
            # Unsigned indices need no check for a negative, which lets the loops use vector instructions.
            start, size = np.uint64(nodes[node, 0]), np.uint64(nodes[node, 1] - nodes[node, 0])
            radius = 0.0
            for y in range(size):
                apart[y] = 0.0
            for a in range(width):
                value = points[x, a]
                for y in range(size):
                    apart[y] = _max(apart[y], abs(cells[a, start + y] - value))
            for e in range(least.shape[1]):
                # Most leaves hold no nearer row, and counting is vectorized where taking a minimum is not.
                value, best, n_nearer = points[x, width + e], least[x, e], 0
                for y in range(size):
                    n_nearer += _max(apart[y], abs(cells[width + e, start + y] - value)) < best
                for y in range(size * np.uint64(n_nearer > 0)):
                    best = min(best, _max(apart[y], abs(cells[width + e, start + y] - value)))
                least[x, e], radius = best, max(radius, best)
    return least


@inline_kernel
def _max(known: float, other: float) -> float:
    """The greater of the two, or ``known`` if either is NaN."""
    return other if other > known else known
