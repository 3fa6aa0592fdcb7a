"""Adding up points. They are summed as whole numbers, so that a tie is a tie in every language."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ladle.arrays import Array


@dataclass(frozen=True)
class Sums:
    """Score k is ``(start[k] + the sum of level[rule] * points[rule][k]) / divisors[k]``.

    ``steps`` has each rule's highest level. With ``first_only``, just the first rule that fires counts.
    """

    start: list[int]
    points: list[list[int]]
    divisors: list[int]
    steps: list[int]
    first_only: bool = False

    def counting(self, levels: Iterable[Any]) -> Iterator[Any]:
        """For each rule, how many times its points count, given its level."""
        undecided = np.True_
        for level in levels:
            if self.first_only:
                level = np.logical_and(level, undecided)
                undecided = undecided ^ level
            yield level

    def score(self, levels: Iterable[Any], n_rows: int) -> Array:
        """Shape (scores, rows). ``levels`` has, for each rule, an array or one level for all rows."""
        sums: list[Any] = list(self.start)
        for points, level in zip(self.points, self.counting(levels), strict=True):
            for k, units in enumerate(points):
                if units:
                    # A byte times an int would stay a byte, and overflow. Floats are exact up to 2**53.
                    sums[k] = sums[k] + level * float(units)
        score = np.empty((len(sums), n_rows))
        for k, (total, divisor) in enumerate(zip(sums, self.divisors, strict=True)):
            score[k] = total if divisor == 1 else total / divisor
        return score

    def reach(self) -> Array:
        """The least and the greatest first score that the rules could give together."""
        points = np.array([own[0] * steps for own, steps in zip(self.points, self.steps, strict=True)])
        return np.asarray(self.start[0] + np.array([points[points < 0].sum(), points[points > 0].sum()]))
