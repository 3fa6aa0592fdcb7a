"""A rule: a conjunction of conditions (LAD's pattern), with the points that it gives."""

from dataclasses import dataclass, field

import numpy as np

from ladle.rules import words
from ladle.rules.conditions import Condition
from ladle.table.labels import Label

# The papers' weights are fractions, rounded at fit to this many decimals, and summed exactly.
WEIGHT_DECIMALS = 6


@dataclass(frozen=True)
class Rule:
    """If all ``conditions`` hold, class ``label`` gains ``weight`` points, and each of ``others`` its own.

    ``rows`` counts the training rows that the rule covers and ``right`` those of class ``label``; both are
    None for a rule that has not met data. ``bases`` is how many base rows led to it. In a decision
    list the counts are of rows that reach the rule, and ``frequencies`` are its class probabilities.
    A model gives each rule a ``number``, which it keeps through edits.

    For a number or a time the points have a sign, and for a count ``weight`` ``is_factor``. ``mean`` is that of the
    outcome in the rule's rows, and ``right`` counts their events. ``reason`` is the user's wording for it.

    Examples
    --------
    >>> from ladle import LADClassifier
    >>> model = LADClassifier().fit({"age": range(20, 80)}, ["well"] * 40 + ["sick"] * 20).model_
    >>> rule = model.parse_rule("age >= 70 -> sick +12")
    >>> rule.premise, rule.points
    ('age >= 70', {'sick': 12})
    """

    conditions: tuple[Condition, ...]
    label: Label
    weight: float = 1
    rows: int | None = field(default=None, compare=False)
    right: int | None = field(default=None, compare=False)
    bases: int = field(default=1, compare=False)
    frequencies: tuple[float, ...] | None = field(default=None, compare=False)
    others: tuple[tuple[Label, float], ...] = ()
    number: int | None = field(default=None, compare=False)
    mean: float | None = field(default=None, compare=False)
    is_factor: bool = False
    reason: str | None = field(default=None, compare=False)
    member: int | None = None  # of an ensemble, counting from 1

    @property
    def sign(self) -> int:
        """Which way it moves its class's score."""
        return (self.weight > self.is_factor) - (self.weight < self.is_factor)

    @property
    def name(self) -> str:
        return f"R{self.number}"

    @property
    def points(self) -> dict[Label, float]:
        """The points for each class that the rule favours, the largest first."""
        return {self.label: self.weight, **dict(self.others)}

    @property
    def premise(self) -> str:
        return " and ".join(map(str, self.conditions)) or "always"

    @property
    def conclusion(self) -> str:
        def written(points: float) -> str:
            figure = np.format_float_positional(points, trim="-")
            return f"x{figure}" if self.is_factor else figure if points < 0 else f"+{figure.lstrip('-')}"

        return ", ".join(f"{words.word(label)} {written(points)}" for label, points in self.points.items())

    def __str__(self) -> str:
        return f"{self.premise} -> {self.conclusion}"
