"""The papers' votes as links, and the link that each value of ``vote`` stands for."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Literal

import numpy as np

from ladle.arrays import Array
from ladle.errors import LadleError
from ladle.model.links import Formula, Link, Logit, Softmax, normalized
from ladle.model.measures import Hazard, Identity, Log
from ladle.rules.rule import WEIGHT_DECIMALS, Rule
from ladle.rules.words import word
from ladle.table.labels import Label

Vote = Literal["fitted", "simple", "weighted", "first", "number", "count", "time"]


class Shares(Link):
    """Each class scores a share between 0 and 1, and the probabilities are those shares, normalized."""

    unit = "share"
    scale = 10**WEIGHT_DECIMALS

    def proba(self, score: Array) -> Array:
        return normalized(score, self.winners(score))

    def proba_formula(self, k: int) -> Formula:
        total = "add", *(("score", j) for j in range(len(self.classes)))
        return "case", ("ge", 0, total), 1 / len(self.classes), ("div", ("score", k), total)

    @property
    def fallback(self) -> str:
        return f"A row that no rule covers gets {self.name(self.preference[0])}."

    @property
    def share(self) -> str:
        return "Weighted vote: a class's share is the sum of its weights that fire."

    def sentences(self, target: str) -> list[str]:
        return [
            f"Predicts {word(target)}. {self.share}",
            f"{self.decision} {self.fallback} Probabilities are the normalized shares, and are uncalibrated.",
        ]

    def usual_weight(self, label: Label) -> float:
        weights = [rule.weight for rule in self.rules if rule.label == label] or [1]
        return round(sum(weights) / len(weights), WEIGHT_DECIMALS)


class SimpleVote(Shares):
    """A class's share is its votes that fire over all its votes."""

    scale = 1

    @cached_property
    def divisors(self) -> list[int]:
        return [*np.maximum(self.class_points.sum(axis=0), 1).tolist()]

    @property
    def share(self) -> str:
        totals = ", ".join(f"{self.name(k)} {self.divisors[k]}" for k in self.preference)
        return f"Simple vote: a class's share is its votes that fire over all its votes ({totals})."

    def usual_weight(self, label: Label) -> float:
        return 1


class DecisionList(Shares):
    """The first rule that fires gives each class its frequency."""

    first_only = True

    def class_units(self, rule: Rule) -> list[int]:
        return [round(share * self.scale) for share in rule.frequencies or ()]

    def counting(self, fired: Iterable[Any]) -> Iterator[Any]:
        undecided = np.True_
        for fires in fired:
            first = fires & undecided
            undecided = undecided ^ first
            yield first

    def sentences(self, target: str) -> list[str]:
        names = ", ".join(map(self.name, range(len(self.classes))))
        return [
            f"Predicts {word(target)}. A decision list: the first rule that fires decides.",
            f"{self.fallback} Each rule's chances are for {names}, in turn.",
        ]

    def effect(self, rule: Rule) -> str:
        return f"{word(rule.label)} ({' '.join(f'{share:g}' for share in rule.frequencies or ())})"

    def check(self, rule: Rule) -> None:
        super().check(rule)
        units = self.class_units(rule)
        if rule.others or sum(u >= units[self.classes.index(rule.label)] for u in units) > 1:
            raise LadleError("In a decision list it must name just the class of its greatest frequency.")


def link_type(vote: Vote, n_classes: int) -> type[Link]:
    fitted = Logit if n_classes == 2 else Softmax
    papers: dict[str, type[Link]] = {"simple": SimpleVote, "weighted": Shares, "first": DecisionList}
    measures: dict[str, type[Link]] = {"number": Identity, "count": Log, "time": Hazard}
    return (measures | papers).get(vote, fitted)


def smoothed_frequencies(counts: Array, label: int) -> Array | None:
    """A decision list's probabilities for a rule, as printed; None unless its class has the greatest."""
    frequencies = np.round((counts + 1) / (counts + 1).sum(), 3)
    return np.asarray(frequencies) if (frequencies >= frequencies[label]).sum() == 1 else None
