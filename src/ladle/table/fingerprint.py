"""Hashes of rows and of whole tables that ignore the order of rows and columns."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from ladle.arrays import Array
from ladle.table.cells import spell
from ladle.table.column import Column
from ladle.table.labels import Label
from ladle.table.table import Table, name_key

_STEPS = (np.uint64(32), np.uint64(0xBF58476D1CE4E5B9)), (np.uint64(29), np.uint64(0x94D049BB133111EB))


def _text_hashes(texts: Iterable[str]) -> Array:
    digests = (hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8")


def _mix(words: Array) -> Array:
    """Scramble 64-bit words in place, with SplitMix64's multipliers."""
    for start in range(0, len(words), 2**15):  # in blocks, so that the temporary stays in cache
        block = words[start : start + 2**15]
        for shift, multiplier in _STEPS:
            block ^= block >> shift
            block *= multiplier
    return words


def cell_hashes(column: Column, values: Array) -> Array:
    """A hash for each value that ``column.read`` gave. A row's hash is the sum over its cells."""
    salt = _text_hashes([name_key(column.name)])
    if column.is_coded:
        return np.asarray(_mix(_text_hashes([*column.categories, "\0", ""]) + salt)[values])
    return _salted(values, salt)


def _salted(values: Array, salt: Array) -> Array:
    # Give -0.0 the bits of 0.0, and every NaN the same bits.
    same = values + 0.0
    same[np.isnan(same)] = np.nan
    words = same.view(np.uint64)
    words += salt
    return _mix(words)


def labelled(row_hashes: Array, labels: Iterable[Label], codes: Array, measures: Sequence[Array]) -> Array:
    """The rows' hashes with their outcomes: the label that each row's code stands for, and any numbers."""
    hashes = _text_hashes(map(spell, labels))[codes]
    hashes += row_hashes
    for number, values in enumerate(measures, 1):
        hashes += _salted(values, _mix(np.array([number], np.uint64)))
    return _mix(hashes)


def table_hash(row_hashes: Array) -> str:
    """The hash of a table, from those of its rows, which it sorts in place."""
    row_hashes.sort()
    return hashlib.sha256(row_hashes.astype("<u8", copy=False).data).hexdigest()


def row_hashes(table: Table, columns: Iterable[Column]) -> Array:
    hashes = np.zeros(len(table), np.uint64)
    for column in columns:
        hashes += cell_hashes(column, table.read(column))
    return hashes
