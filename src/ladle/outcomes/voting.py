"""``Voting``: what every link for classes shares. Each class has a score, and the highest wins."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError
from ladle.rules.conditions import Condition
from ladle.rules.formula import Formula
from ladle.rules.link import Link, written_term
from ladle.rules.rule import WEIGHT_DECIMALS, Points, Rule, largest_first
from ladle.rules.words import Phrase, quoted, word
from ladle.table.cells import spell
from ladle.table.labels import Label, find_label

MAX_WEIGHT = 10**6


@dataclass(frozen=True, kw_only=True)
class Voting(Link):
    """``classes`` are sorted. A tie goes to the first in ``preference``; ``order`` lists ordered classes."""

    name: str
    classes: tuple[bool | int | float | str, ...] = ()
    label_dtype: str = field(default="object", compare=False)
    preference: tuple[int, ...] = ()
    order: tuple[int, ...] = field(default=(), compare=False)
    positive: int | None = None

    unit = "points"
    points_prompt = "Points"
    sides = "For", "Against"

    @classmethod
    def like(cls, other: Link, **more: Any) -> Self:
        """This link, for the classes of another."""
        return cls(**{f.name: getattr(other, f.name) for f in fields(Voting)}, **more)

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.classes

    @cached_property
    def typed_classes(self) -> Array:
        return np.array(self.classes, self.label_dtype)

    def lean(self, rule: Rule) -> int:
        if self.positive is None:
            return 0
        return rule.sign if rule.label == self.classes[self.positive] else -rule.sign

    def lead_formula(self, k: int, j: int) -> Formula:
        """Whether class k is level with class j or ahead of it."""
        return "ge", ("score", k), ("score", j)

    def prediction_formula(self) -> Formula:
        *earlier, last = self.preference
        branches: list[Formula] = []
        for at, k in enumerate(earlier, 1):
            branches += [("and", *(self.lead_formula(k, j) for j in self.preference[at:])), ("class", k)]
        return "case", *branches, ("class", last)

    @abstractmethod
    def chance_formula(self, k: int) -> Formula: ...

    def chance_formulas(self) -> dict[str, Formula]:
        return {f"p_{spell(label)}": self.chance_formula(k) for k, label in enumerate(self.classes)}

    def predict(self, score: Array) -> Array:
        order = np.array(self.preference)
        if len(score) == 2:  # argmax down two rows is slow
            return np.asarray(order[0] ^ (score[order[1]] > score[order[0]]))
        return np.asarray(order[score[order].argmax(axis=0)])

    def chances(self, score: Array) -> Array:
        return normalized(score, self.predict(score))

    def ties(self, score: Array) -> Array:
        return _are_tied(score)

    def answers(self, predicted: Array) -> Array:
        return np.asarray(self.typed_classes[predicted])

    def read_rule(self, conditions: tuple[Condition, ...], conclusion: Phrase | None) -> tuple[Rule, bool]:
        """The conclusion is a class, or classes with their points: ``insect +30, invertebrate +12``."""
        if conclusion is None:
            raise LadleError("A rule needs one '->', as in: age >= 60 -> die")
        parts = conclusion.split(",")
        if not all(part.has_points for part in parts):
            return Rule(conditions, {self._label(conclusion): 1}), False
        points = dict(map(self._points, parts))
        if len(points) < len(parts) or (len(points) == len(self.classes) == 2 and not self.first_only):
            raise LadleError("A rule names a class once, and with two classes only one of them.")
        return Rule(conditions, largest_first(points)), True

    def _label(self, phrase: Phrase) -> Label:
        return self.classes[find_label(phrase.text, self.classes, "for this rule")]

    def _points(self, phrase: Phrase) -> tuple[Label, float]:
        label, points = self._label(phrase[:-1]), round(float(phrase.words[-1]), WEIGHT_DECIMALS)
        # With two classes, the printout shows points for the other class with a minus.
        if points < 0 and len(self.classes) == 2:
            label, points = self.classes[1 - self.classes.index(label)], -points
        if not 0 < (abs(points) if self.is_fitted else points) <= MAX_WEIGHT:
            allowed = "other than 0" if self.is_fitted else "above 0"
            raise LadleError(f"A rule's points must be {allowed}, and at most {MAX_WEIGHT:,} in size.")
        return label, int(points) if points.is_integer() else points

    def say(self, predicted: Any) -> str:
        return quoted(spell(self.classes[predicted]))

    @property
    def decision(self) -> str:
        names = [*map(self.say, self.preference)]
        ties = names[0] if len(names) == 2 else f"the first of {', '.join(names)}"
        return f"The highest score wins. Ties go to {ties}."

    @property
    def headings(self) -> tuple[str, str]:
        return "then", "right"

    def effect(self, rule: Rule) -> str:
        return rule.conclusion

    def hits(self, rule: Rule) -> int | None:
        """A rule that only takes points away is right on the rows that are not of its class.

        A slope fires for most rows of every class, so no share of them says how good it is.
        """
        if rule.slope or rule.rows is None or rule.right is None:
            return None
        return rule.right if rule.sign > 0 else rule.rows - rule.right

    @property
    def chance_names(self) -> Mapping[Label, str]:
        caution = "" if self.is_fitted else " (uncalibrated)"
        return {label: f"Chance of {spell(label)}{caution}" for label in self.classes}

    def headline(self, answer: Any, chances: Mapping[Label, float]) -> str:
        return f"{word(answer)} ({', '.join(f'{word(label)} {p:.0%}' for label, p in chances.items())})"

    def main_figure(self, score: Array, answer: Any) -> tuple[str, str, Array]:
        k = self.classes.index(answer) if self.positive is None else self.positive
        return "The c" + self.chance_names[self.classes[k]][1:], ".1%", self.chances(score)[:, k]

    def agrees(self, rule: Rule, answer: Any) -> bool:
        if rule.sign < 0:  # taking points away helps the classes that lose none
            return answer not in rule.points
        return rule.points.get(answer, 0) > 0 if self.is_fitted else bool(answer == rule.label)

    def workings(
        self, start: Points, fired: Sequence[tuple[Rule, int]], totals: Points
    ) -> Iterator[tuple[str, str]]:
        vectors = map(self.vector, (totals, start, *(rule.points for rule, _ in fired)))
        for label, (total, first, *terms) in zip(self.score_labels, zip(*vectors, strict=True), strict=True):
            steps = "".join(
                written_term(f"{term:+g}", *own) for term, own in zip(terms, fired, strict=True) if term
            )
            yield word(label), f"{first:g} to start{steps} = {total:g}" if start else f"{total:g}"


def _are_tied(score: Array) -> Array:
    """Whether several classes have each row's highest score."""
    return np.asarray((score == score.max(axis=0)).sum(axis=0) > 1)


def normalized(odds: Array, predicted: Array) -> Array:
    """Probabilities of shape (rows, classes). The winner of a tie gains 1e-9, so that argmax agrees with it."""
    odds = odds + (odds.sum(axis=0) == 0)
    tied = np.flatnonzero(_are_tied(odds))
    odds[predicted[tied], tied] *= 1 + 1e-9
    return np.ascontiguousarray((odds / odds.sum(axis=0)).T)
