"""One step of the beam search for the conjunction on which a vote is most wrong, over histograms."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import ZERO, add_four, has_bit, set_bit
from ladle.kernels.jit import inner_kernel, kernel
from ladle.limits import MAX_LISTED_VALUES

# The columns of ``traits``, which has a row for each feature.
LEVELS, NOMINAL, MISSING_ALLOWED, COLUMN, DIRECTION = 0, 1, 2, 3, 4
# The columns of ``stats`` and of a histogram; a node's sums add its score and its charge.
G, H, ROWS, SCORE, CHARGE = 0, 1, 2, 3, 4
# The entries of ``prices``.
RIDGE, DISCOUNT, CONDITION_CHARGE, VALUE_CHARGE, MIN_ROWS = 0, 1, 2, 3, 4


@inner_kernel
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
        condition_penalty = prices[VALUE_CHARGE] * max(listed - 1, 0)
        for upper in (False, True):
            g, h, rows = low_g, low_h, low_rows
            if split < used and direction == (-1 if upper else 1):
                continue
            if upper and split < used:
                g, h, rows = filled_g - g, filled_h - h, filled_rows - rows
            elif upper:
                g, h, rows = histogram[levels, G], histogram[levels, H], histogram[levels, ROWS]
            spread = h * (1 - h * per_h) + ridge
            if rows >= min_rows and scale * g * abs(g) > (best + condition_penalty) * spread:
                best, best_split, best_upper = scale * g * abs(g) / spread - condition_penalty, split, upper
                sums[G], sums[H], sums[ROWS], sums[CHARGE] = g, h, rows, condition_penalty
    sums[SCORE] = best
    if best_split:
        write_mask(mask, order, used, best_split, best_upper, levels, trait[NOMINAL])


@inner_kernel
def lists_upper_side(order: Array, used: int, split: int, upper: bool, levels: int) -> bool:
    """The shorter side of a split is the one listed, so codes that no row here has go with the longer."""
    for at in range(used):
        if order[at] == levels - 1:  # "any other category" cannot be listed
            return at < split
    return used - split < split or (used == 2 * split and upper)


@inner_kernel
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
def extend(
    codes: Array,
    traits: Array,
    stats: Array,
    prices: Array,
    parents: Array,
    parent_masks: Array,
    penalties: Array,
    keep: int,
) -> tuple[Array, Array, Array, Array]:
    """The best ``keep`` conjunctions that add one condition to one of ``parents``.

    ``stats`` holds each row's gradient, curvature and count. A conjunction of c conditions scores
    ½ · discountᶜ · G² / (H (1 - H / H_all) + ridge) less its charge. Conjunctions are ``features`` and
    ``masks`` as ``cover`` takes them, with room for one more. Returns those, their ``sums``, and the
    slots in use, best first.
    """
    n, depth = len(stats), parents.shape[1]
    histogram, local, found = np.zeros((256, 4)), np.empty((n, 4)), np.zeros(5)
    rows, order, mask = np.empty(n, np.uint32), np.zeros(256, np.int64), np.zeros(4, np.uint64)
    features, masks = np.zeros((keep, depth), np.int64), np.zeros((keep, depth, 4), np.uint64)
    sums, ranking, filled = np.zeros((keep, 5)), np.zeros(keep, np.int64), 0
    h_all = 0.0
    for i in range(n):
        h_all += stats[i, H]
    for parent in range(len(parents)):
        length, scale = 0, 0.5 * prices[DISCOUNT]
        while parents[parent, length] >= 0:
            length, scale = length + 1, scale * prices[DISCOUNT]
        size = gather(codes, parents[parent], parent_masks[parent], length, stats, rows, local)
        condition_penalty = penalties[parent] + prices[CONDITION_CHARGE]
        for f in range(len(traits)):
            repeats = False
            for d in range(length):
                repeats |= traits[parents[parent, d], COLUMN] == traits[f, COLUMN]
            if repeats and traits[f, NOMINAL]:  # two sets would merge into one too long
                continue
            levels = traits[f, LEVELS]
            for code in range(levels + 1):
                histogram[code, G] = histogram[code, H] = histogram[code, ROWS] = 0.0
            for j in range(size):
                add_four(histogram, codes[f, rows[j]], local, j)
            if filled == keep and not (traits[f, NOMINAL] or traits[f, MISSING_ALLOWED]):
                needed = (sums[ranking[keep - 1], SCORE] + condition_penalty) / scale
                if not can_reach(histogram, levels, needed, 1 / h_all, prices[RIDGE]):
                    continue
            best_condition(histogram, traits[f], h_all, scale, prices, mask, found, order)
            found[SCORE] -= condition_penalty
            found[CHARGE] += condition_penalty
            slot, filled = admit(sums, ranking, filled, found)
            if slot >= 0:
                for d in range(depth):
                    features[slot, d] = f if d == length else parents[parent, d]
                    for word in range(4):
                        masks[slot, d, word] = mask[word] if d == length else parent_masks[parent, d, word]
    return features, masks, sums, ranking[:filled]


@inner_kernel
def can_reach(histogram: Array, levels: int, needed: float, per_h: float, ridge: float) -> bool:
    """Whether either side of any cut has G |G| / spread above ``needed``. Most features end here."""
    all_g = all_h = g = h = 0.0
    for code in range(levels):
        all_g += histogram[code, G]
        all_h += histogram[code, H]
    reached = False
    for code in range(levels - 1):
        g += histogram[code, G]
        h += histogram[code, H]
        rest_g, rest_h = all_g - g, all_h - h
        reached |= g * abs(g) > needed * (h * (1 - h * per_h) + ridge)
        reached |= rest_g * abs(rest_g) > needed * (rest_h * (1 - rest_h * per_h) + ridge)
    return reached


@inner_kernel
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
        local[j, 3] = 0.0
    return size


@inner_kernel
def admit(sums: Array, ranking: Array, filled: int, found: Array) -> tuple[int, int]:
    """Give ``found`` a slot among the best, or -1. Equal sums mean equal rows, kept once."""
    keep = len(ranking)
    if found[SCORE] == -np.inf or (filled == keep and found[SCORE] <= sums[ranking[keep - 1], SCORE] + 1e-9):
        return -1, filled
    at = -1
    for rank in range(filled):
        other = ranking[rank]
        if (
            abs(sums[other, G] - found[G]) + abs(sums[other, H] - found[H]) < 1e-9
            and sums[other, ROWS] == found[ROWS]
        ):
            if found[SCORE] <= sums[other, SCORE] + 1e-9:
                return -1, filled
            at = rank
    if at < 0 and filled < keep:
        ranking[filled] = filled
        filled += 1
    at = filled - 1 if at < 0 else at
    slot = ranking[at]
    while at and sums[ranking[at - 1], SCORE] + 1e-9 < found[SCORE]:
        ranking[at] = ranking[at - 1]
        at -= 1
    ranking[at] = slot
    for column in range(5):
        sums[slot, column] = found[column]
    return slot, filled
