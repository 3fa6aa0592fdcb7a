"""Enumerated patterns: Weinzweig's KORA, Lbov's TEMP and the greedy search (Kuzmich et al., 2022, section 1)."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.literals import Literals
from ladle.context.pattern import Pattern
from ladle.errors import check_choice, check_number, excerpt, setting
from ladle.kernels.coverage import BOUND, SLACK, VALUE, N, P, Problem, measure, measure_pattern, planes_of
from ladle.kernels.kora import is_minimal, kora
from ladle.lad.generator import PatternGenerator
from ladle.lad.problem import permitted, pooled, pose
from ladle.lad.selection import informativeness

# Patterns of one degree, a row each, and their own and opposite weights.
Level = tuple[Array, Array]


@dataclass(eq=False, repr=False)
class EnumeratedPatterns(PatternGenerator):
    """Short patterns that are common and pure enough, none containing a shorter one that qualifies.

    Parameters
    ----------
    search : {"kora", "temp", "greedy"}
        All of them, depth first; those met by a beam of ``width``; or by a beam of 1.
    degree : int
        The most literals in a pattern.
    min_coverage : float
        The least share of its class that a pattern covers: D_min.
    max_impurity : float
        The most that n / (p + n) may be: E_max.
    width : int
        TEMP's T₁.
    max_patterns : int
        The most patterns in a class. Shorter and then more informative ones are kept.
    budget : int
        The most conjunctions that KORA tries for a class. The model notes if this or
        ``max_patterns`` cut the search short.

    Examples
    --------
    >>> from ladle import LADClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, ["no", "no", "no", "yes"] * 5
    >>> clf = LADClassifier(patterns=EnumeratedPatterns("kora", degree=2), vote="simple")
    >>> clf.fit(X, y).model_.to_frame()["if"].tolist()
    ['x0 >= 1 and x1 >= 1', 'x0 < 1', 'x1 < 1']
    """

    search: str = "kora"
    _: KW_ONLY
    degree: int = 3
    min_coverage: float = 0.1
    max_impurity: float = 0.1
    width: int = 50
    max_patterns: int = 2000
    budget: int = 20_000_000

    binarizer_defaults: ClassVar[dict[str, Any]] = {"n_cuts": 4}

    def check(self) -> None:
        check_choice("search", self.search, ("kora", "temp", "greedy"))
        check_number("degree", self.degree, 1, 12, whole=True)
        for share in ("min_coverage", "max_impurity"):
            check_number(share, getattr(self, share), 0, 1)
        for count in ("width", "max_patterns", "budget"):
            check_number(count, getattr(self, count), 1, 10**15, whole=True)

    def unused(self) -> dict[str, bool]:
        return {"width": self.search != "temp"}

    def generate(self, context: Context, config: FitConfig) -> list[Pattern]:
        literals = Literals.of(context)
        found = []
        for label, name in enumerate(context.classes):
            problem = pose(literals, config, label, max_impurity=float(self.max_impurity))
            min_own = max(problem.min_own, self.min_coverage * context.totals[label])
            problem = problem._replace(min_own=float(min_own))
            usable = np.flatnonzero(permitted(literals, config, label))
            degree = min(self.degree, problem.max_length)
            stopped: list[str] = []
            if self.search == "kora":
                levels = _depth_first(problem, usable, degree, int(self.budget), stopped)
            else:
                levels = _breadth_first(problem, usable, degree, self.width if self.search == "temp" else 1)
            kept = list(islice(_best_first(problem, levels), self.max_patterns + 1))
            if len(kept) > self.max_patterns:
                stopped.append("max_patterns")
            if stopped:
                limit = setting(stopped[0])
                config.note(f"The enumeration for class {excerpt(name)} stopped short, at its {limit}.")
            found += [(label, chosen, 1) for chosen in kept[: self.max_patterns]]
        return pooled(literals, found)


def _informativeness(problem: Problem, weights: Array) -> Array:
    totals = measure_pattern(problem, np.zeros(0, np.int64), -1)
    return informativeness(weights[:, P], weights[:, N], totals[P], totals[N])


def _best_first(problem: Problem, levels: Iterator[Level]) -> Iterator[list[int]]:
    for patterns, weights in levels:
        ranked = patterns[np.argsort(-_informativeness(problem, weights), kind="stable")]
        yield from (chosen.tolist() for chosen in ranked if is_minimal(problem, chosen))


def _depth_first(
    problem: Problem, usable: Array, most: int, budget: int, stopped: list[str]
) -> Iterator[Level]:
    """Enumerate patterns by increasing degree, so that the budget cuts off only the longest."""
    for degree in range(1, most + 1):
        parts = [(np.zeros((0, degree), np.int64), np.zeros((0, 2)))]
        for first in range(len(usable)):
            candidates = usable[first : first + 1] if degree == 1 else usable[first:]
            patterns, weights, budget = kora(problem, candidates, degree, budget)
            parts.append((patterns, weights))
            if budget < 0:
                stopped.append("budget")
                break
        yield np.vstack([patterns for patterns, _ in parts]), np.vstack([weights for _, weights in parts])
        if stopped:
            return


def _breadth_first(problem: Problem, usable: Array, most: int, width: int) -> Iterator[Level]:
    """Beam search: keep the feasible among the ``width`` most informative conjunctions, and extend the others."""
    beam = np.zeros((1, 0), np.int64)
    while len(beam) and beam.shape[1] < most:
        children, measures = [], []
        for chosen in beam:
            found = measure(problem, planes_of(problem, chosen, -1), usable)
            sheds_opposite = found[:, N] < measure_pattern(problem, chosen, -1)[N] - SLACK
            useful = sheds_opposite & (found[:, BOUND] > -np.inf)
            if beam.shape[1] + 1 == most:  # at the last degree, an infeasible conjunction cannot be extended
                useful &= found[:, VALUE] > -np.inf
            children.append(np.column_stack([np.tile(chosen, (useful.sum(), 1)), usable[useful]]))
            measures.append(found[useful])
        distinct, first = np.unique(np.sort(np.vstack(children), axis=1), axis=0, return_index=True)
        found = np.vstack(measures)[first]
        best = np.argsort(-_informativeness(problem, found), kind="stable")[:width]
        feasible = found[best, VALUE] > -np.inf
        yield distinct[best[feasible]], found[best[feasible]]
        beam = distinct[best[~feasible]]
