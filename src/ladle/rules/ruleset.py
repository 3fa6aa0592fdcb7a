"""``RuleSet``: rules with their columns and their link, which is all that it takes to score a table."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from ladle.arrays import Array
from ladle.rules.evaluator import Evaluator, Values, blocks
from ladle.rules.link import Link
from ladle.rules.rule import Level, Points, Rule
from ladle.rules.sums import Sums
from ladle.table.align import align
from ladle.table.column import Column
from ladle.table.measurements import read_exposures
from ladle.table.table import Table


@dataclass(frozen=True, repr=False, kw_only=True)
class RuleSet:
    """``columns`` are all the training columns, in order, and ``named`` says whether the table had names for them."""

    columns: tuple[Column, ...] = field(compare=False)
    rules: tuple[Rule, ...]
    start: Points = field(hash=False)
    named: bool = field(default=True, compare=False)
    label_rows: tuple[int, ...] = field(default=(), compare=False)  # the training rows of each label

    @property
    def link(self) -> Link:
        raise NotImplementedError

    @property
    def n_rows(self) -> int:
        """How many rows it was fitted on."""
        return sum(self.label_rows)

    def level_of(self, rule: Rule) -> Level:
        """A rule's level over the training rows. If those were not counted, they are taken to be spread evenly."""
        if rule.slope:
            return rule.level or Level(rule.steps / 2, rule.steps / 3)
        share = 0.5 if rule.rows is None else min(rule.rows / max(self.n_rows, 1), 1)
        return Level(share, math.sqrt(share * (1 - share)))

    @property
    def member_models(self) -> tuple[Self, ...]:
        """Each member of an ensemble as a model of its own."""
        return ()

    @property
    def parts(self) -> tuple[Self, ...]:
        """The models that add up points: the members, or else this model alone."""
        return self.member_models or (self,)

    @cached_property
    def sums(self) -> Sums:
        return self.link.sums(self.start, self.rules)

    @property
    def has_one_score(self) -> bool:
        return len(self.link.score_labels) == 1

    @cached_property
    def column(self) -> dict[str, Column]:
        """Each column by name."""
        return {column.name: column for column in self.columns}

    @cached_property
    def evaluator(self) -> Evaluator:
        return Evaluator(self.rules, self.column)

    @property
    def n_conditions(self) -> int:
        """How many conditions the rules have in all."""
        return sum(len(rule.conditions) for rule in self.rules)

    @cached_property
    def needed(self) -> dict[str, Column]:
        """The columns that an answer needs: those of the rules, and any exposure."""
        exposure = self.link.exposed_by
        return self.evaluator.columns | ({exposure: Column(exposure, "number")} if exposure else {})

    def align(self, X: Any, owner: str = "the model") -> Table:
        """The ``needed`` columns of ``X``."""
        return align(X, list(self.column), self.named, self.needed, owner)

    def exposed(self, predicted: Array, X: Any) -> Array:
        """The link's predictions, times each row's exposure if the model has one."""
        name = self.link.exposed_by
        return predicted if name is None else np.asarray(predicted * read_exposures(self.align(X), name))

    def read(self, X: Any, owner: str = "the model") -> tuple[Values, int]:
        """What the rules look at in ``X``, and the number of rows."""
        table = self.align(X, owner)
        return self.evaluator.read(table), len(table)

    def score(self, values: Values, n_rows: int) -> Array:
        """Shape (scores, rows)."""
        score = np.empty((len(self.sums.start), n_rows))
        for rows, block in blocks(values, n_rows):
            score[:, rows] = self.sums.score(self.evaluator.levels(block), rows.stop - rows.start)
        return score

    def counted(self, values: Values, n_rows: int) -> Array:
        """How many times each rule's points count for each row, as bytes in shape (rows, rules)."""
        counting = self.sums.counting(self.evaluator.matrix(values, n_rows, np.uint8).T)
        return np.array([*counting], np.uint8).reshape(len(self.rules), n_rows).T

    def is_covered(self, values: Values, n_rows: int) -> Array:
        """Whether any rule fires for each row."""
        covered = np.zeros(n_rows, bool)
        for rows, block in blocks(values, n_rows):
            for level in self.evaluator.levels(block):
                covered[rows] |= np.asarray(level, bool)
        return covered

    def own_score(self, column: Column, values: Array) -> Array:
        """What the rules that look at this column alone add at each of these values, in shape (scores, values)."""
        total = np.zeros((len(self.sums.start), len(values)))
        for rule, points in zip(self.rules, self.sums.points, strict=True):
            if rule.columns == [column.name]:
                total += np.outer(points, rule.level_in(column, values))
        return np.asarray(total / np.reshape(self.sums.divisors, (-1, 1)))

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the fields alone, since the evaluator holds closures."""
        return {f.name: getattr(self, f.name) for f in fields(self)}


def as_stored(columns: Iterable[Column], rules: Iterable[Rule]) -> tuple[Column, ...]:
    """The columns as a model keeps them. Those that no rule uses lose every value that came from the data."""
    used = {condition.column for rule in rules for condition in rule.conditions}
    return tuple(column if column.name in used else column.bare() for column in columns)
