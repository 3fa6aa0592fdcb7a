"""Pareto patterns: MGA-LAD, the multi-criteria genetic algorithm of Masich et al. (2022)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from ladle.context.config import FitConfig
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.errors import check_number
from ladle.kernels.nsga import Evolution, evolve
from ladle.lad.bases import Bases, choose_bases
from ladle.lad.generator import Found, PatternGenerator, Search, per_class, random_state


@dataclass(eq=False, repr=False)
class ParetoPatterns(PatternGenerator):
    """For each base row, the patterns that best trade own rows against opposite rows covered.

    No bound on impurity has to be guessed. A feature that is missing in the base cannot be fixed.

    Parameters
    ----------
    population, offspring, generations : int or dict
        One value, or one for each class. ``offspring=None`` makes as many as the population.
    init_probability : float or None
        The chance that a gene starts fixed. None means 3 / L, for L binary features.
    mutation_rate : float or None
        The chance that a gene flips. None means 1 / L.
    bases, n_centroids, max_bases
        As for ``MaximumPatterns``.

    Examples
    --------
    A class gets both a wide pattern that covers opposite rows, and a pure one.

    >>> from ladle import LADClassifier
    >>> X, y = [[0], [1], [1], [2]] * 5, ["no", "no", "yes", "yes"] * 5
    >>> clf = LADClassifier(patterns=ParetoPatterns(population=10), vote="simple", select=None)
    >>> rules = clf.fit(X, y).model_.to_frame()
    >>> rules.loc[rules.then == "yes", ["if", "own", "opposite"]].to_numpy().tolist()
    [['x0 >= 1', 10, 5], ['x0 >= 2', 5, 0]]
    """

    population: Any = 20
    offspring: Any = None
    generations: Any = 10
    _: KW_ONLY
    init_probability: float | None = None
    mutation_rate: float | None = None
    bases: str = "all"
    n_centroids: Any = 20
    max_bases: int | None = 2000

    binarizer_defaults: ClassVar[dict[str, Any]] = {"n_cuts": 4}

    def check(self) -> None:
        check_number("init_probability", self.init_probability, 0, 1, optional=True)
        check_number("mutation_rate", self.mutation_rate, 0, 1, optional=True)

    def unused(self) -> dict[str, bool]:
        return {"n_centroids": self.bases != "kmeans"}

    def generate(self, context: Context, config: FitConfig) -> list[Pattern]:
        search = Search(context, config)
        genes = len(search.terms) // 2
        start = min(3 / genes, 0.5) if self.init_probability is None else self.init_probability
        rate = min(1 / genes, 0.5) if self.mutation_rate is None else self.mutation_rate
        offspring = self.population if self.offspring is None else self.offspring
        sizes = zip(
            per_class("population", self.population, context, 2, 10_000),
            per_class("offspring", offspring, context, 1, 10_000),
            per_class("generations", self.generations, context, 0, 10**6),
            strict=True,
        )
        plans = [Evolution(*size, float(start), float(rate), False) for size in sizes]
        effort = [10 * plan.offspring * (plan.generations + 1) for plan in plans]
        tasks = choose_bases(search, self, effort, np.arange(len(context)))
        found = config.workers.spread("Evolving patterns", _evolve_all, (plans, config.seed), tasks)
        return search.pooled(one for task in found for one in task)


def _evolve_all(shared: tuple[list[Evolution], int], bases: Bases) -> list[Found]:
    (plans, seed), label = shared, bases.label
    return [
        (label, chosen, votes)
        for number, (literals, votes) in enumerate(bases, bases.first)
        for chosen in evolve(
            bases.problem, literals, plans[label], random_state(seed, label, number)
        ).tolist()
    ]
