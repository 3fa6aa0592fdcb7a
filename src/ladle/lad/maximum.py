"""Maximum patterns: the three optimization models of Kuzmich et al. (2022, sections 2.3 to 2.5)."""

from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.errors import check_choice, check_number, setting
from ladle.kernels import coverage, maximum, nsga
from ladle.kernels.bits import extent_of
from ladle.lad.bases import Bases, choose_bases
from ladle.lad.generator import Found, PatternGenerator, Search, random_state
from ladle.lad.refining import control_rows, grown, reduced
from ladle.progress import progress
from ladle.text import plural

OBJECTIVES = {"coverage": coverage.COVERAGE, "boosting": coverage.BOOSTING, "diverse": coverage.DIVERSE}
RESTARTS = 3
POPULATION, GENERATIONS = 30, 40


@dataclass(eq=False, repr=False)
class MaximumPatterns(PatternGenerator):
    """For each base row, the best conjunction of conditions that are true of it.

    Below, p and n are the own and the opposite rows that a pattern covers.

    Parameters
    ----------
    objective : {"boosting", "coverage", "diverse"}
        Maximize √p - √n; or p; or the weight of own rows, which starts at 1 and falls by
        1 / ``max_covers`` with each pattern that covers the row.
    max_impurity : float
        The most that n / (p + n) may be: the fuzziness φ. 0 gives pure patterns.
    max_opposite : int or None
        The paper's G, a bound on n itself. If given, it replaces ``max_impurity``.
    margin : int
        The paper's g: an opposite row counts against those bounds unless it fails this many literals.
    solver : {"greedy", "local", "genetic", "exact"}
        "local" is random local search with stabilization, and "exact" is branch and bound.
    growth : {None, "useful", "closure"}
        Add conditions that lose no own row: those that lower n, or all.
    prune : bool
        The reduction of Kuzmich (2016). Patterns are sought on three quarters of each class. On the other
        quarter a condition is dropped if that raises H = √(p/P) - √(n/N), and a pattern if its H is negative.
        The bounds on opposite rows hold for the search only, so a pruned pattern may pass them.
    bases : {"all", "kmeans"}
    n_centroids : int or dict
        Centroids in each class, for ``bases="kmeans"``.
    max_bases : int or None
        Past this many distinct rows, a sample of them is used.
    max_covers : int
        The paper's N_max.
    budget : int
        The most nodes that the exact solver opens for one base. The model notes where it ran out.

    Examples
    --------
    Under the simple vote a pattern has a vote for each of its bases.

    >>> from ladle import LADClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, ["no", "no", "no", "yes"] * 5
    >>> clf = LADClassifier(patterns=MaximumPatterns("coverage", max_impurity=0), vote="simple")
    >>> print(clf.fit(X, y).model_.rules[0])
    x0 >= 1 and x1 >= 1 -> yes +5
    """

    objective: str = "boosting"
    _: KW_ONLY
    max_impurity: float = 0.1
    max_opposite: int | None = None
    margin: int = 1
    solver: str = "greedy"
    growth: str | None = None
    prune: bool = False
    bases: str = "all"
    n_centroids: Any = 20
    max_bases: int | None = 10_000
    max_covers: int = 3
    budget: int = 2000

    def check(self) -> None:
        check_choice("objective", self.objective, OBJECTIVES)
        check_choice("solver", self.solver, ("greedy", "local", "genetic", "exact"))
        check_choice("growth", self.growth, (None, "useful", "closure"))
        check_choice("prune", self.prune, (True, False))
        check_number("max_impurity", self.max_impurity, 0, 1)
        check_number("max_opposite", self.max_opposite, 0, optional=True)
        check_number("margin", self.margin, 1, 100, whole=True)
        check_number("max_covers", self.max_covers, 1, 1000, whole=True)
        check_number("budget", self.budget, 1, 10**12, whole=True)

    def unused(self) -> dict[str, bool]:
        return {
            "max_impurity": self.max_opposite is not None,
            "n_centroids": self.bases != "kmeans",
            "max_covers": self.objective != "diverse",
            "budget": self.solver != "exact",
        }

    def search(self, context: Context, config: FitConfig) -> Search:
        bounds = {"max_impurity": float(self.max_impurity)}
        if self.max_opposite is not None:
            bounds = {"max_opposite": float(self.max_opposite)}
        return Search(
            context, config, objective=OBJECTIVES[self.objective], margin=int(self.margin), **bounds
        )

    def generate(self, context: Context, config: FitConfig) -> list[Pattern]:
        search = self.search(context, config)
        return search.pooled(self.for_each_base(search))

    def for_each_base(self, search: Search) -> list[Found]:
        """The pattern of each base that has one."""
        context, config = search.context, search.config
        held_back = control_rows(context, config.seed) if self.prune else np.zeros(len(context), bool)
        searched, control = search.rows_as_bits(~held_back), search.rows_as_bits(held_back)
        # merit[k] has the bits of the rows that diverse patterns have covered at most k times. Classes share it,
        # since each weighs only its own rows.
        merit = np.tile(searched, (self.max_covers, 1))
        search.problems = [problem._replace(alive=searched, merit=merit) for problem in search.problems]
        scans = {"greedy": 3, "local": 40, "genetic": 20, "exact": self.budget}[self.solver]
        effort = [scans * len(search.terms)] * context.n_classes
        tasks = choose_bases(search, self, effort, np.flatnonzero(~held_back))
        if self.objective == "diverse":  # each pattern depends on those before it
            solved = []
            with progress("Finding patterns", len(tasks), config.workers.verbose) as advance:
                for bases in tasks:
                    solved.append(self._solve_all(config.seed, bases))
                    advance(1)
        else:
            solved = config.workers.spread("Finding patterns", self._solve_all, config.seed, tasks)
        found = [base for task in solved for base in task]
        if unproved := sum(not proved for *_, proved in found):
            config.note(
                f"The exact search ran out of {setting('budget')} for {unproved:,} of {plural(len(found), 'base')}; "
                "their patterns are the best found, and are not proved optimal."
            )

        @cache  # many bases share a pattern
        def refined(label: int, pattern: tuple[int, ...]) -> list[int]:
            chosen = np.array(pattern)
            if self.growth is not None:
                chosen = grown(search, label, chosen, self.growth == "closure")
            if self.prune:
                chosen = reduced(search.problems[label]._replace(alive=control), chosen)
            return [*chosen.tolist()]

        return [(label, refined(label, chosen), votes) for label, chosen, votes, _ in found if chosen]

    def solve(self, problem: coverage.Problem, literals: Array, state: Array) -> tuple[Array, bool]:
        """The pattern of a base with these ``literals``, and whether the search ran to its end."""
        proved = True
        if self.solver == "greedy":
            chosen = maximum.greedy(problem, literals, 1.0, state)
        elif self.solver == "genetic":
            genes = max(len(literals), 6)
            plan = nsga.Evolution(POPULATION, POPULATION, GENERATIONS, 3 / genes, 1 / genes, True)
            best = nsga.evolve(problem, literals, plan, state)[:1]
            chosen = best[best >= 0]
        else:
            chosen = maximum.local_search(problem, literals, RESTARTS, state)
        if self.solver == "exact":
            chosen, proved = maximum.branch_and_bound(problem, literals, chosen, int(self.budget))
        return maximum.stabilize(problem, chosen, literals[:0]), proved

    def _solve_all(self, seed: int, bases: Bases) -> list[tuple[int, tuple[int, ...], int, bool]]:
        problem, state, found = bases.problem, random_state(seed, bases.label, bases.first), []
        for literals, votes in bases:
            chosen, proved = self.solve(problem, literals, state)
            if self.objective == "diverse" and len(chosen):  # it votes once, and lowers the merit of its rows
                covered, votes = extent_of(problem.bits, problem.alive, chosen) * (problem.own > 0), 1
                problem.merit[1:] = (problem.merit[1:] & ~covered) | problem.merit[:-1]
                problem.merit[0] &= ~covered
            found.append((bases.label, tuple(chosen.tolist()), votes, proved))
        return found
