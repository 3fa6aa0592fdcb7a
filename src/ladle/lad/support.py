"""Support sets: few binary features that still tell the classes apart (the compact paper, 2.2)."""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.context.binarizer import CutpointBinarizer
from ladle.context.context import Context
from ladle.context.hitting import HittingProblem
from ladle.context.literals import Literals, pack, unpack
from ladle.context.training import Training
from ladle.context.transformer import ConditionTransformer
from ladle.errors import LadleError, check_choice, check_number, warn
from ladle.kernels.pairs import unseparated
from ladle.lad.maximum import MaximumPatterns
from ladle.lad.stage import Search
from ladle.limits import MAX_ROW_PAIRS
from ladle.parallel import batches
from ladle.text import plural

# Pairs join the problem this many at a time, and only when the features chosen so far fail on them.
PAIRS_PER_ROUND = 50_000


class SupportSetSelector(ConditionTransformer):
    """Keep few binary features, such that rows of different classes still differ in ``separation`` of them.

    A pair that all the features cannot separate that well asks only for what it can have. A missing
    cell separates nothing.

    Parameters
    ----------
    method : {"greedy", "exact", "importance"}
        "exact" proves a smallest set. "importance" takes features in order of how often maximum
        patterns use them.
    separation : int
        The paper's g.
    n_features : int or None
        With "importance", keep just this many of the most used, whether or not they separate.
    time_limit : float
        Seconds for "exact". Past it the best set found is kept, with a note that it is not proved.
    binarizer, kinds
        How raw columns become binary features. As a stage of ``LADClassifier`` its own are used.

    Attributes
    ----------
    conditions_ : list of Condition
        One for each output column.
    inseparable_pairs_ : int or None
        Pairs of distinct rows that cannot be separated as asked. None with ``n_features``.
    optimal_ : bool
        Whether the set is proved smallest.
    """

    def __init__(
        self,
        method: str = "greedy",
        separation: int = 1,
        *,
        n_features: int | None = None,
        time_limit: float = 20.0,
        binarizer: Any = None,
        kinds: Any = None,
    ) -> None:
        self.method = method
        self.separation = separation
        self.n_features = n_features
        self.time_limit = time_limit
        self.binarizer = binarizer
        self.kinds = kinds

    def _binarizer(self, training: Training) -> CutpointBinarizer:
        return self.binarizer or CutpointBinarizer()

    def _narrow(self, context: Context) -> Context:
        search = Search()
        narrowed, self.inseparable_pairs_, self.optimal_ = self.choose(context, search)
        for note in search.notes:
            warn(note)
        return narrowed

    def choose(self, context: Context, search: Search) -> tuple[Context, int | None, bool]:
        """The context of the support set, the inseparable pairs, and whether the set is proved smallest."""
        check_choice("method", self.method, ("greedy", "exact", "importance"))
        check_number("separation", self.separation, 1, 10**6, whole=True)
        check_number("n_features", self.n_features, 1, whole=True, optional=True)
        check_number("time_limit", self.time_limit, 0)
        if self.n_features is not None and self.method != "importance":
            raise LadleError("n_features needs method='importance'.")
        splits = [(at, split) for at, f in enumerate(context.features) for split in range(len(f.splits()))]
        if not splits:
            return context, None, True
        literals = Literals.of(context)
        usage = _usage(literals, search) if self.method == "importance" else None
        if usage is not None and self.n_features is not None:
            return (
                context.keeping([splits[j] for j in np.argsort(-usage, kind="stable")[: self.n_features]]),
                None,
                False,
            )

        pairs = _Pairs(literals, int(self.separation))
        nothing = np.zeros(len(splits), bool)
        chosen = pairs.settle(
            lambda problem: problem.pruned(
                problem.completed(nothing, usage), None if usage is None else np.argsort(usage)
            )
        )
        proved = self.method == "exact"
        if proved:
            deadline = time.monotonic() + self.time_limit

            def smallest(problem: HittingProblem) -> Array:
                nonlocal proved
                found, proved = problem.exact(deadline)
                return found if proved else chosen

            chosen = pairs.settle(smallest)
            if not proved:
                search.notes.append(
                    "The exact support set stopped short, at its time_limit; the greedy one is used."
                )
        if pairs.inseparable:
            search.notes.append(
                f"{plural(pairs.inseparable, 'pair')} of rows from different classes cannot differ in "
                f"{plural(self.separation, 'binary feature')}."
            )
        return context.keeping([splits[j] for j in np.flatnonzero(chosen)]), pairs.inseparable, proved


def _usage(literals: Literals, search: Search) -> Array:
    usage = np.zeros(len(literals.terms) // 2)
    for _, chosen, votes in MaximumPatterns().search_bases(literals, replace(search, notes=[])):
        usage[np.array(chosen) // 2] += votes
    return usage


class _Pairs:
    """The pairs of rows from different classes. Only those that some candidate failed on are held."""

    def __init__(self, literals: Literals, separation: int) -> None:
        context, self.separation = literals.context, separation
        sizes = np.bincount(context.y)
        if (sizes.sum() ** 2 - (sizes**2).sum()) // 2 > MAX_ROW_PAIRS:
            raise LadleError(
                f"A support set compares pairs of rows, and these are over the limit of {MAX_ROW_PAIRS:,}."
            )
        self.y, self.n_features = context.y, len(literals.terms) // 2
        parts = (
            literals.truths(np.array(part)) for part in batches(len(context), 2**22 // len(literals.terms))
        )
        self.true, self.false = map(
            np.vstack, zip(*((pack(t[:, ::2]), pack(t[:, 1::2])) for t in parts), strict=True)
        )
        self.entries = self.true[:0]
        self.inseparable = 0

    def settle(self, solve: Callable[[HittingProblem], Array]) -> Array:
        """Solve, add the pairs that the answer fails on, and repeat until there are none."""
        while True:
            needs = np.minimum(np.bitwise_count(self.entries).sum(axis=1, dtype=np.int64), self.separation)
            chosen = solve(HittingProblem(self.entries, needs, self.n_features))
            x, y = self._failures(chosen).T
            if not len(x):
                return chosen
            entries = (self.true[x] & self.false[y]) | (self.false[x] & self.true[y])
            self.entries = np.vstack([self.entries, entries])

    def _failures(self, chosen: Array) -> Array:
        parts = batches(len(self.y), 2**24 // self.n_features)
        kept = [
            np.vstack([pack(unpack(side[p.start : p.stop], self.n_features)[:, chosen]) for p in parts])
            for side in (self.true, self.false)
        ]
        quota = max(1, PAIRS_PER_ROUND // int((self.y > 0).sum()))
        failures, self.inseparable = [], 0
        for label in range(1, self.y.max() + 1):
            rows, others = np.flatnonzero(self.y == label), np.flatnonzero(self.y < label)
            for part in batches(len(rows), 10**8 // len(others)):
                found, inseparable = unseparated(
                    self.true,
                    self.false,
                    kept[0],
                    kept[1],
                    rows[part.start : part.stop],
                    others,
                    self.separation,
                    quota,
                )
                failures.append(found)
                self.inseparable += int(inseparable.sum())
        return np.vstack(failures)
