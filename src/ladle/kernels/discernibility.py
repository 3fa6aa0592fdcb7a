"""The minimal entries of the discernibility matrix (Al Daoud, 2015). An entry is a set of attributes, as bits."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import ONE, ZERO, copy, is_subset, popcount
from ladle.kernels.jit import inline_kernel, inner_kernel, kernel


@kernel
def collect(
    table: tuple[Array, Array, Array], rows: Array, chosen: Array, entries: Array, count: int, max_size: int
) -> tuple[int, int]:
    """Add to the first ``count`` entries those of ``rows`` that miss ``chosen``. Return the new count and max_size.

    ``cells`` has shape (attributes, rows), with class k in the rows from ``starts[k]``. Row x's entry with y is the
    attributes in which they are at least ``reach[x]`` apart. Empty entries and those over ``max_size`` are passed
    over. Whenever ``entries`` fills up, the largest is dropped, and ``max_size`` falls below the size of the next.
    """
    cells, starts, reach = table
    masks, entry = np.zeros((len(chosen), len(reach)), np.uint64), np.empty_like(chosen)
    recent = np.zeros(1, np.int64)
    for x in rows:
        own = np.searchsorted(starts, x, side="right") - 1
        for low, high in ((0, starts[own]), (starts[own + 1], len(reach))):
            masks[:, low:high] = ZERO
            for a in range(len(cells)):
                column, words, value = cells[a, low:high], masks[a >> 6, low:high], cells[a, x]
                bit, enough, any_will_do = ONE << np.uint64(a & 63), reach[x], reach[x] <= 0
                for y in range(high - low):
                    words[y] |= bit if (abs(column[y] - value) >= enough) | any_will_do else ZERO
            for y in range(low, high):
                size, hit = 0, ZERO
                for w in range(len(entry)):
                    entry[w] = masks[w, y]
                    size, hit = size + popcount(entry[w]), hit | entry[w] & chosen[w]
                if hit or not 0 < size <= max_size or _holds_a_part(entries, count, entry, recent):
                    continue
                count = _insert(entries, count, entry)
                if count == len(entries):
                    count, max_size = count - 1, _size(entries[count - 2]) - 1
    return count, max_size


@inline_kernel
def _holds_a_part(entries: Array, count: int, entry: Array, recent: Array) -> bool:
    """Whether one of the first ``count`` entries lies within ``entry``. The one that last did is tried first."""
    for e in range(-1 if recent[0] < count else 0, count):
        if is_subset(entries[recent[0] if e < 0 else e], entry):
            recent[0] = recent[0] if e < 0 else e
            return True
    return False


@inner_kernel
def _insert(entries: Array, count: int, entry: Array) -> int:
    """Add an entry to the first ``count``, which are in order of size, and drop those that contain it."""
    kept, size = 0, _size(entry)
    for held in entries[:count]:
        copy(held, entries[kept])
        kept += not is_subset(entry, held)
    at = kept
    while at and _size(entries[at - 1]) > size:
        copy(entries[at - 1], entries[at])
        at -= 1
    copy(entry, entries[at])
    return kept + 1


@inline_kernel
def _size(entry: Array) -> int:
    size = 0
    for word in entry:
        size += popcount(word)
    return size
