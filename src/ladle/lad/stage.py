"""What the stages of ``LADClassifier`` are given, and what a pattern generator must offer."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from sklearn.base import BaseEstimator

from ladle.arrays import Array
from ladle.context.binarizer import CutpointBinarizer
from ladle.context.context import Context
from ladle.context.pattern import Pattern
from ladle.parallel import Workers


@dataclass(frozen=True)
class Search:
    """The limits of one fit. A stage adds to ``notes`` what the printout should say.

    ``monotone`` maps a column to 1 or -1: the way that the chance of class ``positive`` may move as
    the column rises.
    """

    min_rows: int = 1
    max_rules: int | None = None
    max_conditions: int | None = None
    monotone: Mapping[str, int] = field(default_factory=dict)
    positive: int | None = None
    seed: int = 0
    workers: Workers = field(default_factory=Workers)
    notes: list[str] = field(default_factory=list)

    def directions(self, context: Context, label: int) -> Array:
        """For each feature: 1 if a rule for ``label`` may only ask for high values, -1 for low, else 0."""
        sign = 1 if label == self.positive else -1
        return np.array([sign * self.monotone.get(f.column.name, 0) for f in context.features], np.int64)


class PatternGenerator(BaseEstimator):
    """A way of finding patterns. It holds settings only, and is never itself fitted."""

    # Whether the order of its patterns is that of a decision list.
    is_ordered = False

    def check(self) -> None:
        """Refuse bad settings, before any work is done."""

    def default_binarizer(self) -> CutpointBinarizer:
        return CutpointBinarizer()

    def generate(self, context: Context, search: Search) -> list[Pattern]:
        """Distinct patterns, in the order found."""
        raise NotImplementedError
