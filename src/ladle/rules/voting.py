"""From the rules that fire to a verdict. Sums are whole numbers, so that ties are ties."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ladle.arrays import Array
from ladle.rules.rule import WEIGHT_DECIMALS

if TYPE_CHECKING:
    from ladle.rules.model import RuleModel

Vote = Literal["fitted", "simple", "weighted", "first"]
POINTS_TO_DOUBLE = 10
HAIR = 1e-9


class Tally:
    """A model's vote. Scores have shape (classes, rows): points, shares, or a list's frequencies."""

    def __init__(self, model: "RuleModel") -> None:
        self.model = model
        self.preference = np.array(model.preference)
        index = {label: k for k, label in enumerate(model.classes)}
        self.classes = [index[rule.label] for rule in model.rules]
        scale = 10**WEIGHT_DECIMALS if model.vote == "weighted" else 1
        self.units = [round(rule.weight * scale) for rule in model.rules]
        totals = np.bincount(self.classes, self.units, len(index)).tolist()
        self.divisors = [max(int(total), 1) if model.vote == "simple" else scale for total in totals]

    def scores(self, fired: Iterable[Any], n_rows: int) -> Array:
        model = self.model
        if model.vote == "first":
            first = np.full(n_rows, len(model.rules))
            for index, fires in enumerate(fired):
                first[fires & (first > index)] = index
            table = [*(rule.frequencies for rule in model.rules), (0.0,) * len(model.classes)]
            return np.asarray(np.array(table, float)[first].T)
        sums: list[Any] = list(model.start)
        for k, units, fires in zip(self.classes, self.units, fired, strict=True):
            sums[k] = sums[k] + fires * units
        scores = np.empty((len(sums), n_rows))
        for k, total in enumerate(sums):
            scores[k] = total
        return scores if model.vote == "fitted" else scores / np.array(self.divisors)[:, None]

    def winners(self, scores: Array) -> Array:
        """The index of each row's class."""
        positive = self.model.positive
        if self.model.cut is None or positive is None:
            return leaders(scores, self.preference)
        return np.where(scores[positive] - scores[1 - positive] >= self.model.cut, positive, 1 - positive)

    def probabilities(self, scores: Array) -> Array:
        """Shape (rows, classes)."""
        fitted = self.model.vote == "fitted"
        odds = np.exp2((scores - scores.max(axis=0)) / POINTS_TO_DOUBLE) if fitted else scores
        return normalized(odds, leaders(scores, self.preference))


def leaders(scores: Array, preference: Array) -> Array:
    """The class with the highest score in each row; of tied classes, the preferred."""
    if len(scores) == 2:  # argmax down two rows is slow
        first, second = preference
        return np.asarray(first ^ (scores[second] > scores[first]))
    return np.asarray(preference[scores[preference].argmax(axis=0)])


def normalized(odds: Array, winners: Array) -> Array:
    """Probabilities of shape (rows, classes) whose argmax is ``winners``: a tied one gains a hair."""
    odds = odds + (odds.sum(axis=0) == 0)
    tied = np.flatnonzero((odds == odds.max(axis=0)).sum(axis=0) > 1)
    odds[winners[tied], tied] *= 1 + HAIR
    return np.ascontiguousarray((odds / odds.sum(axis=0)).T)


def smoothed_frequencies(counts: Array, label: int) -> Array | None:
    """A decision list's probabilities for a rule, as printed; None unless its class has the greatest."""
    frequencies = np.round((counts + 1) / (counts + 1).sum(), 3)
    return np.asarray(frequencies) if (frequencies >= frequencies[label]).sum() == 1 else None
