"""Bit columns: each literal of a context as a set of rows, so that a conjunction is an AND."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.pattern import Term, conjunction, to_arrays
from ladle.errors import LadleError
from ladle.kernels.codes import cover
from ladle.limits import MAX_BIT_COLUMN_BYTES
from ladle.parallel import batches

# In bit columns, fractional weights are rounded to this step.
WEIGHT_STEP = 1 / 256


def pack(truths: Array) -> Array:
    """Booleans as uint64 words along the last axis, which is padded with zeros."""
    packed = np.zeros((*truths.shape[:-1], 8 * -(-truths.shape[-1] // 64)), np.uint8)
    packed[..., : -(-truths.shape[-1] // 8)] = np.packbits(truths, axis=-1, bitorder="little")
    return packed.view("<u8")


def unpack(words: Array, length: int) -> Array:
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=length, bitorder="little").view(bool)


def literal_terms(context: Context) -> list[Term]:
    """Literal 2j says that binary feature j is true, and 2j + 1 that it is false. A gap meets neither."""
    return [
        (at, mask)
        for at, feature in enumerate(context.features)
        for split in feature.splits()
        for mask in split
    ]


@dataclass(frozen=True, eq=False)
class Literals:
    """``bits`` has shape (literals, words).

    Counting bits cannot sum weights, so all rows in a word have one class and one weight, a power of
    two: a row of weight 5 has a bit in a word of weight 4 and in one of weight 1. ``slots`` gives each
    bit's row in the context, or -1 for padding. Words are in order of class.
    """

    context: Context
    terms: list[Term]
    bits: Array
    slots: Array
    word_class: Array
    word_weight: Array

    @classmethod
    def of(cls, context: Context) -> "Literals":
        weight = context.weight / context.factors[context.y]
        step = 1.0 if np.allclose(weight, np.round(weight), rtol=1e-12, atol=0) else WEIGHT_STEP
        units = np.maximum(np.round(weight / step), 1).astype(np.int64)
        runs, word_class, word_weight = [], [], []
        for label in range(context.n_classes):
            for power in range(int(units.max()).bit_length()):
                rows = np.flatnonzero((context.y == label) & (units >> power & 1 == 1))
                runs.append(np.append(rows, np.full(-len(rows) % 64, -1)))
                word_class += [label] * (len(runs[-1]) // 64)
                word_weight += [2**power * step * context.factors[label]] * (len(runs[-1]) // 64)
        slots, terms = np.concatenate(runs), literal_terms(context)
        check_size(len(terms), len(slots))
        codes = context.codes.take(slots, axis=1)
        bits = np.zeros((len(terms), len(word_class)), np.uint64)
        for part in batches(len(terms), 2**24 // len(slots)):
            covers = cover(codes, *to_arrays([[terms[at]] for at in part]))
            bits[part.start : part.stop] = pack(covers) & pack(slots >= 0)
        return cls(context, terms, bits, slots, np.array(word_class), np.array(word_weight))

    @cached_property
    def everyone(self) -> Array:
        return pack(self.slots >= 0)

    @cached_property
    def _slot_of_row(self) -> Array:
        slot = np.zeros(len(self.context) + 1, np.int64)
        slot[self.slots] = np.arange(len(self.slots))
        return slot[:-1]

    def rows_as_bits(self, chosen: Array) -> Array:
        """A boolean for each row of the context, as one more bit column."""
        return np.asarray(pack(chosen[self.slots]) & self.everyone)

    def sides(self, label: int) -> tuple[Array, Array]:
        """Each word's weight as rows of class ``label``, and as rows of the others."""
        own = self.word_class == label
        return self.word_weight * own, self.word_weight * ~own

    def truths(self, rows: Array) -> Array:
        """Which literals hold for some rows of the context, in shape (rows, literals)."""
        slots = self._slot_of_row[rows]
        return np.ascontiguousarray((self.bits[:, slots >> 6] >> (slots & 63).astype(np.uint64) & 1).T == 1)

    def conjunction(self, literals: Iterable[int]) -> tuple[Term, ...]:
        return conjunction([self.terms[literal] for literal in literals if literal >= 0])


def check_size(n_literals: int, n_rows: int) -> None:
    if n_literals * n_rows > 8 * MAX_BIT_COLUMN_BYTES:
        raise LadleError(
            f"{n_literals // 2:,} binary features on this many rows are over the limit of "
            f"{MAX_BIT_COLUMN_BYTES >> 30} GB of bit columns. Use fewer cuts or fewer columns."
        )
