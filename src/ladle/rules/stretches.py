"""A column's values, divided into stretches within which some conditions tell no two values apart."""

import math
from collections.abc import Iterable

import numpy as np

from ladle.rules.conditions import Condition, Contains, Interval, Slope, position
from ladle.rules.words import Bound
from ladle.table.column import Column

# The bound at which a stretch starts, and whether that bound is itself inside the stretch.
Edge = tuple[Bound | None, bool]


class Stretches:
    """``values`` has the least value of each stretch, in rising order and on the scale of ``Column.read``.

    Each category is a stretch of its own, and the last stretch holds the unseen ones. A blank is in none.
    """

    def __init__(self, conditions: Iterable[Condition], column: Column) -> None:
        edges: list[Edge] = []
        for own in conditions:
            if isinstance(own, Interval):
                edges += (own.low, own.low_closed), (own.high, not own.high_closed)
            elif isinstance(own, Slope):
                edges += ((cut, not own.falls) for cut in own.cuts)
            elif isinstance(own, Contains):
                edges += (own.least, True), ((own.most or 0) + 1, True)
        starts: dict[float, Edge] = {0 if column.is_structured else -math.inf: (None, True)}
        for bound, is_inside in edges:
            if bound is not None:
                starts[position(bound, column, None if is_inside else math.inf)] = bound, is_inside
        self.values = np.arange(column.unseen + 1) if column.is_coded else np.array(sorted(starts))
        self._name, self._edges = column.name, [*(starts[at] for at in sorted(starts)), (None, True)]

    def span(self, first: int, stop: int) -> Interval:
        """The numbers or dates of the stretches from ``first`` up to, but not including, ``stop``."""
        (low, is_inside), (high, is_in_next) = self._edges[first], self._edges[stop]
        return Interval(self._name, low, high, is_inside, not is_in_next)
