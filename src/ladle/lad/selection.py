"""Selection: making a pool of patterns compact (Kuzmich et al., 2022, 2.6). Only training rows are seen."""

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
from ladle.kernels.design import term_weights

# The fixed cost of a pattern in a set cover. Its share of the opposite rows is added to that cost.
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
    """The patterns that cover enough rows and list few enough values. The searches check neither exactly."""
    is_common = context.class_sums(pool, context.count).sum(axis=1) >= config.min_rows
    if context.person is not None:
        covered = (rows for covers in context.covers(pool) for rows in covers)
        is_common = [context.support(rows) >= config.min_rows for rows in covered]
    return [pattern for pattern in compress(pool, is_common) if context.is_listable(pattern.terms)]


def best_first(context: Context, patterns: Sequence[Pattern]) -> list[Pattern]:
    return [patterns[at] for at in np.argsort(-rate(context, patterns), kind="stable")]


def _by_cover(context: Context, pool: Sequence[Pattern], label: int) -> Iterator[tuple[Pattern, float]]:
    """Each pattern of a class, with the share of the coverable rows that those before it leave uncovered.

    The order is a greedy set cover's, in which a pattern costs more the more opposite rows it covers.
    """
    patterns = best_first(context, [pattern for pattern in pool if pattern.label == label])
    own, others = context.subset(np.flatnonzero(context.y == label)), np.arange(context.n_classes) != label
    opposite = context.class_sums(patterns, context.weight)[:, others].sum(axis=1)
    costs, covers = PURE_COST + opposite / context.totals[others].sum(), own.packed_covers(patterns)
    left = own.weight * np.unpackbits(np.bitwise_or.reduce(covers, axis=0), count=len(own))
    lost = coverable = left.sum()
    heap = [(-np.inf, at) for at in range(len(patterns))]
    # Lazy greedy: gains only fall, so a gain is recomputed only when it reaches the top of the heap.
    while heap:
        _, at = heapq.heappop(heap)
        covered = np.unpackbits(covers[at], count=len(own))
        gain = term_weights(covered[None], left)[0]  # not BLAS, whose last bits depend on the processor
        entry = float(-gain / costs[at]), at
        if heap and entry > heap[0]:
            heapq.heappush(heap, entry)
            continue
        yield patterns[at], lost / coverable
        lost -= gain
        left[covered == 1] = 0


class Selection(Stage):
    """A way of choosing among patterns. It holds settings only."""

    def select(self, context: Context, pool: Sequence[Pattern]) -> list[Pattern]:
        """The patterns to keep, in the pool's order."""
        raise NotImplementedError


@dataclass(eq=False, repr=False)
class InformativeSelection(Selection):
    """Keep each class's most informative patterns, by H = √(p/P) - √(n/N).

    Parameters
    ----------
    threshold : float or None
        Keep the patterns above it. None drops patterns, least informative first, and stops for a class
        when dropping its next would break one of the next two limits.
    min_patterns : int
        The fewest patterns left in a class, each counted once for every base that it was found from.
    max_uncovered : float
        The share of the covered training rows that may be left with no pattern of any class.
    measure : {"normalized", "boosting"}
        Whether ``threshold`` is on H, or on √p - √n as in Masich et al. (2022).

    Examples
    --------
    H is 1 for the pattern of "yes", and 0.82 for the two of "no".

    >>> from ladle import LADClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, ["no", "no", "no", "yes"] * 5
    >>> clf = LADClassifier(patterns="maximum", select=InformativeSelection(0.9), vote="simple")
    >>> clf.fit(X, y).model_.to_frame()["if"].tolist()
    ['x0 >= 1 and x1 >= 1']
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
        ranked = best_first(context, pool)
        covers = context.packed_covers(ranked)
        times_covered = np.sum([part.sum(axis=0, dtype=int) for part in context.covers(ranked)], axis=0)
        spare_weight = (self.max_uncovered + 1e-12) * context.weight[times_covered > 0].sum()
        votes = np.bincount([p.label for p in pool], [p.bases for p in pool], context.n_classes)
        stopped, dropped = set(), set()
        for pattern, packed in zip(reversed(ranked), covers[::-1], strict=True):
            if pattern.label in stopped:
                continue
            covered = np.unpackbits(packed, count=len(context)).view(bool)
            lost = context.weight[covered & (times_covered == 1)].sum()
            if lost > spare_weight or votes[pattern.label] - pattern.bases < self.min_patterns:
                stopped.add(pattern.label)
                continue
            dropped.add(pattern)
            times_covered -= covered
            spare_weight -= lost
            votes[pattern.label] -= pattern.bases
        return [pattern for pattern in pool if pattern not in dropped]


@dataclass(eq=False, repr=False)
class CoverSelection(Selection):
    """Keep, for each class, a small set of patterns that covers nearly all the rows that the pool does.

    Parameters
    ----------
    max_uncovered : float
        The share of a class's covered rows that may lose all their patterns.

    Examples
    --------
    One of the two patterns of "no" covers two thirds of that class, which is enough here.

    >>> from ladle import LADClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, ["no", "no", "no", "yes"] * 5
    >>> clf = LADClassifier(patterns="maximum", select=CoverSelection(0.4), vote="simple")
    >>> clf.fit(X, y).model_.to_frame()["then"].tolist()
    ['yes', 'no']
    """

    max_uncovered: float = 0.02

    def check(self) -> None:
        check_number("max_uncovered", self.max_uncovered, 0, 1)

    def select(self, context: Context, pool: Sequence[Pattern]) -> list[Pattern]:
        kept = set()
        for label in range(context.n_classes):
            for count, (pattern, uncovered) in enumerate(_by_cover(context, pool, label)):
                if count and uncovered <= self.max_uncovered + 1e-12:
                    break
                kept.add(pattern)
        return [pattern for pattern in pool if pattern in kept]


def limited(context: Context, pool: Sequence[Pattern], count: int) -> list[Pattern]:
    """At most ``count`` patterns, taken by cover from each class in turn, the rarest first."""
    if len(pool) <= count:
        return list(pool)
    ranked = [_by_cover(context, pool, label) for label in reversed(range(context.n_classes))]
    kept = set(islice((entry[0] for turn in zip_longest(*ranked) for entry in turn if entry), count))
    return [pattern for pattern in pool if pattern in kept]
