"""Adding up points. They are summed as whole numbers, so that a tie is a tie in every language."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ladle.arrays import Array


@dataclass(frozen=True)
class Sums:
    """Score k is ``(start[k] + the points[rule][k] of each rule that counts) / divisors[k]``.

    Every rule that fires counts or, with ``first_only``, just the first.
    """

    start: list[int]
    points: list[list[int]]
    divisors: list[int]
    first_only: bool = False

    def counting(self, fired: Iterable[Any]) -> Iterator[Any]:
        """For each rule, whether its points count, given whether it fires."""
        undecided = np.True_
        for fires in fired:
            if self.first_only:
                fires = np.logical_and(fires, undecided)
                undecided = undecided ^ fires
            yield fires

    def score(self, fired: Iterable[Any], n_rows: int) -> Array:
        """Shape (scores, rows). ``fired`` has, for each rule, an array of booleans or one boolean for all rows."""
        sums: list[Any] = list(self.start)
        for points, fires in zip(self.points, self.counting(fired), strict=True):
            for k, units in enumerate(points):
                if units:
                    sums[k] = sums[k] + fires * units
        score = np.empty((len(sums), n_rows))
        for k, (total, divisor) in enumerate(zip(sums, self.divisors, strict=True)):
            score[k] = total if divisor == 1 else total / divisor
        return score

    def reach(self) -> Array:
        """The least and the greatest first score that the rules could give together."""
        points = np.array([own[0] for own in self.points])
        return np.asarray(self.start[0] + np.array([points[points < 0].sum(), points[points > 0].sum()]))
