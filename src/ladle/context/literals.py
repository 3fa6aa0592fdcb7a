"""Bit columns: each literal of a context as a set of rows, so that a conjunction is an AND."""

from collections.abc import Iterable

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


def bit_columns(context: Context, terms: list[Term], rows: Array) -> Array:
    """For each term, which of the ``rows`` meet it, in shape (terms, words)."""
    if len(terms) * len(rows) > 8 * MAX_BIT_COLUMN_BYTES:
        raise LadleError(
            f"{len(terms) // 2:,} binary features on this many rows are over the limit of "
            f"{MAX_BIT_COLUMN_BYTES >> 30} GB of bit columns. Use fewer cuts or fewer columns."
        )
    codes, bits = context.codes.take(rows, axis=1), np.zeros((len(terms), -(-len(rows) // 64)), np.uint64)
    for part in batches(len(terms), 2**20 // len(rows)):
        bits[part] = pack(cover(codes, *to_arrays([[terms[at]] for at in part])))
    return bits


def bit_rows(context: Context, terms: list[Term], rows: Array) -> Array:
    """For each of the ``rows``, which terms it meets, in shape (rows, words)."""
    tests = to_arrays([[term] for term in terms])
    parts = np.array_split(rows, 1 + len(rows) * len(terms) // 2**22)
    return np.vstack([pack(cover(context.codes.take(part, axis=1), *tests).T) for part in parts])


class Literals:
    """``bits`` has shape (literals, words), and ``everyone`` has the bit of each row.

    Counting bits cannot sum weights, so all rows in a word have one class and one weight, a power of
    two: a row of weight 5 has a bit in a word of weight 4 and in one of weight 1. ``slots`` gives each
    bit's row in the context, or -1 for padding. Words are in order of class.
    """

    def __init__(self, context: Context) -> None:
        weight = context.weight / context.factors[context.y]
        step = 1.0 if np.allclose(weight, np.round(weight), rtol=1e-12, atol=0) else WEIGHT_STEP
        units = np.maximum(np.round(weight / step), 1).astype(np.int64)
        runs, word_weight = [], []
        for label in range(context.n_classes):
            for power in range(int(units.max()).bit_length()):
                rows = np.flatnonzero((context.y == label) & (units >> power & 1 == 1))
                runs.append(np.append(rows, np.full(-len(rows) % 64, -1)))
                word_weight += [2**power * step * context.factors[label]] * (len(runs[-1]) // 64)
        self.context, self.terms, self.slots = context, literal_terms(context), np.concatenate(runs)
        self.word_class, self.word_weight = context.y[self.slots[::64]], np.array(word_weight)
        self.everyone = pack(self.slots >= 0)
        self.bits = bit_columns(context, self.terms, self.slots)
        self.bits &= self.everyone

    def rows_as_bits(self, chosen: Array) -> Array:
        """A boolean for each row of the context, as one more bit column."""
        return np.asarray(pack(chosen[self.slots]) & self.everyone)

    def conjunction(self, literals: Iterable[int]) -> tuple[Term, ...]:
        return conjunction([self.terms[literal] for literal in literals if literal >= 0])
