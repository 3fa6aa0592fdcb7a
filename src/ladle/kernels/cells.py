"""Sums over cells: groups of rows that fire the same rules, and so have one score.

``design`` (terms, cells) is 1 where a term fires, the first term being the intercept. ``active`` (outputs, terms)
says which terms give points to each output. Other arrays have their cells or rows along the last axis.
"""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import kernel
from ladle.kernels.sums import dot
from ladle.kernels.ties import exceeds


@kernel
def split_cells(cell: Array, design: Array, covered: Array, per_row: Array) -> tuple[Array, Array, Array]:
    """With one more term, which fires on the ``covered`` rows: each row's cell, the design, and sums of ``per_row``."""
    renamed, origins = np.zeros(2 * design.shape[1], np.uint32), np.zeros(2 * design.shape[1], np.uint32)
    split, made = np.zeros(len(cell), np.uint32), 0
    for i in range(len(cell)):
        split[i] = 2 * cell[i] + covered[i]
        renamed[split[i]] = 1
    for origin in range(len(renamed)):
        origins[made], renamed[origin], made = origin, made, made + renamed[origin]
    for i in range(len(cell)):
        split[i] = renamed[split[i]]
    longer, sums = np.zeros((len(design) + 1, made), np.uint8), np.zeros((len(per_row), made))
    for term in range(len(design)):
        for c in range(made):
            longer[term, c] = design[term, origins[c] >> 1]
    for c in range(made):
        longer[-1, c] = origins[c] & 1
    for k in range(len(per_row)):
        for i in range(len(cell)):
            sums[k, split[i]] += per_row[k, i]
    return split, longer, sums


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
    """For each output, the Hessian in its active terms' points: shape (outputs, terms, terms)."""
    found, weighted = np.zeros((len(active), len(design), len(design))), np.zeros(design.shape[1])
    for k in range(len(active)):
        for a in range(len(design)):
            if not active[k, a]:
                continue
            for c in range(len(weighted)):
                weighted[c] = weight[c] * variance[k, c] * design[a, c]
            for b in range(a + 1):
                if active[k, b]:
                    found[k, a, b] = found[k, b, a] = dot(weighted, design[b])
    return found


@kernel
def candidate_sums(
    covers: Array, cell: Array, per_row: Array, design: Array, mean: Array, variance: Array, inverse: Array
) -> tuple[Array, Array, Array]:
    """What each candidate rule in ``covers`` could add to a model. Candidates lie along each result's first axis.

    Let H be a candidate's Hessian, b its cross terms with the model's active terms, and A⁻¹ their ``inverse`` Hessian.
    The results are:

    - (candidates, 3, outputs): the covered rows' target, their expected target, and the Schur complement H - bᵀA⁻¹b;
    - (candidates, outputs, terms): A⁻¹b, by which each term's weight falls per unit of the candidate's weight;
    - (candidates, terms): the weight of the rows that fire both the candidate and the term.
    """
    n, outputs, terms = len(covers), len(mean), len(design)
    found, shifts, shared = np.zeros((n, 3, outputs)), np.zeros((n, outputs, terms)), np.zeros((n, terms))
    mass, weighted = np.zeros(design.shape[1]), np.zeros(design.shape[1])
    cross = np.zeros(terms)
    for p in range(n):
        for c in range(len(mass)):
            mass[c] = 0
        for i in range(len(cell)):
            mass[cell[i]] += per_row[0, i] * covers[p, i]
        for a in range(terms):
            shared[p, a] = dot(mass, design[a])
        for k in range(outputs):
            target, expected = dot(per_row[1 + k], covers[p]), dot(mass, mean[k])
            for c in range(len(mass)):
                weighted[c] = mass[c] * variance[k, c]
            for a in range(terms):
                cross[a] = dot(weighted, design[a]) if inverse[k, a, a] else 0.0
            left = cross[0]
            for a in range(terms):
                shifts[p, k, a] = dot(inverse[k, a], cross) if cross[a] else 0.0
                left -= cross[a] * shifts[p, k, a]
            found[p, 0, k], found[p, 1, k], found[p, 2, k] = target, expected, max(left, 0.0)
    return found, shifts, shared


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
    cell: Array,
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
            stats[j, 1 + k] = (per_row[0, i] * mean[k, cell[i]] - per_row[1 + k, i]) * times
            stats[j, 1 + outputs + k] = per_row[0, i] * variance[k, cell[i]] * times
            gradient, hessian = gradient + stats[j, 1 + k], hessian + stats[j, 1 + outputs + k]
        for j in range(len(rows)):
            stats[j, 1 + k] -= stats[j, 1 + outputs + k] * (gradient / hessian)
    for j in range(len(rows) if outputs == 1 else 0):
        stats[j, 3] = (per_row[0, rows[j]] * base - per_row[1, rows[j]]) / shares[j]
    return stats


@kernel
def row_errors(cell: Array, per_row: Array, mean: Array) -> Array:
    """Each row's absolute gradient, summed over the outputs."""
    errors = np.zeros(len(cell))
    for k in range(len(mean)):
        for i in range(len(cell)):
            errors[i] += abs(per_row[0, i] * mean[k, cell[i]] - per_row[1 + k, i])
    return errors


@kernel
def term_weights(design: Array, weight: Array) -> Array:
    """``design @ weight``."""
    sums = np.zeros(len(design))
    for term in range(len(design)):
        sums[term] = dot(weight, design[term])
    return sums
