"""``Solution``: rules with the points that minimize a loss, all fitted together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.boosting.sample import Sample
from ladle.context.pattern import Term
from ladle.kernels import cells, newton
from ladle.outcomes.newton import descend

# While rules are being chosen, a solve may leave this share of the objective unsaved, for each output.
TOLERANCE = 2e-4
EITHER = 2


class ChosenRule(NamedTuple):
    """A rule of a solution. ``signs`` has, for each output, the sign of its points, or 0 if it may give none.

    ``size`` is in conditions. A rule that ``is_kept`` is never dropped or changed, and its points are at least
    ``floor``. ``EITHER`` sign lets it choose.
    """

    terms: tuple[Term, ...]
    signs: tuple[int, ...]
    size: float = 0
    is_kept: bool = False
    floor: float = 0.0

    def bounds(self) -> list[list[float]]:
        low = [-math.inf if sign < 0 or sign == EITHER else sign * self.floor for sign in self.signs]
        return [low, [math.inf if sign > 0 else sign * self.floor for sign in self.signs]]


@dataclass(eq=False)
class Solution:
    """Every change gives a new solution. ``kernels.cells`` describes ``design``.

    ``cell`` is each row's cell, and ``sums`` has each cell's weight and then its targets. ``weights``, of shape
    (outputs, 1 + rules), are the intercepts and then the rules' points, in nats, and ``bounds`` their least and
    greatest values. ``objective`` is ``loss`` plus the penalty of ``newton.objective``.
    """

    sample: Sample
    rules: tuple[ChosenRule, ...]
    bounds: Array
    cell: Array
    design: Array
    sums: Array
    weights: Array
    _inverse: Array | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        raw = cells.raw_scores(self.design, self.weights)
        cumulant, self.mean, self.variance = self.sample.outcome.moments(raw)
        loss, objective = newton.objective(self.sums, raw, cumulant, self.weights, self.sample.ridge)
        self.loss, self.objective = loss - self.sample.saturated, objective - self.sample.saturated

    @classmethod
    def of(cls, sample: Sample, rules: Sequence[ChosenRule] = (), weights: Array | None = None) -> "Solution":
        """Solved, from the starting ``weights`` if there are any."""
        sums = sample.fitted.sum(axis=1, keepdims=True)
        cell, design = np.zeros(len(sample.context), np.uint32), np.ones((1, 1), np.uint8)
        bounds = np.full((2, len(sums) - 1, 1), [[[-np.inf]], [[np.inf]]])
        if weights is None:
            weights = np.pad(sample.outcome.raw_score(sums[1:] / sums[0]), [(0, 0), (0, len(rules))])
        for rule in rules:
            covered = sample.context.cover([rule.terms])[0]
            cell, design, sums = cells.split_cells(cell, design, covered, sample.fitted)
        bounds = np.dstack([bounds, *(rule.bounds() for rule in rules)])
        return cls(sample, tuple(rules), bounds, cell, design, sums, weights.clip(*bounds)).solved()

    def adding(self, rule: ChosenRule, covered: Array, weights: Array) -> "Solution":
        """``weights`` are all the new solution's."""
        split = cells.split_cells(self.cell, self.design, covered, self.sample.fitted)
        bounds = np.concatenate([self.bounds, np.array(rule.bounds())[:, :, None]], axis=2)
        weights = np.minimum(np.maximum(weights, bounds[0]), bounds[1])
        return Solution(self.sample, (*self.rules, rule), bounds, *split, weights)

    def dropping(self, at: int) -> "Solution":
        """The other rules take up what they can of its work, to second order."""
        term, inverse = at + 1, self.inverse()
        shift = inverse[:, term] * (self.weights[:, term] / (inverse[:, term, term] + 1e-300))[:, None]
        kept = [*range(term), *range(term + 1, len(self.design))]
        weights = newton.stepped(self.weights, shift, 1.0, self.bounds).take(kept, axis=1)
        rules, bounds = self.rules[:at] + self.rules[at + 1 :], self.bounds.take(kept, axis=2)
        return Solution(
            self.sample, rules, bounds, self.cell, self.design.take(kept, axis=0), self.sums, weights
        )

    def gradient(self) -> tuple[Array, Array]:
        return newton.gradient(
            self.design, self.sums, self.mean, self.weights, self.bounds, self.sample.ridge
        )

    def inverse(self) -> Array:
        """For each output, the inverse Hessian in the weights that are not 0."""
        if self._inverse is None:
            active = self.weights != 0
            active[:, 0] = True
            hessian = cells.gram(self.design, active, self.sums[0], self.variance)
            self._inverse = newton.inverses(hessian, self.weights, self.sample.ridge, active)
        return self._inverse

    def savings(self) -> Array:
        """About what each weight of each rule saves, in shape (outputs, rules): w² / 2A⁻¹."""
        return np.asarray(self.weights**2 / (2 * self.inverse().diagonal(axis1=1, axis2=2) + 1e-300))[:, 1:]

    def solved(self, tolerance: float = TOLERANCE) -> "Solution":
        """Projected quasi-Newton steps. The Hessian is for each output apart, and L-BFGS corrects it for the rest."""
        design, sums, bounds, ridge = self.design, self.sums, self.bounds, self.sample.ridge
        past, ages, hessian = (
            np.empty((newton.MEMORY, 2, *self.weights.shape)),
            cycle(range(newton.MEMORY)),
            design,
        )

        def next_step(point: Solution) -> Array | None:
            nonlocal hessian
            gradient, free = point.gradient()
            if not (age := next(ages)):
                hessian = cells.gram(design, bounds[0] < bounds[1], sums[0], point.variance)
            past[age] = point.weights, gradient
            step, promised = newton.l_bfgs(
                past[: age + 1], newton.inverses(hessian, point.weights, ridge, free)
            )
            return step if promised > tolerance * len(step) * abs(point.objective) else None

        def moved(point: Solution, step: Array, share: float) -> Solution:
            weights = newton.stepped(point.weights, step, share, bounds)
            return Solution(self.sample, self.rules, bounds, self.cell, design, sums, weights)

        return descend(self, next_step, moved)

    def raw(self) -> Array:
        """Each row's raw scores."""
        return cells.raw_scores(self.design, self.weights).take(self.cell, axis=1)

    def with_bounds(self, bounds: Array) -> "Solution":
        return replace(self, bounds=bounds, weights=self.weights.clip(*bounds))
