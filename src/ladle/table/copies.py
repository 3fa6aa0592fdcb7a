"""Copies of a row, and whole weights, are further evidence only if chance could have made them."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import numpy as np
import pandas as pd

from ladle.arrays import Array

# A row may have this many times the copies that independent columns would give it, since real columns are related.
LEEWAY = 10
# Copies beyond that matter once they are this share of a class, and this many rows.
SHARE, FEWEST = 1 / 3, 10
# A column with no more values than this may be categories, which rows are expected to share.
FEW_VALUES = 50


def summed_if_tied(hashes: Array, columns: Iterable[Array]) -> Array | None:
    """``hashes`` plus those of each column's cells. None as soon as the sums tell all the rows apart."""
    sums = hashes.copy()
    for count, cells in enumerate(columns, 1):
        sums += cells
        is_due = (
            count.bit_count() == 1
        )  # sorting costs more than adding, so it is done at columns 1, 2, 4, 8...
        if is_due and np.diff(np.sort(sums)).all():
            return None
    return sums


def copied_rows(
    outcomes: Array,
    classes: Array,
    columns: Callable[[], Iterator[Array]],
    ids: Iterator[Array],
    weights: Array | None,
) -> Array | None:
    """A number for each row that only its copies share, or None if chance could have made the copies.

    ``outcomes`` has a hash of each row's outcome, and ``columns`` yields those of each column's cells. The columns
    of ``ids`` tell rows apart, but are no part of what chance must have made.
    """
    if weights is not None and ((weights % 1).any() or (weights == 1).all()):
        weights = None  # fractional weights do not count rows
    every = chain(columns(), ids)
    hashes = summed_if_tied(outcomes, every) if weights is None else sum(every, outcomes)
    if hashes is None:
        return None
    _, first, codes = np.unique(hashes, return_index=True, return_inverse=True)
    counts, classes = np.bincount(codes, weights), classes[first]
    totals = np.bincount(classes, counts)
    if not _are_many(counts - 1, classes, totals):
        return None
    # Each column lowers the number of copies expected, so the rest can be skipped once there are too many.
    expected = totals[classes].astype(float)
    for cells in chain([outcomes], columns()):
        expected *= _chances(cells[first], classes, counts)
        if _are_many(np.maximum(counts - 1 - LEEWAY * expected, 0), classes, totals):
            return np.asarray(codes, np.int32)
    return None


def _are_many(copies: Array, classes: Array, totals: Array) -> bool:
    return bool((np.bincount(classes, copies) >= np.maximum(SHARE * totals, FEWEST)).any())


def _chances(cells: Array, classes: Array, counts: Array) -> Array:
    """For each distinct row, the chance that another row of its class has the same cell."""
    values = pd.factorize(cells)[0]
    in_class = pd.factorize(values * (int(classes.max()) + 1) + classes)[0]
    shares = np.bincount(in_class, counts)[in_class] / np.bincount(classes, counts)[classes]
    # A measurement that only one distinct row has is common only through the copies that are in question.
    is_lone = (np.bincount(values)[values] == 1) & (values.max() >= FEW_VALUES)
    return np.asarray(np.where(is_lone, 1 / (values.max() + 1.0) ** 2, shares))
