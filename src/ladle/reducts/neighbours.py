"""Finding the rows that are equal to each row, or nearest to it, without comparing every pair."""

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.kernels.neighbours import nearest_in_tree

LEAF_ROWS = 256
# A tree takes a gap or an infinity for this value, and so sets such rows apart before it splits any others.
UNBOUNDED = 1e300


def equal_rows(codes: Array, sort: bool = False) -> Array:
    """A number for each row, shared by the rows with the same ``codes``, which have shape (attributes, rows).

    With ``sort``, the numbers are in the order of the codes.
    """
    keys, n_keys = np.zeros(codes.shape[1], np.int64), 1
    for column in codes:
        n_values = int(column.max()) + 1
        if n_keys * n_values >= 2**63:
            keys, distinct = pd.factorize(keys, sort=sort)
            if (n_keys := len(distinct)) == len(keys):
                return np.asarray(keys)
        keys, n_keys = keys * n_values + column, n_keys * n_values
    if n_keys <= 4 * len(keys):  # counting is then quicker than hashing
        return np.asarray(((np.bincount(keys) > 0).cumsum() - 1)[keys])
    return np.asarray(pd.factorize(keys, sort=sort)[0])


def one_of_each(groups: Array) -> Array:
    """A row of each group."""
    rows = np.empty(groups.max() + 1, np.int64)
    rows[groups] = np.arange(len(groups))
    return rows


def company(*codes: Array) -> Array:
    """How many rows, with itself, have all the ``codes`` of each row."""
    groups = equal_rows(np.array(codes))
    return np.asarray(np.bincount(groups)[groups])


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
