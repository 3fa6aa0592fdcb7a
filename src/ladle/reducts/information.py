"""Choosing attributes by what they tell of the class.

Dependency cannot choose an approximate reduct, which is a few attributes that need not protect every pair of rows. With
noisy labels it is near 0 for any few attributes, and then favours those with many values. So they are chosen by
information, less what chance would give.
"""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.ties import descending
from ladle.reducts.decision_table import DecisionTable

BINS = 4


def class_bits(table: DecisionTable, *codes: Array) -> tuple[float, int]:
    """The bits needed to state each row's class, given its ``codes``, and the number of groups that those form."""
    groups = table.groups(*codes)
    sizes, cells = np.bincount(groups, table.count), np.bincount(table.groups(groups, table.y), table.count)
    return float(sizes @ np.log2(sizes) - cells @ np.log2(cells)), len(sizes)


def most_telling(table: DecisionTable, most: int) -> list[int]:
    """Up to ``most`` attributes, each the one that adds most to those before it."""
    codes = [_binned(table, at) for at in range(len(table.names))]

    def gains(groups: Array) -> tuple[Array, Array]:
        """For each attribute: the bits that it saves, less one for each share estimated, and the groups it adds."""
        after = np.array([class_bits(table, groups, column) for column in codes]).reshape(-1, 2)
        saved, merged = (class_bits(table, groups) - after).T
        return saved + merged * table.y.max(), -merged

    chosen: list[int] = []
    merits, beside_each = gains(np.zeros(len(table.y), int))[0], np.full(len(codes), np.inf)
    for _ in range(min(most, len(codes))):
        chosen.append(next(int(at) for at in descending(merits) if at not in chosen))
        # A few attributes together leave groups too small to show a gain. An attribute then counts for the least
        # that it adds to any one of them.
        beside_each = np.minimum(beside_each, gains(codes[chosen[-1]])[0])
        merits, n_added = gains(table.groups(*(codes[at] for at in chosen)))
        merits = np.maximum(merits, beside_each)
        # An attribute that splits no group costs nothing, but must not come before one that may tell something.
        merits[n_added == 0] -= np.ptp(merits) + 1
    return chosen


def _binned(table: DecisionTable, attribute: int) -> Array:
    """Each row's category or, for a number, its quarter of the rows. A gap is a value of its own."""
    values, codes = np.unique(table.cells[attribute], return_inverse=True)
    if not table.is_fuzzy[attribute] or len(values) <= BINS:
        return codes
    sizes = np.bincount(codes, table.count)
    quarters = (BINS * (sizes.cumsum() - sizes / 2) / sizes.sum()).astype(int)
    return np.asarray(np.where(np.isnan(values), BINS, quarters)[codes])
