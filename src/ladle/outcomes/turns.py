"""Fitting an outcome whose loss has parts that depend on the scores, such as a baseline hazard or thresholds."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ladle.arrays import Array
from ladle.outcomes.newton import Regression
from ladle.outcomes.outcome import Outcome, Target

P = TypeVar("P")


def in_turns(
    point: P,
    raw_of: Callable[[P], Array],
    solved: Callable[[P, Outcome, Array], P],
    outcome: Outcome,
    target: Target,
    weight: Array,
) -> tuple[P, Outcome]:
    """Renew the outcome from the scores, solve again, and repeat until the scores settle.

    ``solved`` is given the renewed outcome, and each row's weight times its exposure.
    """
    for _ in range(200):
        if (renewed := outcome.renewed(target, weight, before := raw_of(point))) is None:
            break
        outcome, exposure = renewed
        point = solved(point, outcome, weight * exposure)
        if (raw_of(point) - before).std() < 1e-3:
            break
    return point, outcome


def renewed_line(
    line: Regression, outcome: Outcome, target: Target, weight: Array, tolerance: float = 1e-12
) -> tuple[Regression, Outcome]:
    def solved(line: Regression, outcome: Outcome, exposure: Array) -> Regression:
        sums = np.vstack([exposure, line.sums[1:]])
        return replace(line, moments=outcome.moments, sums=sums).solved(tolerance)

    return in_turns(line, lambda line: line.raw, solved, outcome, target, weight)
