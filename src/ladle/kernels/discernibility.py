"""Distances between rows, and the minimal entries of the discernibility matrix (Al Daoud, 2015).

``cells`` has shape (attributes, rows), with class k in the rows from ``starts[k]``. It is scaled so that
two cells d apart have a similarity of exp(-d² / 2). NaN is no distance from anything.
"""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import ONE, ZERO, popcount
from ladle.kernels.jit import kernel


@kernel
def nearest(
    cells: Array, starts: Array, base: Array, extras: Array, first: int, last: int, own_too: bool
) -> Array:
    """The distance from each of some rows to each class, over the ``base`` attributes and each extra in turn.

    The shape is (rows, extras, classes). A row's own class is at infinity unless ``own_too``.
    """
    found = np.full((last - first, len(extras), len(starts) - 1), np.inf)
    apart = np.zeros(cells.shape[1])
    for x in range(first, last):
        for k in range(len(starts) - 1):
            if starts[k] <= x < starts[k + 1] and not own_too:
                continue
            size = starts[k + 1] - starts[k]
            apart[:size] = 0.0
            for a in base:
                column, value = cells[a, starts[k] : starts[k + 1]], cells[a, x]
                for y in range(size):
                    distance = abs(column[y] - value)
                    apart[y] = distance if distance > apart[y] else apart[y]
            for e in range(len(extras)):
                column, value, least = (
                    cells[extras[e], starts[k] : starts[k + 1]],
                    cells[extras[e], x],
                    np.inf,
                )
                for y in range(size):
                    if apart[y] < least and not abs(column[y] - value) >= least:
                        distance = abs(column[y] - value)
                        least = distance if distance > apart[y] else apart[y]
                found[x - first, e, k] = least
    return found


@kernel
def collect(
    cells: Array,
    starts: Array,
    reach: Array,
    chosen: Array,
    max_size: int,
    entries: Array,
    count: int,
    rows: Array,
) -> tuple[int, int]:
    """Append the entries of ``rows`` that miss ``chosen`` and contain none already there.

    Row x's entry with y is the attributes in which they are at least ``reach[x]`` apart. Empty entries
    and those over ``max_size`` are passed over. Returns the new count and how many rows are done, which is
    not all if ``entries`` has no room for another row's.
    """
    n_rows, n_words = cells.shape[1], len(chosen)
    masks = np.zeros((n_words, n_rows), np.uint64)
    recent = 0
    for done, x in enumerate(rows):
        if count + n_rows > len(entries):
            return count, done
        own = np.searchsorted(starts, x, side="right") - 1
        for low, high in ((0, starts[own]), (starts[own + 1], n_rows)):
            masks[:, low:high] = ZERO
            for a in range(len(cells)):
                column, words, value = cells[a, low:high], masks[a >> 6, low:high], cells[a, x]
                bit, enough, any_will_do = ONE << np.uint64(a & 63), reach[x], reach[x] <= 0
                for y in range(high - low):
                    words[y] |= bit if (abs(column[y] - value) >= enough) | any_will_do else ZERO
            for y in range(low, high):
                size, hit = 0, ZERO
                for w in range(n_words):
                    size += popcount(masks[w, y])
                    hit |= masks[w, y] & chosen[w]
                if hit or not 0 < size <= max_size:
                    continue
                for e in range(-1 if count else 0, count):  # the entry that last served is likeliest to again
                    at, outside = recent if e < 0 else e, ZERO
                    for w in range(n_words):
                        outside |= entries[at, w] & ~masks[w, y]
                    if not outside:
                        recent = at
                        break
                else:
                    for w in range(n_words):
                        entries[count, w] = masks[w, y]
                    count += 1
    return count, len(rows)


@kernel
def keep_minimal(entries: Array, most: int) -> int:
    """Move to the front up to ``most`` of the entries, sorted by size, that contain no other."""
    kept = 0
    for e in range(len(entries)):
        for other in range(kept):
            outside = ZERO
            for w in range(entries.shape[1]):
                outside |= entries[other, w] & ~entries[e, w]
            if not outside:
                break
        else:
            entries[kept] = entries[e]
            kept += 1
            if kept == most:
                break
    return kept
