"""The modified harmony search (Al Daoud, 2015, Algorithm 4), over the entries of a discernibility matrix."""

import numpy as np

from ladle.arrays import Array
from ladle.kernels.bits import copy, random_below, random_share
from ladle.kernels.jit import kernel

FIRST_ALPHA = 0.25
Plan = tuple[int, float, int, bool]


@kernel
def recount(holders: Array, hits: Array, old: Array, new: Array, out: Array) -> int:
    """Update each entry's ``hits`` by the difference between two vectors, and count the entries that are hit.

    ``holders[a, e]`` says whether entry e holds attribute a.
    """
    copy(hits, out)
    for a in range(len(old)):
        if old[a] != new[a]:
            sign, row = np.int32(1 if new[a] else -1), holders[a]
            for e in range(len(hits)):
                out[e] += sign * np.int32(row[e])
    covered = 0
    for e in range(len(hits)):
        covered += out[e] > 0
    return covered


@kernel
def harmony_search(holders: Array, core: Array, distribution: Array, plan: Plan, state: Array) -> Array:
    """The fittest vector found. It may miss entries, or have attributes to spare."""
    memory_size, consider_rate, iterations, stop_at_first = plan
    n_attributes, n_entries = holders.shape
    memory = np.zeros((memory_size, n_attributes), np.bool_)
    best, new = np.zeros(n_attributes, np.bool_), np.zeros(n_attributes, np.bool_)
    hits, new_hits = np.zeros(n_entries, np.int32), np.zeros(n_entries, np.int32)
    best_covered, best_size = -n_entries, 0
    for step in range(-memory_size, iterations):  # the steps before 0 fill the memory
        if stop_at_first and step >= 0 and best_covered == n_entries:
            break
        size = 0
        for a in range(n_attributes):
            if step >= 0 and random_share(state) < consider_rate:
                new[a] = memory[random_below(state, memory_size), a]
            else:
                new[a] = core[a] or random_share(state) < distribution[a]
            size += new[a]
        covered = recount(holders, hits, best, new, new_hits)
        alpha = FIRST_ALPHA * (1 - max(step, 0) / max(iterations, 1))
        more_hit, longer = covered - best_covered, size - best_size
        is_fitter = (1 - alpha) * more_hit / n_entries > alpha * longer / n_attributes
        if is_fitter or step < 0:
            copy(new, memory[step if step < 0 else random_below(state, memory_size)])
        if is_fitter:
            best, new, hits, new_hits, best_covered, best_size = new, best, new_hits, hits, covered, size
    return best
