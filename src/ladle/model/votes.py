"""The papers' votes as links."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError
from ladle.outcomes.voting import Voting
from ladle.rules.formula import Formula
from ladle.rules.rule import WEIGHT_DECIMALS, Points, Rule, largest_first
from ladle.rules.sums import Sums
from ladle.rules.words import word
from ladle.table.labels import Label

Vote = Literal["fitted", "simple", "weighted", "first"]


class Shares(Voting):
    """The weighted vote. Each class scores a share from 0 to 1, and the probabilities are the normalized shares."""

    unit = "share"
    is_fitted = False

    def divisor(self, vectors: list[list[float]]) -> int:
        return int(10**WEIGHT_DECIMALS)

    def chance_formula(self, k: int) -> Formula:
        total = "add", *(("score", j) for j in range(len(self.classes)))
        return "case", ("ge", 0, total), 1 / len(self.classes), ("div", ("score", k), total)

    @property
    def fallback(self) -> str:
        return f"A row that no rule covers gets {self.say(self.preference[0])}."

    def share(self, sums: Sums) -> str:
        return "Weighted vote: a class's share is the sum of its weights that fire."

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        return [
            f"Predicts {word(self.name)}. {self.share(sums)}",
            f"{self.decision} {self.fallback} Probabilities are the normalized shares, and are uncalibrated.",
        ]

    def usual_weight(self, label: Label, rules: Sequence[Rule]) -> float:
        weights = [rule.weight for rule in rules if rule.label == label]
        return round(sum(weights) / len(weights), WEIGHT_DECIMALS) if weights and not self.is_whole else 1


class SimpleVote(Shares):
    """A class's share is its votes that fire over all its votes."""

    is_whole = True

    def sums(self, start: Points, rules: Sequence[Rule]) -> Sums:
        sums = super().sums(start, rules)
        return replace(sums, divisors=np.sum([sums.start, *sums.points], axis=0).clip(1).tolist())

    def share(self, sums: Sums) -> str:
        totals = ", ".join(f"{self.say(k)} {sums.divisors[k]}" for k in self.preference)
        return f"Simple vote: a class's share is its votes that fire over all its votes ({totals})."


class DecisionList(Shares):
    """The first rule that fires decides. Its points are the frequencies of the classes in its training rows."""

    first_only = True

    def sentences(self, start: Points, sums: Sums) -> list[str]:
        names = ", ".join(map(self.say, range(len(self.classes))))
        return [
            f"Predicts {word(self.name)}. A decision list: the first rule that fires decides.",
            f"{self.fallback} Each rule's chances are for {names}, in turn.",
        ]

    def effect(self, rule: Rule) -> str:
        return f"{word(rule.label)} ({' '.join(f'{share:g}' for share in self.vector(rule.points))})"

    def check(self, rule: Rule) -> None:
        if rule.weight > 1 or [*rule.points.values()].count(rule.weight) > 1:
            raise LadleError(
                "In a decision list its points are frequencies, of which one must be the greatest."
            )


PAPER_VOTES: dict[str, type[Shares]] = {"simple": SimpleVote, "weighted": Shares, "first": DecisionList}


def smoothed_frequencies(counts: Array, classes: Sequence[Label], label: int) -> Points | None:
    """The points of a rule in a decision list; None unless the class at ``label`` alone has the most."""
    frequencies = np.round((counts + 1) / (counts + 1).sum(), 3)
    if (frequencies >= frequencies[label]).sum() > 1:
        return None
    return largest_first(dict(zip(classes, frequencies.tolist(), strict=True)))
