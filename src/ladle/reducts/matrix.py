"""The discernibility matrix (Al Daoud, 2015, equation 13), as its minimal entries.

All pairs of rows are never held. In a large table most are never compared: a choice of attributes is checked against
all rows, and entries are gathered for a sample of the rows that it fails.
"""

from functools import cached_property

import numpy as np

from ladle.arrays import Array
from ladle.context.hitting import HittingProblem, is_large, sample
from ladle.context.literals import pack
from ladle.kernels.discernibility import collect
from ladle.progress import progress
from ladle.reducts.decision_table import APART, DecisionTable, dissimilarity


class Matrix(HittingProblem):
    """Minimal entries, up to ``max_entries`` of the smallest at a time. ``is_whole`` says whether that is all.

    A crisp entry is the attributes in which two rows of different classes differ. A fuzzy entry for x and
    y is those whose dissimilarity is at least x's lower approximation less the ``tolerance``. ``all_pairs``
    compares every pair even in a large table.
    """

    def __init__(
        self, table: DecisionTable, fuzzy: bool, tolerance: float, max_entries: int, all_pairs: bool = False
    ) -> None:
        super().__init__(len(table.names))
        self.table, self.fuzzy, self.is_sampled = table, fuzzy, is_large(len(table.y)) and not all_pairs
        self.max_entries = max(int(max_entries), self.n_features)  # the core must fit
        self.reach = np.full(len(table.y), APART / 2)
        if fuzzy:
            wanted = np.maximum(dissimilarity(table.margins) - tolerance, 0)
            with np.errstate(divide="ignore"):
                self.reach = np.minimum(np.sqrt(-2 * np.log1p(-wanted)), np.minimum(table.margins, APART / 2))
        self.is_whole = self._gather(np.zeros(self.n_features, bool))

    @property
    def core(self) -> Array:
        """The attributes that are, by themselves, one of the entries held."""
        return np.asarray(self.holders[:, self.holders.sum(axis=0) == 1].any(axis=1))

    def core_among(self, candidates: Array) -> Array:
        """The whole core, given ``candidates`` that include it, as any reduct does."""
        core = self.core
        if self.is_sampled:
            for at in np.flatnonzero(candidates & ~core):
                core[at] = len(self._failed_rows(np.arange(len(core)) != at)) > 0
        return core

    def settled(self, chosen: Array) -> Array:
        """A reduct from any choice: complete it for all rows, then drop each attribute that no row needs."""
        chosen = self.completed(chosen)
        while self.extend(chosen):
            chosen = self.completed(chosen)
        for at in np.flatnonzero(chosen):
            chosen[at] = False
            chosen[at] = self.shortfall(chosen).max() > 0 or len(self._failed_rows(chosen)) > 0
        return chosen

    def _failed_rows(self, chosen: Array) -> Array:
        """The rows that have an entry which ``chosen`` misses."""
        table = self.table
        if chosen.all():
            return np.zeros(0, np.int64)
        if not self.fuzzy:
            # Of the rows that look like this one, take away its own class and those that are like it in every
            # attribute. The row itself is the only one taken away twice.
            groups = table.groups(*table.ranks[chosen])
            return np.flatnonzero(table.company(groups) - table.company(groups, table.y) - self._twins + 1)
        return np.flatnonzero((table.distances(chosen)[0] < self.reach) | (not chosen.any()))

    @cached_property
    def _twins(self) -> Array:
        return self.table.company(*self.table.ranks)

    def extend(self, chosen: Array) -> bool:
        """Add small entries that a choice misses, and say whether it misses any."""
        n_entries = len(self.needs)
        if not self.is_whole:
            self._gather(chosen)
        return len(self.needs) > n_entries

    def _gather(self, chosen: Array) -> bool:
        """Add small entries that ``chosen`` misses, at least one if there is any. True if it misses no others."""
        table, mask = self.table, pack(chosen)
        layout = table.cells, table.y.searchsorted(np.arange(table.y[-1] + 2)), self.reach
        entries, count, max_size = np.zeros((self.max_entries + 1, len(mask)), np.uint64), 0, len(chosen)
        rows = sample(self._failed_rows(chosen)) if self.is_sampled else np.arange(len(table.y))
        # Each block takes a fraction of a second.
        blocks = np.array_split(rows, 1 + len(rows) * table.cells.size // 10**8)
        with progress("Finding entries", len(blocks), table.workers.verbose) as advance:
            for block in blocks:
                count, max_size = collect(layout, block, mask, entries, count, max_size)
                advance(1)
        entries = entries[:count]
        self.add(entries[np.lexsort((*entries.T, np.bitwise_count(entries).sum(axis=1)))])
        return max_size == len(chosen) and not self.is_sampled
