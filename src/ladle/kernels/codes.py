"""Making and reading the one-byte table. ``codes`` has shape (features, rows)."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import ONE, ZERO, has_bit, lowest_bit, popcount
from ladle.kernels.jit import kernel

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF, _TOP = np.uint64(32), np.uint64(63)


@kernel
def bin_values(values: Array, edges: Array, out: Array) -> None:
    """Each value's number of ``edges`` at or below it; NaN gets one more than any value can."""
    size = 1
    while size <= len(edges):
        size *= 2
    padded = np.empty(size)
    for e in range(size):
        padded[e] = edges[e] if e < len(edges) else np.nan
    found = np.zeros(512, np.uint32)
    for start in range(0, len(values), 512):
        block = values[start : start + 512]
        for i in range(len(block)):
            found[i] = 0
        step = size >> 1
        while step:  # a binary search of many rows in step, which vectorizes and has no branch to mispredict
            middles = padded[step - 1 :]
            for i in range(len(block)):
                found[i] += step * (block[i] >= middles[found[i]])
            step >>= 1
        for i in range(len(block)):
            out[start + i] = found[i] if block[i] == block[i] else len(edges) + 1


@kernel
def hash_rows(hashes: Array, y: Array, codes: Array, start: int, stop: int) -> None:
    """Fold the class and codes of some rows into their hashes."""
    span = hashes[start:stop]
    for f in range(-1, len(codes)):
        column = y[start:stop] if f < 0 else codes[f, start:stop]
        for i in range(len(span)):
            word = (span[i] ^ np.uint64(column[i])) * _MULTIPLIER
            span[i] = (word ^ (word >> _HALF)) + _MULTIPLIER


@kernel
def hash_values(hashes: Array, values: Array) -> None:
    """Fold a column of floats into the rows' hashes. There is one zero, and one NaN."""
    words = values.view(np.uint64)
    for i in range(len(values)):
        word = (hashes[i] ^ (words[i] if abs(values[i]) > 0 else np.uint64(values[i] == 0))) * _MULTIPLIER
        word = (word ^ (word >> _HALF)) * _MULTIPLIER
        hashes[i] = (word ^ (word >> _HALF)) + _MULTIPLIER


@kernel
def cover(codes: Array, features: Array, masks: Array) -> Array:
    """Which rows each pattern covers, as bytes of shape (patterns, rows).

    Pattern p asks, of each feature ``features[p, d]`` that is not -1, for a code whose bit is set in
    the 256-bit ``masks[p, d]``.
    """
    covered = np.empty((len(features), codes.shape[1]), np.uint8)
    allowed = np.empty(256, np.uint8)
    for p in range(len(features)):
        out = covered[p]
        for i in range(len(out)):
            out[i] = 1
        for d in range(features.shape[1]):
            if features[p, d] < 0:
                continue
            column, mask = codes[features[p, d]], masks[p, d]
            first, size, runs, before = 0, 0, 0, ZERO
            for word in range(4):
                starts = mask[word] & ~((mask[word] << ONE) | before)
                first += (64 * word + lowest_bit(starts)) * (starts != ZERO)
                size, runs, before = size + popcount(mask[word]), runs + popcount(starts), mask[word] >> _TOP
            last = first + size - 1
            if runs == 1:  # a range vectorizes; a table lookup does not
                low, high = np.uint8(first), np.uint8(last)
                for i in range(len(out)):
                    out[i] &= (column[i] >= low) & (column[i] <= high)
            else:
                for code in range(256):
                    allowed[code] = has_bit(mask, code)
                for i in range(len(out)):
                    out[i] &= allowed[column[i]]
    return covered


@kernel
def lookup_errors(
    codes: Array, levels: Array, nominal: Array, y: Array, count: Array, n_classes: int
) -> Array:
    """For each feature, the rows misclassified by the commonest class of each code, plus one per branch.

    Neighbouring codes of an ordered feature that agree are one branch.
    """
    errors = np.zeros(len(codes))
    table = np.zeros((256, n_classes))
    for f in range(len(codes)):
        column = codes[f]
        for i in range(len(y)):
            table[column[i], y[i]] += count[i]
        previous = -1
        for code in range(levels[f] + 1):
            total, most, winner = 0.0, 0.0, -1
            for k in range(n_classes):
                total += table[code, k]
                if table[code, k] > most:
                    most, winner = table[code, k], k
                table[code, k] = 0.0
            if total > 0:
                errors[f] += total - most + (nominal[f] or winner != previous)
                previous = winner
    return errors


@kernel
def sum_over_bits(packed: Array, stats: Array) -> Array:
    """For each row of ``np.packbits`` output, the sums of the first two columns of ``stats`` over its set bits."""
    sums, table = np.zeros((len(packed), 2)), np.zeros((256, 2))
    for octet in range(packed.shape[1]):
        for bit in range(8):  # the sum for each of the 256 bytes, built from those with fewer bits
            row = min(8 * octet + 7 - bit, len(stats) - 1)
            for rest in range(1 << bit):
                table[(1 << bit) + rest, 0] = table[rest, 0] + stats[row, 0]
                table[(1 << bit) + rest, 1] = table[rest, 1] + stats[row, 1]
        for p in range(len(packed)):
            sums[p, 0] += table[packed[p, octet], 0]
            sums[p, 1] += table[packed[p, octet], 1]
    return sums
