"""The scale of a signed score: which chance each score stands for, and where the cut lies."""

import math
from dataclasses import dataclass

import numpy as np

from ladle.arrays import Array

# This many points double the odds or the hazard, so one point is POINT on the scale of natural logarithms.
POINTS_TO_DOUBLE = 10
POINT = math.log(2) / POINTS_TO_DOUBLE


@dataclass(frozen=True)
class Scale:
    """The odds of the positive class are even at ``origin``, and double with every ``doubling`` points.

    ``doubling`` is negative on a lender's scale, where more points are better. A row is flagged if its score is the
    ``threshold`` or riskier.
    """

    origin: float
    doubling: float
    threshold: int

    @property
    def way(self) -> int:
        """1 if risk rises with the score, and -1 if it falls."""
        return 1 if self.doubling > 0 else -1

    def flags(self, score: Array) -> Array:
        return np.asarray(score >= self.threshold if self.way > 0 else score <= self.threshold)

    def chance(self, score: float) -> float:
        return float(1 / (1 + 2 ** min((self.origin - score) / self.doubling, 500)))

    def score_at(self, chance: float) -> float:
        return self.origin + self.doubling * math.log2(chance / (1 - chance))

    def scores_of(self, proba: Array, positive: int) -> Array:
        """The whole score that gives each row's two probabilities."""
        logs = np.log2(proba.clip(1e-300))
        log_odds = logs[:, positive] - logs[:, 1 - positive]
        return np.asarray(np.round(self.origin + self.doubling * log_odds), np.int64)
