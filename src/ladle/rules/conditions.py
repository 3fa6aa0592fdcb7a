"""Conditions: each tests one column. A blank meets ``is missing``, and what its column's typical value meets."""

import datetime
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from ladle.errors import LadleError
from ladle.rules import words
from ladle.rules.words import Bound
from ladle.table.cells import seconds
from ladle.table.column import MISSING, Column

# What a condition looks at: a column, or the count of one fragment in it.
Subject = tuple[str, str | None]
# Takes an array of what ``Column.read`` gives, or one such value, and gives an array of answers or one answer.
Test = Callable[[Any], Any]
# A slope's level is kept in one byte, and every export writes out each of its cuts.
MAX_STEPS = 100


@dataclass(frozen=True)
class Condition(ABC):
    """A test of one column; ``str`` gives its text.

    Examples
    --------
    >>> from ladle import LADClassifier
    >>> model = LADClassifier().fit({"age": range(20, 80)}, ["well"] * 40 + ["sick"] * 20).model_
    >>> model.rules[0].conditions[0].column
    'age'
    """

    column: str

    @property
    def subject(self) -> Subject:
        return self.column, None

    @abstractmethod
    def test(self, column: Column) -> Test: ...

    @abstractmethod
    def __str__(self) -> str: ...


@dataclass(frozen=True)
class Interval(Condition):
    """``low <= value < high`` for a number, date or rank. Only typed rules change the ends' closure."""

    low: Bound | None = None
    high: Bound | None = None
    low_closed: bool = True
    high_closed: bool = False

    def limits(self, column: Column) -> tuple[float, float]:
        """The least and the greatest value that pass, on the scale of ``Column.read``."""
        low, high = (0.0, column.unseen - 1.0) if column.is_coded else (-math.inf, math.inf)
        if self.low is not None:
            low = position(self.low, column)
            low = low if self.low_closed else math.nextafter(low, math.inf)
        if self.high is not None:
            high = position(self.high, column)
            high = high if self.high_closed else math.nextafter(high, -math.inf)
        return low, high

    def test(self, column: Column) -> Test:
        low, high = self.limits(column)
        if low <= column.blank <= high:
            is_blank = IsMissing(self.column).test(column)
            return lambda values: (values >= low) & (values <= high) | is_blank(values)
        if high == math.inf:
            return lambda values: values >= low
        if low == -math.inf:
            return lambda values: values <= high
        return lambda values: (values >= low) & (values <= high)

    def __str__(self) -> str:
        name = words.word(self.column)
        below = "" if self.high is None else f" {'<=' if self.high_closed else '<'} {words.bound(self.high)}"
        if self.low is None:
            return name + below
        if self.high is None:
            return f"{name} {'>=' if self.low_closed else '>'} {words.bound(self.low)}"
        if self.low == self.high:
            return f"{name} = {words.bound(self.low)}"
        return f"{words.bound(self.low)} {'<=' if self.low_closed else '<'} {name}{below}"


def position(bound: Bound, column: Column) -> float:
    if isinstance(bound, str):
        return column.exact[bound]
    return seconds(bound) if isinstance(bound, datetime.datetime) else bound


@dataclass(frozen=True)
class Slope(Condition):
    """A ladder of cuts that share a rule's points: ``low + step``, ``low + 2 * step``, and so on up to ``high``.

    Its test gives how many of the cuts a number has reached, and the rule's points count that many times. A slope
    that ``falls`` counts the cuts ``high - step`` down to ``low`` that a number has fallen to.
    """

    step: float
    low: float
    high: float
    falls: bool = False

    def __post_init__(self) -> None:
        step, low, high = self._decimals()
        if step <= 0 or high <= low:
            raise LadleError(
                f"The slope '{self}' needs a step above 0, and must run up to a higher number, or 'down to' a lower."
            )
        if (high - low) % step:
            raise LadleError(
                f"The step of '{self}' must divide its range exactly. Change the step or an end."
            )
        if high - low > MAX_STEPS * step:
            raise LadleError(
                f"The slope '{self}' is over the limit of {MAX_STEPS} steps. Take a larger step."
            )

    def _decimals(self) -> list[Fraction]:
        """The three numbers exactly as printed, so that the third step of 0.1 is the 0.3 that a reader would write."""
        return [Fraction(repr(float(number))) for number in (self.step, self.low, self.high)]

    @cached_property
    def cuts(self) -> tuple[float, ...]:
        step, low, high = self._decimals()
        return tuple(
            float(high - n * step if self.falls else low + n * step)
            for n in range(1, (high - low) // step + 1)
        )

    @property
    def ladder(self) -> list[Interval]:
        """Each cut as a plain condition. The slope's level is the number of them that hold."""
        if self.falls:
            return [Interval(self.column, high=cut, high_closed=True) for cut in self.cuts]
        return [Interval(self.column, low=cut) for cut in self.cuts]

    def test(self, column: Column) -> Test:
        reaches = operator.le if self.falls else operator.ge
        blank = np.uint8(sum(reaches(column.blank, cut) for cut in self.cuts))

        def level(values: Any) -> Any:
            # Comparing with every cut is 3 to 15 times as fast as a binary search, even at the most steps.
            reached = blank * (values != values)
            for cut in self.cuts:
                reached += reaches(values, cut)
            return reached

        return level

    def __str__(self) -> str:
        step, low, high = map(words.bound, (self.step, self.low, self.high))
        span = f"{high} down to {low}" if self.falls else f"{low} to {high}"
        return f"each {step} of {words.word(self.column)} from {span}"


@dataclass(frozen=True)
class OneOf(Condition):
    """The cell is one of ``values`` or, if ``negated``, is filled with anything else."""

    values: tuple[str, ...]
    negated: bool = False

    def test(self, column: Column) -> Test:
        passes = np.full(column.unseen + 2, self.negated)
        passes[[column.exact[value] for value in self.values]] = not self.negated
        passes[MISSING] = column.blank != MISSING and passes[int(column.blank)]
        return passes.__getitem__

    def __str__(self) -> str:
        name, values = words.word(self.column), ", ".join(map(words.word, self.values))
        if len(self.values) == 1:
            return f"{name} {'!=' if self.negated else '='} {values}"
        return f"{name} {'not in' if self.negated else 'in'} {{{values}}}"


@dataclass(frozen=True)
class IsMissing(Condition):
    negated: bool = False

    def test(self, column: Column) -> Test:
        if column.is_coded:
            return lambda codes: (codes == MISSING) != self.negated
        return lambda values: (values == values) == self.negated

    def __str__(self) -> str:
        return f"{words.word(self.column)} {'is not' if self.negated else 'is'} missing"


@dataclass(frozen=True)
class Contains(Condition):
    """A molecule, graph or sequence holds ``fragment`` from ``least`` to ``most`` times."""

    fragment: str
    least: int = 1
    most: int | None = None

    @property
    def subject(self) -> Subject:
        return self.column, self.fragment

    def test(self, column: Column) -> Test:
        most = math.inf if self.most is None else self.most
        return lambda counts: (counts >= self.least) & (counts <= most)

    def __str__(self) -> str:
        if self.most is None:
            amount = "" if self.least == 1 else f"at least {self.least} "
        elif self.least == 0:
            amount = f"at most {self.most} " if self.most else "no "
        else:
            amount = f"exactly {self.most} " if self.least == self.most else f"{self.least} to {self.most} "
        return f"{words.word(self.column)} contains {amount}{words.fragment(self.fragment)}"


def range_starts(conditions: Sequence[Condition], column: Column) -> dict[float, Interval]:
    """Where the points may change: each least value of a bin, in rising order, with the condition to reach it."""
    starts = [Interval(column.name)]
    for condition in (cut for own in conditions for cut in (own.ladder if isinstance(own, Slope) else [own])):
        if isinstance(condition, Interval):
            ends = (condition.low, condition.low_closed), (condition.high, not condition.high_closed)
            starts += [
                Interval(column.name, end, low_closed=closed) for end, closed in ends if end is not None
            ]
    return dict(sorted({start.limits(column)[0]: start for start in starts}.items()))
