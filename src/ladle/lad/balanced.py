"""Balanced parts of a table (Kuzmich, 2016): all the rare rows, and as many of each other class."""

from dataclasses import replace
from typing import Any

import numpy as np

from ladle.table import fingerprint
from ladle.table.labels import class_factors
from ladle.training import Training


def balanced_parts(training: Training, most: int, class_weight: Any, seed: int) -> list[Training]:
    """Each class is dealt in a random order into parts that weigh about as much as the rarest class.

    Among three classes or more, parts weigh at least half as much as the middle class, so that one tiny class does
    not starve the members of all the others. A smaller class is whole in every part, and is weighted up to its size.

    A whole weight is dealt as that many rows. With more than ``most`` parts, some go unused.
    """
    codes, weights = training.target.codes, training.weights
    counts = (
        weights.astype(np.int64) if weights is not None and training.counts_rows else np.ones(len(codes), int)
    )
    odd = np.random.default_rng(seed).integers(2**64, dtype=np.uint64) | np.uint64(1)
    keys = fingerprint.row_hashes(training.table, training.table.usable) * odd
    order = np.lexsort((keys, codes) if weights is None else (weights, keys, codes))
    ends = np.empty(len(codes), np.int64)
    ends[order] = counts[order].cumsum()
    totals = training.totals
    size = max(totals.min(), np.quantile(totals, 0.5, method="lower") / 2)
    n_parts = np.clip(np.round(totals / size), 1, np.bincount(codes, counts)).astype(int)
    lift = 1 if isinstance(class_weight, str) else np.maximum(size / totals, 1)  # "balanced" lifts it already

    parts, hands = [], n_parts[codes]
    for member in range(min(n_parts.max(), most)):
        dealt = (ends + member) // hands - (ends - counts + member) // hands
        rows = np.flatnonzero(dealt)
        own = dealt.astype(float) if training.counts_rows else weights
        part = replace(training, weights=own).take(rows)
        factors = class_factors(class_weight, part.outcome.classes, part.totals) * lift
        parts.append(
            replace(part, factors=factors, weights=None if np.all(part.weights == 1) else part.weights)
        )
    return parts
