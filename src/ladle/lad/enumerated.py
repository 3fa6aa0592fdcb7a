"""Enumerated patterns: Weinzweig's KORA, Lbov's TEMP and the greedy search (Kuzmich et al., 2022, section 1)."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from typing import Any, ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.errors import check_choice, check_number, excerpt, setting
from ladle.kernels.coverage import BOUND, SLACK, VALUE, N, Problem, measure, measure_pattern
from ladle.kernels.kora import is_minimal, kora
from ladle.lad.generator import PatternGenerator, Search, rated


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
        search, found = Search(context, config, max_impurity=float(self.max_impurity)), []
        for label, problem in enumerate(search.problems):
            problem = problem._replace(
                min_own=max(problem.min_own, self.min_coverage * context.totals[label])
            )
            usable, most = np.flatnonzero(search.permitted[label]), min(self.degree, problem.max_length)
            if self.search == "kora":
                levels = _depth_first(problem, usable, most, int(self.budget))
            else:
                levels = _breadth_first(problem, usable, most, self.width if self.search == "temp" else 1)
            kept: list[Array] = []
            for patterns, is_cut_short in levels:
                minimal = (chosen for chosen in patterns if is_minimal(problem, chosen))
                kept += islice(minimal, self.max_patterns + 1 - len(kept))
                if is_cut_short or len(kept) > self.max_patterns:
                    name = context.classes[label]
                    limit = setting("budget" if is_cut_short else "max_patterns")
                    config.note(f"The enumeration for class {excerpt(name)} stopped short, at its {limit}.")
                    break
            found += [(label, chosen.tolist(), 1) for chosen in kept[: self.max_patterns]]
        return search.pooled(found)


def _depth_first(problem: Problem, usable: Array, most: int, budget: int) -> Iterator[tuple[Array, bool]]:
    """For each degree in turn: its patterns, the most informative first, and whether the budget ran out."""
    for degree in range(1, most + 1):
        parts = [(np.zeros((0, degree), np.int64), np.zeros((0, 2)))]
        for first in range(len(usable)):
            candidates = usable[first : first + 1] if degree == 1 else usable[first:]
            patterns, weights, budget = kora(problem, candidates, degree, budget)
            parts.append((patterns, weights))
            if budget < 0:
                break
        patterns, weights = map(np.vstack, zip(*parts, strict=True))
        yield patterns[np.argsort(-rated(problem, weights), kind="stable")], budget < 0


def _breadth_first(problem: Problem, usable: Array, most: int, width: int) -> Iterator[tuple[Array, bool]]:
    """Beam search: keep the feasible among the ``width`` most informative conjunctions, and extend the others."""
    beam = np.zeros((1, 0), np.int64)
    while len(beam) and beam.shape[1] < most:
        children, measures = [], []
        for chosen in beam:
            found = measure(problem, chosen, usable)
            sheds_opposite = found[:, N] < measure_pattern(problem, chosen)[N] - SLACK
            # At the last degree a conjunction must be feasible, since it cannot be extended.
            useful = sheds_opposite & (found[:, VALUE if len(chosen) + 1 == most else BOUND] > -np.inf)
            children.append(np.column_stack([np.tile(chosen, (useful.sum(), 1)), usable[useful]]))
            measures.append(found[useful])
        distinct, first = np.unique(np.sort(np.vstack(children), axis=1), axis=0, return_index=True)
        found = np.vstack(measures)[first]
        best = np.argsort(-rated(problem, found), kind="stable")[:width]
        feasible = found[best, VALUE] > -np.inf
        yield distinct[best[feasible]], False
        beam = distinct[best[~feasible]]
