"""``Solution``: rules with the points that minimize a loss, all fitted together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.boosting.sample import Sample
from ladle.context.context import Context
from ladle.context.pattern import Term
from ladle.kernels import design, newton, slopes
from ladle.outcomes.newton import descend

# While rules are being chosen, a solve may stop this share of the objective short of the optimum, for each output.
TOLERANCE = 2e-4
# The sign of points that may be positive or negative.
EITHER = 2


class Ramp(NamedTuple):
    """A slope before it has round steps: a feature's value, clipped to the centres of two of its bins."""

    feature: int
    first: int
    last: int

    def ends(self, context: Context) -> tuple[float, float]:
        centres = context.features[self.feature].centres
        return centres.item(self.first), centres.item(self.last)

    def per_unit(self, context: Context) -> float:
        return slopes.per_unit(context.features[self.feature].centres, self.first, self.last)

    def table(self, context: Context) -> Array:
        return slopes.slope_table(context.features[self.feature].centres, self.first, self.last)


class ChosenRule(NamedTuple):
    """A conjunction of ``terms``, perhaps times a ``ramp``. ``size`` counts its conditions.

    ``signs`` has, for each output, the sign of its points, or 0 if it may give none. A rule that ``is_kept`` is never
    dropped or changed, and its points are at least ``floor`` in size. Chance gains ``inflation`` times as much on it
    as the loss assumes.
    """

    terms: tuple[Term, ...]
    signs: tuple[int, ...]
    ramp: Ramp | None = None
    size: float = 0
    is_kept: bool = False
    floor: float = 0.0
    inflation: float = 1.0

    @property
    def features(self) -> list[int]:
        return [at for at, _ in self.terms] + ([self.ramp.feature] if self.ramp else [])

    def on_ladder(self, place: int, steps: int) -> "ChosenRule":
        """The rule with the ladder that is the feature at ``place``. A ladder of one step is a plain condition."""
        if steps > 1:
            return self._replace(ramp=Ramp(place, 0, steps))
        return self._replace(ramp=None, terms=((place, 2),))

    def bounds(self) -> list[list[float]]:
        low = [-math.inf if sign < 0 or sign == EITHER else sign * self.floor for sign in self.signs]
        return [low, [math.inf if sign > 0 else sign * self.floor for sign in self.signs]]


def design_of(context: Context, rules: Sequence[ChosenRule]) -> Array:
    """Each rule's value in each row."""
    covers = context.cover([rule.terms for rule in rules])
    rows = covers.astype(np.float32)
    for row, covered, rule in zip(rows, covers, rules, strict=True):
        if rule.ramp:
            design.look_up(row, rule.ramp.table(context), covered * context.codes[rule.ramp.feature])
    return rows


@dataclass(eq=False)
class Solution:
    """Every change gives a new solution. ``design`` has a row of ones, and then each rule's value in each row.

    ``weights``, of shape (outputs, 1 + rules), are the intercepts and then the rules' raw scores, and ``bounds`` their
    least and greatest values. ``objective`` is ``loss`` plus the penalty of ``newton.objective``.
    """

    sample: Sample
    rules: tuple[ChosenRule, ...]
    bounds: Array
    design: Array
    weights: Array

    def __post_init__(self) -> None:
        sample, self.raw = self.sample, design.raw_scores(self.design, self.weights)
        cumulant, natural, self.mean, self.variance, factors = sample.outcome.likelihood(self.raw)
        loss, objective = newton.objective(sample.fitted, natural, cumulant, self.weights, sample.ridge)
        # With these weights the gradient is weight * mean - target under any link, as in reweighted least squares.
        self.working = sample.reweighted(factors)
        self.loss, self.objective = loss - sample.saturated, objective - sample.saturated

    @classmethod
    def of(cls, sample: Sample, rules: Sequence[ChosenRule] = (), weights: Array | None = None) -> "Solution":
        """The rules with their best weights. The solver starts from ``weights``, if there are any."""
        terms = ChosenRule((), (EITHER,) * (len(sample.real) - 1)), *rules
        if weights is None:
            totals, weights = sample.fitted.sum(axis=1), np.zeros((len(sample.real) - 1, len(terms)))
            weights[:, :1] = sample.outcome.raw_score(totals[1:, None] / totals[0])
        bounds = np.array([term.bounds() for term in terms]).transpose(1, 2, 0).copy()
        rows = design_of(sample.context, terms)
        return cls(sample, tuple(rules), bounds, rows, weights.clip(*bounds)).solved()

    def adding(self, rule: ChosenRule, values: Array, weights: Array) -> "Solution":
        """The solution with one more rule. ``weights`` are for all of its terms."""
        bounds = np.concatenate([self.bounds, np.array(rule.bounds())[:, :, None]], axis=2)
        weights = np.minimum(np.maximum(weights, bounds[0]), bounds[1])
        rows = np.concatenate([self.design, values[None]])
        return Solution(self.sample, (*self.rules, rule), bounds, rows, weights)

    def dropping(self, at: int) -> "Solution":
        """The solution without one rule. The other rules take up what they can of its work, to second order."""
        term, inverse = at + 1, self.inverse
        shift = inverse[:, term] * (self.weights[:, term] / (inverse[:, term, term] + 1e-300))[:, None]
        kept = [*range(term), *range(term + 1, len(self.design))]
        weights = newton.stepped(self.weights, shift, 1.0, self.bounds).take(kept, axis=1)
        rules, bounds = self.rules[:at] + self.rules[at + 1 :], self.bounds.take(kept, axis=2)
        return Solution(self.sample, rules, bounds, self.design.take(kept, axis=0), weights)

    def replacing(self, at: int, rule: ChosenRule, sample: Sample) -> "Solution":
        """The solution with one rule changed a little, on a sample that may have further features."""
        rows, weights = self.design.copy(), self.weights.copy()
        rows[at + 1] = design_of(sample.context, [rule])[0]
        if rule.ramp and (old := self.rules[at].ramp):  # it starts with the same rise for each unit
            weights[:, at + 1] *= old.per_unit(sample.context) / rule.ramp.per_unit(sample.context)
        before, after = (own[at + 1] @ self.curvature.T for own in (self.design, rows))
        moved = weights[:, at + 1] * after - self.weights[:, at + 1] * before
        weights[:, 0] -= moved / (self.curvature.sum(axis=1) + 1e-300)  # and with the same mean score
        rules = *self.rules[:at], rule, *self.rules[at + 1 :]
        return Solution(sample, rules, self.bounds, rows, weights).solved()

    def with_bounds(self, bounds: Array) -> "Solution":
        return replace(self, bounds=bounds, weights=self.weights.clip(*bounds))

    @cached_property
    def errors(self) -> Array:
        """The loss's derivative in each raw score. ``curvature`` is its second derivative."""
        return np.asarray(self.working.fitted[0] * self.mean - self.working.fitted[1:])

    @cached_property
    def curvature(self) -> Array:
        return np.asarray(self.working.fitted[0] * self.variance)

    @cached_property
    def dispersion(self) -> float:
        return self.working.dispersion(self.mean, self.variance)

    @cached_property
    def gradient(self) -> tuple[Array, Array]:
        sample = self.working
        return newton.gradient(self.design, sample.fitted, self.mean, self.weights, self.bounds, sample.ridge)

    @cached_property
    def hessian(self) -> Array:
        is_open = (self.bounds[0] < self.bounds[1]) | (self.weights != 0)
        return design.gram(self.design, is_open, self.curvature)

    @cached_property
    def inverse(self) -> Array:
        """For each output, the inverse Hessian in the weights that are not 0."""
        active = self.weights != 0
        active[:, 0] = True
        return newton.inverses(self.hessian, self.weights, self.sample.ridge, active)

    @cached_property
    def noise(self) -> float:
        """The typical error in the first target, on the scale of the raw score."""
        real = self.sample.real
        observed = real[1] / real[0]
        error = math.sqrt(real[0] @ (observed - self.mean[0]) ** 2 / real[0].sum())
        return self.sample.outcome.noise(error, observed, real[0])

    def savings(self) -> Array:
        """About what each weight of each rule saves, in shape (outputs, rules): w² / 2A⁻¹."""
        return np.asarray(self.weights**2 / (2 * self.inverse.diagonal(axis1=1, axis2=2) + 1e-300))[:, 1:]

    def solved(self, tolerance: float = TOLERANCE) -> "Solution":
        """Projected quasi-Newton steps. The Hessian is for each output apart, and L-BFGS corrects it for the rest."""
        ages, past = cycle(range(newton.MEMORY)), np.zeros((newton.MEMORY, 2, self.weights.size))
        anchor = self  # where the Hessian was last taken

        def next_step(point: Solution) -> Array | None:
            nonlocal anchor
            (gradient, free), age = point.gradient, next(ages)
            anchor = anchor if age else point
            inverse = newton.inverses(anchor.hessian, point.weights, self.sample.ridge, free)
            step, promised = newton.l_bfgs(past, age, point.weights, gradient, inverse)
            return step if promised > tolerance * len(step) * abs(point.objective) else None

        def moved(point: Solution, step: Array, share: float) -> Solution:
            weights = newton.stepped(point.weights, step, share, self.bounds)
            return Solution(self.sample, self.rules, self.bounds, self.design, weights)

        return descend(self, next_step, moved)
