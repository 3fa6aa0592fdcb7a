"""Patterns: rules in the context's own terms, before they are put into words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from ladle.arrays import Array

# A feature's index, and the mask of its codes that pass.
Term = tuple[int, int]


@dataclass(frozen=True, order=True)
class Pattern:
    """A conjunction for class ``label``, an index into ``Context.classes``. It has a term to a feature."""

    label: int
    terms: tuple[Term, ...]
    bases: int = field(default=1, compare=False)


def conjunction(terms: Iterable[Term]) -> tuple[Term, ...]:
    """The terms in feature order, those on one feature merged."""
    merged: list[Term] = []
    for term in sorted(terms):
        merged.append((term[0], merged.pop()[1] & term[1]) if merged and merged[-1][0] == term[0] else term)
    return tuple(merged)


def to_arrays(conjunctions: Sequence[Sequence[Term]], depth: int = 1) -> tuple[Array, Array]:
    """The ``features`` and ``masks`` that kernels take, with room for at least ``depth`` terms."""
    depth = max([depth, *map(len, conjunctions)])
    terms = list(chain.from_iterable(conjunctions))
    places = {term: at for at, term in enumerate(dict.fromkeys([(-1, 0), *terms]))}
    picks = np.zeros((len(conjunctions), depth), np.intp)
    picks[np.arange(depth) < np.array([*map(len, conjunctions)])[:, None]] = [*map(places.__getitem__, terms)]
    masks = np.frombuffer(b"".join(mask.to_bytes(32, "little") for _, mask in places), "<u8").reshape(-1, 4)
    return np.array([feature for feature, _ in places], np.int64)[picks], masks[picks]


def from_arrays(features: Array, masks: Array) -> tuple[Term, ...]:
    """The terms of one row of ``features`` and ``masks``."""
    words = zip(features.tolist(), masks.astype("<u8"), strict=True)
    return conjunction(
        (feature, int.from_bytes(mask.tobytes(), "little")) for feature, mask in words if feature >= 0
    )
