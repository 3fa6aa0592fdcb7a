"""The fitted vote's weights: a multinomial logistic model over patterns, with weights held non-negative."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from ladle.arrays import Array
from ladle.context.config import FittedRules
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.kernels.logistic import cross_terms, residuals, split_cells
from ladle.kernels.newton import newton
from ladle.model.links import POINTS_TO_DOUBLE

POINT = math.log(2) / POINTS_TO_DOUBLE
RIDGE = 1.0
# For a rare class one Newton step overshoots so far that the rest could not come back.
MAX_GUESS = 6.0


@dataclass(frozen=True, eq=False)
class LogisticVote:
    """Patterns with their best weights. Every change gives a new vote.

    Rows that fire the same patterns share a ``cell``, and all fitting is done on cells. The terms are
    each class's start and then the patterns; ``floor`` is each term's least weight.
    """

    context: Context
    soft: Array
    patterns: tuple[Pattern, ...]
    cell: Array
    design: Array
    term_class: Array
    totals: Array
    weights: Array
    floor: Array
    ridge: float
    proba: Array = field(default_factory=lambda: np.zeros(0))
    covariance: Array = field(default_factory=lambda: np.zeros(0))
    loss: float = 0.0

    @classmethod
    def empty(cls, context: Context) -> "LogisticVote":
        k = context.n_classes
        starts = np.log(context.totals / context.totals.max())
        cell, design = np.zeros(len(context), np.uint32), np.ones((1, k), np.uint8)
        terms = np.arange(k), context.totals[None].copy(), starts, np.full(k, -np.inf)
        return cls(context, np.zeros((0, k)), (), cell, design, *terms, RIDGE).refitted()

    def aimed_at(self, soft: Array, ridge: float) -> "LogisticVote":
        """The same patterns, fitted to soft labels of shape (rows, classes)."""
        totals = np.column_stack([np.bincount(self.cell, self.context.weight * share) for share in soft.T])
        return replace(self, soft=soft, totals=totals, ridge=ridge).refitted()

    @property
    def unpenalized_loss(self) -> float:
        """The loss without the penalty on weights."""
        return -float((self.totals * np.log(self.proba + 1e-300)).sum())

    @property
    def is_faultless(self) -> bool:
        return not self.totals[np.arange(self.context.n_classes) != self.proba.argmax(axis=1)[:, None]].any()

    @property
    def learned(self) -> tuple[Pattern, ...]:
        """The patterns that are not the user's own."""
        return self.patterns[len(self.context.given) :]

    @property
    def rule_weights(self) -> Array:
        return self.weights[self.context.n_classes :]

    def adding(self, pattern: Pattern, floor: float = 0.0, guess: float = 0.0) -> "LogisticVote":
        context = self.context
        covered = context.cover([pattern.terms])[0]
        cell, origins, totals = split_cells(
            self.cell, len(self.design), covered, context.y, context.weight, self.soft
        )
        design = np.empty((len(origins), len(self.weights) + 1), np.uint8)
        design[:, :-1], design[:, -1] = self.design[origins >> 1], origins & 1
        return replace(
            self,
            patterns=(*self.patterns, pattern),
            cell=cell,
            design=design,
            totals=totals,
            term_class=np.append(self.term_class, pattern.label),
            weights=np.append(self.weights, max(floor, min(guess, MAX_GUESS))),
            floor=np.append(self.floor, floor),
        ).refitted()

    def joined_by(self, patterns: Iterable[Pattern]) -> "LogisticVote":
        return reduce(LogisticVote.adding, patterns, self).tidied()

    def dropping(self, pattern: Pattern) -> "LogisticVote":
        at = self.patterns.index(pattern)
        kept = np.arange(len(self.weights)) != at + self.context.n_classes
        cell, design, totals = self.cell, self.design.compress(kept, axis=1), self.totals
        if len(design) > 2000:  # cells that only this pattern told apart are worth merging again
            packed = np.packbits(design, axis=1)
            _, first, merged = np.unique(
                packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
            )
            cell, design = merged.astype(np.uint32)[cell], design[first]
            totals = np.column_stack([np.bincount(merged, column) for column in totals.T])
        return replace(
            self,
            patterns=self.patterns[:at] + self.patterns[at + 1 :],
            cell=cell,
            design=design,
            totals=totals,
            term_class=self.term_class[kept],
            weights=self.weights[kept],
            floor=self.floor[kept],
        ).refitted()

    def tidied(self) -> "LogisticVote":
        """Without the patterns that would get no point."""
        spent = np.flatnonzero(self.rule_weights < POINT / 2)
        return self.dropping(self.patterns[spent[0]]).tidied() if len(spent) else self

    def refitted(self, movable: Array | None = None) -> "LogisticVote":
        movable = np.ones(len(self.weights), bool) if movable is None else movable
        cells = self.design, self.term_class, self.totals
        weights, loss, proba, covariance = newton(*cells, self.weights, self.floor, movable, self.ridge)
        return replace(self, weights=weights, proba=proba, covariance=covariance, loss=loss)

    def residuals(self, label: int, most: int | None = None) -> tuple[Array, Array]:
        """Rows and their (gradient, curvature, count) for a class; about ``most`` of them, drawn by gradient."""
        context, chance = self.context, self.proba[:, label]
        rates, room = np.full((len(chance), 2), np.inf), len(context)
        if most is not None and len(context) > most:
            rates = np.column_stack([chance, 1 - chance]) + (chance * (1 - chance))[:, None] + 1e-9
            own = self.totals[:, label]
            rates *= most / (rates[:, 1] @ own + rates[:, 0] @ (self.totals.sum(axis=1) - own))
            room = most + 1
        rows, stats = residuals(
            self.cell, context.y, context.weight, context.count, self.soft, self.proba, label, rates, room
        )
        if len(rows) < len(context):
            # The start takes up the sample's stray gradient, or conditions true of nearly all rows would win.
            gradient, curvature = stats[:, 0], stats[:, 1]
            gradient -= curvature * (gradient.sum() / (curvature.sum() + 1e-300))
        return rows, stats

    def gains(self, covers: Array, label: int, min_rows: int) -> tuple[Array, Array]:
        """How much loss each cover would save as a rule for ``label``, and about what weight it would get.

        Only what the present patterns cannot explain counts. A cover that would read as nonsense, or
        that repeats a present rule or its complement, gains nothing.
        """
        context = self.context
        rows = self.cell, context.y, context.weight, context.count, self.soft
        sums, cross, shared = cross_terms(covers, label, *rows, self.design, self.term_class, self.proba)
        gradient, curvature, count, weight, own = sums.T
        unexplained = np.maximum(curvature - ((cross @ self.covariance) * cross).sum(axis=1), 0) + self.ridge

        total, sizes = context.totals.sum(), self.totals.sum(axis=1) @ self.design
        differing = weight[:, None] + sizes - 2 * shared
        same, opposite = differing < 1e-9 * total, differing > (1 - 1e-9) * total
        repeats = (same | opposite) if context.n_classes == 2 else same & (self.term_class == label)
        commoner = own * total > weight * context.totals[label] * (1 + 1e-9)
        sound = (gradient > 0) & (count >= min_rows) & commoner & ~repeats.any(axis=1)
        return np.where(sound, 0.5 * gradient**2 / unexplained, 0.0), gradient / unexplained

    def worth(self, pattern: Pattern) -> Array:
        """The loss that a pattern saves by firing on a row of each cell and class, all weights staying as they are."""
        term, is_own = (
            self.patterns.index(pattern) + self.context.n_classes,
            np.arange(self.context.n_classes) == pattern.label,
        )
        weight = self.weights[term]
        odds = self.proba * np.exp(-weight * self.design[:, [term]] * is_own)
        without = odds[:, [pattern.label]] / odds.sum(axis=1, keepdims=True)
        return np.asarray(weight * is_own - np.log1p(without * np.expm1(weight)))

    def fitted_rules(self) -> FittedRules:
        """In whole points, the user's rules first and then the heaviest. The starts absorb the rounding."""
        k, given = self.context.n_classes, len(self.context.given)
        is_start = np.arange(len(self.weights)) < k
        rounded = np.where(is_start, self.weights, np.round(self.weights / POINT) * POINT)
        weights = replace(self, weights=rounded).refitted(movable=is_start).weights
        start = np.round((weights[:k] - weights[:k].min()) / POINT).astype(int).tolist()
        points = np.round(weights[k:] / POINT).astype(int).tolist()
        order = sorted(np.flatnonzero(points), key=lambda at: (min(at, given), -points[at]))
        return FittedRules.counted(
            self.context, [self.patterns[at] for at in order], [points[at] for at in order], start
        )
