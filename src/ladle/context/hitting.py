"""Hitting sets: few features that meet every entry often enough.

Support sets (Kuzmich et al., 2022) and reducts (Al Daoud, 2015) are both such sets.
"""

import time
from dataclasses import dataclass

import numpy as np

from ladle.arrays import Array
from ladle.context.literals import pack, unpack
from ladle.kernels.hitting import feature_counts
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


@dataclass(frozen=True)
class HittingProblem:
    """``entries`` are sets of features as bits, and each ``needs`` so many of its own chosen.

    A choice is a boolean for each feature.
    """

    entries: Array
    needs: Array
    n_features: int

    def holding(self, feature: int) -> Array:
        return np.asarray(self.entries[:, feature >> 6] >> np.uint64(feature & 63) & np.uint64(1) == 1)

    def shortfall(self, chosen: Array) -> Array:
        return np.asarray(
            self.needs - np.bitwise_count(self.entries & pack(chosen)).sum(axis=1, dtype=np.int64)
        )

    def completed(self, chosen: Array) -> Array:
        """Until none is unmet, add the feature in most unmet entries."""
        chosen, short = chosen.copy(), self.shortfall(chosen)
        while (short > 0).any():
            counts = feature_counts(self.entries[short > 0], self.n_features) * ~chosen
            feature = int(counts.argmax())
            chosen[feature] = True
            short -= self.holding(feature)
        return chosen

    def pruned(self, chosen: Array) -> Array:
        """Drop each feature that no entry needs, those in the fewest entries first."""
        chosen, short = chosen.copy(), self.shortfall(chosen)
        for feature in np.argsort(feature_counts(self.entries, self.n_features), kind="stable"):
            if chosen[feature] and (short[held := self.holding(int(feature))] < 0).all():
                chosen[feature] = False
                short += held
        return chosen

    def greedy(self) -> Array:
        return self.pruned(self.completed(np.zeros(self.n_features, bool)))

    def exact(self, deadline: float) -> tuple[Array, bool]:
        """A smallest choice, and whether that was proved before ``time.monotonic()`` reached ``deadline``.

        The solver sees only the entries that its earlier answers missed, the smallest first.
        """
        from scipy.optimize import Bounds, LinearConstraint, milp

        best, relaxed = self.greedy(), np.zeros(self.n_features, bool)
        by_size = np.argsort(np.bitwise_count(self.entries).sum(axis=1), kind="stable")
        seen, ones = by_size[:0], np.ones(self.n_features)
        while relaxed.sum() < best.sum():
            seen = np.append(seen, by_size[self.shortfall(relaxed)[by_size] > 0][:ENTRIES_PER_ROUND])
            rows = LinearConstraint(
                unpack(self.entries[seen], self.n_features).astype(float), self.needs[seen]
            )
            options = {"time_limit": max(deadline - time.monotonic(), 0), "mip_rel_gap": 0}
            result = interruptible(
                milp, ones, constraints=rows, integrality=ones, bounds=Bounds(0, 1), options=options
            )
            if result.status != 0:
                return best, False
            relaxed = result.x > 0.5
            best = min(best, self.pruned(self.completed(relaxed)), key=np.count_nonzero)
        return best, True
