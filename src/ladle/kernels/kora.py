"""KORA: every shortest feasible conjunction, depth first (Weinzweig; see Kuzmich et al., 2022, section 1)."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.coverage import BOUND, SLACK, VALUE, N, P, Problem, measure, measure_pattern
from ladle.kernels.jit import kernel


@kernel
def is_minimal(problem: Problem, chosen: Array) -> bool:
    """Whether no shorter part of a pattern is feasible."""
    part = np.empty(len(chosen), np.int64)
    for subset in range(2 ** len(chosen) - 2, 0, -1):
        size = 0
        for at in range(len(chosen)):
            part[size] = chosen[at]
            size += subset >> at & 1
        if measure_pattern(problem, part[:size])[VALUE] > -np.inf:
            return False
    return True


@kernel
def kora(problem: Problem, literals: Array, degree: int, budget: int) -> tuple[Array, Array, int]:
    """Feasible patterns of exactly ``degree`` of the ``literals`` that have the first and no feasible prefix.

    Returns them, their own and opposite weights, and what is left of a ``budget`` of conjunctions,
    which is negative if it ran out.
    """
    patterns, weights = [0][:0], [0.0][:0]
    stack = [(np.empty(0, np.int64), literals)]
    while stack and budget >= 0:
        chosen, rest = stack.pop()
        now = measure_pattern(problem, chosen)
        found = measure(problem, chosen, rest)
        budget -= len(rest)
        narrows = found[:, P] + found[:, N] < now[P] + now[N] - SLACK
        if len(chosen) + 1 == degree:
            for a in range(len(rest) if len(chosen) else 1):
                if narrows[a] and found[a, VALUE] > -np.inf:
                    patterns.extend(np.append(chosen, rest[a]))
                    weights.extend((found[a, P], found[a, N]))
            continue
        extensible = narrows & (found[:, BOUND] > -np.inf) & (found[:, VALUE] == -np.inf)
        rest = rest[extensible]
        for at in range(len(rest) - 1 if len(chosen) else int(extensible[0])):
            stack.append((np.append(chosen, rest[at]), rest[at + 1 :]))
    return np.array(patterns).reshape(-1, degree), np.array(weights).reshape(-1, 2), budget
