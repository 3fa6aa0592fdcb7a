"""Conditions: each tests one column. A blank meets ``is missing``, and what its column's typical value meets."""

import datetime
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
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
            low = position(self.low, column, None if self.low_closed else math.inf)
        if self.high is not None:
            high = position(self.high, column, None if self.high_closed else -math.inf)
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


def position(bound: Bound, column: Column, toward: float | None = None) -> float:
    """A bound on the scale of ``Column.read``. For an open end, it is the next float ``toward`` the inside."""
    number = seconds(bound) if isinstance(bound, datetime.datetime) else bound
    number = column.exact[number] if isinstance(number, str) else number
    return number if toward is None else math.nextafter(number, toward)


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
    cuts: tuple[float, ...] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        # The numbers are taken exactly as printed, so that the third step of 0.1 is the 0.3 that a reader would write.
        ratios = [Decimal(repr(float(own))).as_integer_ratio() for own in (self.step, self.low, self.high)]
        parts = math.lcm(*(denominator for _, denominator in ratios))
        step, low, high = (numerator * parts // denominator for numerator, denominator in ratios)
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
        cuts = range(high - step, low - 1, -step) if self.falls else range(low + step, high + 1, step)
        object.__setattr__(self, "cuts", tuple(cut / parts for cut in cuts))

    @property
    def ladder(self) -> list[Interval]:
        """Each cut as a plain condition. The slope's level is the number of them that hold."""
        if self.falls:
            return [Interval(self.column, high=cut, high_closed=True) for cut in self.cuts]
        return [Interval(self.column, low=cut) for cut in self.cuts]

    def test(self, column: Column) -> Test:
        reaches, cuts = np.less_equal if self.falls else np.greater_equal, np.array(self.cuts)
        blank = reaches(column.blank, cuts).sum(dtype=np.uint8)

        def level(values: Any) -> Any:
            reached = blank * (values != values)
            if np.size(values) < 1000:  # for so few, the number of NumPy calls sets the time
                return reached + reaches.outer(values, cuts).sum(axis=-1, dtype=np.uint8)
            # Comparing with every cut is 3 to 15 times as fast as a binary search, even at the most steps.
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
