"""Two classes: one signed score in whole points, as in logistic regression."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ladle.arrays import Array
from ladle.errors import check_number, require
from ladle.outcomes.classes import Classes, binomial_moments
from ladle.outcomes.outcome import Target, Tuning
from ladle.rules.formula import Formula
from ladle.rules.rule import Points, Rule
from ladle.rules.scale import POINTS_TO_DOUBLE, Scale
from ladle.rules.sums import Sums
from ladle.rules.words import word
from ladle.table.labels import Label
from ladle.text import plural


def check_lender(base: float, odds: float, pdo: float) -> None:
    for name, value, least in (("base", base, -1e6), ("odds", odds, 1e-6), ("pdo", pdo, 1)):
        check_number(name, value, least, 1e6)


@dataclass(frozen=True, kw_only=True)
class TwoClasses(Classes):
    """Two classes with one score: the positive class's lead. The raw score is the log odds of the less preferred.

    With a ``cut``, the positive class is predicted from that score on. On a lender's scale the score is the other
    class's lead, and ``lender`` has a base score, the odds at that score, and the points that double the odds. On
    a pocket card the odds are ``even`` at that total.
    """

    cut: int | None = None
    lender: tuple[float, ...] = ()
    pocket: float | None = None
    even: float = 0.0

    kind = "two classes"
    description = ""
    tuning = Tuning(0.0044, last_ridge=1.0, is_thorough=False)
    ratio_name = "odds ratio"

    @property
    def flagged(self) -> int:
        return 1 if self.positive is None else self.positive

    @property
    def score_labels(self) -> tuple[Label, ...]:
        return (self.classes[1 - self.flagged if self.lender else self.flagged],)

    @property
    def doubling(self) -> float:
        return self.lender[2] if self.lender else super().doubling

    @cached_property
    def scale(self) -> Scale:
        threshold = int(self.preference[0] != self.flagged) if self.cut is None else self.cut
        if self.pocket and self.cut is None:
            threshold = math.floor(self.even) + 1
        if not self.lender:
            return Scale(self.even, self.doubling, threshold)
        base, odds, pdo = self.lender
        return Scale(base - pdo * math.log2(odds), -pdo, threshold)

    def vector(self, points: Points) -> list[float]:
        return [sum(own if label in self.score_labels else -own for label, own in points.items())]

    def check_saved(self, start: Points) -> None:
        super().check_saved(start)
        require(abs(self.cut or 0) <= 10**9, "Its cut is out of range.")
        if self.lender:
            is_complete = len(self.lender) == 3 and self.cut is not None
            require(is_complete, "A scale needs a score, odds, their doubling and a cut.")
            check_lender(*self.lender)

    # The loss and the rounding

    moments = staticmethod(binomial_moments)

    def raw_score(self, mean: Array) -> Array:
        return np.asarray(np.log(mean / (1 - mean)))

    @property
    def _step(self) -> float:
        """What one point of the score adds to the raw score."""
        return math.log(2) / self.scale.doubling * (1 if self.flagged == self.preference[1] else -1)

    def points(self, raw: Array, noise: float) -> Points:
        lead = float(raw[0]) / self._step
        favoured = next(label for label in self.classes if (label in self.score_labels) == (lead > 0))
        return {favoured: max(round(abs(lead)), 1)}

    def raw(self, points: Points) -> Array:
        return np.asarray(np.array(self.vector(points)) * self._step)

    def as_ratio(self, raw: Array) -> Array:
        return np.asarray(np.exp(raw if self.flagged == self.preference[1] else -raw))

    def answered(self, target: Target, weight: Array, raw: Array) -> tuple[Array, Array, Self]:
        score, way = self.scale.origin + self.as_points(raw), self.scale.way
        # The cut is a whole score, and the first to be flagged.
        return self.predict(way * np.ceil(way * score)), self.chances(score), self

    def start(self, raw: Array, noise: float) -> Points:
        score = round(self.scale.origin + raw[0] / self._step)
        return {**dict.fromkeys(self.classes, 0), self.score_labels[0]: score}

    def in_pocket(self, point: float, origin: float) -> Self:
        outcome = super().in_pocket(point, origin)
        # An odd last digit keeps the even odds between two totals, so that none is a tie.
        return replace(outcome, even=round(math.floor(-origin / outcome._step * 50) / 50 + 0.01, 2))

    # Answers

    def predict(self, score: Array) -> Array:
        return np.asarray((1 - self.flagged) ^ self.scale.flags(score[0]))

    def prediction_formula(self) -> Formula:
        sides: list[Formula] = [("score", 0), self.scale.threshold]
        return "case", ("ge", *sides[:: self.scale.way]), ("class", self.flagged), ("class", 1 - self.flagged)

    def ties(self, score: Array) -> Array:
        return np.asarray((score[0] == self.even) & (self.cut is None))

    def chances(self, score: Array) -> Array:
        lead = (score - self.scale.origin) * (POINTS_TO_DOUBLE / self.scale.doubling)
        return super().chances(lead * (np.arange(2) == self.flagged)[:, None])

    def chance_formula(self, k: int) -> Formula:
        origin, doubling = self.scale.origin, self.scale.doubling
        lead = ("sub", ("score", 0), origin) if origin else ("score", 0)
        return "div", 1, ("add", 1, ("exp2", ("div", lead, -doubling if k == self.flagged else doubling)))

    # Wording

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        target, name, first = word(self.name), self.say(self.flagged), plural(sums.start[0], "point")
        if self.lender:
            base, odds, pdo = self.lender
            return [
                f"A score for {target}. Start at {first}. At {base:g} the odds against {name} are {odds:g} to 1, and "
                f"every {pdo:g} more double them. {self.decision}"
            ]
        how = ", and look up the total" if self.pocket else f"; every {POINTS_TO_DOUBLE} more double the odds"
        return [f"The chance that {target} is {name}. Start at {first}{how}. {self.decision}"]

    @property
    def decision(self) -> str:
        when = f"At {self.scale.threshold} or {'below' if self.lender else 'above'}"
        return f"{'Above 0' if when == 'At 1 or above' else when}, predict {self.say(self.flagged)}."

    @property
    def points_hint(self) -> str:
        return f"{super().points_hint} As on the card, a minus counts against {word(self.score_labels[0])}."

    @property
    def headings(self) -> tuple[str, str]:
        return "points", word(self.classes[self.flagged])

    def effect(self, rule: Rule) -> str:
        return f"{self.vector(rule.points)[0]:+.0f}"

    def signed(self, rule: Rule) -> Rule:
        (label,) = self.score_labels
        return replace(rule, points={label: self.vector(rule.points)[0]}, right=_rows_of_class(rule, label))

    def hits(self, rule: Rule) -> int | None:
        return _rows_of_class(rule, self.classes[self.flagged])

    def legend(self, sums: Sums) -> list[list[str]]:
        """A score for each doubling of the odds that the rules can reach, between chances of 1% and 99%."""
        if self.pocket:
            return self.pocket_legend(sums, {"chance": self.flagged})
        step, middle = self.doubling, self.scale.origin
        low, high = np.clip((sums.reach() - middle) / step, [-7, -1], [1, 7])
        scores = np.round(step * (round(middle / step) + np.arange(np.floor(low), np.ceil(high) + 1)))
        chances = self.chances(scores[None])[:, self.flagged]
        return [["score", *(f"{s:.0f}" for s in scores)], ["chance", *(f"{p:.0%}" for p in chances)]]

    def totals(self, start: Points, rules: Sequence[Rule], score: Array) -> Points:
        every = start, *(rule.points for rule in rules)
        return {label: float(sum(points.get(label, 0) for points in every)) for label in self.classes}


def _rows_of_class(rule: Rule, label: Label) -> int | None:
    """How many of the rule's training rows are of this class."""
    is_own = rule.label == label
    return rule.right if is_own or rule.rows is None or rule.right is None else rule.rows - rule.right
