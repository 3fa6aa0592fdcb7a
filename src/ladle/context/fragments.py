"""From a column of structures to features: the counts of its commonest fragments."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ladle.arrays import Array
from ladle.context.features import Feature, Ordered
from ladle.errors import LadleError, excerpt, setting
from ladle.kernels.quantiles import quantile_gaps
from ladle.limits import MAX_DISTINCT_FRAGMENTS
from ladle.table.column import Column
from ladle.table.fragments.column import StructureColumn

MAX_COUNT_CUTS = 8


def fragment_features(
    column: Column,
    cells: StructureColumn,
    weights: Array | None,
    size: int,
    most: int,
    n_cuts: int,
    thin: bool,
) -> Iterator[tuple[Feature, Array]]:
    """Features and their codes, for up to ``most`` fragments that are each in two rows or more."""
    weights = np.ones(len(cells.rows)) if weights is None else weights
    numbers: dict[str, int] = {}
    found: list[Array] = []  # for each row, its fragments' numbers over their counts
    for description in cells.descriptions(size):
        own = description or Counter()
        found.append(
            np.array([[numbers.setdefault(f, len(numbers)) for f in own], [*own.values()]], np.int32)
        )
        if len(numbers) > MAX_DISTINCT_FRAGMENTS:
            raise LadleError(
                f"Column {excerpt(column.name)} has more than the limit of {MAX_DISTINCT_FRAGMENTS:,} "
                f"distinct fragments. Lower {setting('fragment_size')}."
            )
    rows = np.repeat(np.arange(len(found)), [entry.shape[1] for entry in found])
    which, counts = np.hstack(found)
    support = np.bincount(which, weights[rows], len(numbers))
    order = np.argsort(which, kind="stable")
    starts = np.searchsorted(which[order], np.arange(len(numbers) + 1))

    absent = np.where([structure is None for structure in cells.structures], np.nan, 0.0)
    filled, seen = ~np.isnan(absent), set()
    for fragment in sorted(
        (f for f, n in numbers.items() if support[n] >= 2), key=lambda f: (-support[numbers[f]], len(f), f)
    ):
        entries = order[starts[numbers[fragment]] : starts[numbers[fragment] + 1]]
        values = absent.copy()
        values[rows[entries]] = counts[entries]
        distinct, inverse = np.unique(values[filled], return_inverse=True)
        # When thinning, the shortest of fragments that always occur together stands for all.
        key = (rows[entries].tobytes(), counts[entries].tobytes()) if thin else fragment
        if len(distinct) > 1 and key not in seen:
            seen.add(key)
            gaps = np.union1d(
                [0],
                np.flatnonzero(
                    quantile_gaps(
                        np.bincount(inverse, weights[filled]).astype(float),
                        min(n_cuts, MAX_COUNT_CUTS),
                        False,
                    )
                ),
            )
            feature = Ordered(column, False, distinct[gaps], distinct[gaps + 1], True, fragment)
            yield feature, feature.encode(values)
            if len(seen) == most:
                return
