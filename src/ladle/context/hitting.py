"""Hitting sets: few features that meet every entry often enough.

Support sets (Kuzmich et al., 2022) and reducts (Al Daoud, 2015) are both such sets.
"""

import time

import numpy as np

from ladle.arrays import Array
from ladle.context.literals import unpack
from ladle.parallel import interruptible

ENTRIES_PER_ROUND = 300
# Past this many distinct rows, a search starts from the pairs of a sample, and then adds the pairs that it missed.
LARGE_ROWS = 10_000
SAMPLE_ROWS = 300


def is_large(n_rows: int) -> bool:
    return n_rows > LARGE_ROWS


def sample(rows: Array) -> Array:
    """Some of the rows, evenly spaced. They come in an order of their own, so the input's order plays no part."""
    return np.ascontiguousarray(rows[:: len(rows) // SAMPLE_ROWS + 1])


class HittingProblem:
    """Entries are sets of features. Each needs ``separation`` of its features chosen, or all if it has fewer.

    ``holders[f, e]`` says whether entry e holds feature f. A choice is a boolean for each feature.
    """

    def __init__(self, n_features: int, separation: int = 1) -> None:
        self.n_features, self.separation = n_features, separation
        self.holders, self.needs = np.zeros((n_features, 0), bool), np.zeros(0, int)
        # The entries that the exact solver has seen, and its answer for those. They outlast the adding of entries.
        self.seen, self.relaxed = np.zeros(0, int), np.zeros(n_features, bool)

    def add(self, entries: Array) -> None:
        """Add entries that are given as rows of bits."""
        self.holders = np.ascontiguousarray(np.hstack([self.holders, unpack(entries, self.n_features).T]))
        self.needs = np.minimum(self.holders.sum(axis=0), self.separation)
        self.rarest_first = np.argsort(self.holders.sum(axis=1), kind="stable")

    def shortfall(self, chosen: Array) -> Array:
        return np.asarray(self.needs - self.holders[chosen].sum(axis=0))

    def gains(self, chosen: Array) -> Array:
        """For each feature that is not chosen, how many unmet entries hold it."""
        return np.asarray(self.holders[:, self.shortfall(chosen) > 0].sum(axis=1) * ~chosen)

    def completed(self, chosen: Array) -> Array:
        """Until none is unmet, add the feature in most unmet entries."""
        chosen = chosen.copy()
        while (gains := self.gains(chosen)).any():
            chosen[gains.argmax()] = True
        return chosen

    def repaired(self, chosen: Array) -> Array:
        """Complete a choice, and then drop each feature that no entry needs, those in the fewest entries first."""
        chosen = self.completed(chosen)
        short = self.shortfall(chosen)
        for feature in self.rarest_first[chosen[self.rarest_first]]:
            if (short + self.holders[feature] <= 0).all():
                chosen[feature] = False
                short += self.holders[feature]
        return chosen

    def exact(self, deadline: float) -> tuple[Array, bool]:
        """A smallest choice, and whether that was proved before ``time.monotonic()`` reached ``deadline``.

        The solver sees only the entries that its earlier answers missed, the smallest first.
        """
        from scipy.optimize import Bounds, LinearConstraint, milp

        by_size, ones = np.argsort(self.holders.sum(axis=0), kind="stable"), np.ones(self.n_features)
        best = self.repaired(self.relaxed)
        while self.relaxed.sum() < best.sum():
            missed = by_size[self.shortfall(self.relaxed)[by_size] > 0]
            self.seen = np.append(self.seen, missed[:ENTRIES_PER_ROUND])
            rows = LinearConstraint(self.holders.T[self.seen].astype(float), self.needs[self.seen])
            options = {"time_limit": max(deadline - time.monotonic(), 0), "mip_rel_gap": 0}
            result = interruptible(
                milp, ones, constraints=rows, integrality=ones, bounds=Bounds(0, 1), options=options
            )
            if result.status != 0:
                return best, False
            self.relaxed = result.x > 0.5
            best = min(best, self.repaired(self.relaxed), key=np.count_nonzero)
        return best, True
