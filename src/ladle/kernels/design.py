"""Sums over the design, which has each term's value in each row, in shape (terms, rows).

The first term is the intercept. ``per_row`` has the rows' weights, and then their weighted targets.
"""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import kernel
from ladle.kernels.sums import dot
from ladle.kernels.ties import exceeds

# Rows are summed in blocks of this many, so that the design stays in the processor's cache.
BLOCK = 2048


@kernel
def raw_scores(design: Array, points: Array) -> Array:
    """``points @ design``, passing over the zeros in ``points``."""
    raw = np.zeros((len(points), design.shape[1]))
    for k in range(len(points)):
        for term in range(len(design)):
            weight = points[k, term]
            for c in range(design.shape[1] if weight else 0):
                raw[k, c] += weight * design[term, c]
    return raw


@kernel
def gram(design: Array, active: Array, weight: Array, variance: Array) -> Array:
    """For each output, the Hessian in the terms that are ``active`` for it: shape (outputs, terms, terms)."""
    found, weighted = np.zeros((len(active), len(design), len(design))), np.zeros(BLOCK)
    for start in range(0, len(weight), BLOCK):
        stop = min(start + BLOCK, len(weight))
        for k in range(len(active)):
            own, spread = weight[start:stop], variance[k, start:stop]
            for a in range(len(design)):
                if not active[k, a]:
                    continue
                values = design[a, start:stop]
                for i in range(len(own)):
                    weighted[i] = own[i] * spread[i] * values[i]
                for b in range(a + 1):
                    if active[k, b]:
                        found[k, a, b] += dot(weighted[: len(own)], design[b, start:stop])
                        found[k, b, a] = found[k, a, b]
    return found


@kernel
def candidate_sums(
    candidates: Array,
    per_row: Array,
    design: Array,
    mean: Array,
    variance: Array,
    hessian: Array,
    inverse: Array,
) -> tuple[Array, Array, Array]:
    """What each row of ``candidates`` could add to a model. Candidates lie along each result's first axis.

    Let H be a candidate's Hessian, b its cross terms with the model's active terms, and A⁻¹ their ``inverse`` Hessian.
    The results are:

    - (candidates, 3, outputs): its residual, the Schur complement H - bᵀA⁻¹b, and its residual before any rule;
    - (candidates, outputs, terms): A⁻¹b, by which each term's weight falls per unit of the candidate's weight;
    - (candidates, outputs): its greatest absolute correlation with an active rule.
    """
    n, outputs, terms = len(candidates), len(mean), len(design)
    found, cross, nearest = (
        np.zeros((n, 3, outputs)),
        np.zeros((n, outputs, terms)),
        np.zeros((n, outputs)),
    )
    scratch = np.zeros((4, BLOCK))
    for k in range(outputs):
        base = dot(per_row[1 + k], design[0]) / dot(per_row[0], design[0])
        for start in range(0, design.shape[1], BLOCK):
            stop = min(start + BLOCK, design.shape[1])
            own, target, size = per_row[0, start:stop], per_row[1 + k, start:stop], stop - start
            residual, excess, curvature, weighted = (
                scratch[0, :size],
                scratch[1, :size],
                scratch[2, :size],
                scratch[3, :size],
            )
            expected, spread = mean[k, start:stop], variance[k, start:stop]
            for i in range(size):
                residual[i] = target[i] - own[i] * expected[i]
            for i in range(size):
                excess[i] = target[i] - own[i] * base
            for i in range(size):
                curvature[i] = own[i] * spread[i]
            for p in range(n):
                values = candidates[p, start:stop]
                for i in range(size):
                    weighted[i] = curvature[i] * values[i]
                found[p, 0, k] += dot(residual, values)
                found[p, 1, k] += dot(weighted, values)
                found[p, 2, k] += dot(excess, values)
                for a in range(terms):
                    if inverse[k, a, a]:
                        cross[p, k, a] += dot(weighted, design[a, start:stop])
    shifts = np.zeros((n, outputs, terms))
    for p in range(n):
        for k in range(outputs):
            b, gram = cross[p, k], hessian[k]
            centred = found[p, 1, k] - b[0] * b[0] / gram[0, 0]
            for a in range(terms):
                if not inverse[k, a, a]:
                    continue
                shifts[p, k, a] = dot(inverse[k, a], b)
                found[p, 1, k] -= b[a] * shifts[p, k, a]
                spreads = centred * (gram[a, a] - gram[a, 0] * gram[a, 0] / gram[0, 0])
                if a and spreads > 1e-12:
                    covariance = b[a] - b[0] * gram[a, 0] / gram[0, 0]
                    nearest[p, k] = max(nearest[p, k], abs(covariance) / np.sqrt(spreads))
            found[p, 1, k] = max(found[p, 1, k], 0.0)
    return found, shifts, nearest


@kernel
def draw_rows(importance: Array, size: int) -> tuple[Array, Array]:
    """At most ``size`` rows, each taken with a probability in proportion to its importance, and those probabilities.

    The sampling is systematic, which is random enough since rows lie in hash order.
    """
    rate = 0.0
    for _ in range(4):  # rows that are certain to be taken leave more room for the others
        room, rest = size, 1e-300
        for value in importance:
            room -= value * rate >= 1
            rest += value * (value * rate < 1)
        rate = max(rate, room / rest)
    rows, shares, due, taken = np.zeros(size + 1, np.int64), np.zeros(size + 1), 0.5, 0
    for i in range(len(importance)):
        rows[taken], shares[taken] = i, min(1.0, importance[i] * rate)
        due += shares[taken]
        is_taken = not exceeds(1.0, due) and taken < size
        due, taken = due - is_taken, taken + is_taken
    return rows[:taken], shares[:taken]


@kernel
def row_stats(
    rows: Array,
    shares: Array,
    per_row: Array,
    count: Array,
    mean: Array,
    variance: Array,
    base: float,
) -> Array:
    """``stats`` for ``beam_search``. ``per_row`` has the rows' weights, and then their weighted targets.

    Each of ``rows`` stands for 1 / ``shares``. Gradients are centred, since the intercept would take up their sum.
    ``base`` is the mean of the first target.
    """
    outputs = len(mean)
    stats = np.zeros((len(rows), (2 * outputs + 4) // 4 * 4))
    for k in range(outputs):
        gradient, hessian = 0.0, 1e-300
        for j in range(len(rows)):
            i, times = rows[j], 1 / shares[j]
            stats[j, 0] = count[i] * times
            stats[j, 1 + k] = (per_row[0, i] * mean[k, i] - per_row[1 + k, i]) * times
            stats[j, 1 + outputs + k] = per_row[0, i] * variance[k, i] * times
            gradient, hessian = gradient + stats[j, 1 + k], hessian + stats[j, 1 + outputs + k]
        for j in range(len(rows)):
            stats[j, 1 + k] -= stats[j, 1 + outputs + k] * (gradient / hessian)
    for j in range(len(rows) if outputs == 1 else 0):
        stats[j, 3] = (per_row[0, rows[j]] * base - per_row[1, rows[j]]) / shares[j]
    return stats


@kernel
def row_errors(per_row: Array, mean: Array) -> Array:
    """Each row's absolute gradient, summed over the outputs."""
    errors = np.zeros(per_row.shape[1])
    for k in range(len(mean)):
        for i in range(per_row.shape[1]):
            errors[i] += abs(per_row[0, i] * mean[k, i] - per_row[1 + k, i])
    return errors


@kernel
def term_weights(design: Array, weight: Array) -> Array:
    """``design @ weight``."""
    sums = np.zeros(len(design))
    for term in range(len(design)):
        sums[term] = dot(weight, design[term])
    return sums
