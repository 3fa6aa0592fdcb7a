"""Copies of a row, and whole weights, are further evidence only if chance could have made them."""

from itertools import chain

import numpy as np
import pandas as pd

from ladle.arrays import Array, run_edges
from ladle.table.fingerprint import cell_hashes
from ladle.table.guessing import comparable
from ladle.table.identifiers import names_a_row_number
from ladle.table.table import Table

# A row may have this many times the copies that independent columns would give it, since real columns are related.
LEEWAY = 10
# Copies beyond that matter once they are this share of a class, and this many rows.
SHARE, FEWEST = 1 / 3, 10
# A column with no more values than this may be categories, which rows are expected to share.
FEW_VALUES = 50


def equal_rows(table: Table, outcomes: Array, is_weighted: bool) -> tuple[Array, Array] | None:
    """One row of each set of equal rows, and each row's set. ``outcomes`` has a hash of each row's outcome.

    Without weights, the answer is None as soon as the columns so far tell all the rows apart.
    """
    hashes, ids = outcomes.copy(), (name for name in table.left_out if not names_a_row_number(name))
    for count, name in enumerate(chain((column.name for column in table.usable), ids), 1):
        column = table.columns[name]
        hashes += cell_hashes(column, table.read(column) if column.kind else comparable(table, name)[0])
        # Sorting costs more than adding, so it is done at columns 1, 2, 4, 8...
        if not is_weighted and count.bit_count() == 1 and len(run_edges(np.sort(hashes))) > len(hashes):
            return None
    distinct, sets = np.unique(hashes, return_inverse=True)
    rows = np.empty(len(distinct), np.intp)
    rows[sets] = np.arange(len(sets))
    return rows, sets.astype(np.int32)


def are_beyond_chance(counts: Array, table: Table, outcomes: Array, classes: Array) -> bool:
    """Whether distinct rows, which occur ``counts`` times, have far more copies than independent columns give."""
    totals = np.bincount(classes, counts)
    many = np.maximum(SHARE * totals, FEWEST)
    if not (np.bincount(classes, counts - 1) >= many).any():
        return False
    # Each column lowers the number of copies expected, so the rest can be skipped once there are too many.
    expected = totals[classes]
    for cells in chain([outcomes], (comparable(table, column.name)[0] for column in table.usable)):
        values, distinct = pd.factorize(cells, use_na_sentinel=False)
        in_class = pd.factorize(values * len(totals) + classes)[0]
        chances = np.bincount(in_class, counts)[in_class] / totals[classes]
        if len(distinct) > FEW_VALUES:
            # A measurement that only one distinct row has is common only through the copies that are in question.
            chances[np.bincount(values)[values] == 1] = 1 / len(distinct) ** 2
        expected *= chances
        if (np.bincount(classes, np.maximum(counts - 1 - LEEWAY * expected, 0)) >= many).any():
            return True
    return False
