"""Maximum patterns: the three optimization models of Kuzmich et al. (2022, sections 2.3 to 2.5)."""

import math
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.literals import Literals
from ladle.context.pattern import Pattern
from ladle.errors import check_choice, check_number, setting
from ladle.kernels import coverage, maximum, nsga
from ladle.kernels.coverage import Problem
from ladle.lad.bases import Bases, choose_bases
from ladle.lad.generator import PatternGenerator
from ladle.lad.growth import grow
from ladle.lad.problem import permitted, pooled, pose, random_state
from ladle.lad.reduction import control_rows, reduced
from ladle.progress import progress
from ladle.text import plural

OBJECTIVES = {"coverage": coverage.COVERAGE, "boosting": coverage.BOOSTING, "diverse": coverage.DIVERSE}
RESTARTS = 3
POPULATION, GENERATIONS = 30, 40

# A base's class, its pattern, the rows it stands for, and whether the search ran to its end.
Found = tuple[int, tuple[int, ...], int, bool]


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

    def problem(self, literals: Literals, config: FitConfig, label: int) -> Problem:
        bounded = self.max_opposite is not None
        return pose(
            literals,
            config,
            label,
            objective=OBJECTIVES[self.objective],
            margin=int(self.margin),
            max_opposite=math.inf if self.max_opposite is None else float(self.max_opposite),
            max_impurity=1.0 if bounded else float(self.max_impurity),
        )

    def generate(self, context: Context, config: FitConfig) -> list[Pattern]:
        literals = Literals.of(context)
        return pooled(literals, self.search_bases(literals, config))

    def search_bases(self, literals: Literals, config: FitConfig) -> list[tuple[int, tuple[int, ...], int]]:
        """Each base's class, literals and votes."""
        labels = range(literals.context.n_classes)
        held_back = control_rows(literals.context, config.seed) if self.prune else None
        control = np.zeros_like(literals.everyone) if held_back is None else literals.rows_as_bits(held_back)
        searched = literals.everyone & ~control
        problems = [self.problem(literals, config, k)._replace(alive=searched) for k in labels]
        solver = _Solver(problems, self.solver, self.budget, config)
        scans = {"greedy": 3, "local": 40, "genetic": 20, "exact": self.budget}[self.solver]
        tasks = choose_bases(literals, config, self, [scans * len(literals.terms) for _ in labels], held_back)
        if self.objective == "diverse":
            found = solver.in_turn(tasks, self.max_covers)
        else:
            solved = config.workers.spread("Finding patterns", _Solver.run, solver, tasks)
            found = [base for task in solved for base in task]
        if unproved := sum(not proved for *_, proved in found):
            config.note(
                f"The exact search ran out of {setting('budget')} for {unproved:,} of {plural(len(found), 'base')}; "
                "their patterns are the best found, and are not proved optimal."
            )
        allowed = [permitted(literals, config, k) for k in labels]

        @cache  # many bases share a pattern
        def finished(label: int, chosen: tuple[int, ...]) -> tuple[int, ...]:
            if self.growth is not None:
                chosen = grow(literals, problems[label], chosen, allowed[label], self.growth == "closure")
            if self.prune:
                chosen = tuple(reduced(problems[label]._replace(alive=control), np.array(chosen)).tolist())
            return chosen

        results = [(label, finished(label, chosen), votes) for label, chosen, votes, _ in found if chosen]
        return [(label, chosen, votes) for label, chosen, votes in results if chosen]


@dataclass(frozen=True)
class _Solver:
    problems: list[Problem]
    name: str
    budget: int
    config: FitConfig

    def solve(self, problem: Problem, literals: Array, state: Array) -> tuple[tuple[int, ...], bool]:
        proved = True
        if self.name == "greedy":
            chosen = maximum.greedy(problem, literals, 1.0, state)
        elif self.name == "genetic":
            genes = max(len(literals), 6)
            plan = nsga.Evolution(POPULATION, POPULATION, GENERATIONS, 3 / genes, 1 / genes, True)
            best = nsga.evolve(problem, literals, plan, state)[:1]
            chosen = best[best >= 0]
        else:
            chosen = maximum.local_search(problem, literals, RESTARTS, state)
        if self.name == "exact":
            chosen, proved = maximum.branch_and_bound(problem, literals, chosen, int(self.budget))
        return tuple(maximum.stabilize(problem, chosen, literals[:0]).tolist()), proved

    def run(self, bases: Bases) -> list[Found]:
        problem, state = self.problems[bases.label], random_state(self.config, bases.label, bases.first)
        found = []
        for _, literals, votes in bases.each(len(problem.bits)):
            chosen, proved = self.solve(problem, literals, state)
            found.append((bases.label, chosen, votes, proved))
        return found

    def in_turn(self, tasks: list[Bases], max_covers: int) -> list[Found]:
        """Diverse patterns, found one after another. Each lowers the weight of the rows that it covers."""
        # merit[k] has the bits of the rows covered at most k times. Classes share it, since each weighs only its own
        # rows.
        merit = np.tile(self.problems[0].alive, (max_covers, 1))
        found = []
        with progress("Finding patterns", len(tasks), self.config.workers.verbose) as advance:
            for bases in tasks:
                problem = self.problems[bases.label]._replace(merit=merit)
                state = random_state(self.config, bases.label, bases.first)
                for _, literals, _ in bases.each(len(problem.bits)):
                    chosen, proved = self.solve(problem, literals, state)
                    found.append((bases.label, chosen, 1, proved))
                    if chosen:
                        covered = np.bitwise_and.reduce(problem.bits[list(chosen)]) * (problem.own > 0)
                        merit[1:] = (merit[1:] & ~covered) | merit[:-1]
                        merit[0] &= ~covered
                advance(1)
        return found
