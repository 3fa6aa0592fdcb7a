"""What the lazy searches share (Kashnitsky and Kuznetsov, 2016): describe a new row, and then judge it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.literals import Literals, pack, unpack
from ladle.rules.evaluator import Evaluator, Values, blocks
from ladle.rules.rule import Rule


@dataclass(frozen=True)
class Verdict:
    """One row's score for each class of the context, its rules if asked for, and whether the search ended.

    ``unlisted`` counts the rules that are in the scores, and not shown. A row is ``covered`` if it has any rule.
    """

    scores: Array
    rules: tuple[Rule, ...] = ()
    complete: bool = True
    unlisted: int = 0
    covered: bool = True


class LazySearch(ABC):
    """A way of classifying each new row by its own rules.

    ``start`` is the part of each class's score that no rule gives. A task judges up to ``task_rows`` rows.
    """

    task_rows: int

    def __init__(self, context: Context) -> None:
        self.start = np.zeros(context.n_classes)
        self.columns = {feature.column.name: feature.column for feature in context.features}
        self.subjects = list(dict.fromkeys(feature.subject for feature in context.features))

    @abstractmethod
    def describe(self, values: Values, n_rows: int) -> Array:
        """A row of 64-bit items for each new row. Equal descriptions get equal verdicts."""

    def judge(self, described: Array, with_rules: bool) -> list[Verdict]:
        return [self.judge_row(description, with_rules) for description in described]

    def judge_row(self, description: Array, with_rules: bool) -> Verdict:
        """One row's verdict. A search defines this method or, if rows share work, overrides ``judge``."""
        raise NotImplementedError

    def odds(self, scores: Array) -> Array:
        """Uncalibrated odds, from scores of shape (classes, rows)."""
        return scores


def rows_for_a_task(context: Context, budget: int) -> int:
    """The rows in a task: so few that it ends soon after a Ctrl-C, even if each row uses up its ``budget``."""
    return min(8, 10**11 // (budget * (len(context) + 5000)))


class LiteralSearch(LazySearch):
    """Describes a row by the literals that are true of it, which span its own lattice."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.literals = literals = Literals.of(context)
        self.tests = [Rule(context.conditions([term])) for term in literals.terms]
        sizes = np.bitwise_count(literals.everyone) * literals.word_weight
        self.totals = np.bincount(literals.word_class, sizes)

    def describe(self, values: Values, n_rows: int) -> Array:
        evaluator = Evaluator(self.tests, self.columns)
        described = np.zeros((n_rows, len(self.tests) // 64 + 1), np.uint64)
        for rows, block in blocks(values, n_rows, size=4096):
            packed = pack(evaluator.matrix(block, rows.stop - rows.start))
            described[rows, : packed.shape[1]] = packed
        return described

    def rule(self, premise: Iterable[int], extent: Array, label: int, weight: float) -> Rule:
        """The rule of some literals, which cover the bits of ``extent``."""
        context, slots = self.literals.context, self.literals.slots
        rows = np.unique(slots[unpack(extent, len(slots))])
        counts = np.bincount(context.y[rows], context.count[rows], context.n_classes)
        conditions = context.conditions(self.literals.conjunction(premise))
        return Rule(
            conditions, {context.classes[label]: weight}, rows=round(counts.sum()), right=round(counts[label])
        )
