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
LEVELS, NOMINAL, MISSING_ALLOWED, DIRECTION, SLOPED = range(5)
# The columns of ``nodes``, which has a row for each conjunction. KEY, the covered rows' count plus their gradient,
# serves as a hash of those rows. SIGN is the sign that ``monotone`` requires of its points, or 0. CREDIT is the share
# of its gain that it is credited with, and APART what its columns gain one by one. BENDS is 1 for a slope whose
# feature has another in the model.
SCORE, KEY, CONDITIONS, SIGN, CREDIT, APART, BENDS = NODE_COLUMNS = range(7)
# The columns of ``slopes``. The first two are a slope's gain and its feature, which ``admit`` takes as SCORE and KEY.
FIRST, LAST = 2, 3
# A histogram's first rows are scratch sums.
NOTHING, FILLED, CHOSEN, FIRST_BIN = 0, 1, 2, 3
# Each further value in a set counts as this much of a condition.
VALUE_COST = 0.5
# A rule of c conditions is credited with DISCOUNT**c of its gain, so that a longer one must be clearly better.
DISCOUNT = 0.87
# Histograms are built for about this many bins at a time, so that they stay in cache.
BLOCK_BINS = 768


class Scoring(NamedTuple):
    """A conjunction of c conditions scores DISCOUNTᶜ · Σ G² / 2(H (1 - H / H_all) + ridge) - c · penalty."""

    ridge: float
    penalty: float
    min_rows: float
    reversal: float
    # Past this many conditions the search goes on only while the longest conjunctions score best.
    sure_depth: int = 0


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
def admit(nodes: Array, width: int, score: float, key: float) -> int:
    """Which of the last ``width`` nodes a conjunction is to replace, or -1 if it is not good enough.

    If a node covers the same rows, only that node can be replaced. Otherwise the lowest-scoring node is.
    """
    worst = start = len(nodes) - width
    for slot in range(len(nodes)):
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


@inner_kernel
def covered_rows(codes: Array, rows: Array, features: Array, masks: Array, members: Array) -> int:
    """How many of ``rows`` one conjunction covers. Their places are written at the start of ``members``."""
    size = len(rows)
    for i in range(size):
        members[i] = i
    for d in range(len(features)):
        if features[d] < 0:
            break
        column, passing, kept = codes[features[d]], masks[d], 0
        for j in range(size):
            members[kept] = members[j]
            kept += has_bit(passing, np.int64(column[rows[members[j]]]))
        size = kept
    return size


@inner_kernel
def add_up_columns(features: Array, subjects: Array, alone: Array, nodes: Array, allowance: float) -> None:
    """Fill in APART for the conjunctions of several columns, less an ``allowance`` for each condition."""
    for slot in range(len(nodes)):
        total, columns = -allowance * nodes[slot, CONDITIONS], 0
        for d in range(features.shape[1]):
            is_new = features[slot, d] >= 0
            for before in range(d if is_new else 0):
                is_new &= subjects[features[slot, before]] != subjects[features[slot, d]]
            if is_new:
                total, columns = total + alone[subjects[features[slot, d]]], columns + 1
        nodes[slot, APART] = max(total, 0.0) * (columns > 1)


@kernel
def beam_search(
    table: tuple[Array, Array, Array, Array, Array],
    sample: tuple[Array, Array, float],
    found: tuple[Array, Array, Array, Array],
    taken: Array,
    outputs: int,
    n_stems: int,
    scoring: Scoring,
) -> None:
    """Fill the ``features``, ``masks`` and ``nodes`` of ``found`` past their first ``n_stems`` rows, a layer at a time.

    A layer has the best conjunctions that add one condition to one of the layer before. The first stem is empty, and
    empty slots keep a score of -inf. ``slopes`` has as many rows as a layer. Each receives the gain, the feature and
    the two ends of one of the best slopes, given the features' rows of ``centres`` and ``taken``.

    ``by_row`` is the transpose of the searched ``codes``, and ``sample`` is what ``search_sample`` gives.
    """
    codes, by_row, traits, subjects, centres = table
    (rows, stats, inflation), (features, masks, nodes, slopes) = sample, found
    sums, per_hessian = np.zeros((FIRST_BIN + BLOCK_BINS + 256, stats.shape[1])), np.zeros(outputs)
    for i in range(len(stats)):
        add_row(sums, FILLED, stats, i)
    for k in range(outputs):
        per_hessian[k] = 1 / (sums[FILLED, 1 + outputs + k] + 1e-300)
    places, bins = np.zeros(len(rows), np.uint32), np.zeros(BLOCK_BINS, np.int64)
    mask, scratch, alone = np.zeros(4, np.uint64), np.zeros(256), np.zeros(len(subjects))
    record, leader, width = -np.inf, n_stems, len(slopes)
    for start in range(n_stems, len(nodes), width):
        if start >= n_stems + scoring.sure_depth * width and leader < start - width:
            break
        worst = -np.inf
        for parent in range(0 if start == n_stems else start - width, start):
            if features[parent, -1] >= 0 or (parent >= n_stems and nodes[parent, SCORE] == -np.inf):
                continue
            members = places[: covered_rows(codes, rows, features[parent], masks[parent], places)]
            length = high = 0
            while features[parent, length] >= 0:
                length += 1
            while high < len(traits):
                low, end = high, FIRST_BIN
                while high < len(traits) and end < FIRST_BIN + BLOCK_BINS:
                    bins[high - low], end, high = end, end + traits[high, LEVELS] + 1, high + 1
                for row in range(FIRST_BIN, end):
                    clear(sums, row)
                fill_histograms(by_row, rows, stats, members, low, bins[: high - low], sums)
                for f in range(low, high):
                    first, levels, is_nominal = bins[f - low], traits[f, LEVELS], traits[f, NOMINAL]
                    repeats = False  # two sets of one column would merge into one too long
                    for d in range(length if is_nominal else 0):
                        repeats |= subjects[features[parent, d]] == subjects[f]
                    clear(sums, FILLED)
                    for row in range(first, first + levels):
                        add_row(sums, FILLED, sums, row)
                        if row > first and not is_nominal:
                            add_row(sums, row, sums, row - 1)
                    if traits[f, SLOPED] and parent == 0:
                        own, sign = sums[first : first + levels], float(traits[f, DIRECTION])
                        saved, a, b = best_slope(
                            own, centres[f], taken[f], per_hessian, scoring.ridge, sign, scratch
                        )
                        alone[subjects[f]] = max(alone[subjects[f]], saved)
                        slot = admit(slopes, width, saved, float(f))
                        if slot >= 0:
                            slopes[slot, SCORE], slopes[slot, KEY] = saved, f
                            slopes[slot, FIRST], slopes[slot, LAST] = a, b
                    has_gaps = traits[f, MISSING_ALLOWED] and sums[first + levels, 0] > 0
                    # The options are a cut or a set, its other side, "is missing" and "is not missing".
                    for option in range(0 if repeats else 4 if has_gaps else 2):
                        side, sign = option & 1 == 1, nodes[parent, SIGN]
                        for word in range(4):
                            mask[word] = ZERO
                        if option >= 2:
                            row = FILLED if side else first + levels
                            saved = gain(sums, row, 0.0, NOTHING, per_hessian, scoring, sign)
                            key, conditions = sums[row, 0] + sums[row, 1], 1.0
                            for code in range(0 if side else levels, levels if side else levels + 1):
                                set_bit(mask, code)
                        elif is_nominal:
                            saved, key, conditions = best_set(
                                sums, first, levels, side, per_hessian, scoring, sign, mask
                            )
                        else:
                            required = traits[f, DIRECTION] if side else -traits[f, DIRECTION]
                            if required * sign < 0:
                                continue
                            sign = sign or float(required)
                            saved, key, conditions = best_cut(
                                sums, first, levels, side, per_hessian, scoring, sign, mask
                            )
                        if parent == 0:
                            alone[subjects[f]] = max(alone[subjects[f]], saved)
                        # A negation may gain the same, but "job = night" reads better than "job != night".
                        is_negation = side and (option >= 2 or (is_nominal and levels > 3))
                        credit = nodes[parent, CREDIT] * DISCOUNT * (0.997 if is_negation else 1.0)
                        conditions += nodes[parent, CONDITIONS]
                        score = credit * saved - scoring.penalty * conditions
                        slot = admit(nodes[: start + width], width, score, key) if score > worst else -1
                        if slot < 0:
                            continue
                        nodes[slot, SCORE], nodes[slot, KEY], nodes[slot, CREDIT] = score, key, credit
                        nodes[slot, CONDITIONS], nodes[slot, SIGN], worst = conditions, sign, score
                        if exceeds(score, record):
                            record, leader = score, slot
                        for other in range(start, start + width):
                            worst = min(worst, nodes[other, SCORE])
                        for d in range(features.shape[1]):
                            features[slot, d] = f if d == length else features[parent, d]
                            for word in range(4):
                                masks[slot, d, word] = mask[word] if d == length else masks[parent, d, word]
    # On a sample, each column gains more by chance than it does on all the rows.
    add_up_columns(features, subjects, alone, nodes, scoring.penalty * (1 - 1 / inflation))
