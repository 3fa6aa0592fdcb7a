"""Beam search, over histograms, for the conjunctions on which a model's gradient is largest.

A row of ``stats`` or of a histogram holds a count of rows, a gradient for each output, a Hessian for each,
and zeros up to a multiple of four; with one output the fourth is the gradient before any rule. Conjunctions
are ``features`` and ``masks`` as ``codes.cover`` takes them.
"""

from typing import NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import ONE, ZERO, add_four, has_bit, set_bit
from ladle.kernels.jit import inline_kernel, inner_kernel, kernel
from ladle.kernels.slopes import best_slope
from ladle.kernels.ties import exceeds
from ladle.limits import MAX_LISTED_VALUES

# The columns of ``traits``, which has a row for each feature. DIRECTION is 1 if the score may only rise with it.
LEVELS, NOMINAL, MISSING_ALLOWED, COLUMN, DIRECTION, SLOPED = 0, 1, 2, 3, 4, 5
# The columns of ``nodes``, which has a row for each conjunction. KEY, the covered rows' count plus their
# gradient, serves as a hash of those rows. SIGN is the sign that ``monotone`` requires of its points, or 0.
SCORE, KEY, CONDITIONS, SIGN = 0, 1, 2, 3
# A histogram's first rows are scratch sums.
NOTHING, FILLED, CHOSEN, FIRST_BIN = 0, 1, 2, 3
# Each further value in a set counts as this much of a condition.
VALUE_COST = 0.5
# Past this many conditions the search goes on only while the longest conjunctions score best.
SURE_DEPTH = 3
# Histograms are built for about this many bins at a time, so that they stay in cache.
BLOCK_BINS = 768


class Scoring(NamedTuple):
    """A conjunction of c conditions scores discountᶜ · Σ G² / 2(H (1 - H / H_all) + ridge) - c · penalty."""

    ridge: float
    discount: float
    penalty: float
    min_rows: float
    reversal: float


@inline_kernel
def gain(
    sums: Array, a: int, times: float, b: int, per_hessian: Array, scoring: Scoring, sign: float
) -> float:
    """The gain of the rows in ``sums[a] + times * sums[b]``; -inf if they are too few or break ``sign``."""
    count, gradient = sums[a, 0] + times * sums[b, 0], sums[a, 1] + times * sums[b, 1]
    if exceeds(scoring.min_rows, count) or exceeds(sign * gradient, 0.0):
        return -np.inf
    total, outputs = 0.0, len(per_hessian)
    for k in range(outputs):
        g = sums[a, 1 + k] + times * sums[b, 1 + k]
        h = sums[a, 1 + outputs + k] + times * sums[b, 1 + outputs + k]
        total += g * g / (h * (1 - h * per_hessian[k]) + scoring.ridge)
    if outputs == 1 and exceeds(0.0, gradient * (sums[a, 3] + times * sums[b, 3])):
        # The gradient has changed sign since the empty model, so the conjunction must pay for a reversal. It keeps
        # at least a quarter of its gain, because a further condition may remove the reversal.
        return max(total / 8, total / 2 - scoring.reversal)
    return total / 2


@inline_kernel
def add_row(target: Array, at: int, source: Array, row: int) -> None:
    blocks = source.shape[1] >> 2
    for block in range(blocks):
        add_four(target, at * blocks + block, source, row * blocks + block)


@inline_kernel
def clear(sums: Array, row: int) -> None:
    for j in range(sums.shape[1]):
        sums[row, j] = 0.0


@inner_kernel
def best_cut(
    sums: Array,
    first: int,
    levels: int,
    upper: bool,
    per_hessian: Array,
    scoring: Scoring,
    sign: float,
    mask: Array,
) -> tuple[float, float, float]:
    """The gain, key and size in conditions of the best ``x >= cut`` or ``x < cut``. ``sums`` are cumulative."""
    best, cut, last = -np.inf, 0, first + levels - 1
    for code in range(first, last):
        found = gain(
            sums, last if upper else NOTHING, -1.0 if upper else 1.0, code, per_hessian, scoring, sign
        )
        if exceeds(found, best) and 0 < sums[code, 0] < sums[last, 0]:
            best, cut = found, code
    end = cut
    while end + 1 < last and sums[end + 1, 0] == sums[cut, 0] and sums[end + 1, 1] == sums[cut, 1]:
        end += 1
    middle = (cut + end) // 2 + 1 - first  # the middle one of the cuts that split the rows the same way
    if cut:
        for code in range(middle if upper else 0, levels if upper else middle):
            set_bit(mask, code)
    key = sums[cut, 0] + sums[cut, 1]
    return best, sums[last, 0] + sums[last, 1] - key if upper else key, 1.0


@inner_kernel
def best_set(
    sums: Array,
    first: int,
    levels: int,
    negated: bool,
    per_hessian: Array,
    scoring: Scoring,
    sign: float,
    mask: Array,
) -> tuple[float, float, float]:
    """Likewise for ``x in {...}`` or ``x not in {...}``. Values are added while each gains more than it costs."""
    clear(sums, CHOSEN)
    if negated:
        add_row(sums, CHOSEN, sums, FILLED)
        for code in range(levels):
            set_bit(mask, code)
    best, listed, times = -np.inf, 0, -1.0 if negated else 1.0
    while listed < MAX_LISTED_VALUES:
        top, chosen = best + VALUE_COST * scoring.penalty, -1
        for code in range(levels - 1):  # the last code is "any other category", which cannot be listed
            if sums[first + code, 0] > 0 and has_bit(mask, code) == negated:
                found = gain(sums, CHOSEN, times, first + code, per_hessian, scoring, sign)
                if exceeds(found, top):
                    top, chosen = found, code
        if chosen < 0:
            break
        best, listed = top, listed + 1
        mask[chosen >> 6] ^= ONE << np.uint64(chosen & 63)
        for j in range(sums.shape[1]):
            sums[CHOSEN, j] += times * sums[first + chosen, j]
    return best, sums[CHOSEN, 0] + sums[CHOSEN, 1], 1 + VALUE_COST * (listed - 1)


@inner_kernel
def admit(nodes: Array, start: int, stop: int, score: float, key: float) -> int:
    """The slot of the beam in which to put a conjunction, or -1 if it is not good enough.

    If a node covers the same rows, only that node can be replaced. Otherwise the lowest-scoring node is.
    """
    worst = start
    for slot in range(stop):
        has_same_rows = not (exceeds(nodes[slot, KEY], key) or exceeds(key, nodes[slot, KEY]))
        if has_same_rows and nodes[slot, SCORE] > -np.inf:
            return slot if slot >= start and exceeds(score, nodes[slot, SCORE]) else -1
        if slot >= start and exceeds(nodes[worst, SCORE], nodes[slot, SCORE]):
            worst = slot
    return worst if exceeds(score, nodes[worst, SCORE]) else -1


@inner_kernel
def fill_histograms(
    by_row: Array, rows: Array, stats: Array, members: Array, low: int, bins: Array, sums: Array
) -> None:
    """Add ``members`` to the histograms of the features from ``low``, whose first rows in ``sums`` are ``bins``."""
    for i in members:
        codes = by_row[rows[i], low:]
        if stats.shape[1] == 4:  # one output, without the loop over blocks
            for f in range(len(bins)):
                add_four(sums, bins[f] + codes[f], stats, i)
        else:
            for f in range(len(bins)):
                add_row(sums, bins[f] + codes[f], stats, i)


@kernel
def beam_search(
    codes: Array,
    by_row: Array,
    rows: Array,
    stats: Array,
    per_hessian: Array,
    traits: Array,
    scoring: Scoring,
    features: Array,
    masks: Array,
    nodes: Array,
    n_stems: int,
    width: int,
    centres: Array,
    taken: Array,
    singles: Array,
    slopes: Array,
) -> None:
    """Fill ``features``, ``masks`` and ``nodes`` past their first ``n_stems`` rows, a layer at a time.

    A layer has the ``width`` best conjunctions that add one condition to one of the layer before. Empty slots keep
    a score of -inf. ``stats`` describes ``rows`` of ``codes``, and ``by_row`` is the transpose of its first features.

    The first stem is empty. ``singles`` receives the most that each feature gains alone, by a condition or a slope.
    ``slopes`` receives what ``best_slope`` finds for each feature, given its rows of ``centres`` and ``taken``.
    """
    sums = np.zeros((FIRST_BIN + BLOCK_BINS + 256, stats.shape[1]))
    members, bins, mask = (
        np.zeros(len(rows), np.uint32),
        np.zeros(BLOCK_BINS, np.int64),
        np.zeros(4, np.uint64),
    )
    record, leader, scratch = -np.inf, n_stems, np.zeros(256)
    for start in range(n_stems, len(nodes), width):
        if start >= n_stems + SURE_DEPTH * width and leader < start - width:
            break
        worst = -np.inf
        for parent in range(0 if start == n_stems else start - width, start):
            if features[parent, -1] >= 0 or (parent >= n_stems and nodes[parent, SCORE] == -np.inf):
                continue
            length, size, scale = 0, len(rows), scoring.discount
            for i in range(size):
                members[i] = i
            while features[parent, length] >= 0:
                column, passing, kept = codes[features[parent, length]], masks[parent, length], 0
                for j in range(size):
                    members[kept] = members[j]
                    kept += has_bit(passing, np.int64(column[rows[members[j]]]))
                length, size, scale = length + 1, kept, scale * scoring.discount

            high = 0
            while high < len(traits):
                low, end = high, FIRST_BIN
                while high < len(traits) and end < FIRST_BIN + BLOCK_BINS:
                    bins[high - low], end, high = end, end + traits[high, LEVELS] + 1, high + 1
                for row in range(FIRST_BIN, end):
                    clear(sums, row)
                fill_histograms(by_row, rows, stats, members[:size], low, bins[: high - low], sums)
                for f in range(low, high):
                    first, levels, is_nominal = bins[f - low], traits[f, LEVELS], traits[f, NOMINAL]
                    repeats = False  # two sets of one column would merge into one too long
                    for d in range(length if is_nominal else 0):
                        other = features[parent, d]
                        repeats |= other < len(traits) and traits[other, COLUMN] == traits[f, COLUMN]
                    clear(sums, FILLED)
                    for row in range(first, first + levels):
                        add_row(sums, FILLED, sums, row)
                        if row > first and not is_nominal:
                            add_row(sums, row, sums, row - 1)
                    if traits[f, SLOPED] and parent == 0:
                        own, sign = sums[first : first + levels], float(traits[f, DIRECTION])
                        found, a, b = best_slope(
                            own, centres[f], taken[f], per_hessian, scoring.ridge, sign, scratch
                        )
                        slopes[f, 0], slopes[f, 1], slopes[f, 2], singles[f] = found, a, b, max(found, 0.0)
                    has_gaps = traits[f, MISSING_ALLOWED] and sums[first + levels, 0] > 0
                    for option in range(0 if repeats else 4 if has_gaps else 2):
                        side, sign = option & 1 == 1, nodes[parent, SIGN]
                        for word in range(4):
                            mask[word] = ZERO
                        if option >= 2:
                            row = FILLED if side else first + levels
                            found = gain(sums, row, 0.0, NOTHING, per_hessian, scoring, sign)
                            key, conditions = sums[row, 0] + sums[row, 1], 1.0
                            for code in range(0 if side else levels, levels if side else levels + 1):
                                set_bit(mask, code)
                        elif is_nominal:
                            found, key, conditions = best_set(
                                sums, first, levels, side, per_hessian, scoring, sign, mask
                            )
                        else:
                            required = traits[f, DIRECTION] if side else -traits[f, DIRECTION]
                            if required * sign < 0:
                                continue
                            sign = sign or float(required)
                            found, key, conditions = best_cut(
                                sums, first, levels, side, per_hessian, scoring, sign, mask
                            )
                        if parent == 0:
                            singles[f] = max(singles[f], found)
                        conditions += nodes[parent, CONDITIONS]
                        score = scale * found - scoring.penalty * conditions
                        slot = admit(nodes, start, start + width, score, key) if score > worst else -1
                        if slot < 0:
                            continue
                        nodes[slot, SCORE], nodes[slot, KEY] = score, key
                        nodes[slot, CONDITIONS], nodes[slot, SIGN], worst = conditions, sign, score
                        if exceeds(score, record):
                            record, leader = score, slot
                        for other in range(start, start + width):
                            worst = min(worst, nodes[other, SCORE])
                        for d in range(length + 1):
                            features[slot, d] = f if d == length else features[parent, d]
                            for word in range(4):
                                masks[slot, d, word] = mask[word] if d == length else masks[parent, d, word]
                        for d in range(length + 1, features.shape[1]):
                            features[slot, d] = -1
