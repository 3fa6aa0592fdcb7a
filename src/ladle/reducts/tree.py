"""Building a k-d tree, in which the row nearest to another is found without comparing every pair."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.neighbours import nearest_in_tree

LEAF_ROWS = 256
# A tree takes a gap or an infinity for this value, and so sets such rows apart before it splits any others.
UNBOUNDED = 1e300


class Tree:
    """A k-d tree of some ``rows``, which halves them along the widest of the first ``width`` attributes."""

    def __init__(self, cells: Array, rows: Array, width: int) -> None:
        self.rows, nodes, bounds = rows.copy(), [[0, len(rows), 0]], []
        keys = np.where(np.isfinite(cells[:width]), cells[:width], UNBOUNDED)
        for node in nodes:
            start, stop, _ = node
            part = keys.take(own := self.rows[start:stop], axis=1)
            low, high = part.min(axis=1), part.max(axis=1)
            bounds.append(np.where(high < UNBOUNDED, (low, high), np.nan))
            widest = (high - low).argmax()
            is_left = part[widest] < (low[widest] + high[widest]) / 2
            if len(own) > LEAF_ROWS and (n_left := int(is_left.sum())):
                own[:], node[2] = own[np.argsort(~is_left, kind="stable")], len(nodes)
                nodes += [start, start + n_left, 0], [start + n_left, stop, 0]
        self.cells, self.nodes, self.bounds = cells.take(self.rows, axis=1), np.array(nodes), np.array(bounds)

    def nearest(self, points: Array, within: Array) -> Array:
        return nearest_in_tree(self.cells, self.nodes, self.bounds, points, within)
