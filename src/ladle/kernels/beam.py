"""Beam search for the conjunction on which a vote is most wrong, over histograms of its gradient."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import ZERO, has_bit, set_bit
from ladle.kernels.jit import kernel
from ladle.limits import MAX_LISTED_VALUES

# The columns of ``traits``, which has a row for each feature.
LEVELS, NOMINAL, MISSING_ALLOWED, COLUMN, DIRECTION = 0, 1, 2, 3, 4
# The columns of ``stats`` and of a histogram; a node's sums add its score and its charge.
G, H, ROWS, SCORE, CHARGE = 0, 1, 2, 3, 4
# The entries of ``prices``.
RIDGE, DISCOUNT, VALUE_CHARGE, MIN_ROWS = 0, 1, 2, 3


@kernel
def best_condition(
    histogram: Array,
    trait: Array,
    h_all: float,
    scale: float,
    prices: Array,
    mask: Array,
    sums: Array,
    order: Array,
) -> None:
    """Write one feature's best condition into ``mask`` and ``sums``; the score is -inf if it has none.

    The score is ``scale`` * G² / (H (1 - H / h_all) + ridge), less a charge for each further listed value.
    """
    levels, direction = trait[LEVELS], trait[DIRECTION]
    filled_g = filled_h = filled_rows = 0.0
    used = 0
    for code in range(levels):
        if histogram[code, ROWS] > 0:
            filled_g += histogram[code, G]
            filled_h += histogram[code, H]
            filled_rows += histogram[code, ROWS]
            order[used] = code
            used += 1
    if trait[NOMINAL]:
        for a in range(1, used):
            code, b = order[a], a
            ratio = histogram[code, G] / (histogram[code, H] + prices[RIDGE])
            while b and histogram[order[b - 1], G] / (histogram[order[b - 1], H] + prices[RIDGE]) > ratio:
                order[b] = order[b - 1]
                b -= 1
            order[b] = code

    # Each split of ``order`` offers both its sides; after the last, the sides are "filled" and "missing".
    gaps = trait[MISSING_ALLOWED] and histogram[levels, ROWS] > 0
    ridge, min_rows, per_h = prices[RIDGE], prices[MIN_ROWS], 1 / h_all
    best, best_split, best_upper = -np.inf, 0, False
    low_g = low_h = low_rows = 0.0
    for split in range(1, used + 1 if gaps else used):
        code = order[split - 1]
        low_g += histogram[code, G]
        low_h += histogram[code, H]
        low_rows += histogram[code, ROWS]
        listed = 1
        if trait[NOMINAL] and split < used:
            listed = min(split, used - split)
            if listed <= MAX_LISTED_VALUES and lists_upper_side(
                order, used, split, split > listed, levels
            ) != (split > listed):
                listed = used - listed
        if listed > MAX_LISTED_VALUES:
            continue
        charge = prices[VALUE_CHARGE] * max(listed - 1, 0)
        for upper in (False, True):
            g, h, rows = low_g, low_h, low_rows
            if split < used and direction == (-1 if upper else 1):
                continue
            if upper and split < used:
                g, h, rows = filled_g - g, filled_h - h, filled_rows - rows
            elif upper:
                g, h, rows = histogram[levels, G], histogram[levels, H], histogram[levels, ROWS]
            spread = h * (1 - h * per_h) + ridge
            if rows >= min_rows and scale * g * abs(g) > (best + charge) * spread:
                best, best_split, best_upper = scale * g * abs(g) / spread - charge, split, upper
                sums[G], sums[H], sums[ROWS], sums[CHARGE] = g, h, rows, charge
    sums[SCORE] = best
    if best_split:
        write_mask(mask, order, used, best_split, best_upper, levels, trait[NOMINAL])


@kernel
def lists_upper_side(order: Array, used: int, split: int, upper: bool, levels: int) -> bool:
    """The shorter side of a split is the one listed, so codes that no row here has go with the longer."""
    for at in range(used):
        if order[at] == levels - 1:  # "any other category" cannot be listed
            return at < split
    return used - split < split or (used == 2 * split and upper)


@kernel
def write_mask(
    mask: Array, order: Array, used: int, split: int, upper: bool, levels: int, nominal: int
) -> None:
    for word in range(4):
        mask[word] = ZERO
    if split == used:
        for code in range(levels if upper else 0, levels + upper):
            set_bit(mask, code)
    elif nominal:
        lists_upper = lists_upper_side(order, used, split, upper, levels)
        for code in range(levels):
            listed = False
            for at in range(split if lists_upper else 0, used if lists_upper else split):
                listed |= order[at] == code
            if listed == (lists_upper == upper):
                set_bit(mask, code)
    else:
        cut = (order[split - 1] + order[split] + 1) // 2
        for code in range(cut if upper else 0, levels if upper else cut):
            set_bit(mask, code)


@kernel
def beam_search(
    codes: Array,
    traits: Array,
    charges: Array,
    stats: Array,
    prices: Array,
    width: int,
    keep: int,
    depth: int,
    sure_depth: int,
) -> tuple[Array, Array, Array]:
    """The best ``keep`` conjunctions of each length, grown from the best ``width`` of the length before.

    ``stats`` holds each row's gradient, curvature and count. A conjunction of c conditions scores
    ½ · discountᶜ · G² / (H (1 - H / H_all) + ridge) less its features' ``charges``. Past ``sure_depth``
    the search goes on only while longer conjunctions score better. Returns ``features`` and ``masks``,
    as ``cover`` takes them, and ``sums``; an unused slot scores -inf.
    """
    n = len(stats)
    features = np.full((depth * keep, depth), -1, np.int64)
    masks = np.zeros((depth * keep, depth, 4), np.uint64)
    sums = np.full((depth * keep, 5), -np.inf)
    histogram, local, found = np.zeros((256, 3)), np.zeros((n, 3)), np.zeros(5)
    rows, order, mask = np.zeros(n, np.uint32), np.zeros(256, np.int64), np.zeros(4, np.uint64)
    ranking = np.zeros(depth * keep, np.int64)  # slots in order of score, within each length
    h_all = 0.0
    for i in range(n):
        h_all += stats[i, H]

    record = -np.inf
    for length in range(depth):
        first, filled = length * keep, 0
        scale = 0.5 * prices[DISCOUNT] ** (length + 1)
        for rank in range(width if length else 1):
            parent = ranking[first - keep + rank] if length else 0
            if length and (parent < first - keep or (rank and parent == ranking[first - keep])):
                break
            size = gather(codes, features[parent], masks[parent], length, stats, rows, local)
            for f in range(len(traits)):
                repeats = False
                for d in range(length):
                    repeats |= traits[features[parent, d], COLUMN] == traits[f, COLUMN]
                if repeats and traits[f, NOMINAL]:  # two sets would merge into one too long
                    continue
                for code in range(traits[f, LEVELS] + 1):
                    histogram[code, G] = histogram[code, H] = histogram[code, ROWS] = 0.0
                column = codes[f]
                for j in range(size):
                    code = column[rows[j]]
                    histogram[code, G] += local[j, G]
                    histogram[code, H] += local[j, H]
                    histogram[code, ROWS] += local[j, ROWS]
                best_condition(histogram, traits[f], h_all, scale, prices, mask, found, order)
                charge = charges[f] + (sums[parent, CHARGE] if length else 0.0)
                found[SCORE] -= charge
                found[CHARGE] += charge
                slot, filled = admit(sums, ranking, first, filled, keep, found)
                if slot >= 0:
                    for d in range(length + 1):
                        features[slot, d] = features[parent, d] if d < length else f
                        for word in range(4):
                            masks[slot, d, word] = masks[parent, d, word] if d < length else mask[word]
        if not filled or (length + 1 >= sure_depth and sums[ranking[first], SCORE] <= record):
            break
        record = max(record, sums[ranking[first], SCORE])
    return features, masks, sums


@kernel
def gather(
    codes: Array, features: Array, masks: Array, length: int, stats: Array, rows: Array, local: Array
) -> int:
    """List the rows that meet the first ``length`` conditions, and copy their ``stats`` together."""
    size = len(stats)
    for i in range(size):
        rows[i] = i
    for d in range(length):
        column, mask, kept = codes[features[d]], masks[d], 0
        for j in range(size):
            rows[kept] = rows[j]
            kept += has_bit(mask, np.int64(column[rows[j]]))
        size = kept
    for j in range(size):
        for column_of_stats in range(3):
            local[j, column_of_stats] = stats[rows[j], column_of_stats]
    return size


@kernel
def admit(sums: Array, ranking: Array, first: int, filled: int, keep: int, found: Array) -> tuple[int, int]:
    """Give ``found`` a slot among the best of its length, or -1. Equal sums mean equal rows, kept once."""
    if found[SCORE] == -np.inf or (
        filled == keep and found[SCORE] <= sums[ranking[first + keep - 1], SCORE] + 1e-9
    ):
        return -1, filled
    at = -1
    for rank in range(filled):
        other = ranking[first + rank]
        if (
            abs(sums[other, G] - found[G]) + abs(sums[other, H] - found[H]) < 1e-9
            and sums[other, ROWS] == found[ROWS]
        ):
            if found[SCORE] <= sums[other, SCORE] + 1e-9:
                return -1, filled
            at = rank
    if at < 0 and filled < keep:
        ranking[first + filled] = first + filled
        filled += 1
    at = filled - 1 if at < 0 else at
    slot = ranking[first + at]
    while at and sums[ranking[first + at - 1], SCORE] + 1e-9 < found[SCORE]:
        ranking[first + at] = ranking[first + at - 1]
        at -= 1
    ranking[first + at] = slot
    for column in range(5):
        sums[slot, column] = found[column]
    return slot, filled
