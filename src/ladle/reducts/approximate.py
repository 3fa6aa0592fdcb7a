"""Approximate reducts: a few attributes that say most about the class, without protecting every pair of rows.

Dependency cannot choose them. With noisy labels it is near 0 for any few attributes, and then favours those with
many values. So they are chosen by information, less what chance would give.
"""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.ties import dense_ranks
from ladle.reducts.decision_table import DecisionTable

BINS = 4


def most_telling(table: DecisionTable, most: int) -> list[int]:
    """Up to ``most`` attributes, each the one that adds most to those before it."""
    codes = [_binned(table, at) for at in range(len(table.names))]

    def cost(groups: Array) -> float:
        """The bits needed to state each row's class, given its group, and one for each share that is estimated."""
        sizes, cells = (
            np.bincount(np.unique(keys, return_inverse=True)[1], table.count)
            for keys in (groups, groups * len(table.starts) + table.y)
        )
        return float(sizes @ np.log2(sizes) - cells @ np.log2(cells) + len(sizes) * table.y.max())

    def gains(groups: Array) -> Array:
        return np.asarray(cost(groups) - np.array([cost(groups * len(groups) + column) for column in codes]))

    chosen: list[int] = []
    groups = np.zeros(len(table.y), np.int64)
    merits, beside_each = gains(groups), np.full(len(codes), np.inf)
    for _ in range(min(most, len(codes))):
        chosen.append(
            next(int(at) for at in np.argsort(dense_ranks(merits), kind="stable") if at not in chosen)
        )
        groups = np.unique(groups * len(groups) + codes[chosen[-1]], return_inverse=True)[1]
        # A few attributes together leave groups too small to show a gain. An attribute then counts for the least
        # that it adds to any one of them.
        beside_each = np.minimum(beside_each, gains(codes[chosen[-1]]))
        merits = np.maximum(gains(groups), beside_each)
        # An attribute that splits no group costs nothing, but must not come before one that may tell something.
        is_implied = [len(np.unique(groups * len(groups) + c)) == groups.max() + 1 for c in codes]
        merits[is_implied] -= np.ptp(merits) + 1
    return chosen


def _binned(table: DecisionTable, attribute: int) -> Array:
    """Each row's category or, for a number, its quarter of the rows. A gap is a value of its own."""
    values, codes = np.unique(table.cells[attribute], return_inverse=True)
    if not table.is_fuzzy[attribute] or len(values) <= BINS:
        return codes
    sizes = np.bincount(codes, table.count)
    quarters = (BINS * (sizes.cumsum() - sizes / 2) / sizes.sum()).astype(int)
    return np.asarray(np.where(np.isnan(values), BINS, quarters)[codes])
