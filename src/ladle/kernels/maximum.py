"""The best pattern among a base row's literals: greedy, by local search, and by branch and bound.

The problem is that of Kuzmich et al. (2022, 2.3); local search and stabilization follow Kuzmich (2016).
A pattern is an array of literals; an empty one means that none is feasible.
"""

import math

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import random_share
from ladle.kernels.coverage import BOUND, PRESSURE, SLACK, VALUE, N, P, Problem, measure, measure_pattern
from ladle.kernels.jit import kernel


@kernel
def improves(value: float, n: float, best_value: float, best_n: float) -> bool:
    """A higher objective, or the same with fewer opposite rows."""
    is_as_high = value > -np.inf and value >= best_value - SLACK
    return value > best_value + SLACK or (is_as_high and n < best_n - SLACK)


@kernel
def greedy(problem: Problem, literals: Array, share: float, state: Array) -> Array:
    """Add the literal that gains most in purity, until no better feasible pattern can lie beyond.

    Each step sees a random ``share`` of the literals.
    """
    chosen = best = np.empty(0, np.int64)
    best_value, best_n = -np.inf, np.inf
    now = measure_pattern(problem, chosen)
    while len(chosen) < problem.max_length:
        found = measure(problem, chosen, literals)
        for a in range(len(literals)):
            unseen = share < 1 and random_share(state) >= share
            if unseen or found[a, PRESSURE] >= now[PRESSURE] - SLACK or literals[a] in chosen:
                found[a, BOUND] = -np.inf
            elif improves(found[a, VALUE], found[a, N], best_value, best_n):
                best, best_value, best_n = np.append(chosen, literals[a]), found[a, VALUE], found[a, N]
        step, step_gain = -1, -np.inf
        for a in range(len(literals)):
            if found[a, BOUND] > best_value + SLACK:
                purity = found[a, P] / (found[a, P] + found[a, PRESSURE])
                gain = found[a, BOUND] * math.log(purity * (now[P] + now[PRESSURE]) / now[P])
                if gain > step_gain + SLACK:
                    step, step_gain = a, gain
        if step < 0:
            break
        chosen, now = np.append(chosen, literals[step]), found[step]
    return best


@kernel
def stabilize(problem: Problem, chosen: Array, literals: Array) -> Array:
    """Drop a literal, or add or swap in one of ``literals``, for as long as that helps."""
    while len(chosen):
        now = measure_pattern(problem, chosen)
        best, best_value, best_n = chosen, now[VALUE], now[N]
        parts = [chosen[chosen != dropped] for dropped in chosen]
        for part in parts if len(chosen) > 1 else parts[:0]:
            found = measure_pattern(problem, part)
            if found[VALUE] > -np.inf and not improves(best_value, best_n, found[VALUE], found[N]):
                best, best_value, best_n = part, found[VALUE], found[N]
        if len(chosen) < problem.max_length:
            parts.insert(0, chosen)
        for part in parts if len(literals) else parts[:0]:
            found = measure(problem, part, literals)
            for a, literal in enumerate(literals):
                if improves(found[a, VALUE], found[a, N], best_value, best_n) and literal not in chosen:
                    best, best_value, best_n = np.append(part, literal), found[a, VALUE], found[a, N]
        if best is chosen:
            break
        chosen = best
    return chosen


@kernel
def local_search(problem: Problem, literals: Array, restarts: int, state: Array) -> Array:
    """The best of a greedy walk and ``restarts`` random ones, each stabilized."""
    best, best_value, best_n = np.empty(0, np.int64), -np.inf, np.inf
    for attempt in range(restarts + 1):
        chosen = stabilize(problem, greedy(problem, literals, 0.3 if attempt else 1.0, state), literals)
        found = measure_pattern(problem, chosen)
        if len(chosen) and improves(found[VALUE], found[N], best_value, best_n):
            best, best_value, best_n = chosen, found[VALUE], found[N]
    return best


@kernel
def branch_and_bound(problem: Problem, literals: Array, best: Array, budget: int) -> tuple[Array, bool]:
    """A pattern of the highest objective, starting from ``best``, and whether ``budget`` nodes proved it."""
    best_value = measure_pattern(problem, best)[VALUE] if len(best) else -np.inf
    # A node is a pattern and the literals that may still be added to it.
    stack = [(literals[:0], literals, np.inf)]
    while stack:
        chosen, open_literals, bound = stack.pop()
        if bound <= best_value + SLACK:
            continue
        if budget <= 0:
            return best, False
        budget -= 1
        pressure = measure_pattern(problem, chosen)[PRESSURE]
        found = measure(problem, chosen, open_literals)
        # A literal that pushes no opposite row away can only lose own rows, here or deeper.
        useful = found[:, PRESSURE] < pressure - SLACK
        for a in np.flatnonzero(useful):
            if found[a, VALUE] > best_value + SLACK:
                best, best_value = np.append(chosen, open_literals[a]), found[a, VALUE]
        if len(chosen) + 1 < problem.max_length:
            kept = np.flatnonzero(useful & (found[:, BOUND] > best_value + SLACK))
            kept = kept[np.argsort(found[kept, PRESSURE], kind="mergesort")]
            ordered = open_literals[kept]
            for at in range(len(kept) - 2, -1, -1):
                stack.append((np.append(chosen, ordered[at]), ordered[at + 1 :], found[kept[at], BOUND]))
    return best, True
