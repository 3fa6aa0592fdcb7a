"""What an estimator passes down to the stages of one fit, and what they give back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.base import BaseEstimator

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.errors import Note
from ladle.parallel import Workers
from ladle.rules.rule import Rule


class Stage(BaseEstimator):
    """The settings of one stage of a fit."""

    def check(self) -> None:
        """Refuse bad settings, before any work is done."""

    def unused(self) -> dict[str, bool]:
        """For each setting that only some of the others' values call on, whether these do not."""
        return {}


@dataclass(frozen=True)
class FitConfig:
    """The limits of one fit. ``positive`` indexes the context's classes. A stage adds to ``notes``."""

    min_rows: int = 1
    max_rules: int | None = None
    max_conditions: int | None = None
    positive: int | None = None
    seed: int = 0
    workers: Workers = field(default_factory=Workers)
    notes: list[Note] = field(default_factory=list)

    def directions(self, context: Context, label: int) -> Array:
        """For each feature: 1 if a rule for ``label`` may only ask for high values, -1 for low, else 0."""
        sign = 1 if label == self.positive else -1
        return np.array([sign * feature.column.direction for feature in context.features], np.int64)

    def note(self, text: str) -> None:
        self.notes.append(Note("search", text))


@dataclass(frozen=True)
class FittedRules:
    """Rules, the patterns of ``context`` that they put into words, and each of its classes' starting points."""

    context: Context
    patterns: Sequence[Pattern]
    rules: Sequence[Rule]
    start: Sequence[float]
    baseline: tuple[tuple[float, float], ...] = ()

    @classmethod
    def counted(
        cls, context: Context, patterns: Sequence[Pattern], weights: Sequence[float], start: Sequence[float]
    ) -> "FittedRules":
        counts = np.round(context.class_sums(patterns, context.count)).astype(int).tolist()
        rules = [
            Rule(
                context.conditions(p.terms),
                context.classes[p.label],
                weight,
                sum(rows),
                rows[p.label],
                p.bases,
            )
            for p, weight, rows in zip(patterns, weights, counts, strict=True)
        ]
        return cls(context, patterns, rules, start)
