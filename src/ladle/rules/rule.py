"""A rule: a conjunction of conditions (LAD's pattern), with the points that it gives."""

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ladle.arrays import Array
from ladle.rules import words
from ladle.rules.conditions import Condition, Slope
from ladle.table.column import Column
from ladle.table.labels import Label

# The papers' weights are fractions. They are rounded to this many decimals, so that they can be summed exactly.
WEIGHT_DECIMALS = 6
# The points for each label, the largest first. A label is a class, or the name of an outcome that has no classes.
Points = Mapping[Label, float]


class Level(NamedTuple):
    """The mean and the standard deviation of a rule's level, over all the training rows."""

    mean: float
    deviation: float


@dataclass(frozen=True)
class Rule:
    """If all ``conditions`` hold, each label in ``points`` gains its points.

    A slope stands first among the conditions, and makes the points count once for each of its cuts that is reached.

    Attributes
    ----------
    is_factor : bool
        Whether the points multiply the prediction, as for a count.
    rows, right, mean : number or None
        The training rows that the rule covers; how many of them are of its class or had the event; and their mean
        outcome. In a decision list they are of the rows that reach the rule.
    level : (float, float) or None
        With a slope, the mean and the standard deviation of the number of steps that count in a training row.
    bases : int
        How many base rows led to the rule.
    number, member : int or None
        Its number in the model, which edits keep, and its member of an ensemble. Both count from 1.
    reason : str or None
        The user's wording for it.

    Examples
    --------
    >>> from ladle import LADClassifier
    >>> model = LADClassifier().fit({"age": range(20, 80)}, ["well"] * 40 + ["sick"] * 20).model_
    >>> rule = model.parse_rule("age >= 70 -> sick +12")
    >>> rule.premise, rule.points
    ('age >= 70', {'sick': 12})
    """

    conditions: tuple[Condition, ...]
    points: Points = field(default_factory=dict, hash=False)
    _: KW_ONLY
    is_factor: bool = False
    rows: int | None = field(default=None, compare=False)
    right: int | None = field(default=None, compare=False)
    mean: float | None = field(default=None, compare=False)
    level: Level | None = field(default=None, compare=False)
    bases: int = field(default=1, compare=False)
    number: int | None = field(default=None, compare=False)
    member: int | None = None
    reason: str | None = field(default=None, compare=False)

    @property
    def label(self) -> Label:
        """The label with the most points."""
        return next(iter(self.points))

    @property
    def weight(self) -> float:
        """The points of ``label``."""
        return self.points[self.label]

    @property
    def sign(self) -> int:
        """1 if the rule raises the score of ``label``, -1 if it lowers it, and otherwise 0."""
        neutral = 1 if self.is_factor else 0
        return (self.weight > neutral) - (self.weight < neutral)

    @cached_property
    def slope(self) -> Slope | None:
        """The slope among the conditions. A rule has at most one."""
        return next((condition for condition in self.conditions if isinstance(condition, Slope)), None)

    @cached_property
    def columns(self) -> list[str]:
        """The columns that it looks at, each once."""
        return [*dict.fromkeys(condition.column for condition in self.conditions)]

    @property
    def steps(self) -> int:
        """The most times that the points can count."""
        return len(slope.cuts) if (slope := self.slope) else 1

    def level_in(self, column: Column, values: Array) -> Any:
        """Its level at these values of one column, if its conditions on other columns hold."""
        return math.prod(own.test(column)(values) for own in self.conditions if own.column == column.name)

    def times(self, level: int) -> "Rule":
        """The rule with the points that it gives in all at this level."""
        points = {label: own**level if self.is_factor else own * level for label, own in self.points.items()}
        return self if level == 1 else replace(self, points=points)

    @property
    def name(self) -> str:
        """What the card calls the rule, such as ``R3``."""
        return f"R{self.number}"

    @property
    def premise(self) -> str:
        """The conditions as text, such as ``age >= 60 and smoker = yes``."""
        return " and ".join(map(str, self.conditions)) or "always"

    @property
    def conclusion(self) -> str:
        """The points as text, such as ``sick +12``."""

        def written(points: float) -> str:
            figure = np.format_float_positional(points, trim="-")
            return f"x{figure}" if self.is_factor else figure if points < 0 else f"+{figure.lstrip('-')}"

        return ", ".join(f"{words.word(label)} {written(points)}" for label, points in self.points.items())

    def __str__(self) -> str:
        return f"{self.premise} -> {self.conclusion}"


def largest_first(points: Points) -> Points:
    """The points that are not 0, in the order in which a rule keeps them."""
    return {
        label: points[label] for label in sorted(points, key=lambda label: -points[label]) if points[label]
    }
