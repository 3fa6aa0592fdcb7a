"""A multinomial logistic vote over cells: groups of rows that fire the same rules.

``design`` (cells, terms) says which terms fire in each cell, ``term_class`` whose score each term
raises, and ``totals`` (cells, classes) the weight of each class's rows there. ``soft`` (rows, classes)
shares each row's weight among the classes; if it has no rows, all the weight goes to ``y``.
"""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.jit import kernel


@kernel
def split_cells(
    cell: Array, n_cells: int, covered: Array, y: Array, weight: Array, soft: Array
) -> tuple[Array, Array, Array]:
    """Split cells by a new rule: each row's new cell, each new cell's 2 * parent + fires, and ``totals``."""
    renamed = np.full(2 * n_cells, -1, np.int64)
    origins = np.zeros(2 * n_cells, np.int64)
    totals = np.zeros((2 * n_cells, soft.shape[1]))
    split = np.zeros(len(cell), np.uint32)
    made = 0
    for i in range(len(cell)):
        origin = 2 * np.int64(cell[i]) + covered[i]
        if renamed[origin] < 0:
            renamed[origin], origins[made] = made, origin
            made += 1
        split[i] = renamed[origin]
        if len(soft):
            for k in range(soft.shape[1]):
                totals[renamed[origin], k] += weight[i] * soft[i, k]
        else:
            totals[renamed[origin], y[i]] += weight[i]
    return split, origins[:made], totals[:made]


@kernel
def draw_rows(y: Array, weight: Array, rates: Array, room: int) -> tuple[Array, Array]:
    """Rows taken with probability min(1, weight * their class's rate), evenly within each class, and those shares."""
    rows, shares, due, taken = (
        np.zeros(room + len(rates), np.int64),
        np.zeros(room + len(rates)),
        np.zeros(len(rates)),
        0,
    )
    for i in range(len(y)):
        share = min(1.0, weight[i] * rates[y[i]])
        due[y[i]] += share
        if due[y[i]] >= 0.5 and taken < len(rows):
            due[y[i]] -= 1
            rows[taken], shares[taken] = i, share
            taken += 1
    return rows[:taken], shares[:taken]


@kernel
def residuals(
    cell: Array,
    y: Array,
    weight: Array,
    count: Array,
    soft: Array,
    proba: Array,
    k: int,
    rates: Array,
    room: int,
) -> tuple[Array, Array]:
    """Rows, with their gradient, curvature and count for class ``k``.

    A row is taken with probability min(1, weight * ``rates[cell, y == k]``), by systematic sampling
    since rows lie in hash order, and stands for those passed over. At most ``room`` are taken.
    """
    rows, stats = np.zeros(room, np.int64), np.zeros((room, 3))
    taken, due = 0, 0.5
    for i in range(len(cell)):
        own = np.int64(y[i] == k)
        share = min(1.0, weight[i] * rates[cell[i], own])
        due += share
        if due >= 1 and taken < room:
            due -= 1
            chance, stands_for = proba[cell[i], k], weight[i] / share
            rows[taken] = i
            stats[taken, 0] = stands_for * ((soft[i, k] if len(soft) else own) - chance)
            stats[taken, 1] = stands_for * chance * (1 - chance)
            stats[taken, 2] = count[i] / share
            taken += 1
    return rows[:taken], stats[:taken]


@kernel
def cross_terms(
    covers: Array,
    k: int,
    cell: Array,
    y: Array,
    weight: Array,
    count: Array,
    soft: Array,
    design: Array,
    term_class: Array,
    proba: Array,
) -> tuple[Array, Array, Array]:
    """What is needed to judge each of ``covers`` as a new rule for class ``k``.

    Returns its (gradient, curvature, rows, weight, own weight), its row of the Hessian against the
    present terms, and the weight that it shares with each of them.
    """
    n_cells, n_terms = design.shape
    sums = np.zeros((len(covers), 5))
    cross, shared = np.zeros((len(covers), n_terms)), np.zeros((len(covers), n_terms))
    inside, pull = np.zeros(n_cells), np.zeros((n_cells, n_terms))
    for c in range(n_cells):
        for j in range(n_terms):
            pull[c, j] = design[c, j] * proba[c, k] * ((term_class[j] == k) - proba[c, term_class[j]])
    picked = np.zeros(4097, np.int64)
    for p in range(len(covers)):
        covered = covers[p]
        own = aimed = rows = 0.0
        for start in range(0, len(cell), 4096):
            size = 0
            for i in range(start, min(start + 4096, len(cell))):  # listing first avoids a mispredicted branch
                picked[size] = i
                size += covered[i]
            for a in range(size):
                i = picked[a]
                inside[cell[i]] += weight[i]
                own += weight[i] * (y[i] == k)
                aimed += weight[i] * (soft[i, k] if len(soft) else y[i] == k)
                rows += count[i]
        sums[p, 0], sums[p, 2], sums[p, 4] = aimed, rows, own
        for c in range(n_cells):
            mass = inside[c]
            if mass > 0:
                inside[c] = 0.0
                sums[p, 0] -= mass * proba[c, k]
                sums[p, 1] += mass * proba[c, k] * (1 - proba[c, k])
                sums[p, 3] += mass
                for j in range(n_terms):
                    cross[p, j] += mass * pull[c, j]
                    shared[p, j] += mass * design[c, j]
    return sums, cross, shared
