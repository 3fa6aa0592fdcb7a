"""Links: from a row's score, ``start + fires @ points``, to its class and probabilities.

Points are summed as whole numbers, so that ties are ties in every language. Each link also gives its
arithmetic as a ``Formula``, which is all that exports and pages know of it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError
from ladle.rules.rule import Rule
from ladle.rules.words import quoted, word
from ladle.table.cells import spell
from ladle.table.labels import Label, Task
from ladle.text import plural

POINTS_TO_DOUBLE = 10

# A number, or an operator with its operands: ("score", output), ("class", index), ("add", *terms),
# ("sub", a, b), ("mul", a, b), ("div", a, b), ("exp2", a), ("ge", a, b), ("and", *tests), or
# ("case", test, value, test, value, ..., otherwise).
Formula = float | tuple[Any, ...]


@dataclass(frozen=True)
class Link(ABC):
    """Scores have shape (outputs, rows). Unless a link says otherwise, each class is an output.

    ``class_start`` has each class's starting points; ``preference`` and ``positive`` index ``classes``.
    """

    classes: tuple[Label, ...]
    rules: tuple[Rule, ...]
    class_start: tuple[float, ...]
    preference: tuple[int, ...]
    positive: int | None
    cut: int | None
    order: tuple[int, ...] = ()
    baseline: tuple[tuple[float, float], ...] = ()
    lender: tuple[float, ...] = ()

    # What a score is called, and how many whole units make 1 of a rule's weight.
    unit: ClassVar[str]
    scale: ClassVar[int] = 1
    task: ClassVar[Task] = "classes"
    # Whether points were fitted together, whether scores are log odds, and whether only the first rule to fire counts.
    is_fitted: ClassVar[bool] = False
    is_logistic: ClassVar[bool] = False
    first_only: ClassVar[bool] = False

    @property
    def doubling(self) -> float:
        """The points that double the odds or the hazard, where they do. Its sign is the way that risk rises."""
        return POINTS_TO_DOUBLE

    @cached_property
    def labels(self) -> list[int]:
        """The index of each rule's class."""
        return [self.classes.index(rule.label) for rule in self.rules]

    def class_units(self, rule: Rule) -> list[int]:
        points = rule.points
        return [round(points.get(label, 0) * self.scale) for label in self.classes]

    @cached_property
    def class_points(self) -> Array:
        """Whole units, in shape (rules, classes)."""
        return np.array([*map(self.class_units, self.rules)], np.int64).reshape(-1, len(self.classes))

    def outputs(self, by_class: Array) -> Array:
        """Points for each class, along the last axis, as points for each output."""
        return by_class

    @cached_property
    def start(self) -> list[int]:
        return [*self.outputs(np.array(self.class_start)).tolist()]

    @cached_property
    def points(self) -> list[list[int]]:
        return [*self.outputs(self.class_points).tolist()]

    @cached_property
    def divisors(self) -> list[int]:
        """What each output's sum is divided by."""
        return [self.scale] * len(self.start)

    def counting(self, fired: Iterable[Any]) -> Iterable[Any]:
        """For each rule, whether its points count, given whether it fires."""
        return fired

    def score(self, fired: Iterable[Any], n_rows: int) -> Array:
        """``fired`` has, for each rule, an array of booleans or one for all rows."""
        sums: list[Any] = list(self.start)
        for points, fires in zip(self.points, self.counting(fired), strict=True):
            for output, units in enumerate(points):
                if units:
                    sums[output] = sums[output] + fires * units
        score = np.empty((len(sums), n_rows))
        for output, (total, divisor) in enumerate(zip(sums, self.divisors, strict=True)):
            score[output] = total if divisor == 1 else total / divisor
        return score

    def winners(self, score: Array) -> Array:
        """The index of each row's class."""
        return leaders(score, self.preference)

    def ties(self, score: Array) -> Array:
        """Whether only the preference among classes decides each row."""
        return are_tied(score)

    @property
    def parts(self) -> tuple["Link", ...]:
        """The links that sum points. Formulas number their scores end to end, and then the ``derived_formulas``."""
        return (self,)

    def derived_formulas(self) -> list[Formula]:
        return []

    def lead_formula(self, k: int, j: int) -> Formula:
        return "ge", ("score", k), ("score", j)

    def winner_formula(self) -> Formula:
        *earlier, last = self.preference
        branches: list[Formula] = []
        for at, k in enumerate(earlier, 1):
            leads = (self.lead_formula(k, j) for j in self.preference[at:])
            branches += [("and", *leads), ("class", k)]
        return "case", *branches, ("class", last)

    @abstractmethod
    def proba(self, score: Array) -> Array:
        """Shape (rows, classes)."""

    @abstractmethod
    def proba_formula(self, k: int) -> Formula: ...

    @abstractmethod
    def sentences(self, target: str) -> list[str]:
        """How the rules add up to an answer."""

    def name(self, k: int) -> str:
        return quoted(spell(self.classes[k]))

    @property
    def decision(self) -> str:
        """A sentence on how the score decides."""
        names = [*map(self.name, self.preference)]
        ties = names[0] if len(names) == 2 else f"the first of {', '.join(names)}"
        return f"The highest score wins. Ties go to {ties}."

    @property
    def output_names(self) -> list[str]:
        return [*map(spell, self.classes)]

    @property
    def headings(self) -> tuple[str, str]:
        """Of the printout's columns for ``effect`` and for ``hits``."""
        return "then", "right"

    def effect(self, rule: Rule) -> str:
        return rule.conclusion

    def hits(self, rule: Rule) -> int | None:
        """The rule's training rows whose share the printout gives."""
        return rule.right

    def observed(self, rule: Rule) -> str:
        """What the printout says of the outcome in the rule's training rows."""
        return f"{hits / rule.rows:.0%}" if rule.rows and (hits := self.hits(rule)) is not None else "-"

    @property
    def titles(self) -> list[str]:
        """Of the columns of ``proba``."""
        return [f"p_{spell(label)}" for label in self.classes]

    def only_answer(self) -> str:
        """What is predicted where no rule fires."""
        return self.name(self.winners(self.score([False] * len(self.rules), 1))[0])

    def legend(self) -> list[list[str]]:
        """A small table that turns a score into a chance."""
        return []

    def usual_weight(self, label: Label) -> float:
        """For a typed rule that gives no points."""
        return 1

    def check(self, rule: Rule) -> None:
        """Refuse a rule that this link cannot add up."""
        if self.scale == 1 and not all(isinstance(points, int) for points in rule.points.values()):
            raise LadleError("Its points must be whole numbers.")
        if len(rule.frequencies or ()) != (len(self.classes) if self.first_only else 0):
            raise LadleError("Its frequencies do not fit the vote.")


class Softmax(Link):
    """Each class has its points, and a lead of ``POINTS_TO_DOUBLE`` doubles the odds."""

    unit = "points"
    is_fitted = is_logistic = True

    def proba(self, score: Array) -> Array:
        odds = np.exp2((score - score.max(axis=0)) / POINTS_TO_DOUBLE)
        return normalized(odds, leaders(score, self.preference))

    def proba_formula(self, k: int) -> Formula:
        leads = (("sub", ("score", j), ("score", k)) for j in range(len(self.classes)) if j != k)
        return "div", 1, ("add", 1, *(("exp2", ("div", lead, POINTS_TO_DOUBLE)) for lead in leads))

    def sentences(self, target: str) -> list[str]:
        starts = ", ".join(f"{self.name(k)} {self.start[k]}" for k in self.order or self.preference)
        return [
            f"Predicts {word(target)}. Starting points: {starts}.",
            f"A lead of {POINTS_TO_DOUBLE} points doubles the odds. {self.decision}",
        ]

    def usual_weight(self, label: Label) -> float:
        return POINTS_TO_DOUBLE


class Logit(Softmax):
    """Two classes have one signed score: how far the positive class leads."""

    @property
    def toward(self) -> int:
        return 1 if self.positive is None else self.positive

    @property
    def origin(self) -> float:
        """The score at even odds."""
        return 0.0

    def score_at(self, chance: float) -> float:
        return self.origin + self.doubling * math.log2(chance / (1 - chance))

    def score_of(self, proba: Array) -> Array:
        """The whole score that gives each row's probabilities."""
        logs = np.log2(proba.clip(1e-300))
        log_odds = logs[:, self.toward] - logs[:, 1 - self.toward]
        return np.asarray(np.round(self.origin + self.doubling * log_odds), np.int64)

    def chance(self, score: float) -> float:
        return float(1 / (1 + 2 ** min((self.origin - score) / self.doubling, 500)))

    @property
    def threshold(self) -> int:
        """The score from which the positive class is predicted."""
        return int(self.preference[0] != self.toward) if self.cut is None else self.cut

    def outputs(self, by_class: Array) -> Array:
        lead = by_class[..., [self.toward]] - by_class[..., [1 - self.toward]]
        return np.asarray(lead if self.doubling > 0 else -lead)

    def winners(self, score: Array) -> Array:
        flagged = score[0] >= self.threshold if self.doubling > 0 else score[0] <= self.threshold
        return np.asarray((1 - self.toward) ^ flagged)

    def ties(self, score: Array) -> Array:
        return np.asarray((score[0] == 0) & (self.cut is None))

    def winner_formula(self) -> Formula:
        sides: list[Formula] = [("score", 0), self.threshold]
        flagged = "ge", *(sides if self.doubling > 0 else sides[::-1])
        return "case", flagged, ("class", self.toward), ("class", 1 - self.toward)

    def proba(self, score: Array) -> Array:
        lead = (score - self.origin) * (POINTS_TO_DOUBLE / self.doubling)
        return super().proba(lead * (np.arange(2) == self.toward)[:, None])

    def proba_formula(self, k: int) -> Formula:
        lead = ("sub", ("score", 0), self.origin) if self.origin else ("score", 0)
        return (
            "div",
            1,
            ("add", 1, ("exp2", ("div", lead, -self.doubling if k == self.toward else self.doubling))),
        )

    def sentences(self, target: str) -> list[str]:
        name, start = self.name(self.toward), plural(self.start[0], "point")
        return [
            f"The chance that {word(target)} is {name}. Start at {start}; every {POINTS_TO_DOUBLE} more double "
            f"the odds. {self.decision}"
        ]

    @property
    def decision(self) -> str:
        when = "Above 0" if self.threshold == 1 else f"At {self.threshold} or above"
        return f"{when}, predict {self.name(self.toward)}."

    @property
    def output_names(self) -> list[str]:
        return [spell(self.classes[self.toward])]

    @property
    def headings(self) -> tuple[str, str]:
        return "points", word(self.classes[self.toward])

    def effect(self, rule: Rule) -> str:
        return f"{self.outputs(np.array(self.class_units(rule)))[0]:+d}"

    def hits(self, rule: Rule) -> int | None:
        if rule.label == self.classes[self.toward] or rule.rows is None or rule.right is None:
            return rule.right
        return rule.rows - rule.right

    def legend(self) -> list[list[str]]:
        """Doublings of the odds over the scores that the rules can reach, between chances of 1% and 99%."""
        points, step, middle = np.ravel(self.points), abs(self.doubling), self.origin
        reach = self.start[0] + np.array([points[points < 0].sum(), points[points > 0].sum()])
        low, high = np.clip((reach - middle) / step, [-7, -1], [1, 7])
        scores = np.round(step * (round(middle / step) + np.arange(np.floor(low), np.ceil(high) + 1)))
        proba = self.proba(scores[None])[:, self.toward]
        return [["score", *(f"{s:.0f}" for s in scores)], ["chance", *(f"{p:.0%}" for p in proba)]]


class Scorecard(Logit):
    """A lender's scale, on which more points are better. ``lender`` has a score, the odds at it, and their doubling."""

    @property
    def doubling(self) -> float:
        return -self.lender[2]

    @property
    def origin(self) -> float:
        return self.lender[0] - self.lender[2] * math.log2(self.lender[1])

    def sentences(self, target: str) -> list[str]:
        base, odds, pdo = self.lender
        return [
            f"A score for {word(target)}. Start at {plural(self.start[0], 'point')}. At {base:g} the odds against "
            f"{self.name(self.toward)} are {odds:g} to 1, and every {pdo:g} more double them. {self.decision}"
        ]

    @property
    def decision(self) -> str:
        return f"At {self.threshold} or below, predict {self.name(self.toward)}."

    @property
    def output_names(self) -> list[str]:
        return [spell(self.classes[1 - self.toward])]

    def usual_weight(self, label: Label) -> float:
        return round(self.lender[2])


def leaders(score: Array, preference: Sequence[int] | Array) -> Array:
    """The class with the highest score in each row; of tied classes, the preferred."""
    order = np.asarray(preference)
    if len(score) == 2:  # argmax down two rows is slow
        return np.asarray(order[0] ^ (score[order[1]] > score[order[0]]))
    return np.asarray(order[score[order].argmax(axis=0)])


def are_tied(score: Array) -> Array:
    """Whether several classes have each row's highest score."""
    return np.asarray((score == score.max(axis=0)).sum(axis=0) > 1)


def normalized(odds: Array, winners: Array) -> Array:
    """Probabilities of shape (rows, classes). A tied winner gains 1e-9, so that argmax agrees with it."""
    odds = odds + (odds.sum(axis=0) == 0)
    tied = np.flatnonzero(are_tied(odds))
    odds[winners[tied], tied] *= 1 + 1e-9
    return np.ascontiguousarray((odds / odds.sum(axis=0)).T)
