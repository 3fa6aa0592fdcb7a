"""The ways of seeking a reduct (Al Daoud, 2015).

Each proposes attributes, which are then completed and pruned.
"""

import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from ladle.arrays import Array
from ladle.kernels.harmony import FIRST_ALPHA, harmony_search
from ladle.kernels.ties import dense_ranks
from ladle.reducts.decision_table import WIDTH, DecisionTable
from ladle.reducts.information import class_bits
from ladle.reducts.matrix import Matrix

DAMPING = 0.75  # the paper's d
AGENTS, AGENT_STEPS = 20, 100
# If only part of the matrix is held, the search restarts for this many rounds, and then only repairs its last result.
FRESH_ROUNDS = 6


class Searches:
    """The reduct searches, a method each. Their ``start`` is the last round's choice, if the matrix is partly held."""

    def __init__(self, matrix: Matrix, settings: Any, seed: int) -> None:
        self.matrix, self.table = matrix, matrix.table.sample
        self.settings, self.rng = settings, np.random.default_rng(seed)

    def run(self) -> tuple[Array, bool]:
        """The reduct by the method in ``settings``, and whether it is proved smallest."""
        matrix, method = self.matrix, self.settings.method
        deadline, proved = time.monotonic() + self.settings.time_limit, method == "exact"
        chosen, rounds = np.zeros(matrix.n_features, bool), 0
        while len(matrix.needs) and (not rounds or matrix.extend(chosen)):
            if proved:
                chosen, proved = matrix.exact(deadline)
            elif matrix.is_sampled and rounds >= FRESH_ROUNDS:
                # Pruning by the entries held undoes repairs, and could take hundreds of passes over the rows.
                return matrix.settled(chosen), False
            elif method != "exact" and rounds < FRESH_ROUNDS:
                chosen = getattr(self, {"matrix": "greedy"}.get(method, method))(chosen)
            chosen = matrix.repaired(chosen)
            rounds += 1
        return chosen, proved

    def harmony(self, start: Array) -> Array:
        """The paper's harmony search (Algorithm 4). It restarts and keeps the shortest cover, unless told to stop."""
        matrix, settings = self.matrix, self.settings
        state = self.rng.integers(2**63, size=1, dtype=np.uint64)
        sizes = int(settings.memory_size), float(settings.consider_rate), int(settings.iterations)
        asked = matrix.holders, matrix.core, self._distribution, (*sizes, bool(settings.stop_at_first))
        runs = range(1 if settings.stop_at_first else settings.restarts)
        return min((matrix.repaired(harmony_search(*asked, state)) for _ in runs), key=np.count_nonzero)

    @cached_property
    def _distribution(self) -> Array:
        """Equation 25: each attribute's chance, from its ranks by t statistic and by dependency alone."""
        from scipy.stats import rankdata

        count = len(self.table.names)
        by_t = np.array([_t_statistic(self.table, at) for at in range(count)])
        by_dependency = self.table.dependencies(np.zeros(count, bool))
        ranks = rankdata([-dense_ranks(by_t), -dense_ranks(by_dependency)], axis=1)
        return np.asarray(DAMPING * ranks.mean(axis=0) / count)

    def quick(self, start: Array) -> Array:
        """QuickReduct, crisp or fuzzy: add the attribute that raises the dependency most."""
        return self._forward(start, self.table.dependencies)

    def entropy(self, start: Array) -> Array:
        """Add the attribute that lowers the class's conditional entropy most. Numbers are binned for it."""
        table = self.table
        binned = np.where(table.is_fuzzy[:, None], np.floor(table.cells * WIDTH), table.cells)
        codes = np.array([np.unique(column, return_inverse=True)[1] for column in binned])

        def merits(chosen: Array) -> Array:
            groups = table.groups(*codes[chosen])
            return np.array([-class_bits(table, groups, column)[0] / table.count.sum() for column in codes])

        return self._forward(start, merits)

    def _forward(self, start: Array, merits: Callable[[Array], Array]) -> Array:
        """Forward selection by ``merits``. A tie, as with XOR, goes to the attribute in most unmet entries."""
        chosen = start.copy()
        while (gains := self.matrix.gains(chosen)).any():
            chosen[np.lexsort((-gains, dense_ranks(merits(chosen)), chosen))[0]] = True
        return chosen

    def greedy(self, start: Array) -> Array:
        return self.matrix.completed(self.matrix.core)

    def _fitness(self) -> Callable[[Array], Array]:
        """The paper's fitness, of many vectors at once."""
        holders = self.matrix.holders.astype(np.float32)
        return lambda vectors: (
            (1 - FIRST_ALPHA) * (vectors @ holders > 0).mean(axis=1) + FIRST_ALPHA * (~vectors).mean(axis=1)
        )

    def vertical(self, start: Array) -> Array:
        """Our plain vertical harmony search: each musician names an attribute or none, and one vote keeps it."""
        count, fitness, rng = len(start), self._fitness(), self.rng

        def vectors(harmonies: Array) -> Array:
            voted = np.zeros((len(harmonies), 2 * count), bool)
            np.put_along_axis(voted, harmonies, True, axis=1)
            return voted[:, :count]

        memory = rng.integers(2 * count, size=(AGENTS, count))  # a value of count or more names no attribute
        for _ in range(AGENT_STEPS):
            recalled = np.take_along_axis(memory, rng.integers(AGENTS, size=memory.shape), axis=0)
            is_recalled = rng.random(memory.shape) < self.settings.consider_rate
            improvised = np.where(is_recalled, recalled, rng.integers(2 * count, size=memory.shape))
            pool = np.vstack([memory, improvised])
            memory = pool[np.argsort(-fitness(vectors(pool)), kind="stable")[:AGENTS]]
        return np.asarray(vectors(memory)[0])

    def swarm(self, start: Array) -> Array:
        """Our plain binary particle swarm: a velocity sets the chance that a particle holds an attribute."""
        fitness, rng = self._fitness(), self.rng
        velocity = np.zeros((AGENTS, len(start)))
        own_best = position = rng.random(velocity.shape) < 0.5
        own_fitness = fitness(own_best)
        for _ in range(AGENT_STEPS):
            pulls = (
                rng.random(velocity.shape) * (1.0 * best - position)
                for best in (own_best, own_best[own_fitness.argmax()])
            )
            velocity = np.clip(velocity + 2 * sum(pulls), -4, 4)
            position = rng.logistic(size=velocity.shape) < velocity
            reached = fitness(position)
            own_best = np.where((reached > own_fitness)[:, None], position, own_best)
            own_fitness = np.maximum(reached, own_fitness)
        return np.asarray(own_best[own_fitness.argmax()])


def _t_statistic(table: DecisionTable, attribute: int) -> float:
    """Welch's t for the class that differs most from the rest. A categorical attribute takes its best common value."""
    cells, best = table.cells[attribute], 0.0
    known = np.isfinite(cells)
    if table.is_fuzzy[attribute]:
        series = np.where(known, cells, 0)[None]
    else:
        ranks = table.ranks[attribute]
        series = ranks == np.argsort(-np.bincount(ranks, table.count), kind="stable")[:20, None]
    for label in range(table.y[-1] + 1):
        sides = np.array([table.y == label, table.y != label]) * table.count * known
        sizes = sides.sum(axis=1)
        if sizes.all():
            means = series @ sides.T / sizes
            variances = np.maximum(series**2 @ sides.T / sizes - means**2, 1e-12)
            standard_error = np.sqrt((variances / sizes).sum(axis=1))
            best = max(best, (np.abs(means[:, 0] - means[:, 1]) / standard_error).max())
    return best
