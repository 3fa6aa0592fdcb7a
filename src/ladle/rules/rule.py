"""A rule: LAD's pattern, with its class and weight."""

from dataclasses import dataclass, field

from ladle.rules import words
from ladle.rules.conditions import Condition
from ladle.table.labels import Label

# The papers' weights are fractions, rounded at fit to this many decimals, and summed exactly.
WEIGHT_DECIMALS = 6


@dataclass(frozen=True)
class Rule:
    """If all ``conditions`` hold, class ``label`` gains ``weight``.

    ``rows`` counts the training rows that the rule covers and ``right`` those of its class; both are
    None for a rule that has not met data. ``bases`` is how many base rows led to it. In a decision
    list the counts are of rows that reach the rule, and ``frequencies`` are its class probabilities.
    """

    conditions: tuple[Condition, ...]
    label: Label
    weight: float = 1
    rows: int | None = field(default=None, compare=False)
    right: int | None = field(default=None, compare=False)
    bases: int = field(default=1, compare=False)
    frequencies: tuple[float, ...] | None = field(default=None, compare=False)

    @property
    def premise(self) -> str:
        return " and ".join(map(str, self.conditions)) or "always"

    @property
    def weight_text(self) -> str:
        return f"+{self.weight:.{WEIGHT_DECIMALS}f}".rstrip("0").rstrip(".")

    def __str__(self) -> str:
        return f"{self.premise} -> {words.word(self.label)} {self.weight_text}"
