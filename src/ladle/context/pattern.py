"""Patterns: rules in the context's own terms, before they are put into words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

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
    padded = [term for terms in conjunctions for term in (*terms, *[(-1, 0)] * (depth - len(terms)))]
    masks = np.frombuffer(bytearray().join([mask.to_bytes(32, "little") for _, mask in padded]), "<u8")
    return np.array([at for at, _ in padded], np.int64).reshape(-1, depth), masks.reshape(-1, depth, 4)


def from_arrays(features: Array, masks: Array) -> tuple[Term, ...]:
    """The terms of one row of ``features`` and ``masks``, in feature order. Those on one feature stay apart."""
    words = zip(features.tolist(), masks.astype("<u8"), strict=True)
    return tuple(sorted((at, int.from_bytes(mask.tobytes(), "little")) for at, mask in words if at >= 0))
