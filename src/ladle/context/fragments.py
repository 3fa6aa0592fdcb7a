"""From a column of structures to features: the counts of its commonest fragments."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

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
    column: Column, cells: StructureColumn, weights: Array | None, binarizer: Any
) -> Iterator[tuple[Feature, Array]]:
    """Features and their codes, for the commonest fragments that are each in two rows or more."""
    weights = np.ones(len(cells.rows)) if weights is None else weights
    # For each fragment: a row that has it and its count there, the next such row and its count, and so on.
    places: defaultdict[str, array[int]] = defaultdict(lambda: array("i"))
    for row, description in enumerate(cells.descriptions(binarizer.fragment_size)):
        for fragment, count in (description or {}).items():
            places[fragment].extend((row, count))
        if len(places) > MAX_DISTINCT_FRAGMENTS:
            raise LadleError(
                f"Column {excerpt(column.name)} has more than the limit of {MAX_DISTINCT_FRAGMENTS:,} "
                f"distinct fragments. Lower {setting('fragment_size')}."
            )
    support = {fragment: weights.take(own[::2]).sum() for fragment, own in places.items()}
    filled, seen = np.array([structure is not None for structure in cells.structures]), set()
    n_cuts = min(binarizer.n_cuts or MAX_COUNT_CUTS, MAX_COUNT_CUTS)
    for fragment in sorted((f for f in places if support[f] >= 2), key=lambda f: (-support[f], len(f), f)):
        values = np.where(filled, 0, np.nan)
        values[places[fragment][::2]] = places[fragment][1::2]
        distinct, inverse = np.unique(values[filled], return_inverse=True)
        # When thinning, the shortest of fragments that always occur together stands for all.
        key = places[fragment].tobytes() if binarizer.thins_fragments else fragment
        if len(distinct) > 1 and key not in seen:
            seen.add(key)
            is_cut = quantile_gaps(np.bincount(inverse, weights[filled]).astype(float), n_cuts, False)
            gaps = np.union1d([0], np.flatnonzero(is_cut))
            feature = Ordered(column, False, distinct[gaps], distinct[gaps + 1], True, fragment)
            yield feature, feature.encode(values)
            if len(seen) == binarizer.max_fragments:
                return
