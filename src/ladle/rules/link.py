"""``Link``: how a rule's points become scores, how scores become answers, and the words for both.

Each outcome is its own link. The papers' votes and the balanced ensemble are further links for classes.
"""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, ClassVar

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError
from ladle.numerals import ALL_DIGITS, grouped
from ladle.rules.conditions import Condition
from ladle.rules.formula import Formula, evaluated
from ladle.rules.rule import Points, Rule
from ladle.rules.scale import POINTS_TO_DOUBLE, Scale
from ladle.rules.sums import Sums
from ladle.rules.words import Phrase, word
from ladle.table.cells import spell
from ladle.table.labels import Label, find_label

_FIGURE = re.compile(r"([x*\xd7]?)([+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?)")


class Link(ABC):
    """The defaults suit one score that is itself the prediction. A ``score`` has shape (scores, rows).

    ``positive``, ``order`` and ``predict`` index the ``classes``, if there are any.
    """

    name: str  # of the target column
    classes: tuple[Label, ...] = ()
    order: tuple[int, ...] = ()
    preference: tuple[int, ...] = ()
    positive: int | None = None
    cut: int | None = None
    lender: tuple[float, ...] = ()
    pocket: float | None = None  # on a pocket card, the points that double the odds or the hazard

    # Whether the points were fitted together, and whether only the first rule that fires counts.
    is_fitted: ClassVar[bool] = True
    first_only: ClassVar[bool] = False
    # Whether rules give factors, and whether their points are whole numbers.
    multiplies: ClassVar[bool] = False
    is_whole: ClassVar[bool] = False

    # From points to scores

    @property
    def labels(self) -> tuple[Label, ...]:
        """What a rule can give points to."""
        return (self.name,)

    @property
    def score_labels(self) -> tuple[Label, ...]:
        """The label that each score is for."""
        return self.labels

    @property
    def scale(self) -> Scale | None:
        """The scale of the score, if it has a cut that decides who is flagged."""
        return None

    @property
    def exposed_by(self) -> str | None:
        """The column by which a prediction is multiplied, if any."""
        return None

    @property
    def doubling(self) -> float:
        return self.pocket or POINTS_TO_DOUBLE

    @property
    def point(self) -> float:
        """What one point adds to the logarithm of the odds or the hazard."""
        return math.log(2) / self.doubling

    def vector(self, points: Points) -> list[float]:
        """What the points add to each score."""
        return [points.get(label, 0) for label in self.score_labels]

    def divisor(self, vectors: list[list[float]]) -> int:
        """A power of ten that makes every figure a whole number."""
        figures = (Decimal(repr(float(figure))).normalize() for vector in vectors for figure in vector)
        return int(10 ** max(0, *(-int(figure.as_tuple().exponent) for figure in figures)))

    def sums(self, start: Points, rules: Sequence[Rule]) -> Sums:
        vectors = [self.vector(start), *(self.vector(rule.points) for rule in rules)]
        divisor = 1 if self.is_whole else self.divisor(vectors)
        first, *points = ([round(figure * divisor) for figure in vector] for vector in vectors)
        return Sums(first, points, [divisor] * len(first), [rule.steps for rule in rules], self.first_only)

    def lean(self, rule: Rule) -> int:
        """1 if the rule raises the outcome or the chance of the positive class, and -1 if it lowers it."""
        return rule.sign

    # From scores to answers

    def prediction_formula(self) -> Formula:
        return "score", 0

    def chance_formulas(self) -> dict[str, Formula]:
        """The chances that go with a prediction, by the name of their column."""
        return {}

    def derived_formulas(self) -> list[Formula]:
        """Further scores, computed from the sums and numbered after them."""
        return []

    def predict(self, score: Array) -> Array:
        return evaluated(self.prediction_formula(), score=score.__getitem__)

    def chances(self, score: Array) -> Array:
        """Shape (rows, chances)."""
        found = [evaluated(formula, score=score.__getitem__) for formula in self.chance_formulas().values()]
        return np.reshape(found, (len(found), score.shape[1])).T

    def ties(self, score: Array) -> Array:
        """Whether a tie had to be broken for each row."""
        return np.zeros(score.shape[1], bool)

    def survival(self, score: Array, times: Array) -> Array:
        """The chance of being free of the event, in shape (rows, times)."""
        raise LadleError("predict_survival needs a model of times to an event.")

    def median(self, score: Array) -> Array:
        """The time by which each row has an even chance of the event."""
        raise LadleError("predict_median needs a model of times to an event.")

    def answers(self, predicted: Array) -> Array:
        """Predictions as the user gets them."""
        return predicted

    def printed(self, score: Array) -> Array:
        """The scores as a reader of the printout would work them out."""
        if self.multiplies:
            return self.predict(score)[None]
        return score.astype(np.int64) if self.is_whole and self.is_fitted else score

    # Typed rules

    def read_rule(self, conditions: tuple[Condition, ...], conclusion: Phrase | None) -> tuple[Rule, bool]:
        """The rule, and whether its text gave points. The label may be left out, as may the whole conclusion."""
        conclusion = conclusion or Phrase([])
        figure = _FIGURE.fullmatch(conclusion.words[-1]) if conclusion.words else None
        if (named := conclusion[:-1] if figure else conclusion).words:
            find_label(named.text, self.labels, "for this rule")
        weight, is_factor = (float(figure[2]), bool(figure[1])) if figure else (0.0, False)
        if not math.fabs(weight) < 1e15 or (is_factor and weight <= 0):
            raise LadleError("A rule's points must be a number below 1e15, and a factor must be above 0.")
        points = {self.score_labels[0]: int(weight) if weight.is_integer() else weight}
        return Rule(conditions, points, is_factor=is_factor), bool(figure)

    def usual_weight(self, label: Label, rules: Sequence[Rule]) -> float | None:
        """The points of a typed rule that gives none, or None if it must give them."""
        return None

    def check(self, rule: Rule) -> None:
        """Refuse a rule that this link cannot add up."""
        if rule.is_factor != self.multiplies:
            raise LadleError(
                f"This model's rules give {'factors, such as x1.5' if self.multiplies else 'points'}."
            )
        if self.is_whole and not all(isinstance(points, int) for points in rule.points.values()):
            raise LadleError("Its points must be whole numbers.")

    # Wording

    # What a score is called, what a form calls a rule's points, and the two sides of an explanation.
    unit: ClassVar[str] = "prediction"
    points_prompt: ClassVar[str] = "It adds"
    sides: ClassVar[tuple[str, str]] = "Up", "Down"

    @abstractmethod
    def sentences(self, start: Points, sums: Sums) -> list[str]:
        """How the rules add up to an answer."""

    @property
    def decision(self) -> str:
        """A sentence on how the scores decide among the classes."""
        return ""

    @property
    def points_hint(self) -> str:
        """What someone who types a rule should know of its points."""
        return ""

    @property
    def headings(self) -> tuple[str, str]:
        """The printout's headings over ``effect`` and over ``observed``."""
        return "times" if self.multiplies else "adds", "mean"

    def effect(self, rule: Rule) -> str:
        return f"x{spell(rule.weight)}" if self.multiplies else grouped(rule.weight, "+")

    def signed(self, rule: Rule) -> Rule:
        """The same rule, with its points written as the card shows them."""
        return rule

    def hits(self, rule: Rule) -> int | None:
        """How many of the rule's training rows had the outcome in the heading, if the printout gives their share."""
        return rule.right

    def observed(self, rule: Rule) -> str:
        """What the printout says of the outcome in the rule's training rows."""
        if rule.rows and (hits := self.hits(rule)) is not None:
            return f"{hits / rule.rows:.0%}"
        return "-" if rule.mean is None else grouped(rule.mean)

    def legend(self, sums: Sums) -> list[list[str]]:
        """A small table that turns a score into a chance."""
        return []

    @property
    def digits(self) -> int:
        """The significant digits of a prediction. A sum is exact, and a product has more than it needs."""
        return 6 if self.multiplies else ALL_DIGITS

    def figure(self, number: float) -> str:
        """A total or a prediction, as text."""
        return grouped(number, digits=self.digits)

    def pocket_legend(self, sums: Sums, names: Mapping[str, int]) -> list[list[str]]:
        """The chances at every possible total, in blocks that fit a narrow page. ``names`` has each one's index."""
        low, high = sums.reach()
        totals = np.arange(low, high + 1)
        chances = self.chances(totals[None].astype(float))
        rows = {
            "total": [*map(str, totals)],
            **{name: [*map(percent, chances[:, k])] for name, k in names.items()},
        }
        width = math.ceil(len(totals) / math.ceil(len(totals) / 13))
        starts = range(0, len(totals), width)
        return [
            [name, *(cells + [""] * width)[at : at + width]] for at in starts for name, cells in rows.items()
        ]

    def say(self, predicted: Any) -> str:
        """One of ``predict``'s values, as text."""
        return self.figure(predicted)

    @property
    def chance_names(self) -> Mapping[Label, str]:
        """The key of each of the ``chances`` in an explanation, and its caption on a page."""
        return {title: title for title in self.chance_formulas()}

    def headline(self, answer: Any, chances: Mapping[Label, float]) -> str:
        return self.say(answer)

    def main_figure(self, score: Array, answer: Any) -> tuple[str, str, Array]:
        """What a page shows first for a case with this answer: a heading, a format, and the figure at each score.

        Without a format, ``figure`` writes it.
        """
        return f"Predicted {self.name}", "", self.predict(score)

    def agrees(self, rule: Rule, answer: Any) -> bool:
        """Whether an explanation lists the rule on the first of its ``sides``."""
        return rule.sign > 0

    def totals(self, start: Points, rules: Sequence[Rule], score: Array) -> Points:
        """Each label's total for one row, whose ``score`` has shape (scores, 1).

        ``rules`` are those that count for the row, each with the points that it gives at its level there.
        """
        return dict(zip(self.score_labels, self.printed(score)[:, 0].tolist(), strict=True))

    def workings(
        self, start: Points, fired: Sequence[tuple[Rule, int]], totals: Points
    ) -> Iterator[tuple[str, str]]:
        """For each score, its name and the sum written out. ``fired`` has each rule that counts, with its level."""
        (label,) = self.labels
        terms = "".join(written_term(self.effect(rule), rule, level) for rule, level in fired)
        yield word(label), f"{grouped(start[label])} to start{terms} = {self.figure(totals[label])}"


def written_term(effect: str, rule: Rule, level: int) -> str:
    """An effect such as "+3" or "x1.2" as part of a sum: " + 3" or, at 4 steps of a slope, " + 4 x 3" or " x 1.2^4"."""
    sign, figure = effect[0], effect[1:]
    if rule.slope:
        figure = f"{figure}^{level}" if rule.is_factor else f"{level} x {figure}"
    return f" {sign} {figure}"


def percent(chance: float) -> str:
    return "<1%" if chance < 0.005 else ">99%" if chance > 0.995 else f"{chance:.0%}"
