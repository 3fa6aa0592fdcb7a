"""Measuring conjunctions over bit columns, for one class against the rest."""

import math
from typing import NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import copy
from ladle.kernels.jit import kernel
from ladle.kernels.sums import shared_weight

COVERAGE, BOOSTING, DIVERSE = 0, 1, 2
# The columns of a measurement. P and N: the own and the opposite weight covered. NEAR: the opposite weight within the
# margin. PRESSURE: the mean of NEAR over margins from 1 up, which falls even when a literal leaves NEAR unchanged.
# VALUE: the objective. BOUND: the highest objective that adding literals could reach.
P, N, NEAR, PRESSURE, VALUE, BOUND = 0, 1, 2, 3, 4, 5
SLACK = 1e-9


class Problem(NamedTuple):
    """What makes a pattern good.

    ``own`` and ``opposite`` weigh each word of ``bits``, and only rows in ``alive`` count. An opposite
    row is near if it fails fewer than ``margin`` of the literals. A pattern is feasible if the near
    weight is within ``max_opposite`` and ``max_impurity``, and it covers ``min_own``. Under ``DIVERSE``
    a row is worth the share of ``merit`` planes that hold it.
    """

    bits: Array
    own: Array
    opposite: Array
    alive: Array
    merit: Array
    min_own: float
    max_length: int
    objective: int = BOOSTING
    margin: int = 1
    max_opposite: float = math.inf
    max_impurity: float = 1.0


@kernel
def measure(problem: Problem, chosen: Array, literals: Array) -> Array:
    """A measurement for adding each of ``literals`` to the ``chosen`` ones; -1 adds nothing."""
    bits, own, opposite, merit = problem.bits, problem.own, problem.opposite, problem.merit
    # Plane k holds the rows that fail at most k of the chosen literals.
    planes = np.empty((problem.margin, len(own)), np.uint64)
    for k in range(problem.margin):
        copy(problem.alive, planes[k])
    for literal in chosen:
        for k in range(problem.margin - 1, 0, -1):
            for w in range(len(own)):
                planes[k, w] = (planes[k, w] & bits[literal, w]) | planes[k - 1, w]
        for w in range(len(own)):
            planes[0, w] &= bits[literal, w]
    out, rows = np.empty((len(literals), 6)), np.empty(len(own), np.uint64)
    for a in range(len(literals)):
        column = bits[literals[a]] if literals[a] >= 0 else problem.alive
        p, n = shared_weight(own, planes[0], column), shared_weight(opposite, planes[0], column)
        near = pressure = n
        for k in range(1, len(planes)):
            for w in range(len(rows)):
                rows[w] = column[w] | planes[k - 1, w]
            near = shared_weight(opposite, planes[k], rows)
            pressure += near
        value = bound = p
        if problem.objective == BOOSTING:
            bound = math.sqrt(p)
            value = bound - math.sqrt(n)
        elif problem.objective == DIVERSE:
            worth = 0.0
            for w in range(len(rows)):
                rows[w] = planes[0, w] & column[w]
            for k in range(len(merit)):
                worth += shared_weight(own, rows, merit[k])
            value = bound = worth / len(merit)
        if near > min(problem.max_opposite, problem.max_impurity * (p + near)) + SLACK:
            value = -np.inf
        if p < problem.min_own - SLACK or bound <= 0:
            value = bound = -np.inf
        out[a, P], out[a, N], out[a, NEAR], out[a, PRESSURE] = p, n, near, pressure / len(planes)
        out[a, VALUE], out[a, BOUND] = value, bound
    return out


@kernel
def measure_pattern(problem: Problem, chosen: Array) -> Array:
    """The measurement of a pattern itself. An infeasible one has a ``VALUE`` of -inf."""
    found: Array = measure(problem, chosen, np.full(1, -1))[0]
    return found
