"""Links for outcomes that are measured: a number, a count, and a time to an event.

Each has one score, and one class in name only, to which its rules give signed points.
"""

import math
from decimal import Decimal
from functools import cached_property
from typing import ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError
from ladle.model.links import POINTS_TO_DOUBLE, Formula, Link
from ladle.rules.rule import Rule
from ladle.rules.words import word
from ladle.table.cells import spell
from ladle.table.labels import Label, Task
from ladle.table.profile import roundest


def grouped(number: float, sign: str = "") -> str:
    """With separators of thousands."""
    return f"{number:{sign},.12g}"


def cumulative_hazard(ranks: Array, events: Array, risks: Array) -> Array:
    """Breslow's estimate at each distinct time, given the rank of each row's, and its weighted event and risk."""
    at_risk = np.bincount(ranks, risks)[::-1].cumsum()[::-1]
    return np.asarray((np.bincount(ranks, events) / np.maximum(at_risk, 1e-300)).cumsum())


def baseline_of(times: Array, events: Array, risks: Array) -> tuple[tuple[float, float], ...]:
    """The cumulative hazard at up to 500 round times, none of which is one person's."""
    distinct, ranks = np.unique(times, return_inverse=True)
    step = roundest(distinct[-1] / 500, distinct[-1] / 150) or 1.0
    step = max(step, 1.0) if (distinct % 1 == 0).all() else step
    grid = np.array([float(f"{step * n:.12g}") for n in range(math.ceil(distinct[-1] / step) + 1)])
    hazard = np.append(0, cumulative_hazard(ranks, events, risks))[distinct.searchsorted(grid, "right")]
    bends = np.r_[True, (np.diff(hazard)[1:] > 0) | (np.diff(hazard)[:-1] > 0), True][: len(grid)]
    return tuple(
        (time, float(f"{value:.6g}")) for time, value in zip(grid[bends].tolist(), hazard[bends], strict=True)
    )


class Identity(Link):
    """The score is the number itself."""

    task: ClassVar[Task] = "number"
    unit = "prediction"
    is_fitted = True

    @cached_property
    def whole(self) -> int:
        """How many whole units make 1."""
        figures = (
            Decimal(repr(float(n))).normalize() for n in (*self.class_start, *(r.weight for r in self.rules))
        )
        return int(10 ** max(0, *(-int(figure.as_tuple().exponent) for figure in figures)))

    def units(self, figure: float) -> int:
        return round(figure * self.whole)

    def class_units(self, rule: Rule) -> list[int]:
        return [self.units(rule.weight)]

    @cached_property
    def start(self) -> list[int]:
        return [self.units(self.class_start[0])]

    @cached_property
    def divisors(self) -> list[int]:
        return [self.whole]

    def winners(self, score: Array) -> Array:
        """The prediction itself."""
        return np.asarray(score[0])

    def winner_formula(self) -> Formula:
        return "score", 0

    @property
    def titles(self) -> list[str]:
        return []

    def proba(self, score: Array) -> Array:
        return np.zeros((score.shape[1], 0))

    def proba_formula(self, k: int) -> Formula:
        raise IndexError(k)

    def sentences(self, target: str) -> list[str]:
        return [
            f"Predicts {word(target)}. Start at {grouped(self.class_start[0])}, and add each rule that holds."
        ]

    def only_answer(self) -> str:
        return grouped(self.class_start[0])

    @property
    def headings(self) -> tuple[str, str]:
        return "adds", "mean"

    def effect(self, rule: Rule) -> str:
        return grouped(rule.weight, "+")

    def observed(self, rule: Rule) -> str:
        return "-" if rule.mean is None else grouped(rule.mean)

    def usual_weight(self, label: Label) -> float:
        raise LadleError(
            f"Say what the rule adds, as in: -> {Rule((), label, 2, is_factor=self.task == 'count').conclusion}"
        )

    def check(self, rule: Rule) -> None:
        if rule.others or rule.frequencies or rule.is_factor != (self.task == "count"):
            raise LadleError(
                "A count's rules give factors, such as x1.5, and other models' rules give points."
            )


class Log(Identity):
    """Rules give factors of a rate, and the score is the logarithm of their product, to base 2."""

    task: ClassVar[Task] = "count"
    unit = "log₂ of the rate"
    whole = 10**12

    def units(self, figure: float) -> int:
        return round(math.log2(figure) * self.whole)

    def winners(self, score: Array) -> Array:
        return np.asarray(np.exp2(score[0]))

    def winner_formula(self) -> Formula:
        return "exp2", ("score", 0)

    def sentences(self, target: str) -> list[str]:
        start = grouped(self.class_start[0])
        return [
            f"The expected count of {word(target)}. Start at {start}, and multiply by each rule that holds."
        ]

    @property
    def headings(self) -> tuple[str, str]:
        return "times", "mean"

    def effect(self, rule: Rule) -> str:
        return f"x{spell(rule.weight)}"


class Hazard(Identity):
    """Cox's model in whole points. ``baseline`` has times, and the cumulative hazard by each at a score of 0."""

    task: ClassVar[Task] = "time"
    unit = "points"

    @cached_property
    def times(self) -> list[float]:
        """A few round times within the follow-up."""
        end = self.baseline[-1][0]
        return sorted(
            {roundest(end * low, end * high) for low, high in ((0.1, 0.25), (0.3, 0.5), (0.55, 0.85))}
        )

    def hazard(self, times: Array | list[float]) -> Array:
        """NaN past the follow-up, of which nothing is known."""
        known, hazard = np.transpose(self.baseline)
        return np.asarray(np.interp(times, known, hazard, left=0, right=np.nan))

    def survival(self, score: Array, times: Array | list[float]) -> Array:
        return np.asarray(np.exp(-np.outer(np.exp2(score[0] / POINTS_TO_DOUBLE), self.hazard(times))))

    @property
    def titles(self) -> list[str]:
        return [f"event_free_{spell(time)}" for time in self.times]

    def proba(self, score: Array) -> Array:
        return self.survival(score, self.times)

    def proba_formula(self, k: int) -> Formula:
        risk = "exp2", ("div", ("score", 0), POINTS_TO_DOUBLE)
        return "exp2", ("mul", risk, -float(self.hazard(self.times)[k]) / math.log(2))

    def sentences(self, target: str) -> list[str]:
        return [
            f"The time to the event, in the unit of {word(target)}. Start at 0 points; every {POINTS_TO_DOUBLE} more "
            "double the hazard. The table gives the chance of being free of the event."
        ]

    @property
    def headings(self) -> tuple[str, str]:
        return "points", "events"

    def observed(self, rule: Rule) -> str:
        return Link.observed(self, rule)

    def legend(self) -> list[list[str]]:
        points = np.ravel(self.points)
        low, high = np.clip([points[points < 0].sum(), points[points > 0].sum()], -50, 50) / POINTS_TO_DOUBLE
        scores = POINTS_TO_DOUBLE * np.arange(np.floor(low), np.ceil(high) + 1)
        chances = zip(self.times, self.proba(scores[None]).T, strict=True)
        rows = ([f"at {grouped(time)}", *(f"{chance:.0%}" for chance in row)] for time, row in chances)
        return [["score", *(f"{score:.0f}" for score in scores)], *rows]

    def usual_weight(self, label: Label) -> float:
        return POINTS_TO_DOUBLE

    def check(self, rule: Rule) -> None:
        super().check(rule)
        Link.check(self, rule)
