"""What an estimator passes down to the stages of one fit, and what they give back."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from sklearn.base import BaseEstimator

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.pattern import Term
from ladle.errors import Note
from ladle.outcomes.outcome import Outcome
from ladle.parallel import Workers
from ladle.rules.rule import Points, Rule


class Stage(BaseEstimator):
    """The settings of one stage of a fit."""

    def check(self) -> None:
        """Refuse bad settings, before any work is done."""

    def unused(self) -> dict[str, bool]:
        """For each setting whose effect depends on the others, whether it has none as they stand."""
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
    max_points: int | None = None
    notes: list[Note] = field(default_factory=list)

    @property
    def way(self) -> int:
        """The sign of a single raw score that raises the outcome, or the chance of the positive class."""
        return -1 if self.positive == 0 else 1

    def directions(self, context: Context, label: int) -> Array:
        """For each feature: 1 if a rule for ``label`` may only ask for high values, -1 for low, else 0."""
        sign = 1 if self.positive in (None, label) else -1
        return np.array([sign * feature.column.direction for feature in context.features], np.int64)

    def note(self, text: str) -> None:
        self.notes.append(Note("search", text))


@dataclass(frozen=True)
class FittedRules:
    """Rules, the ``conjunctions`` of ``context`` that they put into words, and the starting points.

    ``outcome`` is the context's, with whatever the fit has added to it, such as a baseline hazard.
    """

    context: Context
    conjunctions: Sequence[tuple[Term, ...]]
    rules: Sequence[Rule]
    start: Points
    outcome: Outcome
