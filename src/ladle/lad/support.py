"""Support sets: few binary features that still tell the classes apart (Kuzmich et al., 2022, section 2.2)."""

import time
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.hitting import HittingProblem, is_large, sample
from ladle.context.literals import Literals, pack, unpack
from ladle.errors import LadleError, check_choice, check_number, setting
from ladle.kernels.pairs import count_unmet, missed_entries, shared_features
from ladle.lad.maximum import MaximumPatterns
from ladle.limits import MAX_ROW_PAIRS
from ladle.parallel import batches
from ladle.text import plural

# How many pairs are added to the exact problem at a time, from those that its last solution fails to separate.
PAIRS_PER_ROUND = 50_000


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
        literals = Literals.of(context)
        usage = _usage(literals, config) if self.method == "importance" else None
        if usage is not None and self.n_features is not None:
            most_used = np.argsort(-usage, kind="stable")[: self.n_features]
            return context.keeping([splits[j] for j in most_used]), None, False

        pairs = _Pairs(literals, int(self.separation))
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


def _usage(literals: Literals, config: FitConfig) -> Array:
    usage = np.zeros(len(literals.terms) // 2)
    for _, chosen, votes in MaximumPatterns().search_bases(literals, replace(config, notes=[])):
        usage[np.array(chosen) // 2] += votes
    return usage


class _Pairs:
    """The pairs of rows from different classes, which are too many to hold. A choice is a list of features."""

    def __init__(self, literals: Literals, separation: int) -> None:
        order = np.argsort(literals.context.y, kind="stable")
        y = literals.context.y[order]
        self.starts = np.searchsorted(y, y)
        self.literals, self.order, self.separation = literals, order, separation
        self.rows, self.n_features = np.flatnonzero(self.starts), len(literals.terms) // 2
        self.true, self.false = self._packed(lambda truths: pack(truths.T).T)

    def _packed(self, packer: Callable[[Array], Array]) -> tuple[Array, Array]:
        """Where features are true and where false, packed in blocks of whole words of rows."""
        parts = batches(len(self.order), 64 * max(1, 2**15 // self.n_features))
        blocks = (self.literals.truths(self.order[part]) for part in parts)
        true, false = zip(*((packer(block[:, ::2]), packer(block[:, 1::2])) for block in blocks), strict=True)
        return np.ascontiguousarray(np.vstack(true)), np.ascontiguousarray(np.vstack(false))

    def _batches(self, rows: Array) -> list[Array]:
        """Batches of rows that each take a fraction of a second, so that Ctrl-C takes effect soon."""
        return [rows[part] for part in batches(len(rows), 10**8 // self.true.size)] or [rows]

    def _unmet(self, rows: Array, chosen: list[int], separation: int) -> tuple[Array, Array]:
        """The pairs that differ in fewer chosen features than ``separation``, counted by feature and by row."""
        features = np.array(chosen, np.int64)
        shared = shared_features(self.true, self.false, features)
        counts = (
            count_unmet(self.true, self.false, self.starts, part, features, separation, shared)
            for part in self._batches(rows)
        )
        by_feature, by_row = zip(*counts, strict=True)
        return np.sum(by_feature, axis=0), np.concatenate(by_row)

    def greedy(self, ranking: Array | None) -> tuple[list[int], int]:
        """A support set with no feature to spare, and the number of pairs that no set separates in full.

        Each step adds the feature in most unmet pairs, or the best by ``ranking`` that is in any.
        """
        chosen: list[int] = []
        ranks = np.zeros(self.n_features) if ranking is None else ranking
        if is_large(len(self.order)):
            chosen, _ = self._completed(chosen, sample(self.rows), ranks)
            self._sort_by(chosen[:64])
        chosen, inseparable = self._completed(chosen, self.rows, ranks)
        return self._pruned(chosen), inseparable

    def _completed(self, chosen: list[int], rows: Array, ranks: Array) -> tuple[list[int], int]:
        """Add features until none helps a pair of these ``rows``, and count the pairs that are still unmet."""
        while True:
            counts, by_row = self._unmet(rows, chosen, self.separation)
            counts[chosen] = 0
            if not counts.any():
                return chosen, int(by_row.sum())
            chosen = [*chosen, int(np.lexsort((-counts, -ranks, counts == 0))[0])]
            rows = rows[by_row > 0]

    def _sort_by(self, features: list[int]) -> None:
        """Put like rows of a class side by side, so that a few features separate a row from whole runs of them."""
        keys = [unpack(bits[:, j], len(self.order)) for j in features for bits in (self.true, self.false)]
        self.order = self.order[np.lexsort([*keys[::-1], self.starts])]
        self.true, self.false = self._packed(lambda truths: pack(truths.T).T)

    def _pruned(self, chosen: list[int]) -> list[int]:
        """Drop, the last chosen first, each feature whose pairs all differ in more features than they need."""
        while True:
            needed_by, _ = self._unmet(self.rows, chosen, self.separation + 1)
            spare = [feature for feature in chosen if not needed_by[feature]]
            if not spare:
                return chosen
            chosen = [feature for feature in chosen if feature != spare[-1]]

    def exact(self, greedy: list[int], deadline: float) -> tuple[list[int], bool]:
        """A smallest support set and True or, past the ``deadline``, the ``greedy`` set and False.

        This is constraint generation: solve for some pairs, add those that the solution fails to separate, and
        repeat.
        """
        true, false = self._packed(pack)
        entries, chosen = true[:0], np.zeros(self.n_features, bool)
        quota = max(1, PAIRS_PER_ROUND // max(len(self.rows), 1))
        missed_in = partial(missed_entries, true, false, self.starts)
        parts = self._batches(self.rows)
        while chosen.sum() < len(greedy):
            missed = np.vstack([missed_in(part, pack(chosen), self.separation, quota) for part in parts])
            if not len(missed):
                return np.flatnonzero(chosen).tolist(), True
            entries = np.vstack([entries, missed])
            needs = np.minimum(np.bitwise_count(entries).sum(axis=1, dtype=np.int64), self.separation)
            chosen, proved = HittingProblem(entries, needs, self.n_features).exact(deadline)
            if not proved:
                return greedy, False
        return greedy, True
