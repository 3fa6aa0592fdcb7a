"""Support sets: few binary features that still tell the classes apart (the compact paper, 2.2)."""

import time
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.hitting import HittingProblem
from ladle.context.literals import Literals, pack, unpack
from ladle.errors import LadleError, check_choice, check_number
from ladle.kernels.pairs import unseparated
from ladle.lad.maximum import MaximumPatterns
from ladle.limits import MAX_ROW_PAIRS
from ladle.parallel import batches
from ladle.text import plural

# Pairs join the problem this many at a time, and only when the features chosen so far fail on them.
PAIRS_PER_ROUND = 50_000


@dataclass(eq=False, repr=False)
class SupportSet:
    """``SupportSetSelector`` describes the settings."""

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
            raise LadleError("n_features needs method='importance'.")

    def choose(self, context: Context, config: FitConfig) -> tuple[Context, int | None, bool]:
        """The context of the support set, the inseparable pairs, and whether the set is proved smallest."""
        self.check()
        splits = [(at, split) for at, f in enumerate(context.features) for split in range(len(f.splits()))]
        if not splits:
            return context, None, True
        literals = Literals.of(context)
        usage = _usage(literals, config) if self.method == "importance" else None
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
                config.note("The exact support set stopped short, at its time_limit; the greedy one is used.")
        if pairs.inseparable:
            config.note(
                f"{plural(pairs.inseparable, 'pair')} of rows from different classes cannot differ in "
                f"{plural(self.separation, 'binary feature')}."
            )
        return context.keeping([splits[j] for j in np.flatnonzero(chosen)]), pairs.inseparable, proved


def _usage(literals: Literals, config: FitConfig) -> Array:
    usage = np.zeros(len(literals.terms) // 2)
    for _, chosen, votes in MaximumPatterns().search_bases(literals, replace(config, notes=[])):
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
