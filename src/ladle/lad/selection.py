"""Selection: making a pool of patterns compact (the compact paper, 2.6). Only training rows are seen."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import compress, islice, zip_longest

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig, Stage
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.errors import check_choice, check_number

# In a cover, a pattern costs this much plus its share of the opposite rows.
PURE_COST = 0.1


def informativeness(p: Array, n: Array, own_total: Array | float, opposite_total: Array | float) -> Array:
    """The normalized boosting criterion, H."""
    return np.asarray(np.sqrt(p / own_total) - np.sqrt(n / opposite_total))


def rate(context: Context, patterns: Sequence[Pattern], normalized: bool = True) -> Array:
    """Each pattern's H or, if not ``normalized``, its √p - √n."""
    sums = context.class_sums(patterns, context.weight)
    labels = np.array([pattern.label for pattern in patterns], int)
    p, own = sums[np.arange(len(patterns)), labels], context.totals[labels]
    totals = (own, context.totals.sum() - own) if normalized else (1.0, 1.0)
    return informativeness(p, np.maximum(sums.sum(axis=1) - p, 0), *totals)


def presentable(context: Context, config: FitConfig, pool: list[Pattern]) -> list[Pattern]:
    """The searches count weight and single literals, so they can miss the limits on rows and on listed values."""
    is_common = context.class_sums(pool, context.count).sum(axis=1) >= config.min_rows
    if context.person is not None:
        is_common = [
            context.support(row) >= config.min_rows for covers in context.covers(pool) for row in covers
        ]
    return [pattern for pattern in compress(pool, is_common) if context.is_listable(pattern.terms)]


def best_first(context: Context, patterns: Sequence[Pattern]) -> list[Pattern]:
    return [patterns[at] for at in np.argsort(-rate(context, patterns), kind="stable")]


class _ClassRows:
    """One class's patterns, most informative first, and which of its rows each covers."""

    def __init__(self, context: Context, pool: Sequence[Pattern], label: int) -> None:
        self.patterns = best_first(context, [pattern for pattern in pool if pattern.label == label])
        own = context.subset(np.flatnonzero(context.y == label))
        self.weight = own.weight
        others = np.arange(context.n_classes) != label
        opposite = context.class_sums(self.patterns, context.weight)[:, others].sum(axis=1)
        self._costs = (PURE_COST + opposite / context.totals[others].sum()).tolist()
        self._covers = own.packed_covers(self.patterns)
        self.coverable = self.weight @ self._unpacked(np.bitwise_or.reduce(self._covers, axis=0))

    def _unpacked(self, packed: Array) -> Array:
        return np.unpackbits(packed, count=len(self.weight))

    def in_order(self) -> Iterator[tuple[Pattern, float]]:
        """Each pattern, with the share of the coverable rows that those before it leave uncovered."""
        left, lost = self.weight.copy(), self.coverable
        for pattern, packed in zip(self.patterns, self._covers, strict=True):
            yield pattern, lost / self.coverable
            covered = self._unpacked(packed)
            lost -= left @ covered
            left[covered == 1] = 0

    def by_cover(self) -> Iterator[tuple[Pattern, float]]:
        """Likewise, as a greedy set cover in which a pattern costs more the more opposite rows it covers."""
        left, lost = self.weight.copy(), self.coverable
        heap = [(-np.inf, at) for at in range(len(self.patterns))]
        while heap:  # gains only fall, so a stale one need be refreshed only when it reaches the top
            _, at = heapq.heappop(heap)
            covered = self._unpacked(self._covers[at])
            gain = float(left @ covered)
            entry = -gain / self._costs[at], at
            if heap and entry > heap[0]:
                heapq.heappush(heap, entry)
                continue
            yield self.patterns[at], lost / self.coverable
            lost -= gain
            left[covered == 1] = 0


class Selection(Stage):
    """A way of choosing among patterns. It holds settings only."""

    def select(self, context: Context, pool: Sequence[Pattern]) -> list[Pattern]:
        """The patterns to keep, in the pool's order."""
        raise NotImplementedError


def _until(ranked: Iterator[tuple[Pattern, float]], max_uncovered: float, at_least: int) -> Iterator[Pattern]:
    for count, (pattern, uncovered) in enumerate(ranked):
        if count >= at_least and uncovered <= max_uncovered + 1e-12:
            return
        yield pattern


@dataclass(eq=False, repr=False)
class InformativeSelection(Selection):
    """Keep each class's most informative patterns, by H = √(p/P) - √(n/N).

    Parameters
    ----------
    threshold : float or None
        Keep the patterns above it. None raises it for as long as the next two allow.
    min_patterns : int
        The fewest patterns left in a class.
    max_uncovered : float
        The share of a class's covered rows that may lose all their patterns.
    measure : {"normalized", "boosting"}
        Whether ``threshold`` is on H, or on √p - √n as in the Pareto paper.
    """

    threshold: float | None = None
    _: KW_ONLY
    min_patterns: int = 10
    max_uncovered: float = 0.01
    measure: str = "normalized"

    def check(self) -> None:
        check_number("threshold", self.threshold, -np.inf, optional=True)
        check_number("min_patterns", self.min_patterns, 1, whole=True)
        check_number("max_uncovered", self.max_uncovered, 0, 1)
        check_choice("measure", self.measure, ("normalized", "boosting"))

    def unused(self) -> dict[str, bool]:
        is_fixed = self.threshold is not None
        return {"min_patterns": is_fixed, "max_uncovered": is_fixed, "measure": not is_fixed}

    def select(self, context: Context, pool: Sequence[Pattern]) -> list[Pattern]:
        if self.threshold is not None:
            scores = rate(context, pool, self.measure == "normalized")
            return [pattern for pattern, score in zip(pool, scores, strict=True) if score > self.threshold]
        classes = (_ClassRows(context, pool, label) for label in range(context.n_classes))
        kept = {p for rows in classes for p in _until(rows.in_order(), self.max_uncovered, self.min_patterns)}
        return [pattern for pattern in pool if pattern in kept]


@dataclass(eq=False, repr=False)
class CoverSelection(Selection):
    """Keep, for each class, a small set of patterns that covers nearly all the rows that the pool does.

    Parameters
    ----------
    max_uncovered : float
        The share of a class's covered rows that may lose all their patterns.
    """

    max_uncovered: float = 0.02

    def check(self) -> None:
        check_number("max_uncovered", self.max_uncovered, 0, 1)

    def select(self, context: Context, pool: Sequence[Pattern]) -> list[Pattern]:
        classes = (_ClassRows(context, pool, label) for label in range(context.n_classes))
        kept = {pattern for rows in classes for pattern in _until(rows.by_cover(), self.max_uncovered, 1)}
        return [pattern for pattern in pool if pattern in kept]


def limited(context: Context, pool: Sequence[Pattern], count: int) -> list[Pattern]:
    """At most ``count`` patterns, taken by cover from each class in turn, the rarest first."""
    if len(pool) <= count:
        return list(pool)
    ranked = [_ClassRows(context, pool, label).by_cover() for label in reversed(range(context.n_classes))]
    kept = set(islice((entry[0] for turn in zip_longest(*ranked) for entry in turn if entry), count))
    return [pattern for pattern in pool if pattern in kept]
