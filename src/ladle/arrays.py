"""The array type that annotations share, whose shapes and dtypes are given in docstrings, and some helpers."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def read_only(array: Array) -> Array:
    """A view for a kernel. pandas hands out both writable arrays and others, and each sort would compile apart."""
    view = array.view()
    view.flags.writeable = False
    return view


def in_order(values: Array, with_places: bool) -> tuple[Array, Array]:
    """The values sorted, with NaN last, and where each was. The places cost more, so are empty unless asked for."""
    order = np.argsort(values) if with_places else np.zeros(0, int)
    return values[order] if with_places else np.sort(values), order


def run_edges(ordered: Array) -> Array:
    """Where each run of equal values starts, and then where the last one ends."""
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    return is_edge.nonzero()[0]


def all_whole(values: Array) -> bool:
    """Whether no value has a fraction. The first few values settle it for most measurements."""
    first = values[:64]
    return not (np.count_nonzero(first > np.floor(first)) or np.count_nonzero(values > np.floor(values)))


def distinct_rows(columns: Iterable[Any], n_rows: int, sort: bool = False) -> tuple[Array, Array]:
    """For columns of booleans or of codes from 0: the index of one row of each distinct kind, and each row's kind.

    With ``sort``, the kinds are numbered in the order of their codes.
    """
    keys, n_keys = np.zeros(n_rows, np.int64), 1
    for column in columns:
        base = int(np.max(column, initial=0)) + 1
        if n_keys * base >= 2**63:  # number the kinds afresh, before the keys overflow
            keys, distinct = pd.factorize(keys, sort=sort)
            if (n_keys := len(distinct)) == n_rows:
                break
        keys, n_keys = keys * base + column, n_keys * base
    is_dense = n_keys <= 4 * n_rows  # counting is then quicker than hashing
    kinds = ((np.bincount(keys) > 0).cumsum() - 1)[keys] if is_dense else pd.factorize(keys, sort=sort)[0]
    examples = np.empty(kinds.max(initial=-1) + 1, np.intp)
    examples[kinds] = np.arange(n_rows)
    return examples, kinds
