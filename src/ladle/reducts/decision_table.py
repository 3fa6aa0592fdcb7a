"""A decision table, scaled so that one formula gives crisp and fuzzy similarity (Al Daoud, 2015).

Equation 16's distance between two rows is taken as the largest over the attributes. Two rows that are
apart are then apart in some one attribute, which the discernibility matrix needs.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ladle.arrays import Array, distinct_rows
from ladle.context import hitting
from ladle.errors import LadleError, excerpt
from ladle.parallel import Workers
from ladle.progress import progress
from ladle.reducts.tree import Tree
from ladle.table.column import Column
from ladle.training import Training

# The distance between two categories, at which their similarity is exactly 0.
APART = 1e6
WIDTH = 0.3


def dissimilarity(distance: Array) -> Array:
    return np.asarray(-np.expm1(-(distance**2) / 2))


@dataclass(frozen=True, eq=False)
class DecisionTable:
    """Distinct rows, sorted by class and then by their cells.

    ``cells`` has shape (attributes, rows); a fuzzy attribute is in units of its Gaussian's width. ``ranks``
    has each cell's place among its attribute's values. A row stands for ``count`` input rows, and
    ``row_of`` leads from the input to it. A choice of attributes is a boolean for each.
    """

    names: list[str]
    is_fuzzy: Array
    cells: Array
    ranks: Array
    y: Array
    count: Array
    row_of: Array
    workers: Workers

    @classmethod
    def of(cls, training: Training, fuzzy: bool, workers: Workers) -> "DecisionTable":
        columns = training.table.usable
        is_fuzzy = np.array([fuzzy and column.kind != "category" for column in columns], bool)
        raw = [training.target.codes, *(_read(column, training) for column in columns)]
        # Use ranks, which do not depend on the order of the rows and make all NaNs equal.
        ranks = np.array([np.unique(column, return_inverse=True)[1] for column in raw], np.int32)
        kept, row_of = distinct_rows(ranks, ranks.shape[1], sort=True)
        count = np.bincount(row_of, training.weights).astype(float)
        y, ranks = ranks[0, kept], ranks[1:].take(kept, axis=1)
        cells = ranks * APART
        for at in np.flatnonzero(is_fuzzy):
            cells[at] = _scaled(raw[at + 1][kept], count)
        return cls([column.name for column in columns], is_fuzzy, cells, ranks, y, count, row_of, workers)

    @cached_property
    def sample(self) -> "DecisionTable":
        """Evenly spaced rows of a large table, or all of a small one. They are enough to rank the attributes."""
        step = -(-len(self.y) // hitting.LARGE_ROWS)
        fields = {name: getattr(self, name)[..., ::step].copy() for name in ("cells", "ranks", "y", "count")}
        return replace(self, **fields)

    def groups(self, *codes: Array) -> Array:
        """A number for each row, shared by the rows that have all the same ``codes``."""
        return distinct_rows(codes, len(self.y))[1]

    def company(self, *codes: Array) -> Array:
        """How many rows, with itself, are in each row's group."""
        groups = self.groups(*codes)
        return np.asarray(np.bincount(groups)[groups])

    def distances(self, chosen: Array, own_too: bool = False) -> Array:
        """Each row's distance to the nearest other class or, with ``own_too``, to each class: (classes, rows)."""
        if self.is_fuzzy[chosen].any():
            return self._by_trees(np.flatnonzero(chosen), np.flatnonzero(chosen)[:1], own_too)[:, :, 0]
        groups = self.groups(*self.ranks[chosen])
        is_met = np.zeros((self.y[-1] + 1, groups.max() + 1), bool)
        is_met[self.y, groups] = True
        return np.where(is_met if own_too else is_met.sum(axis=0, keepdims=True) > 1, 0, APART)[:, groups]

    def _by_trees(self, base: Array, extras: Array, own_too: bool = False) -> Array:
        """The ``distances`` over the ``base`` attributes and each extra in turn, along one more axis."""
        attributes = np.append(base, extras)
        distinct, groups = distinct_rows([self.y, *self.ranks[np.unique(attributes)]], len(self.y))
        cells, y = self.cells[attributes].take(distinct, axis=1), self.y[distinct]
        trees = {label: Tree(cells, np.flatnonzero(y == label), len(base)) for label in np.unique(y)}
        found = np.full((len(trees) if own_too else 1, len(y), len(extras)), APART)

        def measure(rows: Array) -> int:
            points = cells.T[rows]
            for label, tree in trees.items():
                if own_too or label != y[rows[0]]:
                    found[label * own_too, rows] = tree.nearest(points, found[label * own_too, rows])
            return len(rows)

        # Rows that are asked about in a tree's order need the same leaves, which then stay in the processor's cache.
        n_parts = 1 + len(y) * cells.size // 10**9
        parts = [part for tree in trees.values() for part in np.array_split(tree.rows, n_parts) if len(part)]
        with progress("Comparing rows", len(y), self.workers.verbose) as advance:
            for n_rows in self.workers.share(measure, parts, cells.size):
                advance(n_rows)
        return found[:, groups]

    @cached_property
    def margins(self) -> Array:
        """Each row's distance, over all attributes, to the nearest row of another class."""
        return np.asarray(self.distances(np.ones(len(self.names), bool))[0])

    def dependency(self, chosen: Array) -> float:
        """The mean lower approximation, over the ``chosen`` attributes."""
        distances = self.margins if chosen.all() else self.distances(chosen)[0]
        return float(np.average(dissimilarity(distances), weights=self.count))

    def dependencies(self, chosen: Array) -> Array:
        """The dependency of the ``chosen`` attributes together with each attribute in turn."""
        if not chosen.any():
            return np.array([self.dependency(alone) for alone in np.eye(len(chosen), dtype=bool)])
        distances = self._by_trees(np.flatnonzero(chosen), np.arange(len(chosen)))[0]
        return np.asarray(np.average(dissimilarity(distances), axis=0, weights=self.count))


def _read(column: Column, training: Training) -> Array:
    if column.is_structured:
        raise LadleError(
            f"Column {excerpt(column.name)} is a {column.kind} column, which rough sets cannot compare."
        )
    return column.as_numbers(training.table.read(column)) + 0.0


def _scaled(values: Array, count: Array) -> Array:
    finite = np.isfinite(values)
    if not finite.any():
        return values
    values = values / (np.abs(values[finite]).max() or 1)  # so that squares neither overflow nor vanish
    centred = values - np.average(values[finite], weights=count[finite])
    deviation = np.sqrt(np.average(centred[finite] ** 2, weights=count[finite]))
    return np.asarray(centred / (WIDTH * deviation if np.ptp(values[finite]) else 1))
