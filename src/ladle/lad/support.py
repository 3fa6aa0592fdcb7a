"""Support sets: few binary features that still tell the classes apart (Kuzmich et al., 2022, section 2.2)."""

import time
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from itertools import islice

import numpy as np

from ladle.arrays import Array
from ladle.context import hitting
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.hitting import HittingProblem, is_large, sample
from ladle.context.literals import bit_columns, bit_rows, literal_terms, pack, unpack
from ladle.errors import LadleError, check_choice, check_number, setting
from ladle.kernels.bits import FULL
from ladle.kernels.pairs import count_unmet
from ladle.lad.maximum import MaximumPatterns
from ladle.limits import MAX_ROW_PAIRS
from ladle.text import plural

# Each round adds to the exact problem this many rows' pairs, from those that its last solution fails to separate.
ROWS_PER_ROUND, PAIRS_PER_ROW = 500, 100
PLACES = 2 ** np.arange(64, dtype=np.uint64)


@dataclass(eq=False, repr=False)
class SupportSet:
    """The search for a support set. ``SupportSetSelector`` describes the settings."""

    method: str = "greedy"
    separation: int = 1
    _: KW_ONLY
    n_features: int | None = None
    time_limit: float = 20.0

    def check(self) -> None:
        check_choice("method", self.method, ("greedy", "exact", "importance"))
        check_number("separation", self.separation, 1, 10**6, whole=True)
        check_number("n_features", self.n_features, 1, whole=True, optional=True)
        check_number("time_limit", self.time_limit, 0)
        if self.n_features is not None and self.method != "importance":
            raise LadleError(f"{setting('n_features')} needs {setting('method', 'importance')}.")

    def choose(self, context: Context, config: FitConfig) -> tuple[Context, int | None, bool]:
        """The context of the support set, the inseparable pairs, and whether the set is proved smallest."""
        self.check()
        splits = [(at, split) for at, f in enumerate(context.features) for split in range(len(f.splits()))]
        if not splits:
            return context, None, True
        usage = np.zeros(len(splits))
        if self.method == "importance":
            finder = MaximumPatterns()
            for _, literals, votes in finder.for_each_base(finder.search(context, replace(config, notes=[]))):
                usage[np.array(literals) // 2] += votes
        if self.n_features is not None:
            most_used = np.argsort(-usage, kind="stable")[: self.n_features]
            return context.keeping([splits[j] for j in most_used]), None, False

        pairs = _Pairs(context, int(self.separation))
        if self.method == "exact" and pairs.starts.sum() > MAX_ROW_PAIRS:
            raise LadleError(
                f"An exact support set compares all pairs of rows, and these are over the limit of "
                f"{MAX_ROW_PAIRS:,}. Use {setting('method', 'greedy')}."
            )
        chosen, inseparable = pairs.greedy(usage)
        proved = False
        if self.method == "exact":
            chosen, proved = pairs.exact(chosen, time.monotonic() + self.time_limit)
            if not proved:
                limit = setting("time_limit")
                config.note(f"The exact support set stopped short, at its {limit}; the greedy one is used.")
        if inseparable:
            config.note(
                f"{plural(inseparable, 'pair')} of rows from different classes cannot differ in "
                f"{plural(self.separation, 'binary feature')}."
            )
        return context.keeping([splits[j] for j in sorted(chosen)]), inseparable, proved


class _Pairs:
    """The pairs of rows from different classes, which are too many to hold. A choice is a list of features."""

    def __init__(self, context: Context, separation: int) -> None:
        self.context, self.terms, self.separation = context, literal_terms(context), separation
        self._arrange(np.argsort(context.y, kind="stable"))
        self.starts = np.searchsorted(context.y[self.order], context.y[self.order])
        self.rows = np.flatnonzero(self.starts)

    def _arrange(self, order: Array) -> None:
        bits = bit_columns(self.context, self.terms, order)
        self.order, self.true, self.false = order, bits[::2].T.copy(), bits[1::2].T.copy()

    def _unmet(self, rows: Array, chosen: list[int], separation: int) -> tuple[Array, Array]:
        """The pairs that differ in fewer chosen features than ``separation``, counted by feature and by row."""
        features, sides = np.array(chosen, np.int64), (self.true, self.false)
        shared = np.column_stack([(bits[:, features[:64]] == FULL) @ PLACES[: len(chosen)] for bits in sides])
        parts = np.array_split(rows, 1 + len(rows) * self.true.size // 10**9)  # Ctrl-C is heard between them
        counts = (count_unmet(*sides, self.starts, part, features, separation, shared) for part in parts)
        by_feature, by_row = zip(*counts, strict=True)
        return np.sum(by_feature, axis=0), np.concatenate(by_row)

    def greedy(self, ranks: Array) -> tuple[list[int], int]:
        """A support set with no feature to spare, and the number of pairs that no set separates in full.

        Each step adds, among the features that help any unmet pair, the highest in ``ranks`` or else in most pairs.
        """
        early, hard = list[int](), self.rows
        if is_large(len(self.order)):
            # Pair a few rows with a random part of the table, and then with all of it.
            part = _Pairs(self.context.subset(slice(hitting.LARGE_ROWS)), self.separation)
            early, _ = part._completed(early, sample(part.rows), ranks)
            # Put like rows of a class in one word, so that a few features separate most words from each other.
            keys = np.packbits(unpack(self.true.T[early], len(self.order)), axis=0)
            self._arrange(self.order[np.lexsort([*keys[::-1], self.starts])])
            early, _ = self._completed(early, sample(self.rows), ranks)
            hard = self.rows[self._unmet(self.rows, early, self.separation)[1] > 0]
        chosen, inseparable = self._completed(early, hard, ranks)
        # A feature is needed if one of its pairs has no feature to spare. Dropping one of the others can make the rest
        # needed, so each is checked again. Only a hard row can need a late feature.
        needed_by, _ = self._unmet(self.rows, chosen, self.separation + 1)
        for doubtful in [feature for feature in reversed(chosen) if not needed_by[feature]]:
            others = [feature for feature in chosen if feature != doubtful]
            counts, _ = self._unmet(self.rows if doubtful in early else hard, others, self.separation)
            chosen = chosen if counts[doubtful] else others
        return chosen, inseparable

    def _completed(self, chosen: list[int], rows: Array, ranks: Array) -> tuple[list[int], int]:
        """Add features until none helps a pair of these ``rows``, and count the pairs that are still unmet."""
        while True:
            counts, by_row = self._unmet(rows, chosen, self.separation)
            counts[chosen] = 0
            if not counts.any():
                return chosen, int(by_row.sum())
            chosen = [*chosen, int(np.lexsort((-counts, -ranks, counts == 0))[0])]
            rows = rows[by_row > 0]

    def exact(self, greedy: list[int], deadline: float) -> tuple[list[int], bool]:
        """A smallest support set and True or, past the ``deadline``, the ``greedy`` set and False.

        This is constraint generation: solve for some pairs, add those that the solution fails to separate, and
        repeat.
        """
        problem = HittingProblem(len(self.terms) // 2, self.separation)
        chosen = np.zeros(problem.n_features, bool)
        while chosen.sum() < len(greedy):
            if not (missed := [*islice(self._missed(chosen), ROWS_PER_ROUND)]):
                return np.flatnonzero(chosen).tolist(), True
            problem.add(np.vstack(missed))
            chosen, proved = problem.exact(deadline)
            if not proved:
                return greedy, False
        return greedy, True

    def _missed(self, chosen: Array) -> Iterator[Array]:
        """For each row with pairs that need more features: the nearest such pairs, as the features that differ."""
        true, false = (bit_rows(self.context, self.terms[side::2], self.order) for side in (0, 1))
        mask, (_, by_row) = pack(chosen), self._unmet(self.rows, [*np.flatnonzero(chosen)], self.separation)
        for x in self.rows[by_row > 0]:
            differ = true[x] & false[: self.starts[x]] | false[x] & true[: self.starts[x]]
            is_unmet = np.bitwise_count(differ & mask).sum(axis=1) < self.separation
            if len(missed := differ[is_unmet & (differ & ~mask).any(axis=1)]):
                yield missed[np.bitwise_count(missed).sum(axis=1).argsort(kind="stable")[:PAIRS_PER_ROW]]
