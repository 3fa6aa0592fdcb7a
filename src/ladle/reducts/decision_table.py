"""A decision table, scaled so that one formula gives crisp and fuzzy similarity (Al Daoud, 2015).

Equation 16's distance between two rows is taken as the largest over the attributes. Two rows that are
apart are then apart in some one attribute, which the discernibility matrix needs.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ladle.arrays import Array
from ladle.context.hitting import is_large
from ladle.errors import LadleError, excerpt
from ladle.kernels.discernibility import nearest
from ladle.parallel import Workers, batches
from ladle.progress import progress
from ladle.reducts.neighbours import company, equal_rows, tree_distances
from ladle.table.column import Column
from ladle.training import Training

# The distance between two categories, at which their similarity is exactly 0.
APART = 1e6
WIDTH = 0.3


def dissimilarity(distance: Array) -> Array:
    return np.asarray(-np.expm1(-(np.minimum(distance, APART) ** 2) / 2))


@dataclass(frozen=True, eq=False)
class DecisionTable:
    """Distinct rows, sorted by class and then by their cells.

    ``cells`` has shape (attributes, rows); a fuzzy attribute is in units of its Gaussian's width. ``ranks``
    has each cell's place among its attribute's values. Class k has the rows from ``starts[k]``, each standing for
    ``count`` input rows, and ``row_of`` leads from the input to them.
    """

    names: list[str]
    is_fuzzy: Array
    cells: Array
    ranks: Array
    y: Array
    starts: Array
    count: Array
    row_of: Array
    workers: Workers

    @classmethod
    def of(cls, training: Training, fuzzy: bool, workers: Workers) -> "DecisionTable":
        columns, codes = training.table.usable, training.target.codes
        weights = np.ones(len(codes)) if training.weights is None else training.weights
        is_fuzzy = np.array([fuzzy and column.kind != "category" for column in columns], bool)
        raw = np.column_stack([codes, *(_read(c, training) for c in columns)])
        # Use ranks, which do not depend on the order of the rows and make all NaNs equal.
        ranks = np.column_stack([np.unique(column, return_inverse=True)[1] for column in raw.T])
        row_of = np.zeros(len(ranks), np.int64)
        for column in ranks.T:
            _, first, row_of = np.unique(row_of * len(ranks) + column, return_index=True, return_inverse=True)
            if len(first) == len(ranks):
                break
        ranks = ranks[first]
        y, count = ranks[:, 0].copy(), np.bincount(row_of, weights)
        ranks = np.ascontiguousarray(ranks[:, 1:].T, np.int32)
        cells = ranks * APART
        for at in np.flatnonzero(is_fuzzy):
            cells[at] = _scaled(raw[first, at + 1], count)
        starts = np.append(0, np.bincount(y).cumsum())
        names = [column.name for column in columns]
        return cls(names, is_fuzzy, cells, ranks, y, starts, count, row_of, workers)

    def blocks(self, n_rows: int, width: int) -> list[range]:
        """Runs of rows whose pairs, over ``width`` attributes, take a fraction of a second."""
        return batches(n_rows, 10**8 // (len(self.y) * max(width, 1)))

    def distances(self, base: Array, extras: Array, own_too: bool = False) -> Array:
        """The distance from each row to each class, over ``base`` plus each of ``extras``: (rows, extras, classes)."""
        if is_large(len(self.y)):
            return np.stack([self.look_up(np.union1d(base, [extra]), own_too) for extra in extras], axis=1)
        blocks = self.blocks(len(self.y), len(base) + len(extras))

        def measure(rows: range) -> Array:
            found = nearest(self.cells, self.starts, base, extras, rows.start, rows.stop, own_too)
            return found if own_too else found.min(axis=2, keepdims=True)

        parts = []
        with progress("Comparing rows", len(blocks), self.workers.verbose) as advance:
            for part in self.workers.share(measure, blocks, len(self.y) ** 2):
                parts.append(part)
                advance(1)
        return np.concatenate(parts)

    def look_up(self, attributes: Array, own_too: bool = False, within: Array | float = APART) -> Array:
        """As ``to_classes``, by hashing or by a tree. Distances are cut off at ``within``, for all rows or for each."""
        groups, limits = equal_rows(self.ranks[attributes]), np.full(len(self.y), within)
        if self.is_fuzzy[attributes].any():
            return tree_distances(self.cells[attributes], groups, self.starts, limits, own_too, self.workers)
        n_classes = len(self.starts) - 1
        if own_too:
            is_met = np.column_stack([np.isin(groups, groups[self.y == k]) for k in range(n_classes)])
        else:
            is_met = (company(groups) > company(groups * n_classes + self.y))[:, None]
        return np.where(is_met, 0, limits[:, None])

    def to_classes(self, attributes: Array, own_too: bool = False) -> Array:
        """The distance from each row to each class or, unless ``own_too``, only to the nearest other class."""
        if not len(attributes):
            return np.zeros((len(self.y), len(self.starts) - 1 if own_too else 1))
        return self.distances(attributes, attributes[:1], own_too)[:, 0]

    @cached_property
    def margins(self) -> Array:
        """Each row's distance, over all attributes, to the nearest row of another class."""
        return self.to_classes(np.arange(len(self.names)))[:, 0]

    @cached_property
    def twins(self) -> Array:
        """How many rows, with itself, have all the cells of each row."""
        return company(equal_rows(self.ranks))

    def dependency_on(self, chosen: Array) -> float:
        distances = self.margins if chosen.all() else self.to_classes(np.flatnonzero(chosen))[:, 0]
        return float(self.dependency(distances))

    def dependency(self, distances: Array) -> Array:
        """The mean lower approximation, given each row's distance to another class down axis 0."""
        return np.asarray(np.average(dissimilarity(distances), axis=0, weights=self.count))

    def dependencies(self, chosen: Array) -> Array:
        """The dependency of the ``chosen`` attributes together with each attribute in turn."""
        return self.dependency(self.distances(np.flatnonzero(chosen), np.arange(len(chosen)))[:, :, 0])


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
