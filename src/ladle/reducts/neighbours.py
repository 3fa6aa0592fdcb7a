"""Distances in a large decision table, without comparing every pair of rows.

``cells`` has shape (attributes, rows), with class k in the rows from ``starts[k]``.
"""

from functools import partial
from itertools import pairwise

import numpy as np
import pandas as pd

from ladle.arrays import Array
from ladle.kernels.neighbours import build_tree, nearest_in_tree
from ladle.parallel import Workers, batches
from ladle.progress import progress


def equal_rows(ranks: Array) -> Array:
    """A number for each row, shared by the rows with the same ``ranks``, which are shaped like ``cells``."""
    keys, n_keys = np.zeros(ranks.shape[1], np.int64), 1
    for column in ranks:
        n_values = int(column.max()) + 1
        if n_keys * n_values >= 2**63:
            keys, n_keys = pd.factorize(keys)[0], len(keys)
        keys, n_keys = keys * n_values + column, n_keys * n_values
    return np.asarray(pd.factorize(keys)[0])


def company(groups: Array) -> Array:
    """How many rows are in each row's group."""
    codes = pd.factorize(groups)[0]
    return np.asarray(np.bincount(codes)[codes])


def tree_distances(
    cells: Array, groups: Array, starts: Array, within: Array, own_too: bool, workers: Workers
) -> Array:
    """The distance from each row to each class or, unless ``own_too``, only to the nearest other class.

    A row's distances are cut off at its ``within``. Of the equal rows in one of the ``groups``, a tree holds only one.
    """
    points = np.ascontiguousarray(cells.T)
    found = np.tile(within, (len(starts) - 1 if own_too else 1, 1))
    # Rows that are asked about in a tree's order need the same leaves, which then stay in the processor's cache.
    in_order = build_tree(points)[0]

    def measure(tree: tuple[Array, Array, Array], least: Array, rows: Array) -> None:
        least[rows] = nearest_in_tree(*tree, points[rows], least[rows])

    with progress("Comparing rows", len(points) * (len(starts) - 2 + own_too), workers.verbose) as advance:
        for label, (start, stop) in enumerate(pairwise(starts)):
            distinct = points[start + np.unique(groups[start:stop], return_index=True)[1]]
            order, nodes, bounds = build_tree(distinct)
            tree = np.ascontiguousarray(distinct[order].T), nodes, bounds
            asked = in_order[own_too | (in_order < start) | (in_order >= stop)]
            parts = [asked[part.start : part.stop] for part in batches(len(asked), 10**9 // distinct.size)]
            work = partial(measure, tree, found[label if own_too else 0])
            for _, part in zip(workers.share(work, parts, cells.size), parts, strict=True):
                advance(len(part))
    return found.T
