"""What the lazy searches share (Kashnitsky and Kuznetsov, 2016): describe a new row, and then judge it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.context.context import Context
from ladle.context.literals import Literals, pack, unpack
from ladle.errors import Note, setting
from ladle.kernels.bits import extent_of
from ladle.rules.evaluator import Evaluator, Values, blocks
from ladle.rules.rule import Rule
from ladle.text import plural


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

    @property
    def text(self) -> str:
        return "; ".join([*map(str, self.rules), *([] if self.complete else ["(budget reached)"])])

    @property
    def notes(self) -> tuple[str, ...]:
        if self.unlisted:
            unlisted, more = plural(self.unlisted, "other rule"), setting("n_rules")
            return (Note("other", f"The sums include {unlisted}. A greater {more} lists more."),)
        cut_short = "The search for this row reached its budget, so other rules may have been better."
        return () if self.complete else (cut_short,)


class LazySearch(ABC):
    """A way of classifying each new row by its own rules.

    ``settings`` is an unfitted ``LazyRuleClassifier``, in which each None has given way to the search's ``defaults``.
    ``start`` is the part of each class's score that no rule gives. A task judges up to ``task_rows`` rows.
    """

    # Of the settings that only some searches use, those of this one.
    uses: ClassVar[set[str]]
    defaults: ClassVar[dict[str, Any]] = {"n_cuts": 4}

    def __init__(self, context: Context, settings: Any) -> None:
        self.context, self.settings = context, settings
        # So few that a task ends soon after a Ctrl-C, even if each row uses up its budget.
        self.task_rows = min(8, 10**11 // (int(settings.budget) * (len(context) + 5000)))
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


class LiteralSearch(LazySearch):
    """Describes a row by the literals that are true of it, which span its own lattice."""

    def __init__(self, context: Context, settings: Any) -> None:
        super().__init__(context, settings)
        self.literals = Literals(context)
        self.tests = [Rule(context.conditions([term])) for term in self.literals.terms]

    def describe(self, values: Values, n_rows: int) -> Array:
        evaluator = Evaluator(self.tests, self.columns)
        described = np.zeros((n_rows, len(self.tests) // 64 + 1), np.uint64)
        for rows, block in blocks(values, n_rows, size=4096):
            packed = pack(evaluator.matrix(block, rows.stop - rows.start))
            described[rows, : packed.shape[1]] = packed
        return described

    def extent(self, premise: Sequence[int]) -> Array:
        return extent_of(self.literals.bits, self.literals.everyone, np.array(premise, np.int64))

    def rule(self, premise: Sequence[int], label: int, weight: float) -> Rule:
        """The rule of some literals, with its counts of training rows."""
        context, slots = self.context, self.literals.slots
        rows = np.unique(slots[unpack(self.extent(premise), len(slots))])
        counts = np.bincount(context.y[rows], context.count[rows], context.n_classes)
        conditions = context.conditions(self.literals.conjunction(premise))
        points = {context.classes[label]: weight}
        return Rule(conditions, points, rows=round(counts.sum()), right=round(counts[label]))
