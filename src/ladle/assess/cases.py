"""The labelled rows that a model is tested on, and its answers for them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ladle.arrays import Array
from ladle.estimators.folds import divided
from ladle.model.model import RuleModel
from ladle.outcomes.estimates import Tested
from ladle.outcomes.outcome import Target
from ladle.outcomes.units import Units
from ladle.rules.words import word
from ladle.table.labels import read_weights
from ladle.table.table import Table


@dataclass(frozen=True)
class Fold(Tested):
    """One model's answers for the ``rows`` that it was tested on, and the weight of those that no rule covers."""

    rows: Array
    model: RuleModel | None = None
    uncovered: float | None = None


@dataclass(frozen=True, eq=False)
class Cases:
    """A table with its outcome and any weights. ``origin`` has the row of the user's table that each came from."""

    table: Table
    target: Target
    weights: Array | None
    origin: Array

    @classmethod
    def of(cls, table: Table, target: Target, sample_weight: Any) -> Self:
        """The rows whose weight is not 0."""
        weights = read_weights(sample_weight, len(table))
        cases = cls(table, target, weights, np.arange(len(table)))
        return cases if weights is None or weights.all() else cases.take(np.flatnonzero(weights))

    def take(self, rows: Array) -> Self:
        weights = None if self.weights is None else self.weights[rows]
        return type(self)(self.table.take(rows), self.target.take(rows), weights, self.origin[rows])

    def divided(self) -> Self:
        """The rows in parts that may fall in different folds, if their weights count separate people."""
        if self.weights is None or self.table.person is not None or (self.weights % 1).any():
            return self
        rows, weights = divided(self.weights)
        return replace(self.take(rows), weights=weights)

    @cached_property
    def units(self) -> Units:
        return Units.of(len(self.table), self.weights, self.table.person)

    @property
    def each_person(self) -> str:
        """What a person is in these rows, in words."""
        people = self.table.people
        if people and people.column:
            return f"each {word(people.column)}"
        return "each row and its copies" if people and people.are_copies else "each group"

    def fold(self, rows: Array, answers: Tested) -> Fold:
        return Fold(**vars(replace(answers, units=self.units[rows])), rows=rows)

    def scored(self, rows: Array, model: RuleModel, score: Array) -> Fold:
        """The model's answers for rows that have this score. They may have classes that the model never saw."""
        answers = model.link.predict(score), model.link.chances(score)
        return self.fold(rows, self.target.outcome.tested(self.target.actual[rows], *answers, model.outcome))

    def tested(self, rows: Array, model: RuleModel) -> Fold:
        cells = model.read(self.table.take(rows))
        fold = self.scored(rows, model, model.score(*cells))
        return replace(fold, model=model, uncovered=fold.units[~model.is_covered(*cells)].total)
