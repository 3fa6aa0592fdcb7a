"""A k-d tree, which finds a row's nearest neighbour without comparing it with every row.

Cells and distances are those of ``discernibility``. SciPy's tree cannot hold NaN, which is no distance from anything.
"""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import inline_kernel, kernel

LEAF_ROWS = 64


@kernel
def build_tree(points: Array) -> tuple[Array, Array, Array]:
    """Halve the rows of ``points``, of shape (rows, attributes), along their widest attribute, again and again.

    Returns an order of the rows, the nodes, and each node's least and greatest cells. A node is its start and stop
    in that order, and the first of its two children, or 0.
    """
    order, width = np.arange(len(points)), points.shape[1]
    nodes = [(0, len(points), 0)]
    boxes: list[tuple[Array, Array]] = []
    while len(boxes) < len(nodes):
        at = len(boxes)
        start, stop, _ = nodes[at]
        low, high, unbounded = np.full(width, np.inf), np.full(width, -np.inf), np.zeros(width, np.bool_)
        for row in order[start:stop]:
            for a in range(width):
                if np.isfinite(points[row, a]):
                    low[a], high[a] = min(low[a], points[row, a]), max(high[a], points[row, a])
                else:
                    unbounded[a] = True
        widest, middle = np.argmax(high - low), start
        # Gaps are set apart first, so that the other rows get a box with bounds.
        cut = np.inf if unbounded[widest] else (low[widest] + high[widest]) / 2
        for place in range(start, stop):
            if -np.inf < points[order[place], widest] < cut:
                order[place], order[middle] = order[middle], order[place]
                middle += 1
        if stop - start > LEAF_ROWS and start < middle < stop:
            nodes[at] = (start, stop, len(nodes))
            nodes.append((start, middle, 0))
            nodes.append((middle, stop, 0))
        for a in range(width):
            if unbounded[a]:
                low[a], high[a] = -np.inf, np.inf
        boxes.append((low, high))
    bounds = np.empty((len(nodes), 2, width))
    for at, (low, high) in enumerate(boxes):
        for a in range(width):
            bounds[at, 0, a], bounds[at, 1, a] = low[a], high[a]
    return order, np.array(nodes), bounds


@kernel
def nearest_in_tree(cells: Array, nodes: Array, bounds: Array, points: Array, within: Array) -> Array:
    """Each point's distance to the nearest row of a tree, or its ``within`` if that is less.

    ``cells`` has shape (attributes, rows), with the rows in the tree's order.
    """
    found, apart = np.empty(len(points)), np.empty(cells.shape[1])
    waiting, gaps = np.empty(len(nodes), np.int64), np.empty(len(nodes))
    for x in range(len(points)):
        waiting[0], gaps[0], count, least = 0, 0.0, 1, within[x]
        while count:
            count -= 1
            if gaps[count] >= least:
                continue
            node = waiting[count]
            child = nodes[node, 2]
            if child:
                left = right = 0.0
                for a in range(len(cells)):
                    value = points[x, a]
                    left = _larger(_larger(left, bounds[child, 0, a] - value), value - bounds[child, 1, a])
                    right = _larger(
                        _larger(right, bounds[child + 1, 0, a] - value), value - bounds[child + 1, 1, a]
                    )
                # The nearer child goes on top, since what it holds may rule out the other.
                waiting[count], gaps[count] = child + (left <= right), max(left, right)
                waiting[count + 1], gaps[count + 1] = child + (left > right), min(left, right)
                count += 2
                continue
            # Unsigned indices need no check for a negative, which lets the loops use vector instructions.
            start, size = np.uint64(nodes[node, 0]), np.uint64(nodes[node, 1] - nodes[node, 0])
            for y in range(size):
                apart[y] = 0.0
            for a in range(len(cells)):
                value = points[x, a]
                for y in range(size):
                    apart[y] = _larger(apart[y], abs(cells[a, start + y] - value))
            for y in range(size):
                least = min(least, apart[y])
        found[x] = least
    return found


@inline_kernel
def _larger(known: float, other: float) -> float:
    """The greater of the two, or ``known`` if ``other`` is NaN."""
    return other if other > known else known
