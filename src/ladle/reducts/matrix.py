"""The discernibility matrix (Al Daoud, 2015, equation 13), as its minimal entries.

All pairs of rows are never held. In a large table most are never compared: a choice of attributes is checked against
all rows, and entries are gathered for a sample of the rows that it fails.
"""

import numpy as np

from ladle.arrays import Array
from ladle.context.hitting import HittingProblem, is_large, sample
from ladle.context.literals import pack, unpack
from ladle.kernels.discernibility import collect, keep_minimal
from ladle.progress import progress
from ladle.reducts.decision_table import APART, DecisionTable, dissimilarity
from ladle.reducts.neighbours import company, equal_rows


class Matrix:
    """Minimal entries, up to ``max_entries`` of the smallest at a time. ``is_whole`` says whether that is all.

    A crisp entry is the attributes in which two rows of different classes differ. A fuzzy entry for x and
    y is those whose dissimilarity is at least x's lower approximation less the ``tolerance``. ``all_pairs``
    compares every pair even in a large table.
    """

    def __init__(
        self, table: DecisionTable, fuzzy: bool, tolerance: float, max_entries: int, all_pairs: bool = False
    ) -> None:
        self.fuzzy, self.is_sampled = fuzzy, is_large(len(table.y)) and not all_pairs
        self.table, self.max_entries = table, max(max_entries, len(table.names))  # the core must fit
        self.reach = np.full(len(table.y), APART / 2)
        if fuzzy:
            wanted = np.maximum(dissimilarity(table.margins) - tolerance, 0)
            with np.errstate(divide="ignore"):
                self.reach = np.minimum(np.sqrt(-2 * np.log1p(-wanted)), np.minimum(table.margins, APART / 2))
        self.entries, self.is_whole = self.missed(np.zeros(len(table.names), bool))

    @property
    def problem(self) -> HittingProblem:
        return HittingProblem(self.entries, np.ones(len(self.entries), np.int64), len(self.table.names))

    @property
    def core(self) -> Array:
        """The attributes that are, by themselves, one of the entries held."""
        alone = self.entries[np.bitwise_count(self.entries).sum(axis=1) == 1]
        return unpack(np.bitwise_or.reduce(alone, axis=0), len(self.table.names))

    def core_among(self, candidates: Array) -> Array:
        """The whole core, given ``candidates`` that include it, as any reduct does."""
        core = self.core
        if self.is_sampled:
            for at in np.flatnonzero(candidates & ~core):
                core[at] = len(self._failed_rows(np.arange(len(core)) != at)) > 0
        return core

    def settled(self, chosen: Array) -> Array:
        """A reduct from any choice: complete it for all rows, then drop each attribute that no row needs."""
        chosen = self.problem.completed(chosen)
        while self.extend(chosen):
            chosen = self.problem.completed(chosen)
        for at in np.flatnonzero(chosen):
            chosen[at] = False
            chosen[at] = self.problem.shortfall(chosen).max() > 0 or len(self._failed_rows(chosen)) > 0
        return chosen

    def _failed_rows(self, chosen: Array) -> Array:
        """The rows that have an entry which ``chosen`` misses."""
        table = self.table
        if chosen.all():
            return np.zeros(0, np.int64)
        if not self.fuzzy:
            # Of the rows that look like this one, take away its own class and those that are like it in every
            # attribute. The row itself is the only one taken away twice.
            groups = equal_rows(table.ranks[chosen])
            own_class = company(groups * len(table.starts) + table.y)
            return np.flatnonzero(company(groups) - own_class - table.twins + 1)
        if not chosen.any():
            return np.arange(len(table.y))
        return np.flatnonzero(table.look_up(np.flatnonzero(chosen), within=self.reach)[:, 0] < self.reach)

    def extend(self, chosen: Array) -> bool:
        """Add entries that a choice misses, and say whether there were any."""
        missed = self.entries[:0] if self.is_whole else self.missed(chosen)[0]
        self.entries = np.vstack([self.entries, missed])
        return bool(len(missed))

    def missed(self, chosen: Array) -> tuple[Array, bool]:
        """Small entries that ``chosen`` misses, at least one if there is any, and whether there are no others."""
        table, mask = self.table, pack(chosen)
        entries = np.zeros((len(table.y), len(mask)), np.uint64)
        count, max_size, is_all = 0, len(chosen), not self.is_sampled
        rows = sample(self._failed_rows(chosen)) if self.is_sampled else np.arange(len(table.y))
        blocks = table.blocks(len(rows), len(chosen)) if len(chosen) else []
        with progress("Finding entries", len(blocks), table.workers.verbose) as advance:
            for block in blocks:
                left = rows[block.start : block.stop]
                while len(left):
                    room = np.zeros((min(count + 100, self.max_entries) + len(table.y), len(mask)), np.uint64)
                    entries = np.vstack([entries[:count], room])
                    count, done = collect(
                        table.cells, table.starts, self.reach, mask, max_size, entries, count, left
                    )
                    left = left[done:]
                    sizes = np.bitwise_count(entries[:count]).sum(axis=1)
                    entries = entries[np.lexsort((*entries[:count].T, sizes))]
                    count = keep_minimal(entries, self.max_entries + 1)
                    if count > self.max_entries:
                        count, is_all = self.max_entries, False
                        max_size = int(np.bitwise_count(entries[count - 1]).sum()) - 1
                advance(1)
        return entries[:count].copy(), is_all
