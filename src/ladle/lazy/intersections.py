"""All intersections (Kuznetsov, 2013), which on graphs is GLAC (Kashnitsky and Kuznetsov, 2015)."""

import datetime
from collections import Counter
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.kernels import meets
from ladle.lazy.search import LazySearch, Verdict
from ladle.rules.conditions import Condition, Contains, Interval, IsMissing, OneOf
from ladle.rules.evaluator import Values, read_subjects
from ladle.rules.rule import WEIGHT_DECIMALS, Rule
from ladle.rules.words import Bound
from ladle.table.cells import EPOCH

# The meet (pattern intersection) of two cells, by kind of column. Counts of a fragment use ``AT_LEAST``.
_WAYS = {"category": meets.EQUAL, **dict.fromkeys(("number", "date", "ordinal"), meets.BETWEEN)}


class Intersections(LazySearch):
    """A row's meet with a training row votes for that row's class if few rows of other classes fit it.

    A class scores the share of its rows that vote. Meets are taken on the cells themselves, not on cuts.
    """

    uses: ClassVar = {"max_counterexamples", "budget"}

    def __init__(self, context: Context, settings: Any) -> None:
        super().__init__(context, settings)
        training = context.training
        assert training is not None
        kinds = (str(self.columns[name].kind) for name, _ in self.subjects)
        self.ways = np.array([_WAYS.get(kind, meets.AT_LEAST) for kind in kinds], int)

        cells = self.describe(read_subjects(training.table, self.columns, self.subjects), len(training.table))
        labelled = np.column_stack([cells, np.argsort(training.preference)[training.target.codes]])
        rows, inverse = np.unique(labelled.view(np.uint64), axis=0, return_inverse=True)
        order = np.random.default_rng(0).permutation(len(rows))  # a budget then cuts off a fair sample
        labelled = rows[order].view(float)
        self.table, self.y = np.ascontiguousarray(labelled[:, :-1]), labelled[:, -1].astype(int)
        self.count = np.bincount(inverse, training.weights).astype(float)[order]
        self.vote = self.count / np.bincount(self.y, self.count)[self.y] * context.factors[self.y]

    def describe(self, values: Values, n_rows: int) -> Array:
        cells = np.empty((n_rows, len(self.subjects)))
        for at, subject in enumerate(self.subjects):
            column, read = self.columns[subject[0]], values[subject]
            unknown = column.gaps(read) | (column.is_coded and read == column.unseen)
            cells[:, at] = np.where(unknown, np.nan, read + 0.0)
        return cells

    def judge_row(self, description: Array, with_rules: bool) -> Verdict:
        limits = float(self.settings.max_counterexamples), int(self.settings.budget)
        sound, complete = meets.hypotheses(description, self.table, self.ways, self.y, self.count, *limits)
        # With many numbers a meet is so narrow that no other row fits it. If that spares every meet that was tried,
        # of whatever class, they say nothing of this row.
        tried = slice(None if complete else np.count_nonzero(sound))
        if sound[tried].all() and len(np.unique(self.y[tried])) > 1:
            sound[:] = False
        votes: Counter[Rule] = Counter()
        for row in np.flatnonzero(sound) if with_rules else ():
            meet, label = self._meet(description, self.table[row]), self.context.classes[self.y[row]]
            votes[Rule(meet, {label: 1})] += self.vote[row]
        rules = tuple(
            replace(rule, points={rule.label: max(round(float(vote), WEIGHT_DECIMALS), 10**-WEIGHT_DECIMALS)})
            for rule, vote in votes.most_common()
        )
        scores = np.bincount(self.y, self.vote * sound, len(self.start)).round(12)
        return Verdict(scores, rules, complete, covered=bool(sound.any()))

    def _meet(self, row: Array, other: Array) -> tuple[Condition, ...]:
        at, low, high = np.zeros(len(row), np.int64), np.zeros(len(row)), np.zeros(len(row))
        size = meets.meet(row, other, self.ways, at, low, high)
        return tuple(map(self._condition, at[:size].tolist(), low.tolist(), high.tolist()))

    def _condition(self, at: int, low: float, high: float) -> Condition:
        name, fragment = self.subjects[at]
        column = self.columns[name]

        def bound(value: float) -> Bound | None:
            if column.is_coded:
                return column.categories[int(value)]
            if column.kind == "date":
                return EPOCH + datetime.timedelta(seconds=value)
            return value if np.isfinite(value) else None

        if fragment is not None:
            return Contains(name, fragment, int(low))
        if column.is_coded and low == high:
            return OneOf(name, (column.categories[int(low)],))
        if np.isinf(low) and np.isinf(high):
            most = np.finfo(float).max.item()
            beyond = Interval(name, low=most, low_closed=False) if low > 0 else Interval(name, high=-most)
            return IsMissing(name, negated=True) if low < high else beyond
        return Interval(name, bound(low), bound(high), True, np.isfinite(high).item())
